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

    def add(deviation: Deviation, priors: dict[str, Prior], quantity: str) -> None:
        if priors:
            deviations.append(deviation)
            assumptions.extend(
                Assumption(deviation.spread, s, quantity, p) for s, p in priors.items()
            )

    drifting = dict.fromkeys(_drifting(data, spec), default("HalfNormal", 0.4))
    unknown = np.zeros((len(drifting), len(drift_waves(data, spec))))
    add(Deviation("drift", "drift_size", unknown, relative=False), drifting, "log sd over time")
    if geos > 1:
        channels = dict.fromkeys(data.channels, preset.channel_spread)
        unknown = np.zeros((len(channels), geos))
        add(
            Deviation("channel_deviation", "channel_spread", unknown),
            channels,
            "log sd across geos",
        )
        varying = [term for term in regressors if term.geo_weights is not None]
        squares = [term.values.var(axis=0).mean() * len(data.dates) for term in varying]
        information = np.outer(squares, np.ones(geos)) / rough_noise_variance(scales.kpi).mean()
        effects = {term.assumption.subject: term.spread or preset.effect_spread for term in varying}
        add(Deviation("effect_deviation", "effect_spread", information), effects, "sd across geos")
    return assumptions, deviations


def _drifting(data: Data, spec: ModelSpec) -> list[str]:
    return [name for name in data.channels if spec.setting("time_varying", name)]
