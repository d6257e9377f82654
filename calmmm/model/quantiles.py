"""Any prior as a smooth function of a standard normal score.

`splines` holds a row for each prior, of cubic pieces that are evenly spaced in the score.
"""

import numpy as np

from calmmm.components.parameters import SCORE_LIMIT, SCORE_STEP
from calmmm.support.runtime import tf, tfb, tfd
from calmmm.support.tensors import Tensor

# A piece is nearly straight, so these reach the last bit from the chord's guess.
NEWTON_STEPS = 4


def at_scores(splines: Tensor, scores: Tensor) -> Tensor:
    """The value of each prior at its score."""
    return tf.math.polyval(*_locate(splines, scores))


def with_slopes(splines: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """Those values, and their derivatives by the scores."""
    cubic, along = _locate(splines, scores)
    return tf.math.polyval(cubic, along), _slope(cubic, along) / SCORE_STEP


def distribution(splines: Tensor) -> tfd.Distribution:
    """The priors, as a batch of scalar distributions."""
    ends = tf.stack([splines[:, 0, -1], tf.reduce_sum(splines[:, -1], -1)])

    def log_slope_of_inverse(values: Tensor) -> Tensor:
        _, slope = with_slopes(splines, _scores_of(splines, values))
        is_inside = (values > tf.reduce_min(ends, 0)) & (values < tf.reduce_max(ends, 0))
        return tf.where(is_inside, -tf.math.log(tf.abs(slope)), np.float64(-np.inf))

    bijector = tfb.Inline(
        forward_fn=lambda scores: at_scores(splines, scores),
        inverse_fn=lambda values: _scores_of(splines, values),
        inverse_log_det_jacobian_fn=log_slope_of_inverse,
        forward_min_event_ndims=0,
    )
    return tfd.TransformedDistribution(tfd.Normal(tf.zeros_like(ends[0]), 1), bijector)


def _locate(splines: Tensor, scores: Tensor) -> tuple[list[Tensor], Tensor]:
    """The coefficients of the piece that each score falls in, and how far along it that is."""
    place = tf.clip_by_value((scores + SCORE_LIMIT) / SCORE_STEP, 0, splines.shape[1] - 1e-9)
    piece = tf.stop_gradient(tf.floor(place))
    return _coefficients(splines, piece), place - piece


def _coefficients(splines: Tensor, piece: Tensor) -> list[Tensor]:
    priors, pieces, _ = splines.shape
    rows = tf.cast(piece, tf.int32) + pieces * tf.range(priors)
    return tf.unstack(tf.gather(tf.reshape(splines, [-1, 4]), rows), axis=-1)


def _slope(cubic: list[Tensor], along: Tensor) -> Tensor:
    return tf.math.polyval([3 * cubic[0], 2 * cubic[1], cubic[2]], along)


def _scores_of(splines: Tensor, values: Tensor) -> Tensor:
    starts = splines[..., -1]
    direction = tf.sign(starts[:, -1] - starts[:, 0])
    is_passed = starts[:, 1:] * direction[:, None] <= (values * direction)[..., None]
    piece = tf.reduce_sum(tf.cast(is_passed, tf.float64), -1)
    cubic = _coefficients(splines, piece)
    along = tf.math.divide_no_nan(values - cubic[-1], tf.add_n(cubic[:-1]))
    for _ in range(NEWTON_STEPS):
        along = tf.clip_by_value(along, 0, 1)
        along -= tf.math.divide_no_nan(tf.math.polyval(cubic, along) - values, _slope(cubic, along))
    return (piece + tf.clip_by_value(along, 0, 1)) * SCORE_STEP - SCORE_LIMIT
