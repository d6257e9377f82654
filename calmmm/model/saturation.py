"""Diminishing returns. Each curve takes media and its parameters, and is zero at zero."""

import math
from collections.abc import Mapping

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
    log_ratio = tf.math.log(tf.maximum(media, _NONE)) - tf.math.log(half)
    rising = tf.sigmoid((curve.slope or parameters["slope"]) * log_ratio)
    return tf.where(media > _NONE, rising, tf.zeros_like(rising))


def tanh(media: tf.Tensor, parameters: Mapping[str, tf.Tensor], _curve: Curve) -> tf.Tensor:
    return tf.tanh(media * (math.atanh(0.5) / parameters["half_saturation"]))


SATURATIONS = {"hill": hill, "tanh": tanh, "none": lambda media, *_: media}
