"""The outcome that the model predicts: for the table, for a changed one, and for later periods."""

from collections.abc import Callable
from dataclasses import replace
from typing import Unpack

import numpy as np
import xarray as xr

from calmmm.analysis.estimates import EXACT_MEAN, Estimate
from calmmm.analysis.questions import Questions
from calmmm.analysis.selection import Selection, Slicing
from calmmm.charts import bands, rows
from calmmm.data.dataset import Data
from calmmm.data.plans import read_plan
from calmmm.data.tables import Source, describe
from calmmm.design.scales import ignored_cells
from calmmm.draws import Sample
from calmmm.errors import InputError, located
from calmmm.evaluation.batches import Batch, average, gather, thin_for
from calmmm.evaluation.forecast import with_forecast
from calmmm.evaluation.predictor import Predictor
from calmmm.evaluation.timeline import continue_table, later_dates, rows_of, usual_price

# A plan whose media costs this many times more or less than usual may have a stale column.
ODD_PRICE = 1.5


class Predictions(Questions):
    def predict(
        self, plan: Source | Data | None = None, usual: bool = False, **selection: Unpack[Slicing]
    ) -> Estimate:
        """The outcome, noise included, in a plan's periods or else in the table's.

        A plan has the fitted table's columns. With `usual`, those it lacks take their usual values.
        The answer is by period and geo, unless `by` says otherwise.
        """
        sample, notes = self.fit, list[str]()
        chosen = Selection(sample.data, **selection)
        actual = np.where(ignored_cells(sample.data, sample.spec), np.nan, sample.data.outcome)
        if plan is not None:
            given, notes = accept_plan(plan, sample.data, usual)
            periods = rows_of(given, sample.data)
            sample = with_forecast(sample, continue_table(sample.data, periods.stop, given))
            dates = sample.data.dates[periods][given.window(chosen.start, chosen.end)]
            chosen = replace(chosen, data=sample.data, start=dates[0], end=dates[-1])
            actual = np.zeros_like(sample.data["kpi"])
            actual[periods] = sample.data.outcome[periods]
            actual[periods][np.isnan(given["kpi"]) | given.unobserved] = np.nan
        chosen = replace(chosen, by=selection.get("by", ("period", "geo")))
        predictor = Predictor(sample)
        draws = _totals(sample, chosen, predictor.simulate, mean=predictor.expect)
        inside = np.where(np.outer(chosen.in_dates, chosen.in_geos), actual, 0)
        known = _label(chosen, chosen.total(np.isnan(inside)[:, None])) == 0
        actual_totals = _label(chosen, chosen.total(np.nan_to_num(inside)[:, None])).where(known)
        return self._estimate(
            f"Predicted {sample.data.outcome_unit}",
            draws.assign_coords(actual=actual_totals),
            ("mean", "lower", "upper", "actual"),
            bands.series if chosen.span else rows.intervals,
            *notes,
        )

    def residuals(self, **selection: Unpack[Slicing]) -> Estimate:
        """The outcome less its prediction, by period unless `by` says otherwise."""
        data, predictor = self.fit.data, Predictor(self.fit)
        chosen = replace(Selection(data, **selection), by=selection.get("by", "period"))
        scored = ~ignored_cells(data, self.fit.spec)
        draws = _totals(self.fit, chosen, lambda b: (data["kpi"] - predictor.expect(b)) * scored)
        title = f"Actual less predicted {data.outcome_unit}"
        plot = bands.series if chosen.span else rows.intervals
        return self._estimate(title, draws, ("mean", "lower", "upper"), plot)


def accept_plan(source: Source | Data, data: Data, usual: bool) -> tuple[Data, list[str]]:
    """A plan that can be predicted, and what a reader of the prediction should know."""
    plan = source if isinstance(source, Data) else read_plan(source, data)
    with located("The plan" if isinstance(source, Data) else describe(source)):
        for labels in ("geo", "channel", "treatment", "control"):
            if plan[labels].tolist() != data[labels].tolist():
                raise InputError(f"Its {labels}s are not the fit's. Give it the same ones.")
        if rows_of(plan, data).start > len(data.dates):
            raise InputError(
                f"It starts on {plan.dates[0]:%Y-%m-%d}, but the media before that carry over into "
                f"it. Add the rows from {later_dates(data, 1)[0]:%Y-%m-%d}."
            )
        _require_exposure_to_follow_spend(plan, data)
        absent = ", ".join(map(repr, _absent_columns(plan)))
        if absent and not usual:
            raise InputError(
                f"It lacks {absent}. Add them, or ask for their usual values with `usual=True` "
                "or `--usual`."
            )
    notes = [f"The plan lacks {absent}, so usual values stand in."] * bool(absent)
    for index, name in enumerate(data.channels):
        exposure, spend = plan["exposure"][:, index], plan["spend"][:, index].sum()
        cost = np.sum(exposure * usual_price(data)[index])
        if spend > 0 and (spend > ODD_PRICE * cost or cost > ODD_PRICE * spend):
            notes.append(
                f"{name} spends {spend:,.0f} on exposure that usually costs {cost:,.0f}. "
                "The prediction follows the exposure, not the spend."
            )
        if exposure.sum(axis=1).max() > data["exposure"][:, index].sum(axis=1).max():
            notes.append(f"{name} runs higher than it ever has, where its curve is only assumed.")
    return plan, notes


def _require_exposure_to_follow_spend(plan: Data, data: Data) -> None:
    """A what-if that edits only the spend of a channel with exposure would change nothing."""
    recorded = rows_of(plan, data)
    for index, (name, channel) in enumerate(data.columns.channels.items()):
        spend, exposure = (data[key][recorded, index] for key in ("spend", "exposure"))
        planned, bought = (plan[key][: len(spend), index] for key in ("spend", "exposure"))
        if np.allclose(bought, exposure) and abs(planned.sum() - spend.sum()) > 0.001 * spend.sum():
            raise InputError(
                f"It changes the spend of {name!r} but not {channel.driver!r}, which is what the "
                "model follows. Change both, or remove that column and ask for `usual` prices."
            )


def _absent_columns(plan: Data) -> list[str]:
    channels = plan.columns.channels.values()
    columns = {
        "exposure": [channel.driver for channel in channels],
        "frequency": [channel.frequency for channel in channels],
        "treatments": plan["treatment"].tolist(),
        "controls": plan["control"].tolist(),
    }
    absent = [
        name
        for array, names in columns.items()
        for name, is_absent in zip(names, np.isnan(plan[array]).any(axis=(0, 2)), strict=True)
        if is_absent
    ]
    return absent + [plan.columns.revenue_per_kpi] * bool(np.isnan(plan["revenue_per_kpi"]).any())


def _totals(
    sample: Sample,
    chosen: Selection,
    kpi: Callable[[Batch], np.ndarray],
    mean: Callable[[Batch], np.ndarray] | None = None,
) -> xr.DataArray:
    """Draws of a quantity in KPI units, as totals of the outcome, with its or another's mean."""

    def total(cells: np.ndarray) -> np.ndarray:
        return chosen.total(cells[..., None, :], sample.data["revenue_per_kpi"])

    draws = gather(thin_for(sample, chosen.count_values(1)), lambda batch: total(kpi(batch)))
    exact = _label(chosen, total(average(sample, mean or kpi)))
    return _label(chosen, draws).assign_coords({EXACT_MEAN: exact})


def _label(chosen: Selection, totals: np.ndarray) -> xr.DataArray:
    labelled = chosen.label(totals, ["total"], "name")
    return labelled.isel(name=0, drop=True) if chosen.span else labelled
