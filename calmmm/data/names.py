"""Names of columns, geos and categories, which match whatever their case and spacing."""

import unicodedata
from collections.abc import Iterable

import pandas as pd

from calmmm.errors import InputError


def tidy(name: object) -> str:
    whole = int(name) if isinstance(name, float) and name.is_integer() else name
    return " ".join(unicodedata.normalize("NFC", str(whole)).split())


def fold(name: object) -> str:
    """What all spellings of a name have in common."""
    return " ".join(unicodedata.normalize("NFKC", tidy(name)).casefold().replace("_", " ").split())


def as_labels(column: pd.Series, known: Iterable[str] = ()) -> pd.Series:
    """One spelling for each name: as in `known`, or else the column's commonest."""
    spellings = {fold(name): name for name in known}
    counts = sorted(column.value_counts().items(), key=lambda pair: (-pair[1], str(pair[0])))
    labels = {name: spellings.setdefault(fold(name), tidy(name)) for name, _ in counts}
    return column.astype(object).map(labels).astype(object)


def select(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Those of the named columns that the table has, spelt as in `names`."""
    folded = table.columns.map(fold)
    places: dict[str, int] = {}
    for name in names:
        exact = table.columns == name
        (found,) = (exact if exact.any() else folded == fold(name)).nonzero()
        if len(found) > 1:
            raise InputError(f"Two columns are called {name!r}. Rename or remove one.")
        for other in (other for other, place in places.items() if place in found):
            if other != name:
                raise InputError(f"{other!r} and {name!r} are the same column. Give it one part.")
        if len(found):
            places[name] = found[0]
    return table.iloc[:, list(places.values())].set_axis(list(places), axis="columns")
