"""A table's periods, and how a range of days falls on them."""

import datetime
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from calmmm.errors import InputError

Period = Literal["day", "week", "fortnight", "four-week period", "retail month", "month"]
PERIOD_DAYS: dict[Period, float] = {
    "day": 1,
    "week": 7,
    "fortnight": 14,
    "four-week period": 28,
    "retail month": 91 / 3,  # Of a 4-4-5 calendar: two of four weeks, and one of five.
    "month": 365.25 / 12,
}
DAY = np.timedelta64(1, "D")
SEVERAL_WEEKS = ("fortnight", "four-week period", "retail month")
# The fewest and the most days from one date to the next, in any period that people report by.
SPACINGS = {
    "day": (1, 1),
    "week": (7, 7),
    "fortnight": (14, 14),
    "half-month": (13, 17),
    "month": (28, 35),
    "two months": (56, 63),
    "quarter": (84, 98),
    "half-year": (175, 190),
    "year": (357, 372),
}


def find_spacing(steps: np.ndarray) -> tuple[str, float]:
    """The commonest of `SPACINGS` among steps in days, and the share of them that it covers."""
    shares = {
        name: np.mean((fewest <= steps) & (steps <= most))
        for name, (fewest, most) in SPACINGS.items()
    }
    commonest = max(shares, key=shares.__getitem__)
    return commonest, float(shares[commonest])


def steps_between(dates: pd.DatetimeIndex) -> np.ndarray:
    return np.diff(dates.to_numpy().astype("datetime64[D]")).astype(int)


def find_period(dates: pd.DatetimeIndex) -> Period | None:
    """That of sorted dates, if a table can have it."""
    steps = steps_between(dates)
    usual = min(pd.Series(steps).mode(), default=0)
    fewest, most = SPACINGS["month"]
    if not fewest <= usual <= most:
        return next((period for period, days in PERIOD_DAYS.items() if days == usual), None)
    of_whole_weeks = np.mean(steps % 7 == 0)
    if of_whole_weeks < 0.7 or _is_one_weekday_a_month(dates):
        return "month"
    # In a 4-4-5 calendar, a third of the periods are longer than four weeks.
    over_four_weeks = np.mean(np.isin(steps, (35, 42)))
    return "retail month" if over_four_weeks > 0.2 else "four-week period"


def _is_one_weekday_a_month(dates: pd.DatetimeIndex) -> bool:
    """As the first Monday is. Its four and five weeks do not come in a fixed order."""
    steps = steps_between(dates)
    from_either_end = dates.day, dates.days_in_month - dates.day
    keeps_its_week = any(np.ptp(days) < 7 for days in from_either_end)
    return keeps_its_week and not np.array_equal(steps[3:], steps[:-3])


@dataclass(frozen=True)
class Calendar:
    """Periods numbered from the table's first, which is 0. Numbers may run past either end."""

    period: Period
    first_day: np.datetime64
    cycle: tuple[int, ...] = ()
    """For periods of several weeks: their usual lengths in days, which repeat from period 0."""
    leap_weeks: tuple[int, ...] = ()  # The periods that have a year's 53rd week.

    @classmethod
    def of(cls, dates: pd.DatetimeIndex, marks: str | None, period: Period) -> Self:
        """The calendar of sorted dates, each of which `marks` its period's start or end."""
        days = dates.to_numpy().astype("datetime64[D]")
        if period in SEVERAL_WEEKS:
            return cls._of_several_weeks(dates, marks == "end", period)
        first = days[0].astype("datetime64[M]") if period == "month" else days[0]
        lead = 6 if period == "week" and marks == "end" else 0
        calendar = cls(period, first.astype("datetime64[D]") - lead * DAY)
        steps = np.diff(calendar.number(days))
        gaps = np.flatnonzero(steps != 1)
        if len(gaps):
            index = gaps[0]
            raise InputError(
                f"There is a gap of {steps[index] - 1} {period}(s) between {days[index]} and "
                f"{days[index + 1]}. Add the missing rows, or start the table after the gap. For "
                "a fit, `missing_kpi: skip` with `missing_media: zero` bridges it."
            )
        return calendar

    @classmethod
    def _of_several_weeks(cls, dates: pd.DatetimeIndex, at_ends: bool, period: Period) -> Self:
        # The step up to a date that marks an end is that period's length. The first's is unknown.
        steps = steps_between(dates)
        first_known = 1 if at_ends else 0
        numbers = first_known + np.arange(len(steps))
        cycle = [int(PERIOD_DAYS[period])]
        if period == "retail month":
            longest = np.bincount(numbers % 3, steps > 28, minlength=3).argmax()
            cycle = [35 if place == longest else 28 for place in range(3)]
        extra = steps - np.take(cycle, numbers, mode="wrap")
        # A year's 53rd week may lengthen a period.
        misfits = np.flatnonzero((extra != 0) & (extra != 7))
        if len(misfits):
            index = misfits[0]
            raise InputError(
                f"From {dates[index]:%Y-%m-%d} to {dates[index + 1]:%Y-%m-%d} is {steps[index]} "
                f"days, where a {period} has {steps[index] - extra[index]}. Correct the date, or "
                "add any missing row, with its KPI blank if that is unknown."
            )
        first = np.datetime64(dates[0].date()) - (cycle[0] - 1 if at_ends else 0) * DAY
        return cls(period, first, tuple(cycle), tuple(numbers[extra == 7].tolist()))

    @property
    def days(self) -> float:
        """The usual length of a period."""
        return PERIOD_DAYS[self.period]

    @property
    def week(self) -> int:
        """The number of periods in a week, and at least one."""
        return max(round(7 / self.days), 1)

    @property
    def year(self) -> int:
        """In periods. For days it is 52 weeks, which keeps the weekday."""
        return round(364 / self.days)

    def number(self, day: np.ndarray | datetime.date) -> np.ndarray:
        """The period in which each day falls."""
        days = np.asarray(day, "datetime64[D]")
        if self.period == "month":
            months = days.astype("datetime64[M]") - self.first_day.astype("datetime64[M]")
            return months.astype(int)
        roughly = ((days - self.first_day).astype(int) // self.days).astype(int)
        if not self.cycle:
            return roughly
        near = np.arange(roughly.min() - len(self.leap_weeks) - 1, roughly.max() + 2)
        return near[np.searchsorted(self.start(near), days, side="right") - 1]

    def start(self, numbers: np.ndarray) -> np.ndarray:
        """The first day of each period."""
        if self.period == "month":
            months = self.first_day.astype("datetime64[M]") + numbers * np.timedelta64(1, "M")
            return months.astype("datetime64[D]")
        cycle = self.cycle or (int(self.days),)
        rounds, rest = np.divmod(numbers, len(cycle))
        days = rounds * sum(cycle) + np.cumsum((0, *cycle))[rest]
        earlier_leap_weeks = np.searchsorted(self.leap_weeks, numbers)
        return self.first_day + (days + 7 * earlier_leap_weeks) * DAY

    def dates(self, numbers: np.ndarray, marks: str | None) -> pd.DatetimeIndex:
        """Of each period's first day or, if a date `marks` the end, its last."""
        days = self.start(numbers + 1) - DAY if marks == "end" else self.start(numbers)
        return pd.DatetimeIndex(days).as_unit("ns")

    def lengths(self, numbers: np.ndarray) -> np.ndarray:
        return (self.start(numbers + 1) - self.start(numbers)).astype(int)

    def overlap(self, numbers: np.ndarray, first: datetime.date, last: datetime.date) -> np.ndarray:
        """The fraction of each period that lies from day `first` to day `last`, inclusive."""
        opens = np.maximum(self.start(numbers), np.datetime64(first))
        closes = np.minimum(self.start(numbers + 1), np.datetime64(last) + DAY)
        return np.maximum((closes - opens).astype(int), 0) / self.lengths(numbers)
