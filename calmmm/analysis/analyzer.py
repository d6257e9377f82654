"""The questions that can be asked of a fit."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Unpack

import pandas as pd
import xarray as xr

from calmmm.analysis.accuracy import accuracy
from calmmm.analysis.beliefs import Priors
from calmmm.analysis.effects import outcome_change, outcome_parts
from calmmm.analysis.estimates import SAMPLE, Estimate
from calmmm.analysis.selection import Selecting, Selection
from calmmm.charts import estimates as charts
from calmmm.data.columns import BASELINE, OVERLAP
from calmmm.design.contrasts import MARGINAL_STEP
from calmmm.errors import HealthWarning, InputError, require_known
from calmmm.fitting import refit_without_experiments
from calmmm.results import CheckedSample, Fit

STATISTICS = ("mean", "sd", "median", "lower", "upper")


@dataclass(frozen=True)
class Analyzer:
    """Answers from a fit, or from `sample_prior`.

    Metrics take `channels`, `geos`, `start` and `end`, and by default cover the whole table.
    """

    fit: CheckedSample

    def __post_init__(self) -> None:
        if not self.fit.health.passed:
            warnings.warn(str(self.fit.health), HealthWarning, stacklevel=3)

    def roi(self, **selection: Unpack[Selecting]) -> Estimate:
        """The outcome of the selected spend, per unit of it, carryover past `end` included."""
        return self._return_on("ROI", -1, Selection(self.fit.data, **selection))

    def marginal_roi(self, **selection: Unpack[Selecting]) -> Estimate:
        """The outcome of 1% more than the selected spend, per unit of the extra spend."""
        return self._return_on("Marginal ROI", MARGINAL_STEP, Selection(self.fit.data, **selection))

    def contribution(self, **selection: Unpack[Selecting]) -> Estimate:
        """The predicted outcome in the selected dates and geos, split into parts that sum to it."""
        data = self.fit.data
        chosen = Selection(data, **selection)
        parts = outcome_parts(self.fit, data["revenue_per_kpi"] * chosen.cells)
        named = [
            parts["media"].rename(channel="name"),
            parts["treatments"].rename(regressor="name"),
        ]
        rest = {BASELINE: parts["prediction"] - parts["together"]}
        if self.fit.spec.outcome == "log":
            # Effects multiply, so taking them away one at a time counts some outcome twice.
            rest[OVERLAP] = parts["together"] - sum(part.sum("name") for part in named)
        draws = xr.concat([*named, *(a.expand_dims(name=[n]) for n, a in rest.items())], "name")
        means = draws.mean(SAMPLE)
        draws = draws.assign_coords(share=means / means.sum())
        if chosen.channels is not None:
            draws = draws.sel(name=chosen.among(draws["name"].to_numpy().tolist()))
        title = f"Contribution to {data.outcome_unit}"
        return Estimate(
            title, self.fit.health, draws, ("mean", "lower", "upper", "share"), charts.bars
        )

    def roi_over_time(
        self, every: Literal["month", "quarter", "year"] = "quarter", **selection: Unpack[Selecting]
    ) -> Estimate:
        """The ROI of each month's, quarter's or year's spend. It is NaN where there was none."""
        require_known("`every`", [every], ["month", "quarter", "year"])
        chosen = Selection(self.fit.data, **selection)
        dates = chosen.data.dates[chosen.in_dates]
        windows = dates.groupby(dates.to_period(every[0].upper()).start_time)
        parts = [replace(chosen, start=days[0], end=days[-1]) for days in windows.values()]
        draws = xr.concat(
            [self._returns(-1, part) for part in parts], "date", coords="different", compat="equals"
        )
        draws = draws.assign_coords(date=list(windows)).transpose(*SAMPLE, "channel", "date")
        draws = draws.sel(channel=chosen.among(chosen.data.paid_channels, "paid channel"))
        return Estimate(
            f"ROI of each {every}'s spend", self.fit.health, draws, STATISTICS, charts.lines
        )

    def accuracy(self) -> pd.DataFrame:
        """How well the KPI is predicted, in the training cells and in any held out."""
        return accuracy(self.fit)

    def experiments(self) -> Estimate:
        """Each lift test's ROI as it was reported, beside the model's for the same quantity."""
        given = self.fit.terms[["entered_as", "roi", "se"]]
        if not given.sizes["experiment"]:
            raise InputError("This fit has no lift tests. Give them in `ModelSpec.experiments`.")
        draws = self.fit.draws["test_roi"].assign_coords(given.data_vars).rename(experiment="name")
        columns = ("entered_as", "roi", "se", "mean", "sd", "lower", "upper")
        return Estimate(
            "Lift tests beside the model", self.fit.health, draws, columns, charts.tests
        )

    def history_bias(self) -> Estimate:
        """For each tested channel, the ROI that history shows but that its spend did not cause."""
        if not self.fit.bias.size:
            raise InputError("Only a lift test can reveal a bias, and this fit has none.")
        title = "Bias of history, in units of ROI"
        return Estimate(title, self.fit.health, self.fit.bias, STATISTICS, charts.intervals)

    def roi_with_and_without_tests(self, **selection: Unpack[Selecting]) -> Estimate:
        """ROI from this fit, and from a second fit that leaves out every lift test."""
        if not isinstance(self.fit, Fit):
            raise InputError("This compares two fits. Give the analyzer a fit, not prior draws.")
        bare = refit_without_experiments(self.fit)
        fits = {"with tests": self.fit, "without tests": bare}
        results = [Analyzer(fit).roi(**selection) for fit in fits.values()]
        draws = xr.concat([result.draws for result in results], "evidence", join="inner")
        draws = draws.assign_coords(evidence=list(fits)).transpose(*SAMPLE, "channel", "evidence")
        health = self.fit.health if bare.health.passed else bare.health
        return Estimate(results[0].title, health, draws, STATISTICS, charts.intervals)

    def priors(self) -> Priors:
        """Every prior in force, with its source, beside the posterior of the same quantity."""
        if not isinstance(self.fit, Fit):
            return Priors("Priors", self.fit.health, self.fit.terms)
        stated = self.fit.draws["stated"]
        return Priors("Priors and posteriors", self.fit.health, self.fit.terms, stated)

    def _return_on(self, name: str, step: float, chosen: Selection) -> Estimate:
        data, draws = chosen.data, self._returns(step, chosen)
        draws = draws.sel(channel=chosen.among(data.paid_channels, "paid channel"))
        # A channel that spent nothing here has no ROI, so it has no row.
        spent = draws["spend"] > 0
        if not spent.any() or (chosen.channels is not None and not spent.all()):
            raise InputError(
                f"{spent.idxmin().item()!r} has no spend in these dates and geos, so no ROI."
            )
        title = f"{name}: {data.outcome_unit} per unit of spend"
        columns = ("spend", *STATISTICS, "ess", "r_hat")
        plot = partial(charts.intervals, break_even=data.has_revenue)
        return Estimate(title, self.fit.health, draws.sel(channel=spent), columns, plot)

    def _returns(self, step: float, chosen: Selection) -> xr.DataArray:
        """By channel: the return on changing the selected spend by the fraction `step`."""
        data = chosen.data
        spend = data.arrays["spend"].dot(xr.DataArray(chosen.cells, dims=("date", "geo")))
        worth = data["revenue_per_kpi"] * chosen.in_geos
        change = outcome_change(self.fit, 1.0 + step * chosen.in_dates, worth)
        return (change / (step * spend.where(spend > 0))).assign_coords(spend=spend)
