"""Finding which columns identify a table's rows."""

from contextlib import suppress

import pandas as pd

from calmmm.data.amounts import looks_numeric
from calmmm.data.cells import by_date_and_geo, widen
from calmmm.data.columns import Format, Layout, Long
from calmmm.data.dates import find_readings
from calmmm.errors import InputError
from calmmm.starter.roles import suggests


def find_structure(table: pd.DataFrame, form: Format, name: str) -> tuple[Layout, pd.DataFrame]:
    """The table's layout, and its other columns by date and geo."""
    named = ~table.columns.str.match(r"$|Unnamed: \d") & ~table.columns.duplicated()
    table = table.loc[:, named].dropna(axis="columns", how="all")
    layout = Layout(date=_find_date(table), **dict(form))
    others = table.drop(columns=layout.date)
    labels = [label for label in others if _tells_rows_apart(others[label], table[layout.date])]
    geos = [label for label in labels if suggests(label, "geo")]
    names = [label for label in labels if suggests(label, "names") and label not in geos]
    unclear = [label for label in labels if label not in geos + names]
    geos = geos or (unclear if _repeats(table[[layout.date, *names[:1]]]) else [])
    # Of `state` and `region`, the finer.
    layout = layout.replace(geo=max(geos, key=lambda geo: table[geo].nunique(), default=None))
    keys = [layout.date, *filter(None, [layout.geo])]
    table = by_date_and_geo(table, layout, name).drop(columns=keys)
    names = [label for label in names + unclear if label in table]
    if not (names and _repeats(table.index.to_frame())):
        return layout, table
    spread = table.groupby(level=["date", "geo"]).nunique().max()
    values = [label for label in table if spread[label] > 1 and is_numeric(table[label])]
    if not values:
        raise InputError(f"It has several rows for each date, by {names[0]!r}, but no figures.")
    long = Long(names=names[0], values=values)
    return layout.replace(long=long), widen(table, long, spread.index[spread <= 1])


def is_numeric(column: pd.Series) -> bool:
    """A few typos do not make text of a column: reading it will name them."""
    return looks_numeric(column.dropna()[:500].reset_index(drop=True)).mean() > 0.8


def _tells_rows_apart(column: pd.Series, dates: pd.Series) -> bool:
    is_code = suggests(column.name, "geo") and column.nunique() <= len(column) / 8
    return column.groupby(dates).nunique().median() > 1 and (is_code or not is_numeric(column))


def _repeats(keys: pd.DataFrame) -> bool:
    return keys.duplicated().mean() > 0.25


def _find_date(table: pd.DataFrame) -> str:
    """The column with the most distinct dates. Digits alone count only under a likely name."""
    counts = {}
    for name, column in table.items():
        cells = column.dropna()
        with suppress(InputError):  # More distinct values than any calendar has.
            if suggests(name, "date") or not is_numeric(cells):
                dates = max(find_readings(cells).values(), key=pd.Series.count)
                counts[name] = dates.nunique() * (dates.count() > len(cells) / 2)
    if not any(counts.values()):
        raise InputError("No column holds dates. Add one called `date`, written as YYYY-MM-DD.")
    return max(counts, key=counts.__getitem__)
