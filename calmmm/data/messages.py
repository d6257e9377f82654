"""Telling the user where a fault lies, and what was done about one."""

import logging
from collections.abc import Iterable

import pandas as pd

from calmmm.data.dataset import place
from calmmm.errors import InputError

note = logging.getLogger("calmmm").warning


def refuse(column: pd.Series, bad: pd.Series, fault: str, remedy: str) -> None:
    """Name the first bad cell, by date and geo or by row. `fault` may hold `{}` for its value."""
    if bad.any():
        cell = bad.idxmax()
        where = place(*cell) if isinstance(cell, tuple) else f"in row {cell}"
        others = f" (and in {bad.sum() - 1} more rows)" if bad.sum() > 1 else ""
        raise InputError(
            f"Column {column.name!r} {fault.format(column[bad].iloc[0])} {where}{others}. {remedy}"
        )


def listed(items: Iterable[object], most: int = 5) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if texts[most:] else "")
