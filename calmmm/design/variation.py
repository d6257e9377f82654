"""How far effects may differ between geos, and drift over time."""

import math

import numpy as np

from calmmm.data.dataset import Data
from calmmm.design.assumptions import Assumption, Deviation, default
from calmmm.design.baseline import rough_noise_variance
from calmmm.design.presets import preset_of
from calmmm.design.regressors import Regressor
from calmmm.design.scales import Scales
from calmmm.priors import Prior
from calmmm.spec import ModelSpec

# The fastest wave of a channel's effectiveness takes this long from crest to trough.
DRIFT_DAYS = 183


def drift_waves(data: Data, spec: ModelSpec) -> np.ndarray:
    """By wave and date: slow cosines whose sum is a channel's log effectiveness."""
    periods = len(data.dates)
    count = math.ceil(periods * data.calendar.days / DRIFT_DAYS) if _drifting(data, spec) else 0
    order = np.arange(1, count + 1)[:, None]
    return np.cos(np.pi * order * (np.arange(periods) + 0.5) / periods) / order


def find_variation(
    data: Data, spec: ModelSpec, scales: Scales, regressors: list[Regressor]
) -> tuple[list[Assumption], list[Deviation]]:
    preset, geos = preset_of(spec), len(data.geos)
    assumptions: list[Assumption] = []
    deviations: list[Deviation] = []

    def add(deviation: Deviation, subjects: list[str], quantity: str, prior: Prior) -> None:
        if subjects:
            deviations.append(deviation)
            assumptions.extend(Assumption(deviation.spread, s, quantity, prior) for s in subjects)

    drifting = _drifting(data, spec)
    unknown = np.zeros((len(drifting), len(drift_waves(data, spec))))
    drift = Deviation("drift", "drift_size", unknown, relative=False)
    add(drift, drifting, "log sd over time", default("HalfNormal", 0.4))
    if geos > 1:
        by_channel = Deviation(
            "channel_deviation", "channel_spread", np.zeros((len(data.channels), geos))
        )
        add(by_channel, data.channels, "log sd across geos", preset.channel_spread)
        varying = [term for term in regressors if term.geo_weights is not None]
        squares = [term.values.var(axis=0).mean() * len(data.dates) for term in varying]
        information = np.outer(squares, np.ones(geos)) / rough_noise_variance(scales.kpi).mean()
        subjects = [term.assumption.subject for term in varying]
        by_effect = Deviation("effect_deviation", "effect_spread", information)
        add(by_effect, subjects, "sd across geos", preset.effect_spread)
    return assumptions, deviations


def _drifting(data: Data, spec: ModelSpec) -> list[str]:
    return [name for name in data.channels if spec.setting("time_varying", name)]
