"""The table's own media, in the form that the response function takes."""

import numpy as np
import xarray as xr

from calmmm.data.dataset import Data
from calmmm.design.arrays import Plan


def recorded_plan(data: Data, terms: xr.Dataset) -> Plan:
    """Over the table's periods and any earlier media."""
    periods = np.arange(-data.earlier_periods, len(data.dates)).clip(min=0)
    waves = terms["waves"].to_numpy()[:, periods, None, None].repeat(len(data.channels), axis=2)
    exposure = data.media("exposure") / terms["exposure_scale"].to_numpy()
    return Plan(exposure, data.media("frequency"), waves)
