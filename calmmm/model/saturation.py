"""Diminishing returns. Each curve takes media and its parameters, and is zero at zero."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from calmmm.design.curves import Curve
from calmmm.runtime import tf

# Below this, media counts as none: a power's gradient at zero is not finite.
_NONE = 1e-12


def hill(media: tf.Tensor, parameters: Mapping[str, tf.Tensor], curve: Curve) -> tf.Tensor:
    """x^slope / (x^slope + half_saturation^slope)."""
    half = parameters["half_saturation"]
    if curve.slope == 1:
        # A reciprocal's gradient needs no division, which is the slowest step here.
        return media * tf.math.reciprocal(media + half)
    log_ratio = _log(tf.maximum(media, _NONE)) - tf.math.log(half)
    rising = tf.sigmoid((curve.slope or parameters["slope"]) * log_ratio)
    return tf.where(media > _NONE, rising, tf.zeros_like(rising))


def tanh(media: tf.Tensor, parameters: Mapping[str, tf.Tensor], _curve: Curve) -> tf.Tensor:
    return tf.tanh(media * (math.atanh(0.5) / parameters["half_saturation"]))


@tf.custom_gradient
def _log(value: tf.Tensor) -> tuple[tf.Tensor, Callable]:
    """Of normal doubles, to 1e-15. XLA's own is a scalar call, which makes Hill 3 times slower."""
    bits = tf.bitcast(value, tf.int64)
    exponent = tf.bitwise.right_shift(bits - np.sqrt(0.5).view(np.int64), 52)
    near_one = tf.bitcast(bits - tf.bitwise.left_shift(exponent, 52), tf.float64)
    # log(x) = 2 atanh((x - 1) / (x + 1)), by its series.
    ratio = (near_one - 1) / (near_one + 1)
    series = ratio * tf.math.polyval(list(2 / np.arange(17.0, 0, -2)), ratio * ratio)
    log = tf.cast(exponent, tf.float64) * math.log(2) + series
    return log, lambda upstream: upstream / value


SATURATIONS = {"hill": hill, "tanh": tanh, "none": lambda media, *_: media}
