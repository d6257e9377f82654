"""The unknowns of a model: numbers with priors of their own, and matrices of deviations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy import interpolate

from calmmm.errors import InputError
from calmmm.priors import Prior
from calmmm.support.tensors import Tensor

# Beyond this score a prior holds under 1e-220 of its mass.
SCORE_LIMIT = 32
SCORE_STEP = 1 / 32
KNOTS = np.arange(-SCORE_LIMIT, SCORE_LIMIT + SCORE_STEP, SCORE_STEP)
DEFAULT = "default"

Values = Mapping[str, Tensor]  # By parameter.
Conversion = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Parameter:
    """A prior with more to it: a description, a unit of its own, or other parameters behind it.

    The formula receives `shift + scale * convert(x)`, where x follows the prior.

    Attributes:
        prior: The prior on x.
        quantity: What x is, in words, for tables and charts of priors.
        convert: A monotone NumPy function from the prior's unit to the formula's.
        scale: The name of another parameter of the channel, or of one in `shared_priors`.
        shift: The same, for a parameter that is added.

    Example:
        ```python
        cm.components.Parameter(cm.priors.log_normal(1, 0.2), scale="typical_power")
        ```
    """

    prior: Prior
    quantity: str = ""
    convert: Conversion = np.asarray
    scale: str | None = None
    shift: str | None = None

    def positive(self, subject: str, convert: Conversion = np.asarray) -> Self:
        """For a quantity that has no meaning at or below zero."""
        if self.prior.quantile(1e-4) <= 0:
            raise InputError(
                f"The {self.quantity} of {subject!r} must be positive, but its prior, "
                f"{self.prior}, is not. Add `at_least: 0`, or use a LogNormal."
            )
        floor = 1e-9 * self.prior.quantile(0.5)
        return replace(self, convert=lambda values: convert(np.maximum(values, floor)))

    def spline(self) -> np.ndarray:
        """Cubic pieces from normal score to the model's unit."""
        return cubic_pieces(self.convert(_at_knots(self.prior).copy()))


def cubic_pieces(values: np.ndarray) -> np.ndarray:
    """Through a value at each of the `KNOTS`. They are monotone, so that bounds hold."""
    with np.errstate(over="ignore"):  # Slopes underflow where a prior meets its bound.
        return interpolate.PchipInterpolator(np.arange(len(values)), values).c.T


@lru_cache(maxsize=128)
def _at_knots(prior: Prior) -> np.ndarray:
    """Kept, because channels share their default priors, and a Beta's quantiles are slow."""
    return prior.at_scores(KNOTS)


class Assumption(NamedTuple):
    """One number of a model: an element of the vector `name`, which is about `subject`."""

    name: str
    subject: str
    parameter: Parameter
    kind: str = ""
    """Where the vector holds several kinds of thing: which this is, such as an ROI or a share."""
    channel: str = ""  # For an effect that belongs to a channel.

    @property
    def node(self) -> str:
        """The node of the joint distribution that it is an element of."""
        return self.kind or self.name


class Deviation(NamedTuple):
    """A matrix of Normal(0, spread) numbers, with a learned spread for each row."""

    name: str
    spread: str
    by_geo: bool = False  # Whether its columns are the geos.
    relative: bool = False  # Whether only differences within a row matter.
    per_noise: bool = False  # Whether its information is for a noise of 1, and falls with noise.
    of_baseline: bool = False  # Whether `spread` names one of the baseline's `Variances`.


@dataclass(frozen=True)
class Unknowns:
    assumptions: list[Assumption] = field(default_factory=list)
    deviations: dict[Deviation, np.ndarray] = field(default_factory=dict)
    """With each, its information: roughly the precision that the data gives each number.

    That only guides the sampler. Along a relative row it must be constant.
    """

    def __add__(self, other: "Unknowns") -> "Unknowns":
        return Unknowns(self.assumptions + other.assumptions, self.deviations | other.deviations)


def default(family: str, *parameters: float, **bounds: float) -> Prior:
    return Prior(family=family, parameters=parameters, source=DEFAULT, **bounds)


def size(name: str, subject: str, prior: Prior) -> Assumption:
    """How large a part of the baseline is."""
    return Assumption(name, subject, Parameter(prior, "size, on the scaled KPI"))
