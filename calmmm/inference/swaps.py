"""Letting two channels that move together trade places.

The table cannot say which of them has which effect, so the posterior has a mode for each answer,
and NUTS seldom crosses between them. A swap proposes the other answer in one move.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from calmmm.components.parameters import Assumption
from calmmm.model.design.building import Design
from calmmm.model.design.centring import sampled_as
from calmmm.model.terms import ROI, STRENGTH
from calmmm.priors.prior import TABLE_SCORES

LEAST_CORRELATION = 0.95


@dataclass(frozen=True, eq=False)
class Swap:
    """Exchanges two channels' curves, and the outcomes that they bring. It is its own inverse."""

    order: np.ndarray  # Of the coordinates, with the two channels' exchanged.
    strengths: tuple[int, int]  # The places of their ROIs.
    scores: np.ndarray  # A row for each: the scores of ROI at which both bring the same outcome.

    def __call__(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The swapped positions, and the log of each one's Jacobian."""
        swapped = positions[:, self.order]
        log_jacobian = np.zeros(len(positions))
        for place, own, other in zip(self.strengths, self.scores, self.scores[::-1], strict=True):
            taken = swapped[:, place].copy()
            swapped[:, place] = np.interp(taken, other, own)
            # Past either end there is no way back, so the move is never accepted.
            log_slopes = np.pad(np.log(np.diff(own) / np.diff(other)), 1, constant_values=-np.inf)
            log_jacobian += log_slopes[np.searchsorted(other, taken)]
        return swapped, log_jacobian


def find_swaps(design: Design) -> list[Swap]:
    """For channels with one form of curve, and priors on ROI."""
    exposure = design.arrays.plan.exposure
    movements = (exposure - exposure.mean(axis=0)).swapaxes(0, 1).reshape(exposure.shape[1], -1)
    with np.errstate(all="ignore"):  # A channel may differ only between geos.
        correlation = np.atleast_2d(np.corrcoef(movements))
    curves = design.structure.curves
    swaps = [
        _swap(design, first, second)
        for first, second in combinations(range(len(curves)), 2)
        if correlation[first, second] > LEAST_CORRELATION and curves[first] == curves[second]
    ]
    return [swap for swap in swaps if swap]


def _swap(design: Design, *pair: int) -> Swap | None:
    channels = [design.data.channels[index] for index in pair]
    places = {name: place for place, name in enumerate(design.coordinate_names)}
    first, second = (places[STRENGTH, channel] for channel in channels)
    strengths = design.assumptions[first], design.assumptions[second]
    have_one_scale = strengths[0].parameter.scale == strengths[1].parameter.scale
    if not (have_one_scale and all(each.node == ROI for each in strengths)):
        return None
    scores = _equal_outcomes(strengths, design.data["spend"][:, pair].sum(axis=(0, 2)))
    if scores.shape[1] < 2:
        return None
    partner = dict(zip(channels, channels[::-1], strict=True))
    order = [
        places.get((name, partner.get(subject, subject), *rest), place)
        for (name, subject, *rest), place in places.items()
    ]
    return Swap(np.array(order), (first, second), scores)


def _equal_outcomes(strengths: tuple[Assumption, ...], spends: np.ndarray) -> np.ndarray:
    first, second = (
        spend * sampled_as(each.parameter).at_scores(TABLE_SCORES)
        for each, spend in zip(strengths, spends, strict=True)
    )
    matching = np.interp(first, second, TABLE_SCORES, np.nan, np.nan)
    # Only where both rise, so that each score of one has just one of the other.
    rises = np.diff(matching, prepend=np.nan) > 1e-9
    return np.stack([TABLE_SCORES[rises], matching[rises]])
