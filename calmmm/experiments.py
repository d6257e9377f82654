"""Lift tests, as they were reported."""

import datetime
from typing import Literal, Self

import pydantic
from pydantic import Field
from scipy import special

from calmmm.data.tables import Source, describe, open_table, require_single
from calmmm.errors import InputError, located, require_known
from calmmm.validation import Day, Frozen

RESULTS = ("roi", "cost_per_kpi", "lift", "lift_percent")


class Experiment(Frozen):
    """One lift test. The fields are the columns of a lift-test table: see docs/experiments.md."""

    name: str | None = None
    channel: str
    start: Day
    end: Day
    measured_until: Day | None = None
    geos: str | None = None
    share: float | None = Field(None, gt=0, le=1)
    method: Literal["geo", "time", "user"] | None = None
    spend_change: float | None = None
    roi: float | None = None
    cost_per_kpi: float | None = None
    lift: float | None = None
    lift_percent: float | None = Field(None, gt=-100)
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    level: float | None = None
    se_factor: float = Field(1.0, gt=0)

    @pydantic.field_validator("channel", "geos", mode="before")
    @classmethod
    def _join(cls, names: object) -> object:
        return "+".join(map(str, names)) if isinstance(names, list | tuple) else names

    @pydantic.model_validator(mode="after")
    def _check_design(self) -> Self:
        if not self.start <= self.end <= self.last_day:
            raise InputError("The dates must run in the order `start`, `end`, `measured_until`.")
        if self.spend_change == 0:
            raise InputError(
                "`spend_change` is zero, and a test with no change in spend has no ROI. "
                "Give the change, or leave it empty for a holdback of all the recorded spend."
            )
        return self

    @pydantic.model_validator(mode="after")
    def _check_result(self) -> Self:
        if sum(getattr(self, name) is not None for name in RESULTS) != 1:
            raise InputError(f"Give exactly one result: {', '.join(RESULTS)}.")
        if self.cost_per_kpi is not None and any(
            cost is not None and cost <= 0 for cost in (self.cost_per_kpi, self.lower)
        ):
            raise InputError("A `cost_per_kpi` that reaches zero has no inverse. Give the `lift`.")
        if self.se is not None:
            if self.lower is not None or self.upper is not None:
                raise InputError("Give `se` or an interval, but not both.")
            if self.se <= 0:
                raise InputError("`se` must be above zero: no test is exact. Give the test's own.")
        elif self.lower is None or self.upper is None:
            raise InputError("Give the uncertainty: `se`, or `lower` and `upper` with `level`.")
        elif self.level is None or not 0 < self.level < 1:
            raise InputError("An interval needs its `level`, as a fraction such as 0.9.")
        elif not self.lower < self.result < self.upper:
            raise InputError("The result must lie between `lower` and `upper`, in the same unit.")
        return self

    @property
    def last_day(self) -> datetime.date:
        """The last day on which the outcome was counted."""
        return self.measured_until or self.end

    @property
    def result(self) -> float:
        return next(value for name in RESULTS if (value := getattr(self, name)) is not None)

    @property
    def uses_table_sales(self) -> bool:
        """Whether the result came from sales that the table also holds."""
        return self.method != "user" if self.method else bool(self.geos or self.share)

    @property
    def uncertainty(self) -> tuple[float, float, float]:
        """Two values of the result, and how many standard errors lie between them."""
        if self.lower is not None and self.upper is not None and self.level is not None:
            return self.lower, self.upper, 2 * special.ndtri((1 + self.level) / 2)
        assert self.se is not None
        # A short step, so that a change of unit carries the SE by its slope at the result.
        return self.result - 1e-4 * self.se, self.result + 1e-4 * self.se, 2e-4


def read_experiments(source: Source) -> tuple[Experiment, ...]:
    """Read a CSV file or a DataFrame with one lift test in each row."""
    with located(describe(source)):
        table = open_table(source).dropna(axis="columns", how="all")
        require_known("column", table.columns, Experiment.model_fields)
        require_single(table, list(table.columns))
        experiments = []
        for row, cells in table.iterrows():
            with located(f"row {row}"):
                experiments.append(Experiment(**{"name": f"row {row}", **cells.dropna().to_dict()}))
    return tuple(experiments)
