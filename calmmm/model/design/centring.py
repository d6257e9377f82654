"""The tables with which `model/centring.py` goes from a coordinate to an ROI, and on to a score."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import interpolate

from calmmm.components.parameters import KNOTS, Assumption, Parameter, cubic_pieces
from calmmm.components.roi_prior import TYPICAL_ROI, before_the_typical_is_known
from calmmm.model.design.arrays import Centring
from calmmm.model.terms import ROI
from calmmm.priors.prior import TABLE_SCORES, Prior


def sampled_as(parameter: Parameter) -> Prior:
    """The prior under which the sampler's coordinate is a normal score."""
    is_relative = parameter.scale == TYPICAL_ROI
    return before_the_typical_is_known(parameter.prior) if is_relative else parameter.prior


def tabulate_centring(assumptions: Sequence[Assumption]) -> Centring:
    """With a row for each prior on ROI. One of the user's own goes there and back unchanged."""
    parameters = [each.parameter for each in assumptions if each.node == ROI]
    unchanged = [cubic_pieces(KNOTS)] * 2
    rows = [_splines(each) if each.scale == TYPICAL_ROI else unchanged for each in parameters]
    return Centring(*np.reshape(rows, (-1, 2, len(KNOTS) - 1, 4)).swapaxes(0, 1))


@lru_cache(maxsize=16)
def _splines(parameter: Parameter) -> list[np.ndarray]:
    sampled = np.log(sampled_as(parameter).at_scores(TABLE_SCORES))
    relative = np.log(parameter.prior.at_scores(TABLE_SCORES))
    return [_through(TABLE_SCORES, sampled), _through(relative, TABLE_SCORES)]


def _through(given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Past the values given it goes on in a straight line, so that it can always be undone."""
    inside = KNOTS.clip(given[0], given[-1])
    return cubic_pieces(interpolate.PchipInterpolator(given, wanted)(inside) + KNOTS - inside)
