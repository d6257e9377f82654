"""What a fit or a plan comes to, in plain sentences."""

from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr

from calmmm.analysis.charts.theme import abbreviate
from calmmm.analysis.estimates import LEVEL, Estimate, interval
from calmmm.diagnostics.demand import check_demand
from calmmm.errors import listed
from calmmm.model.evaluation.sample import SAMPLE, Sample
from calmmm.model.terms import FROM_PRIOR
from calmmm.planning.allocation import Allocation

# A sentence states as fact only what this share of draws agrees on.
SURE = 0.9


def of_fit(sample: Sample, roi: Estimate, marginal: Estimate) -> list[str]:
    data = sample.data
    spend = roi.draws["spend"]
    outcome = (roi.draws * spend).sum("channel")
    return [
        f"Paid media cost {abbreviate(spend.sum().item())} and brought {_range(outcome)} in "
        f"{data.outcome_unit}. That is {_range(outcome / spend.sum())} for each unit of spend, and "
        f"{outcome.median().item() / data.gross_outcome:.0%} of all {data.outcome_unit}.",
        *roi.notes,
        *(_breaking_even(sample, roi) if data.has_revenue else []),
        *_next_unit(sample, marginal),
        *_untested(sample),
    ]


def of_allocation(allocation: Allocation) -> list[str]:
    table = allocation.by_channel()
    unit = allocation.window.table.outcome_unit
    if not allocation.gain.any():
        return ["The plan is to keep spending as now.", *allocation.notes]
    change = (table["optimal"] - table["current"]).sort_values(key=abs, ascending=False)
    moves = listed(
        f"{name} {'up' if amount > 0 else 'down'} {abbreviate(abs(amount))}"
        for name, amount in change[change.abs() > 1e-3 * table["current"].sum()].items()
    )
    return [
        f"The plan spends {abbreviate(table['optimal'].sum())}, against "
        f"{abbreviate(table['current'].sum())} now: {moves or 'no channel moves much'}.",
        f"It changes {unit} by {_range(allocation.gain, np.mean)}. The chance of a gain is "
        f"{_chance(allocation.probability_of_gain)}.",
        *allocation.notes,
    ]


def _breaking_even(sample: Sample, roi: Estimate) -> list[str]:
    chance = (roi.draws > 1).mean(SAMPLE).to_series().rename(partial(_marked, sample))
    verdicts = {
        "Very likely brought more revenue than it cost": chance >= SURE,
        "Very likely brought less revenue than it cost": chance <= 1 - SURE,
        "Could be either side of that line": (chance > 1 - SURE) & (chance < SURE),
    }
    if not any(chosen.any() for chosen in list(verdicts.values())[:2]):
        return ["For no channel is it clear whether it brought more revenue than it cost."]
    return [" ".join(f"{v}: {listed(chance.index[c])}." for v, c in verdicts.items() if c.any())]


def _next_unit(sample: Sample, marginal: Estimate) -> list[str]:
    if marginal.draws.sizes["channel"] < 2:
        return []
    medians = marginal.draws.median(SAMPLE).to_series()
    best = marginal.draws.sel(channel=medians.idxmax())
    worst = marginal.draws.sel(channel=medians.idxmin())
    chance = (best > worst).mean().item()

    def named(draws: xr.DataArray) -> str:
        return f"{_marked(sample, draws['channel'].item())}, {_range(draws)}"

    return [
        f"The next unit of spend earns most in {named(best)}, and least in {named(worst)}. "
        f"The chance that the first beats the second is {_chance(chance)}"
        f"{'' if chance >= SURE else ', so that order is unsure'}."
    ]


def _untested(sample: Sample) -> list[str]:
    untested = sample.untested_channels
    if not untested:
        return []
    names = "any channel" if untested == sample.data.paid_channels else listed(untested)
    # A check that warns is at the top of the page already.
    doubts = [check.advice for check in check_demand(sample) if check.status == "pass"]
    trusted = [name for name in untested if name not in sample.doubted_channels]
    if trusted:
        doubts.append(
            f"History is taken on trust for {listed(trusted)}. If such a budget follows demand "
            "that the table does not record, its ROI is too high and its interval too narrow."
        )
    return [" ".join([f"No lift test backs {names}.", *doubts])]


def _marked(sample: Sample, channel: str) -> str:
    return f"{channel} (only assumed)" if sample.evidence[channel] == FROM_PRIOR else channel


def _range(draws: xr.DataArray, center: Callable[[np.ndarray], float] = np.median) -> str:
    """The center is the one that charts show: the median of a return, or the mean of a gain."""
    _, lower, upper = map(abbreviate, np.quantile(draws, list(interval(LEVEL).values())))
    return f"{abbreviate(center(draws.to_numpy()))} ({lower} to {upper})"


def _chance(probability: float) -> str:
    if probability > 0.99:
        return "over 99%"
    return "under 1%" if probability < 0.01 else f"{probability:.0%}"
