"""How outcome depends on spend, on time since the spend, and on frequency."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from calmmm.analysis.charts import bands
from calmmm.analysis.charts.theme import PERCENT_AXIS
from calmmm.analysis.estimates import STATISTICS, Estimate, estimate
from calmmm.analysis.selection import Names, Selection, choose
from calmmm.data.dataset import Data
from calmmm.data.timeline import at_frequency
from calmmm.errors import InputError
from calmmm.model.evaluation.rescaling import Rescaling
from calmmm.model.evaluation.responses import lag_weights, saturate
from calmmm.model.evaluation.sample import SAMPLE, Sample

MULTIPLIERS = tuple(np.arange(11) / 5)
POINTS = 36


def response_curves(sample: Sample, multipliers: Sequence[float], selection: Selection) -> Estimate:
    data = sample.data
    if not all(0 <= multiplier < np.inf for multiplier in multipliers):
        raise InputError("`multipliers` are numbers from 0 up, where 1 is the current spend.")
    grid = np.union1d(multipliers, [0, 1])
    is_paid = data.is_paid
    rescaling = Rescaling(sample, selection.in_dates)
    outcomes = rescaling.outcomes(grid[:, None, None], selection.over_geos)
    gains = (outcomes - outcomes[:, :, :1])[..., is_paid, :]
    points = [selection.label(gains[:, :, [k]], data.paid_channels) for k in range(len(grid))]
    draws = xr.concat(points, pd.Index(grid, name="multiplier")).transpose(..., "multiplier")
    weekly = replace(selection, by="period", start=None, end=None)
    by_period = weekly.label(weekly.total(data["spend"][:, is_paid]), data.paid_channels)
    lowest, highest = spend_seen(by_period, by_period[:, selection.in_dates])
    spend = by_period[:, selection.in_dates].sum("date") * draws["multiplier"]
    draws = draws.assign_coords(spend=spend, lowest_seen=lowest, highest_seen=highest)
    title = f"Incremental {data.outcome_unit} at each level of spend"
    columns = ("spend", *STATISTICS, "lowest_seen", "highest_seen")
    draws = selection.among(draws, "paid channel")
    return estimate(sample, title, draws, columns, bands.responses)


def carryover(sample: Sample, channels: Names = None) -> Estimate:
    data = sample.data
    draws = lag_weights(sample, sample.lags)
    draws = draws.assign_coords(days=draws["lag"] * data.calendar.days)
    draws = draws.sel(channel=choose("channel", channels, data.channels))
    title = f"Carryover: the share of the effect in each {data.calendar.period}"
    return _curves(sample, title, draws, "days")


def saturation(sample: Sample, channels: Names = None) -> Estimate:
    data = sample.data
    curves = sample.curves
    by_frequency = np.array([curve.saturates == "frequency" for curve in curves])
    exposure, spend = (data[name].sum(axis=2) for name in ("exposure", "spend"))
    price = np.where(spend.any(axis=0), spend.sum(axis=0) / exposure.sum(axis=0), 1)
    scale = sample.terms["exposure_scale"].sum("geo").to_numpy()
    highest = np.where(by_frequency, _highest_frequency(data), exposure.max(axis=0) / scale)
    grid = np.linspace(0, highest, POINTS)
    level = grid * np.where(by_frequency, 1, scale * price)
    draws = saturate(sample, grid).assign_coords(level=(("point", "channel"), level))
    known = [n for n, c in zip(data.channels, curves, strict=True) if not c.saturation.does_nothing]
    draws = draws.sel(channel=choose("saturating channel", channels, known))
    return _curves(sample, "Saturation: the share of the ceiling at each level", draws, "level")


def optimal_frequency(sample: Sample, selection: Selection) -> Estimate:
    outcomes = frequency_outcomes(sample, selection)
    spend = selection.amounts(selection.data["spend"])
    draws = selection.among(outcomes / spend.where(spend > 0), "channel with frequency")
    means = draws.mean(SAMPLE)
    draws = draws.assign_coords(best=means == means.max("point"))
    plot = partial(bands.curves, across="frequency")
    columns = ("frequency", *STATISTICS, "best")
    return estimate(sample, "ROI at each frequency", draws, columns, plot)


def _curves(sample: Sample, title: str, draws: xr.DataArray, along: str) -> Estimate:
    plot = partial(bands.curves, across=along, axis=PERCENT_AXIS)
    return estimate(sample, title, draws, (along, *STATISTICS), plot)


def spend_seen(history: xr.DataArray, plan: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """The totals at which a plan's mean active period is the lowest and highest on record."""
    active = (plan > 0).sum("date")
    return history.min("date") * active, history.max("date") * active


def frequency_outcomes(sample: Sample, selection: Selection) -> xr.DataArray:
    """By paid reach-and-frequency channel, and frequency from 1 to its highest on record."""
    data = sample.data
    names = sample.data.frequency_channels
    if not names:
        raise InputError("No paid channel has `reach` and `frequency`, so there is none to choose.")
    grid = np.geomspace(1, _highest_frequency(data).clip(min=1), POINTS)
    # At a fixed number of impressions, frequency only rescales the effect at a frequency of 1.
    per_impression = np.vstack(list(saturate(sample, grid).to_numpy())).swapaxes(1, 2) / grid
    multipliers = np.pad(per_impression / per_impression[:, :1], ((0, 0), (1, 0), (0, 0)))
    once = at_frequency(data, dict.fromkeys(names, 1))
    rescaling = Rescaling(sample, selection.in_dates, once)
    outcomes = rescaling.outcomes(multipliers[..., None], lambda cells: cells @ selection.in_geos)
    gains = (outcomes[:, :, 1:] - outcomes[:, :, :1]).swapaxes(2, 3)
    coords = {"channel": data.channels, "frequency": (("point", "channel"), grid)}
    return xr.DataArray(gains, coords, [*SAMPLE, "channel", "point"]).sel(channel=names)


def _highest_frequency(data: Data) -> np.ndarray:
    return (data["frequency"] * (data["exposure"] > 0)).max(axis=(0, 2))
