"""The units that the model works in, all taken from the data."""

from typing import NamedTuple

import numpy as np

from calmmm.data.dataset import Data
from calmmm.spec import ModelSpec


class Scales(NamedTuple):
    kpi_center: np.ndarray
    """By geo."""
    kpi_scale: np.ndarray
    """By geo."""
    exposure_scale: np.ndarray
    """By channel and geo: the exposure of a typical active period."""

    def scaled_kpi(self, data: Data) -> np.ndarray:
        return (data["kpi"] - self.kpi_center) / self.kpi_scale


def find_scales(data: Data, spec: ModelSpec) -> Scales:
    kpi, population = data["kpi"], data["population"]
    level = np.abs(kpi).mean(axis=0)
    if spec.preset == "meridian":
        per_head = kpi / population
        center, scale = per_head.mean() * population, per_head.std() * population
    else:
        center = kpi.mean(axis=0)
        scale = level * ((kpi - center) / level).std()
    size = population if data.columns.population or spec.preset else level
    intensity = data["exposure"] / size
    typical = [np.median(values[values > 0]) for values in intensity.swapaxes(0, 1)]
    return Scales(center, scale, np.outer(typical, size))
