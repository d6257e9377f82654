"""A spec's settings by channel: whom each is for, and that none is passed over."""

from collections.abc import Callable

from calmmm.components.parameters import Assumption, Unknowns
from calmmm.components.transform import ALL_CHANNELS
from calmmm.data.dataset import Data
from calmmm.data.names import split_names
from calmmm.errors import InputError, located, require_known
from calmmm.model.outcome import Curve
from calmmm.spec.model_spec import (
    DEFAULT_SPEC,
    EVERY_CHANNEL,
    SETTINGS,
    SHAPES,
    STRENGTHS,
    ModelSpec,
)

PER_SPEND = ("roi", "marginal_roi", "cost_per_kpi", "first_cost")
# What a setting needs of a channel's curve, if it is to change anything.
NEEDS: dict[str, tuple[Callable[[Curve], bool], str]] = {
    "slope": (lambda curve: "slope" in curve.saturation.takes, "Hill saturation"),
    "saturate_first": (
        lambda curve: (
            not (curve.carryover.does_nothing or curve.saturation.does_nothing)
            and curve.saturates != "frequency"
        ),
        "both carryover and saturation, and no frequency",
    ),
    "max_carryover_days": (lambda curve: not curve.carryover.does_nothing, "carryover"),
}
# Names in a fit's draws, or among the joint's nodes, that no prior or deviation has.
TAKEN = frozenset(
    [
        "chain",
        "draw",
        "date",
        "geo",
        "channel",
        "wave",
        "regressor",
        "experiment",
        "prior",
        "number",
        "stated",
        "scores",
        "stand_in",
        "kpi",
        "tests",
        "coefficient",
        "effect",
        "intercept",
        "trend",
        "drift",
        "incremental_outcome",
        "causal_share",
        "test_roi",
        "self",
        "media",
        "lag",
        "lags",
    ]
)


def with_channels_named(spec: ModelSpec, data: Data) -> ModelSpec:
    """With each prior for `*` given to the channels that have none of their own.

    A prior on strength leaves a tested channel to its tests, as the default prior does.
    """
    sized = {name for quantity in STRENGTHS for name in spec.priors_on(quantity)}
    for number, test in enumerate(spec.experiments if EVERY_CHANNEL in sized else (), 1):
        with located(f"Experiment {number}"):
            sized |= set(split_names("paid channel", test.channel, data.paid_channels))
    fields: dict[str, dict] = {}
    for quantity in (*STRENGTHS, *SHAPES):
        priors = dict(spec.priors_on(quantity))
        if EVERY_CHANNEL in priors:
            names = data.paid_channels if quantity in PER_SPEND else data.channels
            taken = sized if quantity in STRENGTHS else set(priors)
            others = [name for name in names if name not in taken]
            fields[f"{quantity}_priors"] = dict.fromkeys(others, priors.pop(EVERY_CHANNEL)) | priors
    if EVERY_CHANNEL in spec.effect_priors:
        effects = dict(spec.effect_priors)
        variables = [*data.variables, *spec.events]
        fields["effect_priors"] = dict.fromkeys(variables, effects.pop(EVERY_CHANNEL)) | effects
    return spec.replace(**fields) if fields else spec


def require_known_names(spec: ModelSpec, data: Data) -> None:
    for quantity in (*STRENGTHS, *SHAPES):
        with located(f"{quantity}_priors"):
            require_known("channel", spec.priors_on(quantity), data.channels)
    for field in SETTINGS:
        with located(field):
            require_known("channel", getattr(spec, field), [*data.channels, EVERY_CHANNEL])
    with located("follows_demand"):
        require_known("paid channel", spec.follows_demand, [*data.paid_channels, EVERY_CHANNEL])
    with located("effect_priors"):
        variables = [*data.variables, *spec.events]
        require_known("control, treatment or event", spec.effect_priors, variables)


def require_settings_to_count(spec: ModelSpec, curves: dict[str, Curve]) -> None:
    for field, (is_met, need) in NEEDS.items():
        values = getattr(spec, field)
        for name in filter(values.get, values):
            names = curves.keys() - values.keys() if name == EVERY_CHANNEL else {name}
            if names and not any(is_met(curves[each]) for each in names):
                raise InputError(f"`{field}` does nothing for {min(names)!r}, as it needs {need}.")
    for name in spec.carryover:
        names = curves.keys() - spec.carryover.keys() if name == EVERY_CHANNEL else {name}
        carrying = [curves[each] for each in names if not curves[each].carryover.does_nothing]
        if carrying and all(curve.lags == 1 for curve in carrying):
            raise InputError(
                "`max_carryover_days` leaves no `carryover`. Raise it, or remove either."
            )
    if spec.experiment_drift != DEFAULT_SPEC.experiment_drift and not spec.experiments:
        raise InputError("`experiment_drift` ages the tests in `experiments`, and there are none.")


def require_free_names(of_curves: list[Assumption], others: Unknowns) -> None:
    """A user's class names its own parameters, which must not pass for any of the model's."""
    taken = {*TAKEN, *(kind.name for kind in others.deviations)}
    taken.update(name for each in others.assumptions for name in (each.name, each.node))
    shared = {each.name for each in of_curves if each.subject == ALL_CHANNELS}
    taken.update(shared & {each.name for each in of_curves if each.subject != ALL_CHANNELS})
    clashes = taken & {each.name for each in of_curves}
    if clashes:
        raise InputError(f"The model has another {min(clashes)!r}. Rename your class's parameter.")
