"""Carrying a warm start from one design to another, by the names of its coordinates."""

import json

import numpy as np
import xarray as xr

from calmmm.errors import logger
from calmmm.inference.nuts.warm_start import WarmStart
from calmmm.model.design.building import Design

# With fewer of its priors in the old model than this, a model is another one.
LEAST_SHARED = 0.5


def record(design: Design, warm_start: WarmStart) -> xr.Dataset:
    """The `warm_start` group of `model.nc`."""
    dims = ("row", "coordinate")
    arrays = {"position": (dims, warm_start.position), "gradient": (dims, warm_start.gradient)}
    names = {"coordinate": np.array(_coordinate_names(design), str)}
    return xr.Dataset(arrays, names).assign(step_size=warm_start.step_size)


def recall(design: Design, recorded: xr.Dataset) -> WarmStart | None:
    """The warm start in this design's coordinates, unless it is of no use there."""
    if "position" not in recorded:
        logger.warning("Starting cold: the previous fit did not converge, or is in format 1.")
        return None
    aligned = recorded.reindex(coordinate=_coordinate_names(design))
    position, gradient = (aligned[n].to_numpy().astype(float) for n in ("position", "gradient"))
    if np.isfinite(position[0, : len(design.assumptions)]).mean() < LEAST_SHARED:
        logger.warning("Starting cold: the previous fit's model has too little in common.")
        return None
    return WarmStart(position, gradient, recorded["step_size"].item())


def _coordinate_names(design: Design) -> list[str]:
    return [json.dumps(name) for name in design.coordinate_names]
