"""Draws carried over to a table that runs past the fitted one, or differs from it."""

from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from calmmm.components.regression import EFFECT, Regression
from calmmm.data.dataset import Data
from calmmm.data.days import by_cell
from calmmm.data.timeline import continue_table
from calmmm.model.evaluation.batches import average, gather
from calmmm.model.evaluation.level_forecast import forecast_level
from calmmm.model.evaluation.predictor import Predictor
from calmmm.model.evaluation.sample import SAMPLE, Sample
from calmmm.model.evaluation.stand_ins import usual_values
from calmmm.model.frame import ModelFrame

CELLS = ("date", "regressor", "geo")
DRAWS_FOR_A_MEAN = 400


def with_table(sample: Sample, table: Data) -> Sample:
    """For questions on media alone: the baseline is left out. Effectiveness drifts no further."""
    terms = sample.terms.reindex(date=table["date"], method="ffill")
    dated = [name for name, array in sample.draws.items() if "date" in array.dims]
    draws = sample.draws.drop_vars([*dated, "date", "incremental_outcome"], errors="ignore")
    return replace(sample, data=table, terms=terms, draws=draws)


def with_forecast(sample: Sample, table: Data) -> Sample:
    """With the baseline too, forecast to the end of the table."""
    periods = len(table.dates)
    horizon = periods - len(sample.data.dates)
    predictor = Predictor(sample)
    flat = sample.flat
    series = {
        cycle.name: cycle.forecast(flat[cycle.name], sample.data.calendar, periods)
        for cycle in sample.baseline.cycles
    }
    series["trend"] = predictor.level(flat)
    moved = with_table(sample, table)
    terms = moved.terms.assign(regressors=(CELLS, _regressors(sample, table)))
    if horizon > 0:
        ahead = gather(sample, partial(forecast_level, predictor, horizon))
        series["trend"] = np.hstack([series["trend"], ahead.reshape(sample.count, -1)])
        terms, series["stand_in"] = _with_stand_ins(sample, terms)
    dated = {name: ([*SAMPLE, "date"], sample.by_chain(array)) for name, array in series.items()}
    usual = continue_table(sample.data, periods)
    return replace(moved, terms=terms, draws=moved.draws.assign(dated), usual=usual)


def with_expected_kpi(sample: Sample, table: Data) -> Sample:
    """With the forecast's mean as the KPI, if what an effect is worth depends on that."""
    forecast = with_forecast(sample, table)
    if sample.link.effects_add:
        return forecast
    few = forecast.thin(DRAWS_FOR_A_MEAN)
    return replace(forecast, data=table.with_values(kpi=average(few, Predictor(few).expect)))


def _regressors(sample: Sample, table: Data) -> np.ndarray:
    """By date, regressor and geo, scaled as in the fit. NaN is unknown."""
    before = sample.data.variables | sample.frame.events
    after = table.variables | ModelFrame(table, sample.spec).events
    after |= {name: by_cell(days, table) for name, days in sample.occasions.items()}
    fitted = sample.terms["regressors"].to_numpy()
    values = np.empty((len(table.dates), *fitted.shape[1:]))
    effects = [prior for prior in sample.priors if prior.parameter == EFFECT]
    for index, effect in enumerate(effects):
        kind = Regression.built_in()[effect.node]()
        columns = before.get(effect.subject), after.get(effect.subject)
        values[:, index] = kind.forecast(fitted[:, index], len(values), *columns)
    return values


def _with_stand_ins(sample: Sample, terms: xr.Dataset) -> tuple[xr.Dataset, np.ndarray]:
    """Whatever is unknown ahead is as usual, and strays as it did from a random date on.

    Returns the terms and, by draw and date, which of their `misses` applies.
    """
    regressors = terms["regressors"].to_numpy()
    is_unknown = np.isnan(regressors)
    fitted = sample.terms["regressors"].to_numpy()
    usual, misses = usual_values(fitted, sample.data, len(regressors))
    terms = terms.assign(
        regressors=(CELLS, np.where(is_unknown, usual, regressors)),
        is_unknown=(CELLS, is_unknown),
        misses=(("recent", "regressor", "geo"), misses),
    )
    starts = np.random.default_rng(0).integers(len(misses), size=(sample.count, 1))
    return terms, (starts + np.arange(len(regressors))) % len(misses)
