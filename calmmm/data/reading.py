"""Checking a table and arranging it by date and geo."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from calmmm.data.calendar import Calendar
from calmmm.data.columns import Columns
from calmmm.data.dataset import Data
from calmmm.data.tables import Source, describe, open_table, require_single
from calmmm.errors import InputError, located, require_known

FEWEST_PERIODS = 8
NATIONAL = "national"


def read_data(source: Source, **columns: Any) -> Data:
    """Read a CSV file or a DataFrame with one row for each date, or each date and geo.

    The keywords are the fields of `Columns`, and say which column plays which part.
    """
    parts = Columns(**columns)
    with located(describe(source)):
        table = open_table(source)
        used = [parts.date, *([parts.geo] if parts.geo else []), *parts.numeric]
        require_known("column", used, table.columns)
        require_single(table, used)
        table.index = _cells(table, parts)
        _require_full_grid(table.index, parts)
        numbers = pd.DataFrame({name: _numbers(table[name]) for name in parts.numeric}).sort_index()
        _check_values(numbers, parts)
        return Data(parts, _arrange(numbers, parts))


def _cells(table: pd.DataFrame, parts: Columns) -> pd.MultiIndex:
    """Each row's date and geo."""
    for name in filter(None, (parts.date, parts.geo)):
        for row in table.index[table[name].isna()][:1]:
            raise InputError(f"Column {name!r} is blank in row {row}. Fill it, or remove the row.")
    # Only the day as written matters: a time or a zone after it must not move it.
    text = table[parts.date].astype(str)
    dates = pd.to_datetime(text.str.split(r"[ T]").str[0], format="ISO8601", errors="coerce")
    for row in table.index[dates.isna()][:1]:
        raise InputError(
            f"Column {parts.date!r} has {text[row]!r} in row {row}. Write dates as YYYY-MM-DD."
        )
    geos = table[parts.geo].astype(str) if parts.geo else [NATIONAL] * len(table)
    return pd.MultiIndex.from_arrays([dates.dt.as_unit("ns"), geos], names=["date", "geo"])


def _place(cell: tuple[pd.Timestamp, str]) -> str:
    date, geo = cell
    return f"on {date:%Y-%m-%d}" + ("" if geo == NATIONAL else f" in geo {geo!r}")


def _require_full_grid(cells: pd.MultiIndex, parts: Columns) -> None:
    for cell in cells[cells.duplicated()][:1]:
        remedy = "" if parts.geo else ", or name the `geo` column if the table has one"
        raise InputError(f"There are duplicate rows {_place(cell)}. Keep one or sum them{remedy}.")
    dates = pd.DatetimeIndex(cells.unique("date")).sort_values()
    if len(dates) < FEWEST_PERIODS:
        raise InputError(f"It has {len(dates)} dates. A fit needs at least {FEWEST_PERIODS}.")
    with located(f"column {parts.date!r}"):
        Calendar.of(dates, parts.date_marks)
    rows = cells.get_level_values("geo").value_counts()
    for geo in rows.index[rows < len(dates)][:1]:
        absent = dates.difference(cells[cells.get_level_values("geo") == geo].unique("date"))
        raise InputError(
            f"There is a gap: no row {_place((absent[0], geo))} ({len(absent)} missing there). "
            "Every geo needs every date: add the rows, or leave out the geo or the dates."
        )


def _refuse(column: pd.Series, bad: pd.Series, fault: str, remedy: str) -> None:
    """Name the first bad cell of a column. `fault` may hold `{}` for the cell's value."""
    if bad.any():
        cell, value = next(iter(column[bad].items()))
        others = f" (and in {bad.sum() - 1} more rows)" if bad.sum() > 1 else ""
        place = _place(cell)  # type: ignore[arg-type]
        raise InputError(f"Column {column.name!r} {fault.format(value)} {place}{others}. {remedy}")


def _numbers(column: pd.Series) -> pd.Series:
    _refuse(column, column.isna(), "has a missing value", "Fill it in, with 0 if there was none.")
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    remedy = "Write a plain number such as 1234.5, with no separators or currency sign."
    _refuse(column, ~np.isfinite(numbers), "has '{}'", remedy)
    return numbers


def _check_values(numbers: pd.DataFrame, parts: Columns) -> None:
    for name in parts.media:
        remedy = "Net refunds and corrections against the periods that they belong to."
        _refuse(numbers[name], numbers[name] < 0, "is negative ({:g})", remedy)
    for name, channel in parts.channels.items():
        for column in filter(None, (channel.spend, channel.driver)):
            if not numbers[column].any():
                raise InputError(
                    f"Channel {name!r} never ran: column {column!r} is zero in every row. "
                    "Remove the channel, or correct the column."
                )
        if channel.frequency:
            frequency = numbers[channel.frequency]
            unseen = (frequency == 0) & (numbers[channel.driver] > 0)
            _refuse(frequency, unseen, "is zero though there is reach", "Correct one of the two.")
    for name in (parts.kpi, *parts.treatments, *parts.controls):
        varies = numbers[name].groupby("geo").nunique() > 1
        if not varies.any():
            remedy = "Check the column." if name == parts.kpi else "Remove it from the model."
            raise InputError(f"Column {name!r} never changes over time. {remedy}")
        if name == parts.kpi and not varies.all():
            raise InputError(
                f"Column {name!r} never changes in geo {varies.idxmin()!r}. "
                "Leave out that geo, or merge it with another."
            )
    if isinstance(parts.revenue_per_kpi, str):
        revenue = numbers[parts.revenue_per_kpi]
        _refuse(revenue, revenue <= 0, "is {:g}", "Give what one unit of the KPI was worth then.")
    if parts.population:
        population = numbers[parts.population]
        _refuse(population, population <= 0, "is {:g}", "A population must be above zero.")
        changed = population != population.groupby("geo").transform("first")
        _refuse(population, changed, "changes", "Give each geo one figure, such as its mean.")


def _arrange(numbers: pd.DataFrame, parts: Columns) -> xr.Dataset:
    dates, geos = numbers.index.unique("date"), numbers.index.unique("geo")

    def grid(column: str | float) -> np.ndarray:
        values = numbers[column] if isinstance(column, str) else np.full(len(numbers), column)
        return np.asarray(values).reshape(len(dates), len(geos))

    def stack(dimension: str, columns: list[str | float]) -> tuple[tuple[str, ...], np.ndarray]:
        grids = np.reshape([grid(c) for c in columns], (len(columns), len(dates), len(geos)))
        return ("date", dimension, "geo"), np.ascontiguousarray(grids.swapaxes(0, 1))

    channels = parts.channels.values()
    return xr.Dataset(
        {
            "kpi": (("date", "geo"), grid(parts.kpi)),
            "revenue_per_kpi": (("date", "geo"), grid(parts.revenue_per_kpi or 1.0)),
            "population": ("geo", grid(parts.population or 1.0)[0]),
            "spend": stack("channel", [channel.spend or 0.0 for channel in channels]),
            "exposure": stack("channel", [channel.driver for channel in channels]),
            "frequency": stack("channel", [channel.frequency or 1.0 for channel in channels]),
            "treatments": stack("treatment", list(parts.treatments)),
            "controls": stack("control", list(parts.controls)),
        },
        coords={
            "date": dates,
            "geo": np.array(geos, str),
            "channel": np.array(list(parts.channels), str),
            "treatment": np.array(parts.treatments, str),
            "control": np.array(parts.controls, str),
        },
    )
