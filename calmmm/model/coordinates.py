"""The posterior as a density over one flat vector, in coordinates that suit NUTS.

A parameter with its own prior is sampled as its normal score, so every such prior is a standard
normal whatever its family or bounds. A deviation is divided by the width that it is expected to
have given its spread: that is non-centred where the data says little, and centred where it says
much.
"""

import math

from calmmm.design.arrays import Arrays, Structure
from calmmm.model import quantiles
from calmmm.model.joint import Model
from calmmm.runtime import tf


def count_coordinates(arrays: Arrays) -> int:
    return len(arrays.splines) + sum(math.prod(a.shape) for a in arrays.information.values())


def to_parameters(model: Model, position: tf.Tensor) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
    """The joint's parameters at `position`, and the log density of their priors there."""
    information = [model.arrays.information[name] for name, *_ in model.structure.deviations]
    sizes = [model.arrays.splines.shape[0], *(math.prod(a.shape) for a in information)]
    scores, *rest = tf.split(position, sizes, axis=-1)
    values = model.by_parameter(quantiles.at_scores(model.arrays.splines, scores), axis=-1)
    log_prior = -tf.reduce_sum(tf.square(scores), -1) / 2
    for (name, spread_name, relative), precision, flat in zip(
        model.structure.deviations, information, rest, strict=True
    ):
        spread = values[spread_name][..., None]
        narrowing = tf.math.rsqrt(1 + tf.square(spread) * precision)
        coordinates = tf.reshape(flat, narrowing.shape)
        standard = coordinates * narrowing
        if relative:
            # The data says nothing of a row's mean, so that one direction is not narrowed.
            standard += tf.reduce_mean(coordinates, -1, keepdims=True) * (1 - narrowing)
            log_prior -= tf.reduce_sum(tf.math.log(narrowing[..., 0]), -1)
        values[name] = spread * standard
        log_prior += tf.reduce_sum(tf.math.log(narrowing) - tf.square(standard) / 2, [-2, -1])
    return values, log_prior


def log_density(structure: Structure, arrays: Arrays, position: tf.Tensor) -> tf.Tensor:
    """The joint's log density at the observed data, with the change of variables."""
    model = Model(structure, arrays)
    values, log_prior = to_parameters(model, position)
    given = {**values, **model.observations}
    nodes, _ = model.joint.sample_distributions(value=tuple(given.values()))
    return log_prior + sum(getattr(nodes, n).log_prob(v) for n, v in model.observations.items())
