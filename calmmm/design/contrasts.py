"""Quantities that are the difference between two plans for one channel."""

from typing import NamedTuple

import numpy as np

from calmmm.data.dataset import Data

MARGINAL_STEP = 0.01


class Contrast(NamedTuple):
    """The sum of `weight` x (the channel's effect under `exposure` - under `counterfactual`).

    Arrays are (period, geo) over any run of periods, with no media before it.
    """

    channel: int
    exposure: np.ndarray
    counterfactual: np.ndarray
    frequency: np.ndarray
    weight: np.ndarray


def rescaling(
    data: Data, channel: int, factor: np.ndarray, value: np.ndarray, lags: int
) -> Contrast:
    """The return, per unit of spend, on multiplying each period's media by `factor`.

    `value` is the worth of one unit of the KPI. Carryover counts up to the table's end.
    """
    changed = np.flatnonzero(factor != 1)
    reach = slice(max(changed[0] - lags + 1, 0), changed[-1] + lags)
    exposure = data["exposure"][:, channel]
    spend_change = (factor - 1) @ data["spend"][:, channel].sum(axis=1)
    return Contrast(
        channel,
        (exposure * factor[:, None])[reach],
        exposure[reach],
        data["frequency"][reach, channel],
        value[reach] / spend_change,
    )
