"""Opening a user's table, with nothing interpreted yet."""

import os
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from calmmm.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def describe(source: Source) -> str:
    return "The table" if isinstance(source, pd.DataFrame) else os.fspath(source)


def open_table(source: Source) -> pd.DataFrame:
    """The rows that hold anything, indexed by their number in a spreadsheet. Blanks are NaN.

    A file's cells stay text, so that a geo called `NA` or `007` keeps its name.
    """
    if isinstance(source, pd.DataFrame):
        named_index = any(name and name not in source.columns for name in source.index.names)
        table = source.reset_index(drop=not named_index)
        header, table.index = table.columns, table.index + 1
    else:
        cells = _read_cells(source)
        header, table = pd.Index(cells.iloc[0]), cells.iloc[1:]
        table.index = table.index + 1
    table = table.set_axis([str(name).strip() for name in header], axis="columns")
    return table.apply(_strip).dropna(how="all")


def _read_cells(path: str | os.PathLike[str]) -> pd.DataFrame:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            cells = pd.read_csv(
                file, header=None, dtype=str, keep_default_na=False, skip_blank_lines=False
            )
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(
            f"It cannot be read ({str(error).strip()}). Save it as comma-separated UTF-8, "
            "with the header on the first line."
        ) from None
    if cells.shape[1] == 1:
        raise InputError("It has a single column. Save it with commas between the columns.")
    return cells


def _strip(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        return column
    text = column.astype(str).str.strip()
    return text.where(column.notna() & (text != ""))


def require_single(table: pd.DataFrame, names: list[str]) -> None:
    for name in table.columns[table.columns.duplicated()].intersection(names):
        raise InputError(f"Two columns are called {name!r}. Rename or remove one.")
