"""The posterior as a density over one flat vector, in coordinates that suit NUTS.

A parameter with its own prior is sampled as its normal score, so every such prior is a standard
normal whatever its family or bounds. `centring.py` has the one exception, ROI under the default
prior. A deviation is divided by the width that it is expected to have given its spread: that is
non-centred where the data says little, and centred where it says much. Last come the residuals of
hidden cells, which a marginal likelihood cannot skip.
"""

import math
from collections.abc import Callable

from calmmm.model import prior_nodes
from calmmm.model.centring import uncentred
from calmmm.model.design.arrays import Arrays, Structure
from calmmm.model.joint import Model
from calmmm.support.runtime import tf
from calmmm.support.tensors import Tensor


def to_nodes(model: Model, position: Tensor) -> tuple[dict[str, Tensor], Tensor]:
    """The values of the joint's parameter nodes at an uncentred position, and their log prior."""
    structure = model.structure
    splines = model.arrays.splines
    information = [model.arrays.information[kind.name] for kind in structure.deviations]
    sizes = [splines.shape[0], *(math.prod(array.shape) for array in information), -1]
    scores, *flat_deviations, _ = tf.split(position, sizes, axis=-1)
    nodes = prior_nodes.at_scores(structure.nodes, model.arrays, scores)
    log_prior = -tf.reduce_sum(tf.square(scores), -1) / 2
    for kind, known, flat in zip(structure.deviations, information, flat_deviations, strict=True):
        spread = model.spread(kind, nodes)
        signal = spread / nodes["noise"][..., None] if kind.per_noise else spread
        narrowing = tf.math.rsqrt(1 + tf.square(signal) * known)
        coordinates = tf.reshape(flat, narrowing.shape)
        standard = coordinates * narrowing
        if kind.relative:
            # The data says nothing of a row's mean, so that one direction is not narrowed.
            standard += tf.reduce_mean(coordinates, -1, keepdims=True) * (1 - narrowing)
            log_prior -= tf.reduce_sum(tf.math.log(narrowing[..., 0]), -1)
        nodes[kind.name] = spread * standard
        log_prior += tf.reduce_sum(tf.math.log(narrowing) - tf.square(standard) / 2, [-2, -1])
    return nodes, log_prior


def completed_kpi(arrays: Arrays, position: Tensor, loc: Tensor) -> Tensor:
    """The observed KPI, with each latent cell at `loc` plus its residual."""
    cells = tf.cast(arrays.latent_cells, tf.int32)
    if not cells.shape[0]:
        return arrays.kpi
    batch = position.shape[:-1]

    @tf.custom_gradient
    def placed(residuals: Tensor) -> tuple[Tensor, Callable]:
        # Gathers both ways, because XLA runs a scatter slowly.
        grid = tf.gather(residuals, tf.cast(arrays.latent_numbers, tf.int32), axis=-1)
        return grid, lambda upstream: tf.gather(tf.reshape(upstream, [*batch, -1]), cells, axis=-1)

    return arrays.kpi + arrays.hidden * (loc + placed(position[..., -cells.shape[0] :]))


def log_density(structure: Structure, arrays: Arrays, position: Tensor) -> Tensor:
    """The joint's log density at the observed data, with the change of variables."""
    model = Model(structure, arrays)
    position, log_jacobian = uncentred(model, position)
    nodes, log_prior = to_nodes(model, position)
    density = log_prior + log_jacobian
    values = model.parameters(nodes)
    derived = model.derive(values)
    kpi = model.kpi(values, derived, with_latent_cells=True)
    density += kpi.log_prob(completed_kpi(arrays, position, derived.loc))
    if "tests" in model.observations:
        density += model.tests(derived).log_prob(model.observations["tests"])
    return density
