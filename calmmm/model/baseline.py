"""From the baseline's parameters to the distribution of the KPI."""

import numpy as np

from calmmm.design.baseline import BaselineArrays
from calmmm.model.likelihood import Cosines, MarginalNormal, Reflection, Variances
from calmmm.model.response import Parameters
from calmmm.runtime import tf, tfd


def series(arrays: BaselineArrays, values: Parameters) -> dict[str, tf.Tensor]:
    """The season, the weekday pattern and the line through the knots, by date."""
    batch = values["noise"].shape[:-1]
    return {
        name: tf.reduce_sum(basis * tf.reshape(values[name], [*batch, 1, -1]), -1)
        for name, basis in arrays.bases.items()
    }


def variances(arrays: BaselineArrays, values: Parameters, periods: int) -> Variances:
    roughness = 2 - 2 * np.cos(np.pi * np.arange(periods) / periods)
    # The first frequency is the intercepts', so trend and shocks have none of it.
    moving = np.sign(roughness)
    noise = tf.square(values["noise"]) * tf.ones_like(arrays.log_size)
    spectrum = tf.ones(periods, tf.float64)
    shared = spectrum * arrays.period_variance
    if "autocorrelation" in values:
        kept = values["autocorrelation"]
        spectrum = (1 - tf.square(kept)) / (tf.square(1 - kept) + kept * roughness)
    if "trend_size" in values:
        trend = moving * tf.exp(-values["trend_smoothness"] * np.log(roughness + 1 - moving))
        shared += tf.square(values["trend_size"]) * trend / tf.reduce_mean(trend, -1, keepdims=True)
    if "shock_size" in values:
        shared += tf.square(values["shock_size"]) * moving
        log_ratio = (
            values["noise_deviation"][..., 0, :] - values["noise_exponent"] * arrays.log_size
        )
        noise *= tf.exp(2 * (log_ratio - tf.reduce_mean(log_ratio, -1, keepdims=True)))
    return Variances(noise, spectrum, shared, arrays.intercept_variance)


def rotation(values: Parameters) -> Cosines | Reflection:
    return Cosines() if {"trend_size", "autocorrelation"} & values.keys() else Reflection()


def sampled_baseline(values: Parameters, loc: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The shared series and the intercepts, where they are not integrated out."""
    shared = rotation(values).inverse(tf.linalg.matrix_transpose(values["shared"]))[..., 0]
    # What is sampled is each geo's whole level, which the data fixes whatever the media does.
    return shared, values["intercept"][..., 0, :] - tf.reduce_mean(loc, -2)


def kpi_distribution(
    parts: Variances, values: Parameters, loc: tf.Tensor, hidden: tf.Tensor
) -> tfd.Distribution:
    if "degrees_of_freedom" not in values:
        return MarginalNormal(loc, parts, rotation(values), "kpi")
    shared, intercept = sampled_baseline(values, loc)
    cells = tfd.StudentT(
        values["degrees_of_freedom"][..., None],
        loc + shared[..., None] + intercept[..., None, :],
        tf.sqrt(parts.noise)[..., None, :],
    )
    return tfd.Independent(tfd.Masked(cells, hidden == 0, lambda cells: cells.loc), 2, name="kpi")
