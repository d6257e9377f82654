"""The record of a design that is saved with its draws.

It holds all that gives the parameters their meaning, so a saved fit never depends on the defaults
of the release that opens it.
"""

import json
from dataclasses import asdict

import numpy as np
import xarray as xr

from calmmm.data.dataset import Data
from calmmm.design.assumptions import Assumption
from calmmm.design.curves import Curve
from calmmm.design.lift_tests import LiftTest
from calmmm.design.regressors import Regressor
from calmmm.design.scales import Scales
from calmmm.design.strengths import Strength
from calmmm.priors import Prior


def record_terms(
    data: Data,
    scales: Scales,
    curves: tuple[Curve, ...],
    lags: int,
    waves: np.ndarray,
    regressors: list[Regressor],
    assumptions: list[Assumption],
    tests: list[LiftTest],
    strengths: list[Strength],
) -> xr.Dataset:
    periods, geos = data["kpi"].shape
    values = np.reshape([term.values for term in regressors], (-1, periods, geos)).swapaxes(0, 1)
    off = np.reshape([np.broadcast_to(term.off, geos) for term in regressors], (-1, geos))
    as_priors = [strength.test for strength in strengths]
    routes = ["prior" if test in as_priors else "observation" for test in tests]
    return xr.Dataset(
        {
            "kpi_center": ("geo", scales.kpi_center),
            "kpi_scale": ("geo", scales.kpi_scale),
            "exposure_scale": (("channel", "geo"), scales.exposure_scale),
            "curve": ("channel", _text([json.dumps(asdict(curve)) for curve in curves])),
            "lags": lags,
            "waves": (("wave", "date"), waves),
            "regressors": (("date", "regressor", "geo"), np.ascontiguousarray(values)),
            "off": (("regressor", "geo"), off),
            "subject": ("prior", _text([a.subject for a in assumptions])),
            "quantity": ("prior", _text([a.quantity for a in assumptions])),
            "belief": ("prior", _text([a.prior.model_dump_json() for a in assumptions])),
            "entered_as": ("experiment", _text(routes)),
            **{
                name: ("experiment", np.array([getattr(test, name) for test in tests], float))
                for name in ("roi", "se", "se_used", "age")
            },
        },
        coords={
            **{name: data.arrays[name] for name in ("date", "geo", "channel")},
            "regressor": _text([term.assumption.subject for term in regressors]),
            "prior": _text([f"{a.parameter}[{a.subject}]" for a in assumptions]),
            "experiment": _text([test.name for test in tests]),
        },
    )


def recorded_curves(terms: xr.Dataset) -> tuple[Curve, ...]:
    return tuple(Curve(**json.loads(text)) for text in terms["curve"].to_numpy())


def recorded_priors(terms: xr.Dataset) -> dict[str, Prior]:
    """By label, such as `strength[tv]`, in the order of the draws."""
    beliefs = terms["belief"].to_series()
    return {label: Prior.model_validate_json(text) for label, text in beliefs.items()}


def _text(labels: list[str]) -> np.ndarray:
    return np.array(labels, str)
