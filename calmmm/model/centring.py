"""Sampling each ROI itself, although its prior is on its ratio to the typical ROI.

A table pins down the product of the two. In their own normal scores that is a thin, bent ridge, on
which NUTS diverges. So a channel's coordinate sets its ROI directly, and the typical ROI can move
while every ROI stays put. The posterior is the same, as the change of variables is accounted for.
"""

import numpy as np

from calmmm.components.roi_prior import TYPICAL_ROI
from calmmm.model import quantiles
from calmmm.model.joint import Model
from calmmm.model.terms import ROI
from calmmm.support.runtime import tf
from calmmm.support.tensors import Tensor, take


def uncentred(model: Model, position: Tensor) -> tuple[Tensor, Tensor]:
    """The position with each relative ROI's own score, and the log of that change's Jacobian."""
    nodes = {node.name: node for node in model.structure.nodes}
    if ROI not in nodes or TYPICAL_ROI not in nodes[ROI].parents:
        return position, tf.zeros_like(position[..., 0])
    arrays = model.arrays
    of_roi = nodes[ROI].positions
    of_typical = nodes[TYPICAL_ROI].positions
    spline = take(arrays.splines, of_typical, -3)
    typical = quantiles.at_scores(spline, take(position, of_typical, -1))
    median = quantiles.at_scores(spline, tf.zeros(1, tf.float64))
    shift = take(arrays.is_scaled, of_roi, -1) * tf.math.log(typical / median)

    logs, outward = quantiles.with_slopes(arrays.centring.to_log, take(position, of_roi, -1))
    scores, inward = quantiles.with_slopes(arrays.centring.to_score, logs - shift)
    size = position.shape[-1]
    order = np.arange(size)
    order[list(of_roi)] = size + np.arange(len(of_roi))
    replaced = take(tf.concat([position, scores], -1), order.tolist(), -1)
    return replaced, tf.reduce_sum(tf.math.log(outward * inward), -1)
