"""Checking a table and arranging it by date and geo."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from calmmm.data import values
from calmmm.data.calendar import Calendar, Period
from calmmm.data.columns import Columns
from calmmm.data.dataset import NATIONAL, Data, place
from calmmm.data.tables import Source, describe, open_table, require_single
from calmmm.errors import InputError, located, require_known

FEWEST_PERIODS = 8


def read_data(source: Source, **columns: Any) -> Data:
    """Read a CSV file or a DataFrame with one row for each date, or each date and geo.

    The keywords are the fields of `Columns`, and say which column plays which part.
    """
    parts = Columns(**columns)
    with located(describe(source)):
        table = open_table(source)
        used = [parts.date, *([parts.geo] if parts.geo else []), *parts.media, *parts.measures]
        require_known("column", used, table.columns)
        require_single(table, used)
        table.index = find_cells(table, parts)
        _require_enough_dates(len(table.index.unique("date")))
        require_full_grid(table.index, parts)
        return Data(parts, _read_values(table.sort_index(), parts))


def read_block(block: dict[str, Any], folder: Path) -> Data:
    """Read what a config's `data` block describes. Its paths are relative to `folder`."""
    columns = {key: value for key, value in block.items() if value is not None}
    require_known("key", columns, ["path", *Columns.model_fields])
    if not isinstance(table := columns.pop("path", None), str):
        raise InputError("`path` is required: name the table's file.")
    return read_data(folder / table, **columns)


def _read_values(table: pd.DataFrame, parts: Columns) -> xr.Dataset:
    modelled = table.index.get_level_values("date") >= pd.Timestamp(parts.kpi_start or "1700")
    _require_enough_dates(len(table.index[modelled].unique("date")))
    blank_start = table[parts.kpi][modelled].groupby("date").count() == 0
    if blank_start.iloc[0] and not blank_start.all():
        raise InputError(
            f"Column {parts.kpi!r} has missing values from {blank_start.index[0]:%Y-%m-%d}. Fill "
            f"them or, for media history, add `kpi_start: {blank_start.idxmin():%Y-%m-%d}`."
        )
    media = table[parts.media].apply(values.as_numbers)
    values.check_media(media, parts)
    rows = table[modelled]
    controls = pd.concat([rows[[]], *(values.as_control(rows[n]) for n in parts.controls)], axis=1)
    others = [n for n in parts.measures if n not in parts.controls or n in controls]
    numbers = rows[others].apply(values.as_numbers)
    values.check_modelled(numbers.combine_first(media[modelled]), parts)
    size = numbers[parts.population or parts.kpi].abs().groupby("geo").mean()
    arrays = arrange(numbers, controls, values.share_out_national(media, parts, size), parts)
    words = [name for name in parts.controls if name not in controls]
    levels = [f"{name}={word}" for name in words for word in sorted(rows[name].unique())]
    return arrays.assign_coords(category=np.array(levels, str))


def _require_enough_dates(count: int) -> None:
    if count < FEWEST_PERIODS:
        raise InputError(f"It has {count} dates with a KPI. A fit needs at least {FEWEST_PERIODS}.")


def find_cells(table: pd.DataFrame, parts: Columns) -> pd.MultiIndex:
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


def require_full_grid(cells: pd.MultiIndex, parts: Columns, period: Period | None = None) -> None:
    for cell in cells[cells.duplicated()][:1]:
        remedy = "" if parts.geo else ", or name the `geo` column if the table has one"
        raise InputError(f"There are duplicate rows {place(*cell)}. Keep one or sum them{remedy}.")
    dates = pd.DatetimeIndex(cells.unique("date")).sort_values()
    with located(f"column {parts.date!r}"):
        Calendar.of(dates, parts.date_marks, period)
    rows = cells.get_level_values("geo").value_counts()
    for geo in rows.index[rows < len(dates)][:1]:
        absent = dates.difference(cells[cells.get_level_values("geo") == geo].unique("date"))
        raise InputError(
            f"There is a gap: no row {place(absent[0], geo)} ({len(absent)} missing there). "
            "Every geo needs every date: add the rows, or leave out the geo or the dates."
        )


def arrange(
    numbers: pd.DataFrame, controls: pd.DataFrame, media: pd.DataFrame, parts: Columns
) -> xr.Dataset:
    dates, geos = numbers.index.unique("date"), numbers.index.unique("geo")

    def stack(table: pd.DataFrame, columns: Sequence[str | float]) -> np.ndarray:
        """Columns, or constants, by date, column and geo."""
        grids = [table[c] if isinstance(c, str) else np.full(len(table), c) for c in columns]
        shape = len(columns), len(table) // len(geos), len(geos)
        return np.ascontiguousarray(np.reshape(grids, shape).swapaxes(0, 1))

    channels, earlier = parts.channels.values(), len(media) // len(geos) - len(dates)
    spend = stack(media, [channel.spend or 0.0 for channel in channels])
    exposure = stack(media, [channel.driver for channel in channels])
    frequency = stack(media, [channel.frequency or 1.0 for channel in channels])
    kpi, revenue, population = stack(
        numbers, [parts.kpi, parts.revenue_per_kpi or 1.0, parts.population or 1.0]
    ).swapaxes(0, 1)
    now, before = ("date", "channel", "geo"), ("earlier", "channel", "geo")
    return xr.Dataset(
        {
            "kpi": (("date", "geo"), kpi),
            "revenue_per_kpi": (("date", "geo"), revenue),
            "population": ("geo", population[0]),
            "spend": (now, spend[earlier:]),
            "exposure": (now, exposure[earlier:]),
            "frequency": (now, frequency[earlier:]),
            "earlier_exposure": (before, exposure[:earlier]),
            "earlier_frequency": (before, frequency[:earlier]),
            "treatments": (("date", "treatment", "geo"), stack(numbers, parts.treatments)),
            "controls": (("date", "control", "geo"), stack(controls, list(controls))),
        },
        coords={
            "date": dates,
            "geo": np.array(geos, str),
            "channel": np.array(list(parts.channels), str),
            "treatment": np.array(parts.treatments, str),
            "control": np.array(list(controls), str),
        },
    )
