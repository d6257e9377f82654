"""The prior that sets each channel's size, and the quantity that it is tied to.

A channel's coefficient is never sampled. It is solved so that the quantity has the sampled value.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from calmmm import priors
from calmmm.components import demand
from calmmm.components.parameters import DEFAULT, Assumption, Parameter, default
from calmmm.data.dataset import Data
from calmmm.errors import InputError, located
from calmmm.model import terms
from calmmm.model.design.channels import find_curve
from calmmm.model.design.choices import Choices
from calmmm.model.design.contrasts import MARGINAL_STEP, Contrast, rescaling
from calmmm.model.design.following import chance_of_following
from calmmm.model.design.lift_tests import LiftTest

# Standard errors above zero from which a LogNormal describes a test's result well.
CLEARLY_POSITIVE = 3


class Strength(NamedTuple):
    """The quantity is one of: a contrast, a multiple of the total effect, or the coefficient."""

    assumption: Assumption
    contrast: Contrast | None = None
    per_outcome: float = 0
    test: LiftTest | None = None
    """The test that the prior stands for, which must then not be observed as well."""
    chance_of_following: float = 0
    """Above zero, the quantity is the ROI that history shows, which demand may overstate."""


def usual_roi_prior(data: Data) -> priors.Prior:
    """Meridian's. It also gives a scale to what is assumed about lift tests."""
    if data.has_revenue:
        return default("LogNormal", 0.2, 0.9)
    # With no revenue to give ROI a scale, paid media as a whole drives 40% of the KPI, sd 20%.
    spend = data["spend"].sum(axis=(0, 2))
    total = np.abs(data["kpi"]).sum()
    mean = 0.4 * total / spend.sum()
    sd = 0.2 * total / np.linalg.norm(spend)
    return priors.log_normal(mean, sd, DEFAULT)


def find_strength(choices: Choices, channel: int, tests: list[LiftTest]) -> Strength:
    data = choices.data
    spec = choices.spec
    name = choices.data.channels[channel]
    tests = [test for test in tests if channel in test.channels]
    if stated := spec.strength_prior(name):
        with located(f"{stated[0]}_priors.{name}"):
            _refuse_double_entry(stated[1], spec.roi_calibration_period.get(name), tests)
            return _on_quantity(choices, channel, *stated)
    if (usual := choices.preset.coefficient) and not tests:
        prior = usual.scaled(choices.scales.kpi_slope.sum())
        return _on_quantity(choices, channel, "coefficient", prior)
    if name not in data.paid_channels:
        return _on_quantity(choices, channel, "share", default("Beta", 1, 99))
    if not tests and spec.preset:
        return _on_quantity(choices, channel, "roi", usual_roi_prior(data))
    if not tests:
        chance = chance_of_following(data, spec, name, find_curve(choices, name))
        assumption = Assumption(terms.STRENGTH, name, demand.shown_roi(chance), terms.ROI)
        per_outcome = 1 / data["spend"][:, channel].sum()
        return Strength(assumption, per_outcome=per_outcome, chance_of_following=chance)

    # Observed tests need a base prior that is flat where they lie, or it would pull on them. It
    # is tied to a test's own quantity, so that both routes assume the same about the curve.
    reach = max(3 * max(test.roi for test in tests), float(usual_roi_prior(data).quantile(0.95)))
    broad = priors.half_normal(reach, "broad, to let the tests speak")
    test = next((test for test in tests if len(test.channels) == 1), None)
    if test is None:
        return _on_quantity(choices, channel, "roi", broad)
    alone = len(tests) == 1 and test.roi >= CLEARLY_POSITIVE * test.se_used
    prior = priors.from_experiment(test.roi, test.se_used, f"test: {test.name}") if alone else broad
    parameter = Parameter(prior, f"ROI in test {test.name!r}")
    assumption = Assumption(terms.STRENGTH, name, parameter, terms.ROI_IN_TEST)
    return Strength(assumption, test.contrasts[0], test=test if alone else None)


def _on_quantity(choices: Choices, channel: int, quantity: str, prior: priors.Prior) -> Strength:
    data = choices.data
    spec = choices.spec
    name = data.channels[channel]
    spend = data["spend"][:, channel].sum(axis=1)

    def on(kind: str, description: str) -> Assumption:
        return Assumption(terms.STRENGTH, name, Parameter(prior, description), kind)

    if quantity == "share":
        if prior.quantile(0.5) >= 1:
            raise InputError("A share is a fraction: write 5% as 0.05.")
        return Strength(on(terms.SHARE, "share of the outcome"), per_outcome=1 / data.gross_outcome)
    if quantity == "coefficient":
        return Strength(on(terms.COEFFICIENT, f"{data.columns.kpi} a period at saturation"))
    if name not in data.paid_channels:
        raise InputError("An organic channel has no spend. Put its prior in `share_priors`.")
    value = data["revenue_per_kpi"]
    if quantity == "marginal_roi":
        more = np.full(len(spend), 1 + MARGINAL_STEP)
        return Strength(
            on(terms.MARGINAL_ROI, "marginal ROI"), rescaling(choices, channel, more, value)
        )
    if quantity == "cost_per_kpi":
        cost = on(terms.KPI_PER_SPEND, f"cost per unit of {data.columns.kpi}")
        inverse = cost._replace(parameter=cost.parameter.positive(name, np.reciprocal))
        nothing = np.zeros_like(spend)
        return Strength(inverse, rescaling(choices, channel, nothing, np.ones_like(value)))
    if name not in spec.roi_calibration_period:
        return Strength(on(terms.ROI, "ROI"), per_outcome=1 / spend.sum())
    start, end = spec.roi_calibration_period[name]
    with located("its `roi_calibration_period`"):
        window = data.window(start, end)
        if not (spend[window].any() and data["exposure"][window, channel].any()):
            raise InputError(f"The channel did not run from {start} to {end}. Correct the dates.")
    return Strength(
        on(terms.ROI, f"ROI from {start} to {end}"), rescaling(choices, channel, 1 - window, value)
    )


def _refuse_double_entry(prior: priors.Prior, window: tuple | None, tests: list[LiftTest]) -> None:
    for test in tests:
        same_dates = window == (test.experiment.start, test.experiment.end) and prior.measurements
        results = (test.roi, test.se), (test.experiment.result, test.experiment.se or 0)
        same_result = any(
            math.isclose(mean, result, rel_tol=0.02) and math.isclose(se, error, rel_tol=0.1)
            for (mean, se), (result, error) in product(prior.measurements, results)
        )
        if same_dates or same_result:
            raise InputError(
                f"This prior repeats the test {test.name!r}, which would then count twice. "
                "Remove the prior, and keep the test in `experiments`."
            )
