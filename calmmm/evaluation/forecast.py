"""Draws carried over to a table that runs past the fitted one, or differs from it."""

from dataclasses import replace

import numpy as np
import xarray as xr
from scipy import fft, linalg

from calmmm.batches import Batch, average, gather
from calmmm.data.dataset import Data
from calmmm.data.timeline import last_year
from calmmm.design.baseline import cycles
from calmmm.design.case import Case
from calmmm.design.regressors import OFFSET
from calmmm.draws import SAMPLE, AnySample, Sample
from calmmm.evaluation.predictor import LEVELS, Predictor
from calmmm.model.baseline import shared_spectrum
from calmmm.model.likelihood import roughness

# Cosines lie flat at the end of their span, so the span runs on this far past the forecast.
MARGIN = 24


def with_table(sample: AnySample, table: Data) -> AnySample:
    """For questions on media alone: the baseline is left out. Effectiveness drifts no further."""
    terms = sample.terms.reindex(date=table["date"], method="ffill")
    dated = [name for name, array in sample.draws.items() if "date" in array.dims]
    draws = sample.draws.drop_vars([*dated, "date", "incremental_outcome"], errors="ignore")
    return replace(sample, data=table, terms=terms, draws=draws)


def with_forecast(sample: AnySample, table: Data) -> AnySample:
    """With the baseline too, forecast to the end of the table."""
    moved, known, length = with_table(sample, table), len(sample.data.dates), len(table.dates)
    flat, series = sample.flat, {}
    for name, waves in cycles(sample, length).items():
        series[name] = flat[name] @ linalg.pinv(waves[:known]).T @ waves.T
    series["trend"] = _level(flat)
    if length > known:
        ahead = gather(sample, lambda batch: _forecast_level(sample, batch, length - known))
        series["trend"] = np.hstack([series["trend"], ahead.reshape(sample.count, -1)])
        # Whatever is unknown ahead behaves as it did in the last year, from a random date on.
        recent = np.arange(known)[last_year(sample.data)]
        starts = np.random.default_rng(0).integers(len(recent), size=(len(flat["number"]), 1))
        series["stand_in"] = recent[(starts + np.arange(length)) % len(recent)]
    dated = {name: ([*SAMPLE, "date"], sample.by_chain(array)) for name, array in series.items()}
    terms = moved.terms.assign(regressors=_regressors(sample, table))
    return replace(moved, terms=terms, draws=moved.draws.assign(dated))


def with_expected_kpi(sample: AnySample, table: Data) -> AnySample:
    """With the forecast's mean as the KPI, where effects multiply that: under a log outcome."""
    forecast = with_forecast(sample, table)
    if not sample.is_log:
        return forecast
    few = forecast.thin(400)
    return replace(forecast, data=table.with_values(kpi=average(few, Predictor(few).expect)))


def _level(batch: Batch) -> np.ndarray:
    return np.sum([batch[name] for name in LEVELS if name in batch], axis=0)


def _forecast_level(sample: Sample, batch: Batch, horizon: int) -> np.ndarray:
    """The level ahead, drawn given its past from the Gaussian on past and future together."""
    past = _level(batch)
    known, scalars = past.shape[1], Predictor(sample).scalars(batch)
    span = known + horizon + MARGIN
    if "trend_size" in scalars:
        spectrum = shared_spectrum(scalars, known, span).numpy()
    else:
        spectrum = _wandering_spectrum(past, span)
    # The first frequency is the level itself, on which only the past has a say.
    precision = np.pad(1 / (spectrum[:, 1:] + 1e-20), ((0, 0), (1, 0)))
    padded = np.pad(past - past[:, -1:], ((0, 0), (0, span - known)))
    pull = fft.idct(precision * fft.dct(padded, norm="ortho"), norm="ortho")[:, known:]
    # A product of two cosines is a sum of two, at the difference and the sum of their dates.
    by_distance = fft.fft(precision, 2 * span).real / span
    ahead = np.arange(known, span)
    differences, sums = np.abs(ahead[:, None] - ahead), ahead[:, None] + ahead + 1
    normals = np.random.default_rng([batch["number"][0], 1]).normal(size=pull.shape)
    drawn = []
    for row, force, normal in zip(by_distance, pull, normals, strict=True):
        root = np.linalg.cholesky(row[differences] + row[sums])
        drawn.append(linalg.cho_solve((root, True), root @ normal - force, check_finite=False))
    return past[:, -1:] + np.array(drawn)[:, :horizon]


def _wandering_spectrum(past: np.ndarray, span: int) -> np.ndarray:
    """Knots say nothing of the future. This is a random walk with shocks that moves as they did."""
    far = max(past.shape[1] // 4, 2)
    near_step, far_step = (
        np.mean((past[:, lag:] - past[:, :-lag]) ** 2, axis=1, keepdims=True) for lag in (1, far)
    )
    walk = ((far_step - near_step) / (far - 1)).clip(min=0)
    return walk / roughness(span).clip(min=1e-12) + (near_step - walk).clip(min=0) / 2


def _regressors(sample: Sample, table: Data) -> xr.DataArray:
    """The table's controls, treatments and events, scaled as in the fit. NaN is unknown."""
    known = len(sample.data.dates)
    scaled = sample.terms["regressors"].reindex(date=table["date"]).copy(deep=True)
    before, after = (c.data.variables | c.events for c in (sample, Case(table, sample.spec)))
    for index, name in enumerate(scaled.indexes["regressor"]):
        values = scaled.to_numpy()[:, index]
        if name in before:
            spread = np.ptp(before[name], axis=0)
            slope = np.ptp(values[:known], axis=0) / np.where(spread > 0, spread, np.nan)
            slope[spread == 0] = np.nanmedian(slope)
            values[:] = values[0] + slope * (after[name] - before[name][0])
        elif name.startswith(OFFSET):
            values[known:] = 0
    return scaled
