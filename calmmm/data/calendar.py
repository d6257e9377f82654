"""Daily, weekly and monthly periods, and how a range of days falls on them."""

import datetime
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from calmmm.errors import InputError

Period = Literal["day", "week", "month"]
PERIOD_DAYS: dict[Period, float] = {"day": 1, "week": 7, "month": 365.25 / 12}


def period_of(days: float) -> Period | None:
    """The period that is so many days long, if any."""
    return "day" if days == 1 else "week" if days == 7 else "month" if 28 <= days <= 31 else None


def require_period(days: int) -> Period:
    if period := period_of(days):
        return period
    raise InputError(f"Most dates are {days} days apart. Give a row for every day, week or month.")


@dataclass(frozen=True)
class Calendar:
    """Periods numbered from the table's first, which is 0. Numbers may run past either end."""

    period: Period
    first_day: np.datetime64

    @classmethod
    def of(cls, dates: pd.DatetimeIndex, marks: str, period: Period | None = None) -> Self:
        """The calendar of sorted dates, each of which `marks` its period's start or end."""
        days = dates.to_numpy().astype("datetime64[D]")
        period = period or require_period(pd.Series(np.diff(days).astype(int)).mode()[0])
        first = days[0].astype("datetime64[M]") if period == "month" else days[0]
        lead = 6 if period == "week" and marks == "end" else 0
        calendar = cls(period, first.astype("datetime64[D]") - lead)
        steps = np.diff(calendar.number(days))
        for index in np.flatnonzero(steps != 1)[:1]:
            raise InputError(
                f"There is a gap of {steps[index] - 1} {period}(s) between {days[index]} and "
                f"{days[index + 1]}. Add the missing rows, or start the table after the gap. For "
                "a fit, `missing_kpi: skip` with `missing_media: zero` bridges it."
            )
        return calendar

    @property
    def days(self) -> float:
        """The usual length of a period."""
        return PERIOD_DAYS[self.period]

    @property
    def year(self) -> int:
        """In periods. For days it is 52 weeks, which keeps the weekday."""
        return {"day": 364, "week": 52, "month": 12}[self.period]

    def number(self, day: np.ndarray | datetime.date) -> np.ndarray:
        """The period in which each day falls."""
        unit, length = self._unit
        elapsed = np.asarray(day, "datetime64[D]").astype(unit) - self.first_day.astype(unit)
        return elapsed.astype(int) // length

    def start(self, numbers: np.ndarray) -> np.ndarray:
        """The first day of each period."""
        unit, length = self._unit
        return (self.first_day.astype(unit) + numbers * length).astype("datetime64[D]")

    def lengths(self, numbers: np.ndarray) -> np.ndarray:
        return (self.start(numbers + 1) - self.start(numbers)).astype(int)

    def overlap(self, numbers: np.ndarray, first: datetime.date, last: datetime.date) -> np.ndarray:
        """The fraction of each period that lies from day `first` to day `last`, inclusive."""
        opens = np.maximum(self.start(numbers), np.datetime64(first))
        closes = np.minimum(self.start(numbers + 1), np.datetime64(last) + 1)
        return np.maximum((closes - opens).astype(int), 0) / self.lengths(numbers)

    @property
    def _unit(self) -> tuple[str, int]:
        return ("datetime64[M]", 1) if self.period == "month" else ("datetime64[D]", int(self.days))
