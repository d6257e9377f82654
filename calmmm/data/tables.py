"""Opening a user's table and finding its header, with no cell interpreted yet."""

import csv
import os
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, zip_longest
from numbers import Number
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from calmmm.data.columns import Format
from calmmm.data.limits import require_size, require_within
from calmmm.data.names import fold, tidy
from calmmm.errors import InputError, listed, note, require_known

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
TEXT = pd.StringDtype("pyarrow")
TOP_ROWS, BLOCK = 100, 2**20


def describe(source: Source) -> str:
    return "The table" if isinstance(source, pd.DataFrame) else os.fspath(source)


def open_table(source: Source, form: Format, expected: Iterable[str] = ()) -> pd.DataFrame:
    """The rows that hold anything, indexed by their number in a spreadsheet. Blanks are missing.

    Text stays text, so that a geo called `NA` or `007` keeps its name. `expected` column names
    help to tell the header from a title. `attrs["decimal"]` is the format's usual mark, if any.
    """
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source)
    else:
        table = _read_file(Path(source), form, set(map(fold, expected)) - {""})
    attrs, header = table.attrs, [tidy(name) for name in table.columns]
    table = pd.DataFrame(dict(enumerate(_strip(cells) for _, cells in table.items())))
    table = table.set_axis(header, axis="columns").dropna(how="all")
    filled = table.notna().sum(axis="columns")
    if notes := table.index[table.index > filled.index[filled > 1].max()].tolist():
        note("%s: left out row %s, with one cell at the end.", describe(source), listed(notes))
    table = table.drop(notes)
    table.attrs = attrs
    return table


def _read_file(path: Path, form: Format, expected: set[str]) -> pd.DataFrame:
    try:
        require_within(megabytes=path.stat().st_size / 1e6)
        if not path.is_file() or path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
            raise InputError("It is not a CSV, TSV, xlsx or Parquet file. Save it as one.")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _read_workbook(path, form.sheet, expected)
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        return _read_text(path, form.encoding, expected)
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"It is not {form.encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or name "
            "its encoding, as in `encoding: cp1252` or `encoding: utf-16`."
        ) from None
    except OSError as error:
        raise InputError(f"{error.strerror or error}. Check the path.") from None
    except (ValueError, LookupError, SyntaxError, csv.Error, zipfile.BadZipFile) as error:
        raise InputError(
            f"It cannot be read ({str(error).strip()}). Check that it is whole, and of the kind "
            "that its name says. In a CSV file, a cell that holds the separator needs quotes."
        ) from None


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    require_size(*frame.shape)
    named_index = any(name and name not in frame.columns for name in frame.index.names)
    table = frame.reset_index(drop=not named_index)
    table.index, table.attrs = table.index + 1, {"decimal": "."}
    return table


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    require_size(metadata.num_rows, metadata.num_columns)
    return _from_frame(pd.read_parquet(path))


def _read_text(path: Path, encoding: str, expected: set[str]) -> pd.DataFrame:
    with path.open(encoding=encoding) as file:
        block = file.read(BLOCK)
        lines = block.split("\n")[:TOP_ROWS]
        splits = {s: list(csv.reader(lines, delimiter=s, skipinitialspace=True)) for s in "\t;,|"}
        separator = max(splits, key=lambda separator: _agreement(splits[separator]))
        top, rows = splits[separator], 0
        while block:
            if "\0" in block:
                raise InputError("It holds NUL characters. Remove them, or add `encoding: utf-16`.")
            rows, block = rows + block.count("\n"), file.read(BLOCK)
        require_size(rows, width := max(map(len, top)))
        if width < 2:
            raise InputError("It has no columns. Separate them with commas, semicolons or tabs.")
        file.seek(0)
        verbatim = {"dtype": TEXT, "na_filter": False, "skip_blank_lines": False}
        cells = pd.read_csv(
            file, sep=separator, names=range(width), skipinitialspace=True, **verbatim
        )
    # An unquoted 1,234 moves every later cell of its row into the wrong column.
    first = _find_header(top, expected)
    named = len(top[first])
    spilt = cells.index[(cells.iloc[:, named:] != "").any(axis="columns")].tolist()
    widths = {row: len(texts) for row, texts in enumerate(top) if row > first and any(texts)}
    if named in widths.values():  # Otherwise every row may just end with a separator.
        spilt += [row for row, width in widths.items() if width > named]
    for row in sorted(row for row in spilt if row > first)[:1]:
        remedy = f"Quote any cell with a {separator!r}."
        raise InputError(f"Row {row + 1} has more cells than the header. {remedy}")
    table = _below_header(cells, first)
    table.attrs = {"decimal": "."} if separator == "," else {}
    return table


def _agreement(rows: list[list[str]]) -> int:
    """How many rows split into the same number of cells."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _read_workbook(path: Path, name: str | None, expected: set[str]) -> pd.DataFrame:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        require_within(megabytes=sum(part.file_size for part in archive.infolist()) / 1e6)
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        tops = {sheet.title: dict(islice(_rows(sheet), TOP_ROWS)) for sheet in book.worksheets}
        words = {t: {fold(cell) for row in top.values() for cell in row} for t, top in tops.items()}
        matches = {title: (len(words[title] & expected), bool(words[title])) for title in tops}
        titles = [name] if name else [t for t in tops if matches[t] == max(matches.values())]
        require_known("sheet", titles, tops)
        if len(titles) > 1:
            raise InputError(f"Name one of its sheets with `sheet`: {listed(map(repr, titles))}.")
        rows = dict(_rows(book[titles[0]]))
    table = pd.DataFrame(dict(enumerate(zip_longest(*rows.values()))), list(rows), dtype=object)
    top = [*rows.values()][:TOP_ROWS]
    return _below_header(table, _find_header(top, expected)) if rows else table


def _rows(sheet: Any) -> Iterator[tuple[int, list[object]]]:
    """Numbered from 0. Formatting can stretch a sheet far past its values, so that is cut off."""
    sheet.reset_dimensions()
    width = 0
    for number, row in enumerate(sheet.iter_rows()):
        if last := max((n for n, cell in enumerate(row, 1) if cell.value is not None), default=0):
            require_size(number + 1, width := max(width, last))
            yield number, [_as_shown(cell) for cell in row[:last]]


def _as_shown(cell: Any) -> object:
    """A cell that shows 5% holds 0.05, which as a `lift_percent` would be misread."""
    if cell.value is not None and cell.data_type == "n" and "%" in cell.number_format:
        return f"{cell.value * 100:.14e}%"
    return "" if cell.value is None else cell.value


def _find_header(rows: Sequence[Sequence[object]], expected: set[str]) -> int:
    """The first row with the most expected names, and then with the most words."""
    names = [set(map(fold, row)) for row in rows]
    scores = [(len(row & expected), sum(name[:1].isalpha() for name in row)) for row in names]
    best = max(scores)
    return [score[0] for score in scores].index(best[0]) if best[0] > 1 else scores.index(best)


def _below_header(cells: pd.DataFrame, header: int) -> pd.DataFrame:
    names = ["" if pd.isna(name) else name for name in cells.iloc[header]]
    return cells.set_axis(names, axis="columns").set_axis(cells.index + 1).iloc[header + 1 :]


def _strip(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        return column
    text = column.astype(TEXT).str.strip()
    text = text.mask(text == "")
    if isinstance(column.dtype, pd.StringDtype):
        return text
    # A spreadsheet's true numbers stay numbers: as text, 1.234 would read two ways.
    cells = column.astype(object)
    return cells.where([isinstance(cell, Number) for cell in cells], text.astype(object))
