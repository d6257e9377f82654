"""Tables of new or what-if periods, read against the table of a fit."""

import numpy as np
import pandas as pd

from calmmm.data import values
from calmmm.data.dataset import Data
from calmmm.data.reading import arrange, find_cells, require_full_grid
from calmmm.data.tables import Source, describe, open_table, require_single
from calmmm.errors import InputError, located, require_known


def read_plan(source: Source, data: Data) -> Data:
    """Read periods on the calendar of `data`, with its columns, geos and population.

    A column that the plan lacks, and a blank KPI, come back as NaN.
    """
    parts = data.columns
    with located(describe(source)):
        table = open_table(source)
        keys = [parts.date, *([parts.geo] if parts.geo else [])]
        require_known("column", keys, table.columns)
        require_single(table, [*keys, *parts.media, *parts.measures])
        if table.empty:
            raise InputError("It has no rows. Add one for each date.")
        table.index = find_cells(table, parts)
        table = table.sort_index()
        _require_same_cells(table.index, data)
        require_full_grid(table.index, parts, data.calendar.period)
        media = _numbers(table, parts.media)
        values.check_media(media, parts)
        others = [n for n in parts.measures if n not in (parts.kpi, *parts.controls)]
        numbers = _numbers(table, others)
        numbers[parts.kpi] = np.nan
        if parts.kpi in table:
            numbers[parts.kpi] = values.as_numbers(table[parts.kpi].dropna())
        size = data["population"] if parts.population else np.abs(data["kpi"]).mean(axis=0)
        known = {n: c.replace(national=bool(c.national)) for n, c in parts.channels.items()}
        media = values.share_out_national(
            media, parts.replace(channels=known), pd.Series(size, data.geos)
        )
        arrays = arrange(numbers, _controls(table, data), media, parts)
        arrays["population"] = data.arrays["population"]
        return Data(parts, arrays, data.calendar.period)


def _require_same_cells(cells: pd.MultiIndex, data: Data) -> None:
    require_known("geo", cells.unique("geo"), data.geos)
    for geo in sorted(set(data.geos) - set(cells.unique("geo"))):
        raise InputError(f"It has no rows for geo {geo!r}. Add them: a plan needs every geo.")
    first, fitted = cells.unique("date")[0], data.dates[0]
    if data.calendar.period == "week" and first.weekday() != fitted.weekday():
        raise InputError(
            f"Its dates are {first:%A}s ({first:%Y-%m-%d}), but the fit's weeks are dated on "
            f"{fitted:%A}s. Date each week as the fit's table does."
        )


def _numbers(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    columns = {name: values.as_numbers(table[name]) if name in table else np.nan for name in names}
    return pd.DataFrame(columns, table.index)


def _controls(table: pd.DataFrame, data: Data) -> pd.DataFrame:
    controls = _numbers(table, data["control"].tolist())
    for name in table.columns.intersection(data.columns.controls).difference(controls.columns):
        words = f"{name}=" + table[name].fillna("").astype(str)
        require_known(
            "category", words.unique(), map(str, data.arrays.get("category", pd.Series()).values)
        )
        for dummy in controls.columns[controls.columns.str.startswith(f"{name}=")]:
            controls[dummy] = (words == dummy).astype(float)
    return controls
