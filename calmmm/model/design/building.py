"""Putting a design together."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import xarray as xr

from calmmm.components.parameters import Assumption, Unknowns
from calmmm.components.regression import Regressor
from calmmm.components.roi_prior import TYPICAL_ROI, typical_roi
from calmmm.data.dataset import Data
from calmmm.errors import InputError, located
from calmmm.model.design.arrays import Arrays, Calibration, Structure
from calmmm.model.design.calibration import line_up
from calmmm.model.design.centring import tabulate_centring
from calmmm.model.design.channels import curve_assumptions, find_curve
from calmmm.model.design.choices import Choices
from calmmm.model.design.lift_checks import require_sound
from calmmm.model.design.lift_tests import LiftTest
from calmmm.model.design.nodes import find_nodes
from calmmm.model.design.recording import record_terms
from calmmm.model.design.regressors import find_regressors
from calmmm.model.design.settings import (
    require_free_names,
    require_known_names,
    require_settings_to_count,
    with_channels_named,
)
from calmmm.model.design.settling import settle
from calmmm.model.design.strengths import find_strength
from calmmm.model.design.variation import find_variation
from calmmm.model.frame import ModelFrame
from calmmm.model.outcome import Curve
from calmmm.model.terms import OCCASIONS, recorded_plan
from calmmm.spec.model_spec import ModelSpec
from calmmm.support.verdict import Check


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    data: Data
    spec: ModelSpec
    structure: Structure
    arrays: Arrays
    assumptions: list[Assumption]  # In the order of the sampler's coordinates.
    terms: xr.Dataset
    chosen: list[Check]  # What was chosen from the table, where the spec was silent.

    @property
    def frame(self) -> ModelFrame:
        return ModelFrame(self.data, self.spec)

    @property
    def coordinate_names(self) -> list[tuple]:
        """In the order of `model/coordinates.py`: scores, deviations, then hidden cells."""
        geos = self.data.geos
        days = self.data.dates.strftime("%Y-%m-%d")
        names: list[tuple] = [(each.name, each.subject) for each in self.assumptions]
        for kind in self.structure.deviations:
            subjects = [each.subject for each in self.assumptions if each.name == kind.spread]
            width = self.arrays.information[kind.name].shape[1]
            # Dividing by the noise changes what a coordinate means, so it changes its name.
            name = f"{kind.name} per noise" if kind.per_noise else kind.name
            names += product(
                [name], subjects or [kind.spread], geos if kind.by_geo else range(width)
            )
        cells = [divmod(cell, len(geos)) for cell in self.arrays.latent_cells]
        names += [("residual", days[period], geos[geo]) for period, geo in cells]
        return names


def build_design(data: Data, spec: ModelSpec) -> Design:
    spec = with_channels_named(spec, data)
    require_known_names(spec, data)
    choices, dated, chosen = settle(data, spec)
    spec = choices.spec
    table = choices.table
    curves = {name: find_curve(choices, name) for name in data.channels}
    tests = _place_tests(choices)
    require_settings_to_count(spec, curves)
    strengths = [find_strength(choices, channel, tests) for channel in range(len(curves))]
    regressors = find_regressors(choices, tests, dated)

    unknowns = Unknowns([strength.assumption for strength in strengths])
    if any(each.parameter.scale == TYPICAL_ROI for each in unknowns.assumptions):
        unknowns += Unknowns([typical_roi(table)])
    unknowns += Unknowns([regressor.assumption for regressor in regressors])
    for part in choices.baseline.parts:
        unknowns += part.unknowns(table)
    unknowns += choices.noise.unknowns(table) + find_variation(choices, regressors)
    of_curves = _curve_assumptions(choices, curves)
    require_free_names(of_curves, unknowns)
    assumptions = sorted(unknowns.assumptions + of_curves, key=lambda each: each.name)

    contrast_channels, calibration = line_up(choices, strengths, tests)
    structure = Structure(
        curves=tuple(curves.values()),
        link=choices.link,
        noise=choices.noise,
        level=choices.baseline.level,
        contrast_channels=contrast_channels,
        nodes=find_nodes(assumptions),
        deviations=tuple(unknowns.deviations),
    )
    terms = record_terms(choices, structure.curves, regressors, assumptions, tests, strengths)
    terms["occasions"] = OCCASIONS.dump_json(dated.occasions).decode()
    unknowns = Unknowns(assumptions, unknowns.deviations)
    arrays = _arrange(choices, terms, regressors, calibration, unknowns)
    return Design(data, spec, structure, arrays, assumptions, terms, chosen)


def _curve_assumptions(choices: Choices, curves: dict[str, Curve]) -> list[Assumption]:
    """A parameter that channels share is listed by each of them, and counts once."""
    found: dict[tuple[str, str], Assumption] = {}
    for name, curve in curves.items():
        for assumption in curve_assumptions(choices, name, curve):
            earlier = found.setdefault((assumption.name, assumption.subject), assumption)
            if earlier.parameter.prior != assumption.parameter.prior:
                raise InputError(f"The shared {assumption.name!r} has two priors. Rename one.")
    return list(found.values())


def _arrange(
    choices: Choices,
    terms: xr.Dataset,
    regressors: list[Regressor],
    calibration: Calibration,
    unknowns: Unknowns,
) -> Arrays:
    data = choices.data
    hidden = ~choices.frame.seen
    latent = hidden & choices.noise.integrates_baseline
    varying = [term for term in regressors if term.geo_weights is not None]
    return Arrays(
        kpi=choices.scales.kpi,
        kpi_scale=choices.scales.kpi_scale,
        log_size=np.log(choices.scales.level),
        hidden=hidden.astype(float),
        latent_cells=np.flatnonzero(latent),
        latent_numbers=(latent.cumsum().reshape(latent.shape) - 1).clip(min=0),
        worth=data["revenue_per_kpi"] * choices.link.kpi_per_effect(data["kpi"]),
        plan=recorded_plan(data, terms),
        regressors=terms["regressors"].to_numpy(),
        geo_weights=np.reshape([term.geo_weights for term in varying], (-1, len(data.geos))),
        slack=np.array([term.slack for term in varying]),
        intercept_variance=terms["intercept_variance"].to_numpy(),
        bases=choices.baseline.bases(data.calendar, len(data.dates)),
        calibration=calibration,
        splines=np.stack([each.parameter.spline() for each in unknowns.assumptions]),
        is_scaled=np.array([bool(each.parameter.scale) for each in unknowns.assumptions], float),
        centring=tabulate_centring(unknowns.assumptions),
        information={kind.name: values for kind, values in unknowns.deviations.items()},
    )


def _place_tests(choices: Choices) -> list[LiftTest]:
    spec = choices.spec
    tests: list[LiftTest] = []
    labels = {"name": None, "confirmed": False}
    for number, experiment in enumerate(spec.experiments, 1):
        name = experiment.name or f"test {number}"
        with located(f"Experiment {number} ({name!r})"):
            for earlier in tests:
                if earlier.experiment.replace(**labels) == experiment.replace(**labels):
                    raise InputError(
                        f"It repeats {earlier.name!r}, and would count twice. Keep one."
                    )
                if earlier.name == name:
                    raise InputError("An earlier test has this name. Give each its own.")
            test = LiftTest(name, experiment, choices.data, choices.lags, spec.experiment_drift)
            require_sound(test)
        tests.append(test)
    return tests
