"""What older formats of `model.nc` left unsaid.

Each figure here is what the releases that wrote them assumed, so none may follow a later default.
"""

import json
from typing import Any

import numpy as np
import xarray as xr

from calmmm.data.calendar import Period, steps_between
from calmmm.data.dataset import Data
from calmmm.diagnostics.learning import find_evidence
from calmmm.model.evaluation.sample import Sample
from calmmm.spec.model_spec import ModelSpec

LEVEL_VARIANCE = 25.0
YEARLY_HARMONICS = {"day": 10, "week": 8, "fortnight": 8}
MONTHLY_HARMONICS = 5
LEAST_LEARNED = 0.15
# How a strength's description began, and how that of a lift test's regressor was and began.
STRENGTHS = {
    "ROI in test": "roi_in_test",
    "ROI": "roi",
    "marginal ROI": "marginal_roi",
    "cost per unit of": "kpi_per_spend",
    "share of the outcome": "share",
}
OF_TESTS = {
    "ROI that is not causal": ("history_bias", "bias of "),
    "its curvature": ("history_bend", "bend in the bias of "),
}


def period_for_format_3(arrays: xr.Dataset) -> Period:
    """Any period of four weeks or more was a calendar month."""
    days = np.median(steps_between(arrays.indexes["date"]))
    if days == 1:
        return "day"
    return "week" if days == 7 else "month"


def terms_for_format_4(terms: xr.Dataset, data: Data, spec: ModelSpec) -> xr.Dataset:
    """Components were implied by the spec, and the kind of each prior by its labels."""
    parameters = [label.split("[")[0] for label in terms["prior"].to_numpy().tolist()]
    described = zip(parameters, terms["subject"].values, terms["quantity"].values, strict=True)
    nodes, channels = zip(*(_node(*row, data) for row in described), strict=True)
    curves = [_curve(json.loads(text), terms["lags"].item()) for text in terms["curve"].values]
    noise = {"by_geo": "noise_spread" in parameters}
    if spec.likelihood == "normal":
        noise["autocorrelated"] = "autocorrelation" in parameters
    level, intercept_variance = _level(parameters, data, spec)
    return terms.assign(
        parameter=("prior", np.array(parameters, str)),
        node=("prior", np.array(nodes, str)),
        of_channel=("prior", np.array(channels, str)),
        scale=("prior", np.full(len(nodes), "")),
        curve=("channel", np.array([json.dumps(curve) for curve in curves], str)),
        link=json.dumps(_record(str(spec.outcome))),
        noise=json.dumps(_record(spec.likelihood, **noise)),
        baseline=json.dumps({"level": level, "cycles": _cycles(parameters, data, spec)}),
        intercept_variance=("geo", intercept_variance),
        occasions="{}",
    )


def evidence_for_format_4(posterior: Sample) -> xr.Dataset:
    """Its terms, with what the health checks took each ROI to rest on. Plans held no channel."""
    evidence = find_evidence(posterior, LEAST_LEARNED)
    is_held = np.zeros(len(evidence), bool)
    return posterior.terms.assign(evidence=("channel", evidence), is_held=("channel", is_held))


def groups_for_format_5(terms: xr.Dataset, draws: xr.Dataset) -> tuple[xr.Dataset, xr.Dataset]:
    """All that history showed of an untested channel was taken for its effect."""
    never = np.zeros(terms.sizes["channel"])
    whole = xr.ones_like(draws["incremental_outcome"])
    return terms.assign(chance_of_following=("channel", never)), draws.assign(causal_share=whole)


def _record(name: str, **settings: Any) -> dict[str, Any]:
    return {"name": name, "settings": settings}


def _node(name: str, subject: str, quantity: str, data: Data) -> tuple[str, str]:
    """A prior's node, and the channel that an effect belongs to."""
    if name == "strength":
        if quantity.endswith("a period at saturation"):
            return "coefficient", ""
        return next(node for start, node in STRENGTHS.items() if quantity.startswith(start)), ""
    if name != "effect":
        return name, ""
    if quantity in OF_TESTS:
        node, prefix = OF_TESTS[quantity]
        return node, subject.removeprefix(prefix)
    if quantity == "KPI in the tested cells":
        return "test_offset", ""
    if subject in data.columns.treatments:
        return "treatment_effect", ""
    return "control_effect" if subject in data.variables else "event_effect", ""


def _curve(old: dict[str, Any], most_lags: int) -> dict[str, Any]:
    carryover = {"week": old["week"]} if old["carryover"] == "late_geometric" else {}
    saturation = {"fixed_slope": old["slope"]} if old["saturation"] == "hill" else {}
    return {
        "carryover": _record(old["carryover"], **carryover),
        "lags": old.get("lags") or most_lags,
        "saturation": _record(old["saturation"], **saturation),
        "saturates": old["saturates"],
        "drifts": old["drifts"],
    }


def _level(parameters: list[str], data: Data, spec: ModelSpec) -> tuple[dict, np.ndarray]:
    """Its record, and the variance of each geo's intercept."""
    shocks = "shock_size" in parameters
    intercepts = np.full(len(data.geos), LEVEL_VARIANCE)
    if "trend_size" in parameters:
        return _record("trend", shocks=shocks), intercepts
    periods = len(data.dates)
    is_meridian = spec.preset == "meridian"
    count = spec.knots or (periods if is_meridian and not data.is_national else 1)
    if is_meridian and (count > 1 or not data.is_national):
        intercepts[data["population"].argmax()] = 0
    variance = LEVEL_VARIANCE if count == periods else 0.0
    return _record("knots", shocks=shocks, count=count, period_variance=variance), intercepts


def _cycles(parameters: list[str], data: Data, spec: ModelSpec) -> list[dict]:
    cycles = []
    if "season_size" in parameters:
        usual = YEARLY_HARMONICS.get(data.period, MONTHLY_HARMONICS)
        cycles.append(_record("season", harmonics=spec.seasonality or usual))
    if "weekday_size" in parameters:
        cycles.append(_record("weekday", harmonics=3))
    return cycles
