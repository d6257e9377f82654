"""Each channel's curve on its own, away from the table's media."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from calmmm.model.evaluation.sample import SAMPLE, Sample
from calmmm.model.outcome import Curve, MediaPlan, respond
from calmmm.support.runtime import as_tensors


def lag_weights(sample: Sample, lags: int) -> xr.DataArray:
    """The share of each channel's effect that comes at each of the first so many lags."""
    curves = [curve.carryover_alone for curve in sample.curves]
    weights = _respond(sample, curves, np.eye(lags, 1) * np.ones(len(curves)))
    return weights.rename(point="lag").assign_coords(lag=np.arange(lags))


def saturate(sample: Sample, grid: np.ndarray) -> xr.DataArray:
    """The steady response to scaled exposure, which is by point and channel."""
    return _respond(sample, [curve.saturation_alone for curve in sample.curves], grid)


def _respond(sample: Sample, curves: Sequence[Curve], exposure: np.ndarray) -> xr.DataArray:
    flat = sample.flat
    parameters = {name: flat[name] for curve in curves for name in curve.parameter_names}
    media = exposure[..., None]
    plan = MediaPlan(media, np.ones_like(media), media[None])
    response = respond(curves, as_tensors(parameters), as_tensors(plan)).numpy()[..., 0]
    by_draw = sample.by_chain(np.broadcast_to(response, (sample.count, *exposure.shape)))
    coords = {"channel": sample.data.channels}
    return xr.DataArray(by_draw.swapaxes(2, 3), coords, [*SAMPLE, "channel", "point"])
