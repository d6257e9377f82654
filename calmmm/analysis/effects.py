"""The outcome of a media plan, for every draw."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import xarray as xr

from calmmm.design.arrays import Plan
from calmmm.design.curves import Curve
from calmmm.design.terms import recorded_curves
from calmmm.draws import Sample
from calmmm.model.response import Parameters, respond
from calmmm.runtime import as_tensors, map_draws, over_draws, tf


def media_outcome(sample: Sample, factor: np.ndarray, worth: np.ndarray) -> xr.DataArray:
    """Each channel's effect with each period's media multiplied by `factor`.

    It is summed over dates and geos with `worth`, the value of one unit of the KPI in each.
    """
    data, curves = sample.data, recorded_curves(sample.terms)
    total = sample.draws["incremental_outcome"]
    if not factor.any():
        return xr.zeros_like(total)
    if (factor == 1).all() and np.array_equal(worth, data["revenue_per_kpi"]):
        return total
    exposure = data["exposure"] * factor[:, None, None] / sample.terms["exposure_scale"].to_numpy()
    names = {"coefficient", *(name for curve in curves for name in curve.parameters)}
    draws = {name: np.concatenate(sample.draws[name].to_numpy()) for name in names}
    program = _program(curves, sample.terms["lags"].item(), exposure.shape)
    shared = as_tensors((Plan(exposure, data["frequency"]), worth))
    return total.copy(data=over_draws(partial(program, shared), (draws,)).reshape(total.shape))


@lru_cache(maxsize=8)
def _program(curves: tuple[Curve, ...], lags: int, _shape: tuple[int, ...]) -> Callable:
    def outcome(shared: tuple[Plan, tf.Tensor], draw: Parameters) -> tf.Tensor:
        plan, worth = shared
        by_geo = tf.reduce_sum(respond(curves, lags, draw, plan) * worth[:, None], 0)
        return tf.reduce_sum(by_geo * draw["coefficient"], -1)

    return map_draws(outcome)
