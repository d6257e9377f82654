"""Quantities that are the difference between two plans for one channel."""

from dataclasses import dataclass

import numpy as np

from calmmm.data.dataset import Data

MARGINAL_STEP = 0.01


@dataclass(frozen=True, eq=False)
class Contrast:
    """The sum of `weight` x (the channel's effect under `exposure` - under `counterfactual`).

    Arrays are (period, geo) over a run of the calendar's `periods`, with no media before it.
    """

    channel: int
    periods: np.ndarray
    exposure: np.ndarray
    counterfactual: np.ndarray
    frequency: np.ndarray
    weight: np.ndarray


def with_history(data: Data, factor: np.ndarray) -> np.ndarray:
    """A factor on the table's media, extended to any earlier media if it covers every period."""
    return np.pad(
        factor, (data.earlier_periods, 0), constant_values=1 if np.ptp(factor) else factor[0]
    )


def rescaling(
    data: Data, channel: int, factor: np.ndarray, value: np.ndarray, lags: int
) -> Contrast:
    """The return, per unit of spend, on multiplying each period's media by `factor`.

    `value` is the worth of one unit of the KPI. Carryover counts up to the table's end.
    """
    weight = value / ((1 - factor) @ data["spend"][:, channel].sum(axis=1))
    factor, earlier = with_history(data, factor), data.earlier_periods
    changed = np.flatnonzero(factor != 1)
    reach = np.arange(len(factor))[max(changed[0] - lags + 1, 0) : changed[-1] + lags]
    exposure = data.media("exposure")[reach, channel]
    return Contrast(
        channel=channel,
        periods=reach - earlier,
        exposure=exposure,
        counterfactual=exposure * factor[reach, None],
        frequency=data.media("frequency")[reach, channel],
        weight=np.pad(weight, ((earlier, 0), (0, 0)))[reach],
    )
