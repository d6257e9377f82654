"""Daily, weekly and monthly periods, and how a range of days falls on them."""

import datetime
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from calmmm.errors import InputError

Period = Literal["day", "week", "month"]
PERIOD_DAYS: dict[Period, float] = {"day": 1, "week": 7, "month": 365.25 / 12}


@dataclass(frozen=True)
class Calendar:
    """Periods numbered from the table's first, which is 0. Numbers may run past either end."""

    period: Period
    first_day: np.datetime64

    @classmethod
    def of(
        cls, dates: pd.DatetimeIndex, marks: Literal["start", "end"], period: Period | None = None
    ) -> Self:
        """The calendar of sorted, distinct dates, which must fill it without a gap."""
        days = dates.to_numpy().astype("datetime64[D]")
        step = PERIOD_DAYS[period] if period else pd.Series(np.diff(days).astype(int)).mode()[0]
        if step == 1:
            calendar = cls("day", days[0])
        elif step == 7:
            calendar = cls("week", days[0] - (6 if marks == "end" else 0))
        elif 28 <= step <= 31:
            calendar = cls("month", days[0].astype("datetime64[M]").astype("datetime64[D]"))
        else:
            raise InputError(
                f"Most dates are {step} days apart. Give a row for every day, week or month."
            )
        calendar._require_regular(days)
        return calendar

    def _require_regular(self, days: np.ndarray) -> None:
        steps = np.diff(self.number(days))
        shifted = (np.diff(days).astype(int) % 7 != 0) & (self.period == "week")
        for index in np.flatnonzero((steps != 1) | shifted)[:1]:
            before, after = days[index : index + 2]
            if shifted[index] or steps[index] == 0:
                raise InputError(f"{after} is not a {self.period} after {before}. Correct it.")
            raise InputError(
                f"There is a gap of {steps[index] - 1} {self.period}(s) between {before} and "
                f"{after}. Add the missing rows, or start the table after the gap."
            )

    @property
    def days(self) -> float:
        """The usual length of a period."""
        return PERIOD_DAYS[self.period]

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
