"""From each of a user's files to its values, by date and geo."""

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from calmmm.data.amounts import DASH, as_numbers, looks_numeric
from calmmm.data.columns import Columns, Layout, Long, Mark
from calmmm.data.dataset import EVERY_GEO, NATIONAL, place, refuse
from calmmm.data.dates import MONTHS, SPANS, as_dates
from calmmm.data.limits import require_size, require_within
from calmmm.data.names import as_labels, fold, select
from calmmm.data.tables import TEXT, Source, describe, open_table
from calmmm.errors import InputError, listed, located, note, require_known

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
    files: Files, parts: Columns, required: Sequence[str], geos: Iterable[str] = ()
) -> list[pd.DataFrame]:
    """For each file, the columns of `parts` that it has. Geos are spelt as in `geos`.

    Each table's `attrs` hold its file's `name` and `date_marks`.
    """
    mappings, opened, seen = list_files(files), [], list(geos)
    for file in mappings:
        with located(name := describe(source := file.pop("path"))):
            layout = Layout(**{key: getattr(parts, key) for key in Layout.model_fields} | file)
            long = [layout.long.names, *layout.long.values] if layout.long else []
            table = open_table(source, layout, [layout.date, layout.geo or "", *long, *parts.used])
            usual = table.attrs.get("decimal")
            if not parts.geo or (mappings[1:] and select(table, [layout.geo or ""]).columns.empty):
                layout = layout.replace(geo=None)
            table = by_date_and_geo(table, layout, name, seen)
            seen += table.index.unique("geo").tolist()
            if parts.geo and not layout.geo:
                table = table.rename(index={NATIONAL: EVERY_GEO}, level="geo")
            if layout.long and not select(table, long[:1]).columns.empty:
                table = widen(table, layout.long, parts.used)
            opened.append((table, name, layout, usual))
    with located(describe_all(files)):
        _require_columns([table for table, *_ in opened], required)
        require_known("geo", map(fold, parts.without_geos), map(fold, seen))
    return [_as_values(*file, parts) for file in opened]


def _as_values(
    table: pd.DataFrame, name: str, layout: Layout, usual: Mark | None, parts: Columns
) -> pd.DataFrame:
    with located(name):
        table = _chosen_geos(select(table, parts.used), parts)
        _require_single_rows(table.index, layout)
        words = [c for c in table.columns.intersection(parts.controls) if is_words(table[c])]
        values = as_numbers(table.drop(columns=words), layout.decimal, usual)
    # In media a dash is plainly zero. Elsewhere it may have been meant as unknown.
    for column in values.columns.difference(parts.media):
        if dashes := table[column][values[column] == 0].astype(TEXT).str.fullmatch(DASH).sum():
            note("%s: read %d dash(es) in column %r as 0.", name, dashes, column)
    for column in words:
        values[column] = as_labels(table[column])
    values.attrs = {"name": name, "date_marks": layout.date_marks}
    return values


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
    # An ISO week gives its Monday, which must not be taken for its last day.
    spans = MONTHS if layout.date_marks == "end" else SPANS
    dates = as_dates(keys[layout.date], layout.date_order, lambda n: f"{where}{n}", spans=spans)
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


def _require_columns(tables: list[pd.DataFrame], required: Sequence[str]) -> None:
    headers = [header for table in tables for header in table.columns]
    for name in (name for name in required if fold(name) not in map(fold, headers)):
        for header, column in (pair for table in tables for pair in table.items()):
            if fold(name) in map(fold, column.drop_duplicates()[:1000]):
                raise InputError(
                    f"{name!r} is not a column, but a value in column {header!r}. For a long table "
                    f"add `long: {{names: {header}, values: COLUMN}}`, naming the numbers' column."
                )
        # A column that has a part already is no suggestion for another.
        spare = [header for header in headers if fold(header) not in map(fold, required)]
        if difflib.get_close_matches(fold(name), map(fold, spare)):
            require_known("column", [name], spare)
        choices = listed(map(repr, headers), 30)
        raise InputError(f"Unknown column {name!r}. Add it, or use one of: {choices}.")


def _chosen_geos(table: pd.DataFrame, parts: Columns) -> pd.DataFrame:
    geos = table.index.get_level_values("geo")
    unwanted = [geo for geo in geos.unique() if fold(geo) in map(fold, parts.without_geos)]
    if len(unwanted) == geos.nunique():
        raise InputError("`without_geos` leaves none of its rows. Shorten the list.")
    return table[~geos.isin(unwanted)].sort_index()


def _require_single_rows(cells: pd.MultiIndex, layout: Layout) -> None:
    for cell in cells[cells.duplicated()][:1]:
        remedy = "" if layout.geo else ", or name the `geo` column if the table has one"
        raise InputError(
            f"There are duplicate rows {place(*cell)}. Keep one or sum them{remedy}. "
            "If there is a row for each channel, add `long: {names: COLUMN, values: COLUMN}`."
        )
