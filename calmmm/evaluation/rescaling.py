"""The outcome of multiplying part of the media: the question behind every ROI, curve and plan."""

import math

import numpy as np

from calmmm.data.dataset import Data
from calmmm.design.arrays import Plan
from calmmm.design.contrasts import with_history
from calmmm.design.plans import recorded_plan
from calmmm.design.scales import effect_base
from calmmm.draws import Sample
from calmmm.evaluation.batches import Batch
from calmmm.evaluation.kernels import MOST_MULTIPLIERS, Kernels, Split

# Short windows are cut out in multiples of this, so that few lengths need compiling.
LENGTH_STEP = 16


class Rescaling:
    """Multiplies the media in a `window` of periods. Its carryover counts up to the table's end.

    Inside the window, media is that of `unit` where one is given. Outcomes are known only up to a
    constant, so take differences between them.
    """

    def __init__(self, sample: Sample, window: np.ndarray, unit: Data | None = None) -> None:
        data, kernels = sample.data, Kernels.of(sample)
        recorded, moved = (recorded_plan(table, sample.terms) for table in (data, unit or data))
        inside = with_history(data, 1.0 - window)[:, None, None] == 0
        frequency = np.where(inside, moved.frequency, recorded.frequency)
        exposure = np.concatenate([recorded.exposure * ~inside, moved.exposure * inside], axis=-1)
        worth = data["revenue_per_kpi"] * effect_base(data, sample.spec)
        rows = _rows_in_reach(np.flatnonzero(inside), kernels.lags, len(inside))
        split = Split(
            parts=_cut(Plan(exposure, np.tile(frequency, 2), recorded.waves), rows),
            anchor=_cut(recorded, rows),
            worth=np.pad(worth, ((data.earlier_periods, 0), (0, 0)))[rows],
        )
        self._shape = data["spend"].shape[1:]
        self._outcomes = kernels.bind(Kernels.outcomes, split)
        self._slopes = kernels.bind(Kernels.outcome_and_slopes, split)

    def outcomes(self, batch: Batch, multipliers: np.ndarray) -> np.ndarray:
        """By draw, multiplier, channel and geo, as `multipliers` are once they are broadcast.

        Each channel is multiplied on its own, with the others as recorded.
        """
        draws, count = len(batch["number"]), multipliers.shape[-3]
        found = []
        for first in range(0, count, MOST_MULTIPLIERS):
            used = min(count - first, MOST_MULTIPLIERS)
            padded = np.empty((draws, MOST_MULTIPLIERS, *self._shape))
            padded[:, :used] = multipliers[..., first : first + used, :, :]
            found.append(self._outcomes(batch, padded, np.full(draws, used, np.int32))[:, :used])
        return np.concatenate(found, axis=1)

    def outcome_and_slopes(self, batch: Batch, multiplier: np.ndarray) -> np.ndarray:
        """By draw: the outcome with every channel multiplied at once, then its exact gradient."""
        return self._slopes(batch, multiplier + np.zeros((len(batch["number"]), *self._shape)))


def _rows_in_reach(changed: np.ndarray, lags: int, periods: int) -> slice:
    first, end = max(changed[0] - lags + 1, 0), min(changed[-1] + lags, periods)
    length = LENGTH_STEP * math.ceil((end - first) / LENGTH_STEP)
    if 2 * length > periods:
        return slice(None)
    return slice(min(first, periods - length), first + length)


def _cut(plan: Plan, rows: slice) -> Plan:
    return Plan(*(array[..., rows, :, :] for array in plan))
