"""The largest inputs that are read. Each is checked before memory is taken for it."""

from calmmm.errors import InputError

LIMITS = {
    "megabytes": 500,
    "rows": 5_000_000,
    "columns": 5_000,
    "cells": 50_000_000,
    "periods": 10_000,
    "geos": 5_000,
    "channels": 200,
    "controls": 500,
}


def require_within(**counts: float) -> None:
    for what, count in counts.items():
        if count > LIMITS[what]:
            raise InputError(
                f"It has {count:,.0f} {what}, and the limit is {LIMITS[what]:,}. Check for a "
                "stray date or column, then merge or leave out what the model does not need."
            )


def require_size(rows: int, columns: int) -> None:
    require_within(rows=rows, columns=columns, cells=rows * columns)
