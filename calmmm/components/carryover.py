"""Carryover, or adstock: how media keeps working after the period in which it ran."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from calmmm.components.adstock import geometric_adstock, lagged, weighted_adstock
from calmmm.components.context import Channel
from calmmm.components.parameters import Parameter, default
from calmmm.components.transform import Transform
from calmmm.errors import InputError
from calmmm.priors import Prior
from calmmm.support.tensors import Tensor, tf

TRIAL_LAGS = 8


class Carryover(Transform):
    """The adstock of a channel: a weighted mean of its media in this period and earlier ones.

        adstock[t] = sum over lags of weight[lag] x media[t - lag] / sum of the weights

    To define your own, give `priors` for its parameters and write `weights` in TensorFlow.

    Example:
        ```python
        class Hyperbolic(cm.components.Carryover):
            priors = {"fading": cm.priors.log_normal(mean=1.5, sd=0.5)}

            def weights(self, lag, fading):
                return (1 + lag) ** -fading


        cm.ModelSpec(carryover={"tv": Hyperbolic()})
        ```
    """

    def for_channel(self, channel: Channel) -> "Carryover":
        """With the settings that suit the channel."""
        return self

    def weights(self, lag: Tensor, *_: Any, **parameters: Tensor) -> Tensor:
        """The weight of each lag. None may be negative, and they need not sum to 1.

        Args:
            lag: 0, 1, 2 and so on, in the table's periods.
            **parameters: One for each name in `priors`. They broadcast against `lag`.
        """
        raise InputError("A carryover needs a method `weights(self, lag, ...)`. Write one.")

    def adstock(self, media: Tensor, lags: int, *_: Any, **parameters: Tensor) -> Tensor:
        weights = self.weights(_first_lags(lags), **parameters)
        return weighted_adstock(media, weights / tf.reduce_sum(weights, -1, keepdims=True))

    def trial(self, **parameters: Tensor) -> np.ndarray:
        weights = self.traced(self.weights, _first_lags(TRIAL_LAGS), **parameters)
        if len(weights) != TRIAL_LAGS or not (np.isfinite(weights).all() and weights.min() >= 0):
            raise InputError(
                "`weights` must give a number for each lag, and none below zero. For lags 0 to "
                f"{TRIAL_LAGS - 1}, at the priors' medians, it gives {weights.round(3).tolist()}."
            )
        if not weights.any():
            raise InputError("`weights` are all zero at the priors' medians. Correct either.")
        return weights


class Decaying(Carryover):
    """Those that have a `decay`, whose prior is stated for a week whatever the table's period."""

    lag_power: ClassVar[int] = 1  # The power of the lag in the exponent of the decay.

    def parameters(self, channel: Channel) -> dict[str, Parameter]:
        return {"decay": self._decay(channel)}

    def _decay(self, channel: Channel) -> Parameter:
        days = channel.period_days
        half_life = channel.stated.get("half_life")
        if isinstance(half_life, Prior):
            stated = Parameter(half_life, "half-life in days")
            return stated.positive(channel.name, lambda half_life: 0.5 ** (days / half_life))
        step = "week" if channel.step_days == 7 else channel.data.calendar.period
        usual = Parameter(self.usual_prior("decay", channel), f"carryover kept a {step}")
        # So that the weights, as a function of days, are the same whatever the table's period.
        exponent = (days / channel.step_days) ** self.lag_power
        return usual.positive(channel.name, lambda kept: kept**exponent)


class Geometric(Decaying):
    """weight = decay^lag. From Jin, Wang, Sun, Chan and Koehler (2017)."""

    name = "geometric"
    priors = {"decay": default("Uniform", 0, 1)}
    takes = ("half_life",)

    def adstock(self, media: Tensor, lags: int, decay: Tensor) -> Tensor:
        return geometric_adstock(media, decay, lags)


@dataclass(frozen=True)
class LateGeometric(Decaying):
    """Geometric, but a share of the effect starts over the following week, so it can peak late.

        adstock = (1 - late_share) x geometric + late_share x its mean over the week before

    It is our own, to give a late peak at the cost of a recursion.
    """

    name = "late_geometric"
    priors = {"decay": default("Uniform", 0, 1), "late_share": default("Beta", 1, 2.5)}
    takes = ("half_life",)

    week: int = 1  # In periods.

    def for_channel(self, channel: Channel) -> Carryover:
        week = channel.data.calendar.week
        is_too_coarse = channel.period_days > 7 or channel.lags <= week + 1
        return Geometric() if is_too_coarse else LateGeometric(week)

    def parameters(self, channel: Channel) -> dict[str, Parameter]:
        late_share = Parameter(self.priors["late_share"], "share a week late")
        return super().parameters(channel) | {"late_share": late_share}

    def adstock(self, media: Tensor, lags: int, decay: Tensor, late_share: Tensor) -> Tensor:
        stock = geometric_adstock(media, decay, lags - self.week)
        late = tf.add_n(lagged(stock, self.week + 1)[1:]) * (1 / self.week)
        return stock + late_share * (late - stock)


class Delayed(Decaying):
    """weight = decay^((lag - peak)^2). From Jin, Wang, Sun, Chan and Koehler (2017)."""

    name = "delayed"
    priors = {"decay": default("Uniform", 0, 1), "peak": default("HalfNormal", 2)}
    lag_power = 2

    def parameters(self, channel: Channel) -> dict[str, Parameter]:
        in_days = self.usual_prior("peak", channel).scaled(channel.step_days)
        peak = Parameter(in_days, "days to the peak effect")
        peak = peak.positive(channel.name, lambda days: days / channel.period_days)
        return super().parameters(channel) | {"peak": peak}

    def weights(self, lag: Tensor, decay: Tensor, peak: Tensor) -> Tensor:
        # By way of logs, since every weight may be too small for a double.
        return tf.nn.softmax(tf.math.log(decay) * tf.square(lag - peak))


class Binomial(Decaying):
    """weight = (1 - lag / lags)^(1 / decay - 1). From Google Meridian."""

    name = "binomial"
    priors = {"decay": default("Uniform", 0, 1)}
    lag_power = 0

    def weights(self, lag: Tensor, decay: Tensor) -> Tensor:
        return tf.nn.softmax((1 / decay - 1) * tf.math.log1p(-lag / lag.shape[-1]))


class Weibull(Decaying):
    """The chance that a Weibull wait ends in each period. At a shape of 1 it is geometric.

        weight = S(lag) - S(lag + 1), where S(t) = exp(-(t x -log(decay))^lag_shape)

    It is the discrete Weibull distribution of Nakagawa and Osaki (1975).
    """

    name = "weibull"
    priors = {"decay": default("Uniform", 0, 1), "lag_shape": default("LogNormal", 0.3, 0.4)}

    def parameters(self, channel: Channel) -> dict[str, Parameter]:
        shape = Parameter(self.priors["lag_shape"], "Weibull shape")
        return super().parameters(channel) | {"lag_shape": shape}

    def weights(self, lag: Tensor, decay: Tensor, lag_shape: Tensor) -> Tensor:
        rate = (-tf.math.log(decay)) ** lag_shape
        before = rate * tf.math.pow(lag, lag_shape)
        after = rate * tf.math.pow(lag + 1, lag_shape)
        return tf.nn.softmax(tf.math.log(-tf.math.expm1(before - after)) - before)


class NoCarryover(Carryover):
    """adstock[t] = media[t]."""

    name = "none"
    does_nothing = True

    def adstock(self, media: Tensor, lags: int) -> Tensor:
        return media


def _first_lags(count: int) -> Tensor:
    return tf.constant(np.arange(count), tf.float64)
