"""Writing `terms`. A change to what it holds is a new format of `model.nc`, with a migration."""

import json
from functools import partial

import numpy as np
import xarray as xr

from calmmm.components.parameters import Assumption
from calmmm.components.regression import Regressor
from calmmm.model.design.choices import Choices
from calmmm.model.design.lift_tests import LiftTest
from calmmm.model.design.strengths import Strength
from calmmm.model.outcome import Curve
from calmmm.model.terms import FROM_PRIOR, FROM_TEST

_text = partial(np.array, dtype=str)


def record_terms(
    choices: Choices,
    curves: tuple[Curve, ...],
    regressors: list[Regressor],
    assumptions: list[Assumption],
    tests: list[LiftTest],
    strengths: list[Strength],
) -> xr.Dataset:
    data = choices.data
    scales = choices.scales
    terms = {
        "kpi_center": ("geo", scales.kpi_center),
        "kpi_scale": ("geo", scales.kpi_scale),
        "exposure_scale": (("channel", "geo"), scales.exposure_scale),
        "curve": ("channel", _text([curve.to_json() for curve in curves])),
        "lags": choices.lags,
        "waves": (("wave", "date"), choices.waves),
        "link": json.dumps(choices.link.record()),
        "noise": json.dumps(choices.noise.record()),
        "baseline": json.dumps(choices.baseline.record()),
        "intercept_variance": ("geo", choices.baseline.level.intercept_variance(choices.table)),
        "chance_of_following": ("channel", [float(s.chance_of_following) for s in strengths]),
        **_of_regressors(regressors, *data["kpi"].shape),
        **_of_priors(assumptions),
        **_of_evidence(strengths),
        **_of_tests(tests, as_priors=[strength.test for strength in strengths]),
    }
    return xr.Dataset(terms, {name: data.arrays[name] for name in ("date", "geo", "channel")})


def _of_regressors(regressors: list[Regressor], periods: int, geos: int) -> dict:
    values = np.reshape([term.values for term in regressors], (-1, periods, geos)).swapaxes(0, 1)
    off = np.reshape([np.broadcast_to(term.off, geos) for term in regressors], (-1, geos))
    return {
        "regressor": _text([term.assumption.subject for term in regressors]),
        "regressors": (("date", "regressor", "geo"), np.ascontiguousarray(values)),
        "off": (("regressor", "geo"), off),
    }


def _of_priors(assumptions: list[Assumption]) -> dict:
    columns = {
        "parameter": [each.name for each in assumptions],
        "node": [each.node for each in assumptions],
        "subject": [each.subject for each in assumptions],
        "of_channel": [each.channel for each in assumptions],
        "scale": [each.parameter.scale or "" for each in assumptions],
        "quantity": [each.parameter.quantity for each in assumptions],
        "belief": [each.parameter.prior.model_dump_json() for each in assumptions],
    }
    labels = _text([f"{each.name}[{each.subject}]" for each in assumptions])
    return {"prior": labels, **{name: ("prior", _text(rows)) for name, rows in columns.items()}}


def _of_evidence(strengths: list[Strength]) -> dict:
    """As it stands before a fit has learned anything."""
    priors = [strength.assumption.parameter.prior for strength in strengths]
    evidence = [FROM_TEST if prior.measurements else FROM_PRIOR for prior in priors]
    is_held = np.zeros(len(priors), bool)
    return {"evidence": ("channel", _text(evidence)), "is_held": ("channel", is_held)}


def _of_tests(tests: list[LiftTest], as_priors: list[LiftTest | None]) -> dict:
    routes = ["prior" if test in as_priors else "observation" for test in tests]
    results = {
        name: ("experiment", np.array([getattr(test, name) for test in tests], float))
        for name in ("roi", "se", "se_used", "age")
    }
    names = _text([test.name for test in tests])
    return {"experiment": names, "entered_as": ("experiment", _text(routes)), **results}
