"""The outcome that is not due to media. Each is summed over cells with `worth`, by date and geo."""

import numpy as np
import xarray as xr

from calmmm.draws import Sample


def treatment_outcome(sample: Sample, worth: np.ndarray) -> xr.DataArray:
    """What each treatment added, against holding it at its lowest level."""
    terms = sample.terms.sel(regressor=list(sample.data.columns.treatments))
    return _regression(sample, terms["regressors"] - terms["off"], worth)


def baseline_outcome(sample: Sample, worth: np.ndarray) -> xr.DataArray:
    """With no media, treatments at their lowest, and everything else as it was."""
    draws, terms, weights = sample.draws, sample.terms, _labelled(worth)
    shared = sum(draws[name] for name in ("trend", "season", "weekday") if name in draws)
    return (
        xr.dot(draws["intercept"], weights.sum("date"))
        + xr.dot(shared, xr.dot(weights, terms["kpi_scale"]))
        + _regression(sample, terms["regressors"], worth).sum("regressor")
        - treatment_outcome(sample, worth).sum("regressor")
    )


def _regression(sample: Sample, values: xr.DataArray, worth: np.ndarray) -> xr.DataArray:
    effect = sample.draws["effect"].sel(regressor=values["regressor"])
    return xr.dot(effect, xr.dot(values, _labelled(worth), dim="date"), dim="geo")


def _labelled(worth: np.ndarray) -> xr.DataArray:
    return xr.DataArray(worth, dims=("date", "geo"))
