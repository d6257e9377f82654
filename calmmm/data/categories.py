"""Controls that hold words, which become a 0/1 column named `control=word` for each."""

import pandas as pd

from calmmm.data.names import as_labels
from calmmm.errors import InputError

MOST_CATEGORIES = 30


def with_dummies(table: pd.DataFrame) -> pd.DataFrame:
    """With every column of words replaced. A blank stays blank."""
    words = table.select_dtypes(exclude="number")
    dummies = []
    for name, column in words.items():
        if (count := column.nunique()) > MOST_CATEGORIES:
            raise InputError(
                f"Column {name!r} is text with {count} distinct values. As a control it needs "
                f"from 2 to {MOST_CATEGORIES} categories, or plain numbers."
            )
        each = pd.get_dummies(as_labels(column), dtype=float).add_prefix(f"{name}=")
        dummies.append(each.where(column.notna(), axis="index"))
    return pd.concat([table.drop(columns=words.columns), *dummies], axis="columns")


def columns_of(control: str, names: pd.Index) -> list[str]:
    """Those of `names` that stand for a control."""
    return [control] if control in names else [n for n in names if n.startswith(f"{control}=")]
