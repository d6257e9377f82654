"""Diminishing returns."""

from calmmm.runtime import tf

# Below this, media counts as none: a power's gradient at zero is not finite.
_NONE = 1e-12


def hill(media: tf.Tensor, half_saturation: tf.Tensor, slope: tf.Tensor | None) -> tf.Tensor:
    """x^slope / (x^slope + half_saturation^slope). With no slope, it is 1."""
    half_saturation = half_saturation[..., None, :, None]
    if slope is None:
        # A reciprocal's gradient needs no division, which is the slowest step here.
        return media * tf.math.reciprocal(media + half_saturation)
    log_ratio = tf.math.log(tf.maximum(media, _NONE)) - tf.math.log(half_saturation)
    rising = tf.sigmoid(slope[..., None, :, None] * log_ratio)
    return tf.where(media > _NONE, rising, tf.zeros_like(rising))
