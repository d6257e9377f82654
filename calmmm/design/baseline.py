"""Priors on what the KPI would do with no marketing: trend, season and noise."""

from typing import NamedTuple

import numpy as np

from calmmm.data.dataset import Data
from calmmm.design.assumptions import Assumption, Deviation, default
from calmmm.spec import ModelSpec

LEVEL_VARIANCE = 25.0
YEARLY_HARMONICS = {"day": 10, "week": 8, "month": 5}


class BaselineArrays(NamedTuple):
    intercept_variance: np.ndarray
    """By geo."""
    period_variance: np.ndarray
    """Of a free effect for each period, shared by the geos. Zero where a trend is learned."""
    log_size: np.ndarray
    """By geo, centred."""
    cycles: dict[str, np.ndarray]
    """For each cycle, its waves by date."""


def find_baseline(
    data: Data, spec: ModelSpec, kpi: np.ndarray
) -> tuple[BaselineArrays, list[Assumption], list[Deviation]]:
    """`kpi` is scaled, so sizes here are in standard deviations of the KPI."""
    geos = len(data.geos)
    intercepts, log_size = np.full(geos, LEVEL_VARIANCE), np.log(np.abs(data["kpi"]).mean(axis=0))
    if spec.preset == "meridian":
        knots = 0.0 if data.is_national else LEVEL_VARIANCE
        intercepts[data["population"].argmax()] -= knots
        arrays = BaselineArrays(intercepts, np.array(knots), log_size, {})
        return arrays, [_size("noise", "noise", 5)], []

    assumptions = [
        _size("noise", "noise", 1),
        Assumption("autocorrelation", "noise", "autocorrelation", default("Beta", 1.5, 3)),
        _size("trend_size", "trend", 1),
        Assumption("trend_smoothness", "trend", "smoothness", default("Uniform", 1, 2.5)),
    ]
    cycles, deviations = _cycles(data), []
    for name, waves in cycles.items():
        assumptions.append(_size(f"{name}_size", name, 0.5))
        information = (waves**2).sum(axis=0) / rough_noise_variance(kpi.mean(axis=1))
        deviations.append(Deviation(name, f"{name}_size", information[None] / 2, relative=False))
    if not data.is_national:
        assumptions += [
            _size("shock_size", "national shocks", 0.5),
            Assumption("noise_exponent", "noise", "fall with geo size", default("Uniform", 0, 0.6)),
            Assumption("noise_spread", "noise", "log sd across geos", default("HalfNormal", 0.3)),
        ]
        information = np.full((1, geos), 2.0 * len(kpi))
        deviations.append(Deviation("noise_deviation", "noise_spread", information))
    arrays = BaselineArrays(intercepts, np.array(0.0), log_size - log_size.mean(), cycles)
    return arrays, assumptions, deviations


def rough_noise_variance(series: np.ndarray) -> np.ndarray:
    """From the steps between periods, which a slow trend barely touches."""
    return np.diff(series, axis=0).var(axis=0) / 2 + 1e-6


def _size(parameter: str, subject: str, scale: float) -> Assumption:
    return Assumption(parameter, subject, "size, in sds of the KPI", default("HalfNormal", scale))


def _cycles(data: Data) -> dict[str, np.ndarray]:
    calendar, periods = data.calendar, np.arange(len(data.dates))
    middays = calendar.start(periods).astype(int) + calendar.lengths(periods) / 2
    cycles = {}
    if len(periods) * calendar.days >= 364:
        cycles["season"] = _waves(middays / 365.25, YEARLY_HARMONICS[calendar.period])
    if calendar.period == "day":
        cycles["weekday"] = _waves(middays / 7, 3)
    return cycles


def _waves(phase: np.ndarray, harmonics: int) -> np.ndarray:
    """Sines and cosines, which sum to zero over a cycle. Faster ones are smaller."""
    order = np.arange(1, harmonics + 1)
    angles = 2 * np.pi * np.outer(phase, order)
    return np.hstack([np.sin(angles) / order, np.cos(angles) / order])
