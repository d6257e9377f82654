"""Convergence diagnostics of labelled draws. The only module that uses ArviZ."""

from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats


def _across_chains(
    statistic: Callable[[np.ndarray], np.ndarray], draws: xr.DataArray
) -> xr.DataArray:
    with np.errstate(all="ignore"):  # Chains that never move give NaN, which fails every check.
        return xr.apply_ufunc(statistic, draws, input_core_dims=[["chain", "draw"]])


r_hat = partial(_across_chains, partial(array_stats.rhat, method="rank"))
bulk_ess = partial(_across_chains, partial(array_stats.ess, method="bulk"))
tail_ess = partial(_across_chains, partial(array_stats.ess, method="tail", prob=(0.05, 0.95)))
