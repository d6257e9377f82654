"""How far effects may differ between geos, and drift over time."""

import numpy as np

from calmmm.design.assumptions import Assumption, Deviation, default
from calmmm.design.baseline import rough_noise_variance
from calmmm.design.case import Case
from calmmm.design.regressors import Regressor
from calmmm.priors import Prior


def find_variation(
    case: Case, regressors: list[Regressor]
) -> tuple[list[Assumption], list[Deviation]]:
    data, preset, geos = case.data, case.preset, len(case.data.geos)
    assumptions: list[Assumption] = []
    deviations: list[Deviation] = []

    def add(deviation: Deviation, priors: dict[str, Prior], quantity: str) -> None:
        if priors:
            deviations.append(deviation)
            assumptions.extend(Assumption(deviation.spread, n, quantity, priors[n]) for n in priors)

    names = [name for name in data.channels if case.spec.setting("time_varying", name)]
    drift = Deviation("drift", "drift_size", np.zeros((len(names), len(case.waves))), False)
    add(drift, dict.fromkeys(names, default("HalfNormal", 0.4)), "log sd over time")
    if geos > 1:
        local = Deviation("channel_deviation", "channel_spread", np.zeros(data["spend"].shape[1:]))
        add(local, dict.fromkeys(data.channels, preset.channel_spread), "log sd across geos")
        varying = [term for term in regressors if term.geo_weights is not None]
        squares = [term.values.var(axis=0).mean() * len(data.dates) for term in varying]
        noise = rough_noise_variance(case.scales.kpi).mean()
        information = np.outer(squares, np.ones(geos)) / noise
        effects = {term.assumption.subject: term.spread or preset.effect_spread for term in varying}
        add(Deviation("effect_deviation", "effect_spread", information), effects, "sd across geos")
    return assumptions, deviations
