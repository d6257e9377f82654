"""Lift tests, as they were reported."""

import datetime
import re
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator, Field
from scipy import special

from calmmm.data.amounts import DASH, as_numbers
from calmmm.data.columns import Format
from calmmm.data.dataset import refuse
from calmmm.data.dates import as_dates
from calmmm.data.names import fold, select, tidy
from calmmm.data.tables import TEXT, Source, describe, open_table
from calmmm.errors import InputError, located, require_known
from calmmm.validation import Day, Frozen

RESULTS = ("roi", "cost_per_kpi", "lift", "lift_percent")
WORDS, DATES = ["name", "channel", "geos", "method"], ["start", "end", "measured_until"]
IGNORED = "$|unnamed|note|comment|remark|description"


def _joined(names: object) -> object:
    return "+".join(map(str, names)) if isinstance(names, list | tuple) else names


class Experiment(Frozen):
    """One lift test. The fields are the columns of a lift-test table: see docs/experiments.md."""

    name: str | None = None
    channel: Annotated[str, BeforeValidator(_joined)]
    start: Day
    end: Day
    measured_until: Day | None = None
    geos: Annotated[str | None, BeforeValidator(_joined)] = None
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

    def _check(self) -> None:
        if not self.start <= self.end <= self.last_day:
            raise InputError("The dates must run in the order `start`, `end`, `measured_until`.")
        if self.spend_change == 0:
            raise InputError(
                "`spend_change` is zero, and a test with no change in spend has no ROI. "
                "Give the change, or leave it empty for a holdback of all the recorded spend."
            )
        if sum(getattr(self, name) is not None for name in RESULTS) != 1:
            raise InputError(f"Give exactly one result: {', '.join(RESULTS)}.")
        costs = [cost for cost in (self.cost_per_kpi, self.lower) if cost is not None]
        if self.cost_per_kpi is not None and min(costs) <= 0:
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


def read_experiments(source: Source, **form: Any) -> tuple[Experiment, ...]:
    """Read a file or a DataFrame with one lift test in each row.

    The keywords are the fields of `Format`: `sheet`, `encoding`, `decimal` and `date_order`.
    """
    experiments = []
    with located(describe(source)):
        for row, cells in _read_fields(source, Format(**form)).iterrows():
            with located(f"row {row}"):
                experiments.append(Experiment(**{"name": f"row {row}", **cells.dropna().to_dict()}))
    return tuple(experiments)


def _read_fields(source: Source, form: Format) -> pd.DataFrame:
    fields = list(Experiment.model_fields)
    table = open_table(source, form, fields)
    usual = table.attrs.get("decimal")
    # Here a dash marks a column that does not apply to the row.
    dashes = table.astype(TEXT).apply(lambda cells: cells.str.fullmatch(DASH))
    table = table.mask(dashes.fillna(False).astype(bool)).dropna(axis="columns", how="all")
    # A stray column is never passed over: `regions` for `geos` would change the test's meaning.
    for name in table.columns:
        if fold(name) not in map(fold, fields) and not re.match(IGNORED, fold(name)):
            try:
                require_known("column", [name], fields)
            except InputError as error:
                raise InputError(f"{error} To have it ignored, call it `notes`.") from None
    table = select(table, fields)
    if table.empty:
        return table
    words, dates = table.filter(WORDS).astype(object), table.filter(DATES)
    words = words.map(lambda cell: cell if pd.isna(cell) else tidy(cell))
    if "method" in words:
        words["method"] = words["method"].str.lower()
    numbers = _without_percent_signs(table.drop(columns=[*words, *dates]))
    numbers = as_numbers(numbers, form.decimal, usual)
    for name, cells in table.filter(["spend_change", "share"]).items():
        remedy = "Give the figure: an empty cell here stands for a different kind of test."
        refuse(cells, cells.notna() & numbers[name].isna(), "has {!r}", remedy)
    return pd.concat([words, _as_days(dates, form), numbers], axis="columns")


def _without_percent_signs(table: pd.DataFrame) -> pd.DataFrame:
    """`lift_percent` and its uncertainty are in percent already, whereas 90% as a level is 0.9."""
    in_percent = table.reindex(columns=["lift_percent"])["lift_percent"].notna()
    table = table.astype(object)
    for name in table.columns.difference(["level", "share"]):
        text = table[name].astype(TEXT)
        signed = text.str.contains("%", na=False).astype(bool)
        allowed = in_percent & (name in ("lift_percent", "se", "lower", "upper"))
        remedy = "Write a plain number, or give the result as `lift_percent`."
        refuse(text, signed & ~allowed, "has a percent sign", remedy)
        table[name] = table[name].mask(signed, text.str.replace(" *%", "", regex=True))
    return table


def _as_days(table: pd.DataFrame, form: Format) -> pd.DataFrame:
    """All the dates are read together, in the order of day and month that gives sound tests."""

    def plausibility(dates: pd.Series) -> float:
        return dates.groupby(level=0).diff().dt.days.fillna(0).between(0, 366).all()

    cells = table.astype(TEXT).stack().dropna()
    if cells.empty:
        return table
    where = "row {0[0]}: {0[1]}".format
    return as_dates(cells, form.date_order, where, plausibility, spans=()).unstack()
