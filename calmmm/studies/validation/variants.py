"""Changes that should not matter: a little noise in spend, and other models that fit as well."""

import numpy as np
import pandas as pd
from scipy import special

from calmmm.components.link import Additive, Log
from calmmm.data.dataset import Data
from calmmm.inference.results import Fit
from calmmm.model.design import form
from calmmm.model.design.choices import Choices
from calmmm.spec.model_spec import EVERY_CHANNEL, ModelSpec
from calmmm.studies.mapping import Outcome, Runner, map_fits
from calmmm.studies.scoring import ModelComparison, cell_scores
from calmmm.studies.study import BASE

SPEND_NOISE = 0.05
NOISY_TABLES = 2
KNOTS_A_YEAR = 4
# A rival fits about as well unless its loss against the fit has a 90% interval above zero, which
# is so many standard errors.
AS_WELL = special.ndtri(0.95)


def run_noisy(fit: Fit, runner: Runner) -> dict[str, Outcome]:
    random = np.random.default_rng(runner.sampling(fit).seed)
    names = [f"{SPEND_NOISE:.0%} noise in spend ({number + 1})" for number in range(NOISY_TABLES)]
    return map_fits({name: (_noisy(fit.data, random), fit.spec) for name in names}, runner, fit)


def run_rivals(fit: Fit, runner: Runner) -> ModelComparison:
    cases = {name: (fit.data, spec) for name, spec in _rivals(fit).items()}
    outcomes = map_fits(cases, runner, fit, keep=cell_scores)
    own = Outcome(fit.health, None, cell_scores(fit))
    return ModelComparison.of("Rival models, by how well they predict", {BASE: own} | outcomes)


def fitting_as_well(rivals: ModelComparison) -> dict[str, Outcome]:
    """Those that passed their checks, and predict better than the fit or not clearly worse."""
    own, _ = rivals.outcomes[BASE].kept

    def is_as_good(outcome: Outcome) -> bool:
        losses: pd.Series = (own - outcome.kept[0]).dropna()
        return losses.sum() <= AS_WELL * losses.std() * np.sqrt(len(losses))

    others = {name: outcome for name, outcome in rivals.outcomes.items() if name != BASE}
    return {name: each for name, each in others.items() if each.health.passed and is_as_good(each)}


def _noisy(data: Data, random: np.random.Generator) -> Data:
    """Each channel's total spend stays, so that its ROI means the same."""
    factor = random.lognormal(0, SPEND_NOISE, data["spend"].shape)
    weights = data["spend"] + ~data.is_paid[:, None]
    factor /= np.average(factor, axis=(0, 2), weights=weights, keepdims=True)
    return data.with_values(spend=data["spend"] * factor, exposure=data["exposure"] * factor)


def _rivals(fit: Fit) -> dict[str, ModelSpec]:
    """Each gives up one assumption that another analyst might not have made."""
    data = fit.data
    spec = fit.spec
    rivals = {}
    if form.is_open(Choices(data, spec)):
        adds = spec.outcome == Additive.name
        name, outcome = ("effects multiply", Log) if adds else ("effects add up", Additive)
        rivals[name] = spec.replace(outcome=outcome.name)

    knots = max(round(KNOTS_A_YEAR * len(data.dates) / data.calendar.year), 2)
    knots = 2 * knots if knots == spec.knots else knots
    rivals[f"a baseline of {knots} knots"] = spec.replace(knots=knots)

    # Only the curves that the user has said nothing about.
    fields = ("carryover", "saturation", "slope", "half_life_priors", "coefficient_priors")
    named = {name for field in fields for name in getattr(spec, field)}
    free = [name for name in data.channels if not named & {name, EVERY_CHANNEL}]
    if free:
        rivals["other curves"] = spec.replace(
            carryover=spec.carryover | dict.fromkeys(free, "weibull"),
            saturation=spec.saturation | dict.fromkeys(free, "tanh"),
        )
    return rivals
