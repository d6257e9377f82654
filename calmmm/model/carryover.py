"""How media keeps working after the period in which it ran."""

from collections.abc import Callable

from calmmm.runtime import tf


def geometric(media: tf.Tensor, decay: tf.Tensor, lags: int) -> tf.Tensor:
    """The mean of the last `lags` periods of media, weighted by `decay ** lag`."""
    decay = decay[..., None]
    shape = tf.broadcast_static_shape(media.shape, decay[..., None, :, :].shape)
    time_first = tf.experimental.numpy.moveaxis(tf.broadcast_to(media, shape), -3, 0)
    stock = _decayed_sum(time_first, tf.broadcast_to(decay, time_first.shape[1:]), lags)
    total = tf.math.polyval([tf.ones_like(decay)] * lags, decay)
    return tf.experimental.numpy.moveaxis(stock * tf.math.reciprocal(total), 0, -3)


def _decayed_sum(media: tf.Tensor, decay: tf.Tensor, lags: int) -> tf.Tensor:
    """stock[t] = decay stock[t-1] + media[t] - decay^lags media[t-lags]: linear in time.

    TensorFlow differentiates a scan some twenty times slower than these hand-made gradients run.
    """

    @tf.custom_gradient
    def scan(media: tf.Tensor, decay: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        periods, zeros = tf.range(media.shape[0]), tf.zeros_like(decay)
        expiry, expiry_slope = decay**lags, lags * decay ** (lags - 1)

        def filtered(series: tf.Tensor) -> tf.Tensor:
            def step(stock: tf.Tensor, now: tf.Tensor) -> tf.Tensor:
                return decay * stock + tf.gather(series, now) - expiry * _at(series, now - lags)

            return tf.scan(step, periods, zeros)

        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            def step(state: tuple, now: tf.Tensor) -> tuple:
                slope, total = state
                slope = decay * slope + _at(stock, now - 1) - expiry_slope * _at(media, now - lags)
                return slope, total + slope * tf.gather(upstream, now)

            # Media's gradient is the same filter, run back through time.
            for_media = tf.reverse(filtered(tf.reverse(upstream, [0])), [0])
            return for_media, tf.foldl(step, periods, (zeros, zeros))[1]

        stock = filtered(media)
        return stock, gradients

    return scan(media, decay)


def _at(series: tf.Tensor, period: tf.Tensor) -> tf.Tensor:
    """Zero before the first period."""
    return tf.gather(series, tf.maximum(period, 0)) * tf.cast(period >= 0, series.dtype)
