"""Whether a column changes its unit part of the way through: to cents, thousands or micros.

Growth is gradual, and a budget may rise tenfold. A new unit is one step of a hundredfold or more.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from calmmm.data.dataset import NATIONAL, place
from calmmm.design.case import Case
from calmmm.health.verdict import Check, judge

# Sizes are powers of ten. At a step, the nearest periods on one side all pass those on the other.
NEAREST, LEAST_GAP = 3, 0.6
# The levels on either side, over so many periods, then differ by this much: about 45 times.
LEVEL_PERIODS, LEAST_STEP = 10, 1.65
# With more steps than there and back, a channel alternates between bursts and a trickle.
MOST_STEPS = 2
# A low stretch that is shorter is the ramp of a launch, or the tail of a campaign.
FEWEST_LOW, FEWEST_IN_A_GEO = 4, 6


class Step(NamedTuple):
    period: int
    size: float


def check_units(case: Case) -> Check:
    data = case.data
    for column, values, companion in _columns(case):
        if data.columns.accepts("unit_change", column):
            continue
        for geo, step in _steps_by_geo(values, data.geos).items():
            # If spend and exposure step together, the price held and the change is real.
            other = None if companion is None else _steps_by_geo(companion, data.geos).get(geo)
            if other and other.period == step.period and abs(other.size - step.size) < 1:
                continue
            factor = f"{float(f'{10 ** abs(step.size):.2g}'):,.0f}"
            direction = "larger" if step.size > 0 else "smaller"
            advice = (
                f"Column {column!r} becomes about {factor} times "
                f"{direction} {place(data.dates[step.period], geo)}, "
                "as if its unit changed. Convert it to one unit. If the change is real, add "
                f"{data.columns.how_to_accept('unit_change', column)}."
            )
            return judge("unit_change", 10**step.size, False, advice, otherwise="fail")
    return judge("unit_change", np.nan, True)


def _columns(case: Case) -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
    """Each by date and geo, with any column that would move with it. Zero is no figure."""
    data, columns = case.data, case.data.columns
    for index, channel in enumerate(columns.channels.values()):
        spend, exposure = data["spend"][:, index], data["exposure"][:, index]
        if channel.spend:
            yield channel.spend, spend, None if channel.driver == channel.spend else exposure
        if channel.driver != channel.spend:
            yield channel.driver, exposure, spend
    others = {columns.kpi: data["kpi"], **data.variables}
    if isinstance(columns.revenue_per_kpi, str):
        others[columns.revenue_per_kpi] = data["revenue_per_kpi"]
    for name, values in others.items():
        yield name, np.abs(values) * case.scored, None


def _steps_by_geo(values: np.ndarray, geos: list[str]) -> dict[str, Step]:
    """In the geos together, and in each alone."""
    # Relative to each geo's own level, so that a geo which starts or stops makes no step.
    logs = np.log10(np.where(values > 0, values, np.nan))
    logs -= np.nanmedian(logs, axis=0)
    steps = {NATIONAL: _find_step(np.nanmedian(logs, axis=1), fewest=1)}
    if len(geos) > 1:
        wide = np.nanmax(logs, axis=0) - np.nanmin(logs, axis=0) > LEAST_STEP
        steps |= {geos[geo]: _find_step(logs[:, geo], FEWEST_IN_A_GEO) for geo in wide.nonzero()[0]}
    return {geo: step for geo, step in steps.items() if step}


def _find_step(logs: np.ndarray, fewest: int) -> Step | None:
    """The first, if it has at least `fewest` periods on either side. NaN is no figure."""
    periods = np.flatnonzero(np.isfinite(logs))
    logs = logs[periods]
    if len(logs) <= FEWEST_LOW:
        return None
    edges = _find_edges(logs)
    if len(edges) > MOST_STEPS:
        return None
    stretches = np.split(logs, edges)
    for edge, before, after in zip(edges, stretches, stretches[1:], strict=False):
        size = np.median(after[:LEVEL_PERIODS]) - np.median(before[-LEVEL_PERIODS:])
        low, high = (before, after) if size > 0 else (after, before)
        if abs(size) >= LEAST_STEP and len(low) >= max(fewest, FEWEST_LOW) and len(high) >= fewest:
            return Step(periods[edge], size)
    return None


def _find_edges(logs: np.ndarray) -> np.ndarray:
    """The places at which a new level starts."""
    windows = sliding_window_view(np.pad(logs, NEAREST - 1, mode="edge"), NEAREST)
    before, after = windows[: len(logs) - 1], windows[NEAREST:]
    gap = np.maximum(after.min(1) - before.max(1), before.min(1) - after.max(1))
    size = np.abs(np.median(after, axis=1) - np.median(before, axis=1))
    # A rise that lasts a period or two has no level of its own, so it must stand out at once.
    spike = logs > np.quantile(logs, 0.9, method="lower") + LEAST_STEP
    return np.flatnonzero(((gap > LEAST_GAP) & (size > 2 * LEAST_GAP)) | np.diff(spike)) + 1
