"""Putting the values of one or more files on a full grid of dates and geos."""

import numpy as np
import pandas as pd

from calmmm.data.calendar import Calendar, Period, period_of, require_period
from calmmm.data.columns import WEEKDAYS, Columns
from calmmm.data.dataset import EVERY_GEO, refuse
from calmmm.data.limits import require_within
from calmmm.data.names import with_dummies
from calmmm.errors import InputError, located, note


def join(tables: list[pd.DataFrame], parts: Columns, calendar: Calendar | None) -> pd.DataFrame:
    """A row for each period and geo, with NaN where no file has a value.

    The periods are those of `calendar`, or else of the file with the KPI.
    """
    tables = sorted(tables, key=lambda table: parts.kpi not in table)
    daily = [table for table in tables if parts.sum_to and _usual_step(table) == 1]
    others = [table for table in tables if all(table is not each for each in daily)]
    calendar = calendar or _find_calendar(others, parts)
    placed = [_on_calendar(table, calendar, parts) for table in others]
    if not daily:
        return _lay_out(placed, calendar, parts)
    days = _lay_out(daily, Calendar("day", calendar.first_day), parts)
    summed = _sum_days(with_dummies(days), calendar, parts)
    first, last = (_dates(summed)[end].date() for end in (0, -1))
    covered = _numbers(summed, calendar)
    kept = [table[np.isin(_numbers(table, calendar), covered)] for table in placed]
    if sum(map(len, kept)) < sum(map(len, placed)):
        note("Kept only the periods from %s to %s, which the daily rows cover.", first, last)
    return _lay_out([summed, *kept], calendar, parts)


def _dates(table: pd.DataFrame) -> pd.DatetimeIndex:
    return table.index.get_level_values("date")


def _numbers(table: pd.DataFrame, calendar: Calendar) -> np.ndarray:
    return calendar.number(_dates(table).to_numpy())


def _redated(table: pd.DataFrame, dates: np.ndarray) -> pd.DataFrame:
    levels = [pd.DatetimeIndex(dates).as_unit("ns"), table.index.get_level_values("geo")]
    return table.set_axis(pd.MultiIndex.from_arrays(levels, names=table.index.names))


def _usual_step(table: pd.DataFrame) -> int:
    """In days, within a geo. Zero if no geo has two dates."""
    steps = table.index.to_frame(index=False).groupby("geo")["date"].diff().dt.days
    return int(min(steps.mode(), default=0))


def _find_calendar(tables: list[pd.DataFrame], parts: Columns) -> Calendar:
    period: Period | None = parts.sum_to
    if tables and not period:
        with located(f"column {parts.date!r}"):
            period = require_period(_usual_step(tables[0]))
    # Any day will do for the first, so long as it starts a period.
    weekday = WEEKDAYS.index(parts.week_starts or "monday")
    if tables and period == "week" and not parts.week_starts:
        weekday = _dates(tables[0]).day_of_week.to_series().mode()[0]
        weekday += tables[0].attrs["date_marks"] == "end"
    return Calendar(period or "day", np.datetime64("2001-01-01") + weekday * (period == "week"))


def _on_calendar(table: pd.DataFrame, calendar: Calendar, parts: Columns) -> pd.DataFrame:
    """With its dates checked and, where the config says so, moved."""
    name, period = table.attrs["name"], calendar.period
    if (own := period_of(_usual_step(table))) not in (None, period):
        remedy = f"Add `sum_to: {period if own == 'day' else own}`, or give"
        raise InputError(
            f"{name} has a row for each {own}, but the periods are {period}s. "
            f"{remedy if 'day' in (own, period) else 'Give'} every file the same period."
        )
    dates = _dates(table).to_numpy().astype("datetime64[D]")
    if period == "week":
        starts = dates - 6 * (table.attrs["date_marks"] == "end")
        shifts = ((starts - calendar.first_day).astype(int) + 3) % 7 - 3
        for row in np.flatnonzero(shifts)[:1]:
            day, usual = (pd.Timestamp(date) for date in (dates[row], dates[row] - shifts[row]))
            if not parts.align_dates:
                raise InputError(
                    f"{day:%Y-%m-%d} is not a week after the others: in {name} it is a {day:%A}, "
                    f"but weeks are dated on {usual:%A}s. Correct it, or add `align_dates: true` "
                    f"to move it to {usual:%Y-%m-%d}. If that file alone dates each week by its "
                    "last day, give it `date_marks: end`."
                )
            note("%s: moved %d row(s) to the nearest %s.", name, np.sum(shifts != 0), f"{usual:%A}")
        dates = starts - shifts + 6 * (parts.date_marks == "end")
    numbered = _redated(table, calendar.start(calendar.number(dates)))
    for row in np.flatnonzero(numbered.index.duplicated())[:1]:
        raise InputError(
            f"{_dates(table)[row]:%Y-%m-%d} is not a {period} after the date before it in {name}. "
            "Correct it, or sum the two rows."
        )
    return _redated(table, dates)


def _lay_out(tables: list[pd.DataFrame], calendar: Calendar, parts: Columns) -> pd.DataFrame:
    found = pd.DatetimeIndex(np.concatenate([table.index.unique("date") for table in tables]))
    # A month keeps the date that the first file gives it.
    given = pd.Series(found, calendar.number(found.to_numpy())).groupby(level=0).first()
    numbers = np.arange(given.index[0], given.index[-1] + 1)
    geos = sorted({geo for table in tables for geo in table.index.unique("geo")} - {EVERY_GEO})
    require_within(periods=len(numbers), geos=len(geos))
    require_within(cells=len(numbers) * len(geos) * len(parts.used))
    if not (parts.missing_kpi or parts.missing_media):
        Calendar.of(pd.DatetimeIndex(given), parts.date_marks, calendar.period)
    dates = given.reindex(numbers).fillna(pd.Series(_label(calendar, numbers, parts), numbers))
    grid = pd.MultiIndex.from_product([dates, geos or [EVERY_GEO]], names=["date", "geo"])
    columns: dict[str, pd.Series] = {}
    for table in tables:
        table = _redated(table, dates[_numbers(table, calendar)].to_numpy())
        if EVERY_GEO in table.index.unique("geo"):
            table = table.droplevel("geo").reindex(grid.get_level_values("date")).set_axis(grid)
        for name, column in table.reindex(grid).items():
            if name in columns:
                differs = column.notna() & columns[name].notna() & (column != columns[name])
                refuse(column, differs, "differs between the files", "Keep one, or rename one.")
                column = columns[name].where(column.isna(), column)
            columns[name] = column
    return pd.DataFrame(columns, grid)


def _label(calendar: Calendar, numbers: np.ndarray, parts: Columns) -> pd.DatetimeIndex:
    ends = parts.date_marks == "end"
    return pd.DatetimeIndex(calendar.start(numbers + ends) - int(ends)).as_unit("ns")


def _sum_days(days: pd.DataFrame, calendar: Calendar, parts: Columns) -> pd.DataFrame:
    """Sums of the KPI and media, and means of the rest. A period with a blank day is blank."""
    for channel in parts.channels.values():
        if channel.reach in days:
            raise InputError(
                f"Column {channel.reach!r} cannot be summed, as the same people are reached on "
                f"several days. Give it by {calendar.period}, or use impressions as `exposure`."
            )
    first, last = (_dates(days)[end].date() for end in (0, -1))
    numbers = _numbers(days, calendar)
    whole = calendar.overlap(numbers, first, last) == 1
    if not whole.any():
        raise InputError(f"The days from {first} to {last} hold no whole {calendar.period}.")
    for start, dates in _dates(days)[~whole].groupby(calendar.start(numbers[~whole])).items():
        partial = f"{calendar.period} from {start:%Y-%m-%d}"
        note("Left out the partial %s, with %d day(s).", partial, dates.nunique())
    days = _redated(days[whole], _label(calendar, numbers[whole], parts).to_numpy())
    groups, media = days.groupby(level=["date", "geo"]), days.columns.intersection(parts.media)
    table = groups.mean()
    amounts = days.columns.intersection([parts.kpi, *media])
    table[amounts] = groups[amounts].sum(min_count=1)
    if parts.population in days:
        table[parts.population] = groups[parts.population].median()
    if parts.kpi in days and (price := parts.revenue_per_kpi) in days:
        revenue = (days[parts.kpi] * days[price]).groupby(level=["date", "geo"]).sum()
        table[price] = (revenue / table[parts.kpi]).where(table[parts.kpi] > 0, table[price])
    gapped = groups.count().lt(groups.size(), axis="index")
    if parts.missing_media and (count := days[media].isna().sum().sum()):
        note("Took %d blank daily media value(s) as 0.", count)
        gapped[media] = False
    return table.mask(gapped)
