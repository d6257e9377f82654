"""Putting a design together."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import xarray as xr

from calmmm.data.dataset import Data
from calmmm.design.arrays import Arrays, Structure
from calmmm.design.assumptions import Assumption
from calmmm.design.baseline import find_baseline
from calmmm.design.calibration import line_up
from calmmm.design.curves import ChannelDesign, count_lags
from calmmm.design.lift_tests import LiftTest
from calmmm.design.plans import recorded_plan
from calmmm.design.regressors import find_regressors
from calmmm.design.scales import effect_base, find_scales
from calmmm.design.strengths import find_strength
from calmmm.design.terms import record_terms
from calmmm.design.variation import drift_waves, find_variation
from calmmm.errors import InputError, located, require_known
from calmmm.spec import EVERY_CHANNEL, SETTINGS, STRENGTHS, ModelSpec


@dataclass(frozen=True)
class Design:
    data: Data
    spec: ModelSpec
    structure: Structure
    arrays: Arrays
    assumptions: list[Assumption]
    """In the order of the sampler's coordinates."""
    terms: xr.Dataset


def build_design(data: Data, spec: ModelSpec) -> Design:
    _require_known_names(data, spec)
    scales, lags = find_scales(data, spec), count_lags(data, spec)
    channels = [ChannelDesign(data, spec, scales, name) for name in data.channels]
    curves = tuple(channel.curve for channel in channels)
    tests = _place_tests(data, spec, lags)
    strengths = [
        find_strength(data, spec, scales, channel, tests, lags) for channel in range(len(curves))
    ]
    regressors = find_regressors(data, spec, scales, tests)
    baseline, assumptions, deviations = find_baseline(data, spec, scales)
    spreads, variations = find_variation(data, spec, scales, regressors)

    assumptions += [s.assumption for s in strengths] + [r.assumption for r in regressors] + spreads
    for channel in channels:
        with located(f"Channel {channel.name!r}"):
            assumptions += channel.assumptions()
    assumptions.sort(key=lambda assumption: assumption.parameter)
    deviations += variations

    waves = drift_waves(data, spec)
    base = effect_base(data, spec)
    latent = scales.hidden & (spec.likelihood == "normal")
    contrast_channels, calibration = line_up(scales, strengths, tests, waves, base)
    terms = record_terms(
        data, scales, curves, lags, waves, regressors, assumptions, tests, strengths
    )
    varying = [term for term in regressors if term.geo_weights is not None]
    structure = Structure(
        curves=curves,
        lags=lags,
        log_outcome=spec.outcome == "log",
        contrast_channels=contrast_channels,
        parameters=tuple(Counter(assumption.parameter for assumption in assumptions).items()),
        deviations=tuple((d.parameter, d.spread, d.relative) for d in deviations),
    )
    arrays = Arrays(
        kpi=scales.kpi,
        kpi_scale=scales.kpi_scale,
        hidden=scales.hidden.astype(float),
        latent_cells=np.flatnonzero(latent),
        latent_numbers=(latent.cumsum().reshape(latent.shape) - 1).clip(min=0),
        worth=data["revenue_per_kpi"] * base,
        plan=recorded_plan(data, terms),
        regressors=terms["regressors"].to_numpy(),
        geo_weights=np.reshape([term.geo_weights for term in varying], (-1, len(data.geos))),
        slack=np.array([term.slack for term in varying]),
        baseline=baseline,
        calibration=calibration,
        splines=np.stack([assumption.spline() for assumption in assumptions]),
        information={deviation.parameter: deviation.information for deviation in deviations},
    )
    return Design(data, spec, structure, arrays, assumptions, terms)


def _require_known_names(data: Data, spec: ModelSpec) -> None:
    for quantity in (*STRENGTHS, "half_life", "half_saturation", "first_cost"):
        with located(f"{quantity}_priors"):
            require_known("channel", spec.priors_on(quantity), data.channels)
    for field in SETTINGS:
        with located(field):
            require_known("channel", getattr(spec, field), [*data.channels, EVERY_CHANNEL])
    with located("effect_priors"):
        variables = [*data.columns.treatments, *data["control"].tolist(), *spec.events]
        require_known("control, treatment or event", spec.effect_priors, variables)


def _place_tests(data: Data, spec: ModelSpec, lags: int) -> list[LiftTest]:
    tests: list[LiftTest] = []
    for number, experiment in enumerate(spec.experiments, 1):
        name = experiment.name or f"test {number}"
        with located(f"Experiment {number} ({name!r})"):
            for earlier in tests:
                if earlier.experiment.replace(name=None) == experiment.replace(name=None):
                    raise InputError(
                        f"It repeats {earlier.name!r}, and would count twice. Keep one."
                    )
                if earlier.name == name:
                    raise InputError("An earlier test has this name. Give each its own.")
            tests.append(LiftTest(name, experiment, data, lags, spec.experiment_drift))
    return tests
