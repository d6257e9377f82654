"""What a model assumes, apart from any table."""

import datetime
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from calmmm.components.carryover import Carryover
from calmmm.components.link import Link
from calmmm.components.noise import Noise
from calmmm.components.saturation import Saturation
from calmmm.errors import InputError, require_known
from calmmm.priors import Prior
from calmmm.priors.builders import AnyPrior, as_prior
from calmmm.spec.experiments import Experiment
from calmmm.support.validation import Day, Frozen, Positive, Whole

Sign = Literal["positive", "negative"]
EVERY_CHANNEL = "*"
SETTINGS = (
    "carryover",
    "saturation",
    "slope",
    "saturate_first",
    "time_varying",
    "max_carryover_days",
)
SHAPES = ("half_life", "half_saturation", "first_cost")
STRENGTHS = ("roi", "marginal_roi", "cost_per_kpi", "share", "coefficient")


def _sign_or_prior(value: object) -> object:
    if isinstance(value, str) and value not in ("positive", "negative"):
        raise InputError(f"Write `positive`, `negative` or a prior, not {value!r}.")
    return value if isinstance(value, str) else as_prior(value)


def _number_or_prior(value: object) -> object:
    return value if isinstance(value, int | float | str) else as_prior(value)


def _for_channels(value: object) -> object:
    if value is None:
        return {}
    return value if isinstance(value, Mapping) else {EVERY_CHANNEL: value}


def _name_or_record(choice: Any) -> object:
    return choice if isinstance(choice, str) else choice.record()


def _built_in(kind: str, base: type[Link | Noise]) -> AfterValidator:
    def require_built_in(name: str) -> str:
        require_known(kind, [name], base.built_in())
        return name

    return AfterValidator(require_built_in)


type ByChannel[Setting] = Annotated[dict[str, Setting], BeforeValidator(_for_channels)]
"""One value for every channel, or values by name, among which `*` stands for the others."""
_SAVED = PlainSerializer(_name_or_record, when_used="json")
AnyCarryover = Annotated[str | Carryover, PlainValidator(Carryover.accept), _SAVED]
AnySaturation = Annotated[str | Saturation, PlainValidator(Saturation.accept), _SAVED]


class Cells(Frozen):
    """Inclusive dates, in some geos or all. `[start, end]` and a single date are short for it."""

    start: Day
    end: Day
    geos: tuple[str, ...] = ()


def _as_cells(value: object) -> object:
    if isinstance(value, Cells | Mapping):
        return value
    days = value if isinstance(value, list | tuple) else [value, value]
    if len(days) != 2:
        raise InputError("Write a date, `[start, end]`, or `{start, end, geos}`.")
    return {"start": days[0], "end": days[1]}


def _as_list(value: object) -> object:
    if not isinstance(value, list | tuple):
        return [value]
    if len(value) == 2 and all(isinstance(item, str | datetime.date) for item in value):
        raise InputError(
            "Two dates read two ways. Write `[[start, end]]` for a range, "
            "or `[[day, day], [day, day]]` for two days."
        )
    return value


AnyCells = Annotated[Cells, BeforeValidator(_as_cells)]
ManyCells = Annotated[tuple[AnyCells, ...], BeforeValidator(_as_list)]


class ModelSpec(Frozen):
    """What a model assumes: its form, its priors and its lift tests. All of it is optional.

    A spec is frozen, and `.replace(...)` gives a changed copy. A field by channel takes one value
    for all, or values by name, among which `"*"` stands for the others. Each channel's size takes
    one prior, on its ROI, marginal ROI, cost per KPI, share or coefficient.

    Attributes:
        preset: `meridian` or `jin`, to take that model's defaults in place of ours.
        carryover: By channel, its adstock: `late_geometric`, `geometric`, `delayed`, `binomial`,
            `weibull`, `none`, or your own `Carryover`.
        saturation: By channel: the name of a curve, such as `hill`, `tanh` or `none`, or your own
            `Saturation`.
        slope: By channel, Hill's slope. A number fixes it, and a prior learns it.
        saturate_first: By channel, whether media saturates before it carries over.
        time_varying: By channel, whether its effectiveness drifts over time.
        likelihood: `normal`, or `student_t` for a KPI with outliers.
        outcome: `additive`, or `log`, where effects multiply. Left out, it is chosen from the
            table, and `fit.spec.outcome` says which.
        knots: A number of evenly spaced knots, in place of the learned trend.
        seasonality: The number of yearly waves. 0 turns the season off.
        events: By name, the days of something that moves sales. Each item of a list of days is a
            date, `[start, end]`, or `{start, end, geos}`.
        holidays: A country's code, such as `US`, or codes by geo. It adds that calendar and the
            shopping days, with the days around them.
        peaks: Whether dates on which the table shows a peak or a dip get effects of their own.
            Left out, they do, except under a preset.
        follows_demand: By paid channel, whether its spend rises with demand that the table does
            not record, so that history overstates it. Left out, it is judged from the table.
        leave_out: Days whose KPI the fit ignores.
        holdout: Days whose KPI the fit does not see, and that `Analyzer.accuracy` scores.
        roi_priors: By channel, a prior on its ROI.
        roi_calibration_period: By channel, the `(start, end)` of the spend that its ROI prior is
            about.
        marginal_roi_priors: By channel, a prior on the return on 1% more spend.
        cost_per_kpi_priors: By channel, a prior on spend per incremental unit of the KPI.
        share_priors: By channel, a prior on its share of the outcome, as a fraction.
        coefficient_priors: By channel, a prior on the KPI in a period at full saturation.
        half_life_priors: By channel, a prior on the days in which geometric carryover halves.
        half_saturation_priors: By channel, a prior on the spend in a period that has half the
            largest effect.
        first_cost_priors: By channel with `tanh` saturation, a prior on the first customer's cost.
        effect_priors: By control, treatment or event: `positive`, `negative`, or a prior on the
            KPI in a period for one unit more of it.
        max_carryover_days: By channel, how long its media keeps working.
        experiments: Lift tests.
        experiment_drift: How far an ROI may move in a year, as a share of itself. It widens the
            error of a test from outside the table's dates.

    Example:
        ```python
        cm.ModelSpec(
            roi_priors={"search": cm.priors.from_experiment(mean=2.1, se=0.4)},
            roi_calibration_period={"search": ("2022-03-07", "2022-05-01")},
            carryover={"tv": "delayed"},
        )
        ```
    """

    preset: Literal["meridian", "jin"] | None = None
    carryover: ByChannel[AnyCarryover] = {}
    saturation: ByChannel[AnySaturation] = {}
    slope: ByChannel[Annotated[Positive | Prior, BeforeValidator(_number_or_prior)]] = {}
    saturate_first: ByChannel[bool] = {}
    time_varying: ByChannel[bool] = {}
    likelihood: Annotated[str, _built_in("likelihood", Noise)] = "normal"
    outcome: Annotated[str, _built_in("outcome", Link)] | None = None
    knots: Whole | None = Field(None, ge=1)
    seasonality: Whole | None = Field(None, ge=0, le=100)
    events: dict[str, ManyCells] = {}
    holidays: Annotated[dict[str, str], BeforeValidator(_for_channels)] = {}
    peaks: bool | None = None
    follows_demand: ByChannel[bool] = {}
    leave_out: ManyCells = ()
    holdout: ManyCells = ()
    roi_priors: dict[str, AnyPrior] = {}
    roi_calibration_period: dict[str, tuple[Day, Day]] = {}
    marginal_roi_priors: dict[str, AnyPrior] = {}
    cost_per_kpi_priors: dict[str, AnyPrior] = {}
    share_priors: dict[str, AnyPrior] = {}
    coefficient_priors: dict[str, AnyPrior] = {}
    half_life_priors: dict[str, AnyPrior] = {}
    half_saturation_priors: dict[str, AnyPrior] = {}
    first_cost_priors: dict[str, AnyPrior] = {}
    effect_priors: dict[str, Annotated[Prior | Sign, BeforeValidator(_sign_or_prior)]] = {}
    max_carryover_days: ByChannel[Annotated[float, Field(ge=0, le=3650)]] = {}
    experiments: tuple[Experiment, ...] = ()
    experiment_drift: float = Field(0.2, ge=0)

    def _check(self) -> None:
        for first, second in combinations(STRENGTHS, 2):
            twice = self.priors_on(first).keys() & self.priors_on(second).keys()
            if twice:
                both = f"`{first}_priors` and `{second}_priors`"
                raise InputError(f"{min(twice)!r} is in both {both}. Keep one.")
        untied = self.roi_calibration_period.keys() - self.roi_priors.keys()
        if untied:
            raise InputError(
                f"{min(untied)!r} has a `roi_calibration_period` but no ROI prior of its own to "
                "tie to it. Add it to `roi_priors`."
            )

    def _repr_html_(self) -> str:
        """Each field that differs from its default."""
        rows: dict[object, str] = {}
        for name, value in self:
            if value != ModelSpec.model_fields[name].default:
                items = value if isinstance(value, dict) else {"": value}
                if isinstance(value, tuple):
                    items = dict(enumerate(value, 1))
                rows |= {(name, key): str(v) for key, v in items.items()}
        table = pd.Series(rows or {"All defaults": ""}).to_frame()
        with pd.option_context("display.max_colwidth", None):
            return f"<b>ModelSpec</b>{table.to_html(header=False)}"

    def setting(self, field: str, channel: str) -> Any:
        """A channel's own value of a field by channel, or that for all channels, or None."""
        values = getattr(self, field)
        return values.get(channel, values.get(EVERY_CHANNEL))

    def priors_on(self, quantity: str) -> dict[str, Prior]:
        return getattr(self, f"{quantity}_priors")

    @property
    def measured_channels(self) -> list[str]:
        """Those whose prior came from an experiment."""
        stated = (pair for quantity in STRENGTHS for pair in self.priors_on(quantity).items())
        return [channel for channel, prior in stated if prior.measurements]

    def without_priors(self, channels: Collection[str]) -> Self:
        """With the default prior on the strength of these channels."""
        fields = ["roi_calibration_period", *(f"{quantity}_priors" for quantity in STRENGTHS)]
        kept = {f: {c: v for c, v in getattr(self, f).items() if c not in channels} for f in fields}
        return self.replace(**kept)

    def with_experiments(self, experiments: Sequence[Experiment]) -> Self:
        """With these lift tests in place of its own. With none, their drift goes too."""
        drift = (self if experiments else DEFAULT_SPEC).experiment_drift
        return self.replace(experiments=experiments, experiment_drift=drift)

    def strength_prior(self, channel: str) -> tuple[str, Prior] | None:
        """The quantity on which the user set a channel's strength, and its prior."""
        stated = (quantity for quantity in STRENGTHS if channel in self.priors_on(quantity))
        return next(((quantity, self.priors_on(quantity)[channel]) for quantity in stated), None)


DEFAULT_SPEC = ModelSpec()
