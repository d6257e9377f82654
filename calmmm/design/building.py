"""Putting a design together."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import xarray as xr

from calmmm.data.dataset import Data
from calmmm.design.arrays import Arrays, Structure, recorded_plan
from calmmm.design.assumptions import Assumption
from calmmm.design.baseline import find_baseline
from calmmm.design.calibration import line_up
from calmmm.design.case import Case
from calmmm.design.curves import ChannelDesign
from calmmm.design.lift_checks import require_sound
from calmmm.design.lift_tests import LiftTest
from calmmm.design.regressors import find_regressors
from calmmm.design.settings import (
    require_known_names,
    require_settings_to_count,
    with_channels_named,
)
from calmmm.design.strengths import find_strength
from calmmm.design.terms import record_terms
from calmmm.design.variation import find_variation
from calmmm.errors import InputError, located
from calmmm.spec import ModelSpec


@dataclass(frozen=True, eq=False, repr=False)
class Design(Case):
    structure: Structure
    arrays: Arrays
    assumptions: list[Assumption]  # In the order of the sampler's coordinates.
    terms: xr.Dataset


def build_design(data: Data, spec: ModelSpec) -> Design:
    spec = with_channels_named(spec, data)
    require_known_names(spec, data)
    case = Case(data, spec)
    scales, channels = case.scales, [ChannelDesign(case, name) for name in data.channels]
    curves, tests = tuple(channel.curve for channel in channels), _place_tests(case)
    require_settings_to_count(spec, dict(zip(data.channels, curves, strict=True)), case.lags)
    strengths = [find_strength(case, channel, tests) for channel in range(len(curves))]
    regressors = find_regressors(case, tests)
    baseline, assumptions, deviations = find_baseline(case)
    spreads, variations = find_variation(case, regressors)

    assumptions += [s.assumption for s in strengths] + [r.assumption for r in regressors] + spreads
    for channel in channels:
        with located(f"Channel {channel.name!r}"):
            assumptions += channel.assumptions()
    assumptions.sort(key=lambda assumption: assumption.parameter)
    deviations |= variations

    latent = ~case.seen & (spec.likelihood == "normal")
    contrast_channels, calibration = line_up(case, strengths, tests)
    terms = record_terms(case, curves, regressors, assumptions, tests, strengths)
    varying = [term for term in regressors if term.geo_weights is not None]
    structure = Structure(
        curves=curves,
        lags=case.lags,
        log_outcome=case.is_log,
        contrast_channels=contrast_channels,
        parameters=tuple(Counter(assumption.parameter for assumption in assumptions).items()),
        deviations=tuple(deviations),
    )
    arrays = Arrays(
        kpi=scales.kpi,
        kpi_scale=scales.kpi_scale,
        hidden=1.0 * ~case.seen,
        latent_cells=np.flatnonzero(latent),
        latent_numbers=(latent.cumsum().reshape(latent.shape) - 1).clip(min=0),
        worth=case.worth,
        plan=recorded_plan(data, terms),
        regressors=terms["regressors"].to_numpy(),
        geo_weights=np.reshape([term.geo_weights for term in varying], (-1, len(data.geos))),
        slack=np.array([term.slack for term in varying]),
        baseline=baseline,
        calibration=calibration,
        splines=np.stack([assumption.spline() for assumption in assumptions]),
        information={kind.parameter: information for kind, information in deviations.items()},
    )
    return Design(data, spec, structure, arrays, assumptions, terms)


def _place_tests(case: Case) -> list[LiftTest]:
    tests: list[LiftTest] = []
    labels = {"name": None, "confirmed": False}
    for number, experiment in enumerate(case.spec.experiments, 1):
        name = experiment.name or f"test {number}"
        with located(f"Experiment {number} ({name!r})"):
            for earlier in tests:
                if earlier.experiment.replace(**labels) == experiment.replace(**labels):
                    raise InputError(
                        f"It repeats {earlier.name!r}, and would count twice. Keep one."
                    )
                if earlier.name == name:
                    raise InputError("An earlier test has this name. Give each its own.")
            test = LiftTest(name, experiment, case.data, case.lags, case.spec.experiment_drift)
            require_sound(test)
        tests.append(test)
    return tests
