"""The questions that can be asked of a fit."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Unpack

import numpy as np
import xarray as xr

from calmmm.analysis.baseline import baseline_outcome, treatment_outcome
from calmmm.analysis.beliefs import Priors
from calmmm.analysis.effects import media_outcome
from calmmm.analysis.estimates import SAMPLE, Estimate
from calmmm.analysis.selection import Selecting, Selection
from calmmm.charts import estimates as charts
from calmmm.data.columns import BASELINE
from calmmm.design.contrasts import MARGINAL_STEP
from calmmm.errors import HealthWarning, InputError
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
        worth = data["revenue_per_kpi"] * chosen.cells
        parts = [
            media_outcome(self.fit, np.ones(len(worth)), worth).rename(channel="name"),
            treatment_outcome(self.fit, worth).rename(regressor="name"),
            baseline_outcome(self.fit, worth).expand_dims(name=[BASELINE]),
        ]
        draws = xr.concat(parts, "name")
        means = draws.mean(SAMPLE)
        draws = draws.assign_coords(share=means / means.sum())
        if chosen.channels is not None:
            draws = draws.sel(name=chosen.among(draws["name"].to_numpy().tolist()))
        title = f"Contribution to {data.outcome_unit}"
        return Estimate(
            title, self.fit.health, draws, ("mean", "lower", "upper", "share"), charts.bars
        )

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
        """The return on changing the selected spend by the fraction `step`."""
        data = self.fit.data
        spend = xr.DataArray(
            np.einsum("tcg,tg->c", data["spend"], chosen.cells), [data.arrays["channel"]]
        )
        spend = spend.sel(channel=_with_spend(spend, chosen))
        worth, recorded = data["revenue_per_kpi"] * chosen.in_geos, np.ones(len(data.dates))
        changed = media_outcome(self.fit, recorded + step * chosen.in_dates, worth)
        draws = (changed - media_outcome(self.fit, recorded, worth)) / (step * spend)
        draws = draws.sel(channel=spend["channel"]).assign_coords(spend=spend)
        title = f"{name}: {data.outcome_unit} per unit of spend"
        columns = ("spend", *STATISTICS, "ess", "r_hat")
        plot = partial(charts.intervals, break_even=data.has_revenue)
        return Estimate(title, self.fit.health, draws, columns, plot)


def _with_spend(spend: xr.DataArray, chosen: Selection) -> Sequence[str]:
    """The chosen paid channels. One that spent nothing here has no ROI, so it has no row."""
    names = chosen.among(chosen.data.paid_channels, "paid channel")
    idle = [name for name in names if not spend.sel(channel=name)]
    if idle and (chosen.channels is not None or idle == names):
        raise InputError(
            f"{idle[0]!r} spent nothing in these dates and geos, so it has no ROI there."
        )
    return [name for name in names if name not in idle]
