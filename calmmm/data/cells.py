"""From each of a user's files to its values, by date and geo."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from calmmm.data.amounts import DASH, as_numbers, looks_numeric
from calmmm.data.columns import Columns
from calmmm.data.dataset import EVERY_GEO, NATIONAL, place
from calmmm.data.dates import as_dates
from calmmm.data.layout import Layout, Long
from calmmm.data.limits import require_size, require_within
from calmmm.data.messages import listed, note, refuse
from calmmm.data.names import as_labels, fold, select
from calmmm.data.tables import TEXT, Source, describe, open_table
from calmmm.errors import InputError, located, require_known

File: TypeAlias = Source | Mapping[str, Any]
"""A source, or a mapping with a source as `path` and any keys of `Layout` that differ for it."""
Files: TypeAlias = File | Sequence[File]
SOURCES = (str, os.PathLike, pd.DataFrame)
TOTAL = r"(?i)\b(?:(?:sub)?totals?|totale|totaal|sum|summe|gesamt|average)\b"


def list_files(files: Files) -> list[dict[str, Any]]:
    each = files if isinstance(files, list | tuple) else [files]
    mappings = [dict(file) if isinstance(file, Mapping) else {"path": file} for file in each]
    if not mappings or not all(isinstance(file.get("path"), SOURCES) for file in mappings):
        raise InputError("`path` is required: name the table's file.")
    return mappings


def describe_all(files: Files) -> str:
    return " and ".join(describe(file["path"]) for file in list_files(files))


def read_cells(
    files: Files, parts: Columns, required: Iterable[str], geos: Iterable[str] = ()
) -> list[pd.DataFrame]:
    """For each file, the columns of `parts` that it has. Geos are spelt as in `geos`."""
    tables, opened, seen = [], [], list(geos)
    for file in (mappings := list_files(files)):
        source = file.pop("path")
        with located(describe(source)):
            layout = Layout(**{key: getattr(parts, key) for key in Layout.model_fields} | file)
            long = [layout.long.names, *layout.long.values] if layout.long else []
            table = open_table(source, layout, [layout.date, layout.geo or "", *long, *parts.used])
            usual = table.attrs.get("decimal")
            national = len(mappings) > 1 and layout.geo and select(table, [layout.geo]).empty
            if national or not (layout.geo and parts.geo):
                layout = layout.replace(geo=None)
            table = by_date_and_geo(table, layout, describe(source), seen)
            if parts.geo and not layout.geo:
                table = table.rename(index={NATIONAL: EVERY_GEO}, level="geo")
            seen += table.index.unique("geo").tolist()
            if layout.long and not select(table, [layout.long.names]).empty:
                table = widen(table, layout.long, parts.used)
            opened.append((describe(source), layout, usual, table))
    with located(describe_all(files)):
        _require_columns([table for *_, table in opened], required)
        require_known("geo", map(fold, parts.without_geos), map(fold, [*seen, *geos]))
    for name, layout, usual, table in opened:
        with located(name):
            table = _chosen_rows(select(table, parts.used), parts)
            _require_single_rows(table.index, layout)
            words = [c for c in table.columns.intersection(parts.controls) if is_words(table[c])]
            values = as_numbers(table.drop(columns=words), layout.decimal, usual)
            _note_dashes(table, parts)
            values = values.assign(**{column: as_labels(table[column]) for column in words})
            values.attrs = {"name": name, "date_marks": layout.date_marks}
            tables.append(values)
    return tables


def by_date_and_geo(
    table: pd.DataFrame, layout: Layout, name: str, geos: Iterable[str] = ()
) -> pd.DataFrame:
    """Without totals rows, and indexed by date and geo."""
    keys = select(table, named := [layout.date, *filter(None, [layout.geo])])
    require_known("column", [key for key in named if key not in keys], table.columns)
    if table.empty:
        raise InputError("It has no rows below its header. Check the file.")
    if len(totals := find_totals(table, keys)):
        note("%s: left out the totals in row %s.", name, listed(totals))
        table, keys = table.drop(totals), keys.drop(totals)
    for _, column in keys.items():
        refuse(column, column.isna(), "is blank", "Fill it, or remove the row.")
    where = f"column {layout.date!r}, row "
    dates = as_dates(keys[layout.date], layout.date_order, lambda row: f"{where}{row}")
    if layout.geo:
        require_within(geos=keys[layout.geo].nunique())
    labels = as_labels(keys[layout.geo], geos) if layout.geo else [NATIONAL] * len(table)
    return table.set_axis(pd.MultiIndex.from_arrays([dates, labels], names=["date", "geo"]))


def find_totals(table: pd.DataFrame, keys: pd.DataFrame) -> pd.Index:
    """The rows that sum up others. `keys` holds the date and then any geo."""
    dates, *geos = (column.astype(TEXT).fillna("") for _, column in keys.items())
    totals = dates.str.contains(TOTAL)
    for names in geos:
        named = names.str.fullmatch(r"(?:(?:grand |sub)?totals?)", case=False)
        totals |= named & ~named.all()
    undated = table[~dates.str.contains("[0-9]")].astype(TEXT)
    for _, cells in undated.items():
        totals |= cells.str.contains(TOTAL, na=False).reindex(table.index, fill_value=False)
    if len(undated) == 1 and not totals.any():
        # With no label, or one in another language, a total still adds up.
        numbers = table.astype(TEXT).apply(pd.to_numeric, errors="coerce").astype(float)
        own = numbers.loc[undated.index[0]]
        totals[undated.index] = ((own != 0) & np.isclose(2 * own, numbers.sum(), 1e-4, 0)).any()
    return table.index[totals]


def widen(table: pd.DataFrame, long: Long, others: Iterable[str]) -> pd.DataFrame:
    """A column for each name, or with several values each `name_value`, and then the `others`."""
    own = select(table, named := [long.names, *long.values])
    require_known("column", [name for name in named if name not in own], table.columns)
    refuse(own[long.names], own[long.names].isna(), "is blank", "Fill it, or remove the row.")
    rows, cells = table.index.factorize()
    require_size(len(cells), own[long.names].nunique() * len(long.values))
    columns = []
    for label, group in own.set_axis(rows).groupby(as_labels(own[long.names]).to_numpy()):
        for row in group.index[group.index.duplicated()][:1]:
            raise InputError(
                f"There are duplicate rows for {label!r} {place(*cells[row])}. Keep one or sum "
                "them, or name the `geo` column if the table has one."
            )
        for value in long.values:
            columns.append(group[value].rename(f"{label}_{value}" if long.values[1:] else label))
    for name, column in select(table, others).drop(columns=named, errors="ignore").items():
        by_cell = column.groupby(rows)
        remedy = f"Give one figure for each date and geo, or list it in `values` by {long.names}."
        first, differs = by_cell.first().rename(name), by_cell.nunique() > 1
        refuse(first.set_axis(cells), differs.set_axis(cells), "differs between rows", remedy)
        columns.append(first)
    wide = pd.concat([column.reindex(range(len(cells))) for column in columns], axis="columns")
    return wide.set_axis(cells.set_names(table.index.names))


def is_words(column: pd.Series) -> bool:
    """Whether a control holds categories. A typo among numbers must never be taken for one."""
    if pd.api.types.is_numeric_dtype(column):
        return False
    distinct = pd.Series(column.dropna().unique(), dtype=object)
    text = distinct.astype(str).astype(object)
    words = text.str.match(r"[^\W\d]") & distinct.map(lambda cell: isinstance(cell, str))
    priced = looks_numeric(distinct[text.str.contains("[0-9]")]).any()
    return bool(words.any() and (words | text.str.fullmatch(DASH)).all() and not priced)


def _require_columns(tables: list[pd.DataFrame], required: Iterable[str]) -> None:
    headers = [header for table in tables for header in table.columns]
    for name in (name for name in required if fold(name) not in map(fold, headers)):
        for header, column in (pair for table in tables for pair in table.items()):
            if fold(name) in map(fold, column.drop_duplicates()[:1000]):
                raise InputError(
                    f"{name!r} is not a column, but a value in column {header!r}. For a long table "
                    f"add `long: {{names: {header}, values: COLUMN}}`, naming the numbers' column."
                )
        require_known("column", [name], headers)


def _chosen_rows(table: pd.DataFrame, parts: Columns) -> pd.DataFrame:
    dates, geos = (table.index.get_level_values(level) for level in ("date", "geo"))
    unwanted = [geo for geo in geos.unique() if fold(geo) in map(fold, parts.without_geos)]
    table = table[~geos.isin(unwanted) & (dates <= pd.Timestamp(parts.kpi_end or dates.max()))]
    if not len(table):
        raise InputError("`kpi_end` and `without_geos` leave none of its rows. Correct them.")
    return table.sort_index()


def _require_single_rows(cells: pd.MultiIndex, layout: Layout) -> None:
    for cell in cells[cells.duplicated()][:1]:
        remedy = "" if layout.geo else ", or name the `geo` column if the table has one"
        raise InputError(
            f"There are duplicate rows {place(*cell)}. Keep one or sum them{remedy}. "
            "If there is a row for each channel, add `long: {names: COLUMN, values: COLUMN}`."
        )


def _note_dashes(table: pd.DataFrame, parts: Columns) -> None:
    """In media a dash is plainly zero. In the KPI it may have been meant as unknown."""
    for name, column in table.select_dtypes([object, "string"]).items():
        if name not in parts.media and not is_words(column[:100]):
            dashes = column.astype(TEXT).str.fullmatch(DASH).sum()
            if dashes:
                note("Column %r: read %d dash(es) as 0. If unknown, leave blank.", name, dashes)
