"""A prior, which is known by its value at each normal score: its median at 0, 97.5% at 1.96.

That one description serves any family, hard bounds, the sampler and the saved file.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from scipy import interpolate, special, stats

from calmmm.errors import InputError, require_known
from calmmm.support.validation import Frozen, given

# The normal scores at which a distribution of no known family is kept.
_LAST_SCORE = 6
TABLE_SCORES = np.linspace(-_LAST_SCORE, _LAST_SCORE, 193)
# Those over which a mean is taken.
_MEAN_SCORES = np.linspace(-12, 12, 481)
_LEAST_MASS = 1e-6  # The probability that hard bounds must leave between them.
_FAMILIES: dict[str, Callable[..., Any]] = {
    "LogNormal": lambda mu, sigma, shift=0: stats.lognorm(sigma, shift, math.exp(mu)),
    "Normal": stats.norm,
    "HalfNormal": lambda scale: stats.halfnorm(scale=scale),
    "Uniform": lambda lower, upper: stats.uniform(lower, upper - lower),
    "Beta": lambda a, b, scale=1: stats.beta(a, b, scale=scale),
    "Gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "StudentT": stats.t,
    "LogNormalMixture": lambda *parts: _log_normal_mixture(*parts),
    "Quantiles": lambda *values: _Quantiles(np.array(values)),
}


class Prior(Frozen):
    """A belief about one number. Make one with the functions of `cm.priors`.

    Attributes:
        family: The name of the distribution, such as `LogNormal`.
        parameters: The family's own. A LogNormal's are the mean and sd of the logarithm.
        at_least: A hard lower bound, if there is one.
        at_most: A hard upper bound, if there is one.
        source: Where the belief comes from. It is saved with the fit.
        measurements: The mean and SE of each experiment behind the prior.

    Example:
        ```python
        prior = cm.priors.log_normal(mean=2, sd=1, source="last year's model")
        spec = cm.ModelSpec(roi_priors={"tv": prior.bounded(at_most=6)})
        ```
    """

    family: str
    parameters: tuple[float, ...]
    at_least: float | None = None
    at_most: float | None = None
    source: str = ""
    measurements: tuple[tuple[float, float], ...] = ()

    def _check(self) -> None:
        require_known("family", [self.family], _FAMILIES)
        _, _, mass = self._truncation()
        if not mass > _LEAST_MASS:
            raise InputError(f"The bounds leave next to nothing of {self}. Widen one or the other.")

    def bounded(self, at_least: float | None = None, at_most: float | None = None) -> Self:
        """The same belief, cut off at hard bounds that hold in every draw.

        Args:
            at_least: The lowest possible value. Left out, any earlier lower bound stays.
            at_most: The highest possible value. Left out, any earlier upper bound stays.

        Returns:
            A new prior. Cutting it off moves its mean.

        Example:
            ```python
            cm.priors.normal(mean=14, sd=5).bounded(at_least=7, at_most=28)
            ```
        """
        return self.replace(**given({"at_least": at_least, "at_most": at_most}))

    def scaled(self, unit: float) -> Self:
        """The same belief about the quantity in another unit.

        Args:
            unit: The positive number by which the quantity, and any bounds, are multiplied.

        Example:
            ```python
            in_thousands = cm.priors.log_normal(mean=50, sd=20)
            in_thousands.scaled(1000).mean()  # 50000
            ```
        """
        return self.replace(
            parameters=self._scaled_parameters(unit),
            at_least=None if self.at_least is None else unit * self.at_least,
            at_most=None if self.at_most is None else unit * self.at_most,
        )

    def _scaled_parameters(self, unit: float) -> list[float]:
        if self.family == "LogNormal":
            mu, sigma, *optional_shift = self.parameters
            return [mu + math.log(unit), sigma, *(unit * shift for shift in optional_shift)]
        if self.family == "LogNormalMixture":
            return (np.reshape(self.parameters, (-1, 3)) * [1, unit, 1]).ravel().tolist()
        if self.family == "Beta":
            a, b, *optional_scale = self.parameters
            return [a, b, unit * math.prod(optional_scale)]
        if self.family in ("Gamma", "StudentT"):
            shape, *in_units = self.parameters
            return [shape, *(unit * value for value in in_units)]
        return [unit * value for value in self.parameters]

    def at_scores(self, scores: np.ndarray) -> np.ndarray:
        """The prior's value at each normal score.

        Args:
            scores: Values of a standard normal: 0 for the median, and 1.96 for the 97.5% point.
        """
        below, above, mass = self._truncation()
        distribution = self._distribution()
        tail = special.ndtr(-np.abs(scores)) * mass
        # Each half is counted from its own end, where the probabilities are precise.
        lower = distribution.ppf(below + tail)
        upper = distribution.isf(above + tail)
        values = np.where(scores < 0, lower, upper)
        # SciPy gives up on some tails far below 1e-100, where the value is the end of the range.
        ends = np.where(scores < 0, distribution.ppf(0), distribution.isf(0))
        return np.clip(np.where(np.isnan(values), ends, values), *self._bounds())

    def quantile(self, probability: float | Sequence[float] | np.ndarray) -> np.ndarray:
        """The value below which the quantity lies with some probability.

        Args:
            probability: One from 0 to 1, or several.

        Returns:
            A value for each probability.

        Example:
            ```python
            cm.priors.log_normal(mean=2, sd=1).quantile([0.05, 0.95])
            ```
        """
        return self.at_scores(special.ndtri(probability))

    def mean(self) -> float:
        """The prior's mean, within any bounds.

        Example:
            ```python
            cm.priors.from_interval(lower=1, upper=3, level=0.9).mean()
            ```
        """
        return self.expect(lambda values: values)

    def stddev(self) -> float:
        """The prior's standard deviation, within any bounds.

        Example:
            ```python
            cm.priors.from_interval(lower=1, upper=3, level=0.9).stddev()
            ```
        """
        mean = self.mean()
        return math.sqrt(self.expect(lambda values: (values - mean) ** 2))

    def expect(self, function: Callable[[np.ndarray], np.ndarray]) -> float:
        """The prior's mean of a function of the quantity.

        Args:
            function: Takes an array of the quantity's values, and returns one result for each.

        Example:
            ```python
            roi = cm.priors.log_normal(mean=2, sd=1)
            roi.expect(lambda values: 1 / values)  # The mean cost of a unit of revenue.
            ```
        """
        results = function(self.at_scores(_MEAN_SCORES))
        return float(np.average(results, weights=stats.norm.pdf(_MEAN_SCORES)))

    def _distribution(self) -> Any:
        return _frozen_distribution(self.family, self.parameters)

    def _bounds(self) -> tuple[float, float]:
        lower = -math.inf if self.at_least is None else self.at_least
        upper = math.inf if self.at_most is None else self.at_most
        return lower, upper

    def _truncation(self) -> tuple[float, float, float]:
        """The probability below the bounds, above them, and between."""
        distribution = self._distribution()
        lower, upper = self._bounds()
        below = distribution.cdf(lower)
        above = distribution.sf(upper)
        return below, above, 1 - below - above

    def __str__(self) -> str:
        shown = () if self.family == "Quantiles" else self.parameters
        parameters = ", ".join(f"{value:.3g}" for value in shown)
        bounds = given({"at least": self.at_least, "at most": self.at_most})
        limits = [f"{side} {bound:g}" for side, bound in bounds.items()]
        return ", ".join([f"{self.family}({parameters})", *limits])


@functools.lru_cache(maxsize=256)
def _frozen_distribution(family: str, parameters: tuple[float, ...]) -> Any:
    """Kept, because SciPy takes longer to make one than to use it."""
    return _FAMILIES[family](*parameters)


def _log_normal_mixture(*parts: float) -> "_Quantiles":
    """Each part is a weight, a median, and the standard deviation of the logarithm."""
    weights, medians, sds = np.reshape(parts, (-1, 3)).T
    logs = np.unique(np.log(medians) + np.outer(np.linspace(-7, 7, 2001), sds))
    scores = special.ndtri(special.ndtr((logs[:, None] - np.log(medians)) / sds) @ weights)
    return _Quantiles(np.exp(np.interp(TABLE_SCORES, scores, logs)))


class _Quantiles:
    """A distribution given by its values at `TABLE_SCORES`, with SciPy's method names."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.curve = interpolate.PchipInterpolator(TABLE_SCORES, values)

    def ppf(self, probability: np.ndarray) -> np.ndarray:
        return self.curve(np.clip(special.ndtri(probability), -_LAST_SCORE, _LAST_SCORE))

    def isf(self, probability: np.ndarray) -> np.ndarray:
        return self.curve(np.clip(-special.ndtri(probability), -_LAST_SCORE, _LAST_SCORE))

    def cdf(self, value: float) -> float:
        return special.ndtr(np.interp(value, self.values, TABLE_SCORES, -np.inf, np.inf))

    def sf(self, value: float) -> float:
        return 1 - self.cdf(value)
