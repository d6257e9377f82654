"""From the baseline's parameters to its variances and cycles."""

import numpy as np

from calmmm.design.baseline import BaselineArrays
from calmmm.model.likelihood import Cosines, MarginalNormal, Reflection, Variances
from calmmm.model.response import Parameters
from calmmm.runtime import tf


def cycles(arrays: BaselineArrays, values: Parameters) -> dict[str, tf.Tensor]:
    """Each cycle by date."""
    return {name: tf.reduce_sum(waves * values[name], -1) for name, waves in arrays.cycles.items()}


def kpi_distribution(arrays: BaselineArrays, values: Parameters, loc: tf.Tensor) -> MarginalNormal:
    periods = loc.shape[-2]
    noise = tf.square(values["noise"]) * tf.ones_like(arrays.log_size)
    if "trend_size" not in values:
        flat = tf.ones(periods, tf.float64)
        variances = Variances(noise, flat, flat * arrays.period_variance, arrays.intercept_variance)
        return MarginalNormal(loc, variances, Reflection(), "kpi")

    roughness = 2 - 2 * np.cos(np.pi * np.arange(periods) / periods)
    correlation = values["autocorrelation"]
    spectrum = (1 - tf.square(correlation)) / (tf.square(1 - correlation) + correlation * roughness)
    # The first frequency is the intercepts', so the trend has none of it.
    moving = np.sign(roughness)
    trend = moving * tf.exp(-values["trend_smoothness"] * np.log(roughness + 1 - moving))
    shared = tf.square(values["trend_size"]) * trend / tf.reduce_mean(trend, -1, keepdims=True)
    if "shock_size" in values:
        shared += tf.square(values["shock_size"]) * moving
        log_ratio = (
            values["noise_deviation"][..., 0, :] - values["noise_exponent"] * arrays.log_size
        )
        noise *= tf.exp(2 * (log_ratio - tf.reduce_mean(log_ratio, -1, keepdims=True)))
    variances = Variances(noise, spectrum, shared, arrays.intercept_variance)
    return MarginalNormal(loc, variances, Cosines(), "kpi")
