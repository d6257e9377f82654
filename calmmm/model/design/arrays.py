"""What the model is given: a structure that is compiled in, and arrays that are its arguments.

Tables and specs with one structure and the same array shapes share a compiled sampler. Arrays are
NumPy's while a design is built, and tensors inside the model.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from calmmm.components.baseline import Level
from calmmm.components.link import Link
from calmmm.components.noise import Noise
from calmmm.components.parameters import Deviation
from calmmm.model.design.nodes import Node
from calmmm.model.outcome import Curve, MediaPlan
from calmmm.support.tensors import Array


@dataclass(frozen=True)
class Structure:
    curves: tuple[Curve, ...]
    link: Link
    noise: Noise
    level: Level
    contrast_channels: tuple[int, ...]
    nodes: tuple[Node, ...]
    deviations: tuple[Deviation, ...]


class Calibration(NamedTuple):
    """How priors and tests are tied to the channels' effects."""

    plans: MediaPlan
    """Each contrast as a channel, with every geo twice: as it was, then as it would have been."""
    weights: Array  # By period, contrast and geo.
    anchors: Array  # By channel and contrast: 1 where the channel's strength is that contrast.
    per_outcome: Array
    """By channel: the strength per unit of the channel's total effect, where it is tied to that."""
    per_coefficient: Array  # By channel and geo, likewise.
    members: Array  # By test and contrast: 1 where the contrast is part of the test.
    observed: Array  # Picks out the tests that are observations, whose results are `roi` and `se`.
    roi: Array
    se: Array


class Centring(NamedTuple):
    """Splines for each prior on ROI, as `model/centring.py` uses them."""

    to_log: Array
    to_score: Array


class Arrays(NamedTuple):
    kpi: Array  # By date and geo, scaled.
    kpi_scale: Array
    log_size: Array  # By geo.
    hidden: Array  # By date and geo: 1 where the fit must not see the KPI.
    latent_cells: Array  # The flat index of each hidden cell whose value is sampled.
    latent_numbers: Array  # By date and geo: such a cell's place in that list.
    worth: Array  # By date and geo: the outcome of one small unit of effect.
    plan: MediaPlan
    regressors: Array  # By date, regressor and geo.
    geo_weights: Array  # For the leading regressors, whose effects vary by geo.
    slack: Array
    """For the same: how far each squared spread widens the prior of the average effect."""
    intercept_variance: Array  # By geo.
    bases: dict[str, Array]  # For each sampled part of the baseline, its functions by date.
    calibration: Calibration
    splines: Array  # For each assumption, its prior as a function of a normal score.
    is_scaled: Array  # For each assumption: 1 if it is a multiple of another.
    centring: Centring
    information: dict[str, Array]  # For each deviation.


def count_coordinates(arrays: Arrays) -> int:
    deviations = sum(math.prod(array.shape) for array in arrays.information.values())
    return len(arrays.splines) + deviations + len(arrays.latent_cells)
