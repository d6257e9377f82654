"""The distribution of the KPI, with its Gaussian baseline integrated out."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from calmmm.runtime import tf, tfd


class Variances(NamedTuple):
    """The parts of the baseline. Frequencies are those of an orthonormal rotation of time."""

    noise: tf.Tensor  # By geo.
    noise_spectrum: tf.Tensor  # By frequency: multiplies every geo's noise.
    shared: tf.Tensor  # By frequency: movement that all geos have in common.
    intercept: tf.Tensor  # By geo.


class Rotation(NamedTuple):
    """An orthonormal rotation of time."""

    forward: Callable[[tf.Tensor], tf.Tensor]
    inverse: Callable[[tf.Tensor], tf.Tensor]


def _along_time(rotate: Callable, undo: Callable, series: tf.Tensor) -> tf.Tensor:
    # A rotation's gradient is its inverse. TensorFlow's own, through the FFT, is quadratic in time.
    @tf.custom_gradient
    def rotated(rows: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        return rotate(rows, norm="ortho"), partial(undo, norm="ortho")

    return tf.linalg.matrix_transpose(rotated(tf.linalg.matrix_transpose(series)))


def _reflect(series: tf.Tensor) -> tf.Tensor:
    periods = series.shape[-2]
    mirror = np.eye(periods, 1) - 1 / math.sqrt(periods)
    mirror *= math.sqrt(2) / np.linalg.norm(mirror)
    return series - mirror * tf.reduce_sum(mirror * series, axis=-2, keepdims=True)


# The DCT-II, in which trends and autocorrelated noise are independent.
_DCT, _IDCT = tf.signal.dct, tf.signal.idct
COSINES = Rotation(partial(_along_time, _DCT, _IDCT), partial(_along_time, _IDCT, _DCT))
# The cheapest rotation that puts the mean first. It serves where the rest are all alike.
REFLECTION = Rotation(_reflect, _reflect)


class MarginalNormal(tfd.Distribution):
    """A (period, geo) matrix: `loc`, plus geo intercepts, a shared series and noise.

    After rotating time, frequencies are independent. At each, the covariance of the geos is a
    diagonal plus a constant, which Sherman-Morrison solves in linear time.
    """

    def __init__(self, loc: tf.Tensor, variances: Variances, rotation: Rotation, name: str) -> None:
        parameters = dict(locals())
        self.loc, self.variances, self.rotation = loc, variances, rotation
        checks = {"validate_args": False, "allow_nan_stats": True}
        super().__init__(
            tf.float64, tfd.FULLY_REPARAMETERIZED, parameters=parameters, name=name, **checks
        )

    def _batch_shape(self) -> tf.TensorShape:
        return self.loc.shape[:-2]

    def _batch_shape_tensor(self) -> tf.Tensor:
        return tf.shape(self.loc)[:-2]

    def _event_shape(self) -> tf.TensorShape:
        return self.loc.shape[-2:]

    def _mean(self) -> tf.Tensor:
        return self.loc

    def _local(self) -> tf.Tensor:
        """Each geo's own variance at each frequency. Intercepts belong to the first."""
        noise, spectrum, _, intercept = self.variances
        periods = self.loc.shape[-2]
        return spectrum[..., None] * noise[..., None, :] + np.eye(periods, 1) * periods * intercept

    def _log_prob(self, value: tf.Tensor) -> tf.Tensor:
        noise, spectrum, shared, intercept = self.variances
        rotated = self.rotation.forward(value - self.loc)
        periods, geos = rotated.shape[-2:]
        # Past the first frequency the local variance is a product, which saves a log for each cell.
        first = spectrum[..., :1] * noise + periods * intercept
        ones = tf.ones_like(shared[..., :1])
        return (
            _log_density(rotated[..., :1, :], first, ones, shared[..., :1])
            + _log_density(rotated[..., 1:, :], noise, spectrum[..., 1:], shared[..., 1:])
            - periods * geos * math.log(2 * math.pi) / 2
        )

    def _sample_n(self, n: int, seed: tf.Tensor | None = None) -> tf.Tensor:
        geos = self.loc.shape[-1]
        normals = tfd.Normal(tf.zeros_like(tf.concat([self.loc, self.loc[..., :1]], -1)), 1)
        local, shared = tf.split(normals.sample(n, seed), [geos, 1], axis=-1)
        shared *= tf.sqrt(self.variances.shared[..., None])
        return self.loc + self.rotation.inverse(local * tf.sqrt(self._local()) + shared)

    def log_prob_given_others(self, value: tf.Tensor) -> tf.Tensor:
        """Each cell's log density given every other cell, for leave-one-out validation."""
        precision, shared = 1 / self._local(), self.variances.shared[..., None]
        gain = precision * shared / (1 + shared * tf.reduce_sum(precision, -1, keepdims=True))
        weighted = precision * self.rotation.forward(value - self.loc)
        slope = self.rotation.inverse(weighted - gain * tf.reduce_sum(weighted, -1, keepdims=True))
        basis = self.rotation.inverse(tf.eye(self.loc.shape[-2], dtype=tf.float64))
        curvature = tf.square(basis) @ (precision * (1 - gain))
        return (tf.math.log(curvature / (2 * math.pi)) - tf.square(slope) / curvature) / 2

    def draw_baseline(self, value: tf.Tensor, normals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The shared series and the intercepts, drawn exactly given the observed `value`.

        `normals` holds a standard normal number for each period and then each geo.
        """
        periods, geos = self.loc.shape[-2:]
        for_periods, for_geos = tf.split(normals, [periods, geos], axis=-1)
        rotated, local = self.rotation.forward(value - self.loc), self._local()
        prior = self.variances.shared
        variance = prior / (1 + prior * tf.reduce_sum(1 / local, -1))
        shared = variance * tf.reduce_sum(rotated / local, -1) + tf.sqrt(variance) * for_periods

        noise = self.variances.noise * self.variances.noise_spectrum[..., :1]
        weight = periods * self.variances.intercept / local[..., 0, :]
        level = weight * (rotated[..., 0, :] - shared[..., :1]) + tf.sqrt(weight * noise) * for_geos
        return self.rotation.inverse(shared[..., None])[..., 0], level / math.sqrt(periods)


def _log_density(
    values: tf.Tensor, noise: tf.Tensor, spectrum: tf.Tensor, shared: tf.Tensor
) -> tf.Tensor:
    """Of rows with covariance `spectrum * diag(noise) + shared`, less the constant."""
    rows, geos = values.shape[-2:]
    weighted = values * tf.math.reciprocal(noise[..., None, :])
    ratio = shared / spectrum
    inflation = 1 + ratio * tf.reduce_sum(1 / noise, -1, keepdims=True)
    explained = ratio * tf.square(tf.reduce_sum(weighted, -1)) / inflation
    squares = (tf.reduce_sum(weighted * values, -1) - explained) / spectrum
    by_row = squares + tf.math.log(inflation) + geos * tf.math.log(spectrum)
    return -(tf.reduce_sum(by_row, -1) + rows * tf.reduce_sum(tf.math.log(noise), -1)) / 2
