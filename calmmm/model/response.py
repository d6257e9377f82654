"""The one response function: every ROI, test and plan is a difference between two calls of it."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from calmmm.design.arrays import Plan
from calmmm.design.curves import Curve
from calmmm.model.carryover import geometric
from calmmm.model.saturation import hill
from calmmm.runtime import tf

Parameters = Mapping[str, tf.Tensor]


def respond(curves: Sequence[Curve], lags: int, parameters: Parameters, plan: Plan) -> tf.Tensor:
    """Each channel's effect for a coefficient of 1, by period, channel and geo."""
    order, effects = [], []
    for curve in dict.fromkeys(curves):
        channels = [index for index, other in enumerate(curves) if other == curve]
        own = {name: take(parameters[name], channels, -1) for name in curve.parameters}
        exposure, frequency = (take(array, channels, -2) for array in plan)
        saturation = own["half_saturation"], own.get("slope")
        if curve.saturates_frequency:
            effects.append(geometric(exposure * hill(frequency, *saturation), own["decay"], lags))
        else:
            effects.append(hill(geometric(exposure, own["decay"], lags), *saturation))
        order += channels
    return take(tf.concat(effects, -2), np.argsort(order).tolist(), -2)


def take(tensor: tf.Tensor, indices: Sequence[int], axis: int) -> tf.Tensor:
    """Gather along an axis counted from the end. Slices, because XLA runs a scatter slowly."""
    if list(indices) == list(range(tensor.shape[axis])):
        return tensor
    runs = [list(run) for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0])]
    after = [slice(None)] * (-axis - 1)
    return tf.concat([tensor[..., run[0][1] : run[-1][1] + 1, *after] for run in runs], axis)
