"""Rows and geos that sum up others, and would count everything twice."""

import numpy as np
import pandas as pd

from calmmm.data.amounts import as_numbers, looks_numeric
from calmmm.data.columns import Columns
from calmmm.data.dataset import refuse
from calmmm.data.names import TEXT, TOTAL
from calmmm.errors import InputError

# The whole of a label. Google Ads writes `Total: Account`.
TOTAL_LABEL = r"(?i)(?:grand |sub)?totals?(?::.*)?"
WHOLE_MARKET = rf"{TOTAL}|\b(?:all|national|nationwide|overall)\b"
# By chance, a row with a date might be the sum of fewer others.
FEWEST_SUMMED = 7
# A total may lack a small geo, or hold sales that no geo has.
NEARLY = 0.8, 1.3


def find_totals(table: pd.DataFrame, keys: pd.DataFrame) -> pd.Index:
    """The rows that sum up the table. `keys` holds the date and then any geo."""
    dates, *geos = (column.astype(TEXT).fillna("") for _, column in keys.items())
    totals = dates.str.contains(TOTAL)
    for names in geos:
        named = names.str.fullmatch(TOTAL_LABEL)
        totals |= named & ~named.all()
    undated = table[~dates.str.contains("[0-9]")].astype(TEXT)
    for _, cells in undated.items():
        totals |= cells.str.contains(TOTAL, na=False).reindex(table.index, fill_value=False)
    # With no label, or one in another language, a total still adds up. Meta's even has a date.
    rest = table[~totals]
    for row in {*rest.index[:1], *rest.index[-1:], *undated.index.intersection(rest.index)[:1]}:
        fewest = 1 if row in undated.index else FEWEST_SUMMED
        columns = (cells for name, cells in rest.items() if name not in keys)
        totals[row] = any(_is_sum_of_rest(cells, row, fewest) for cells in columns)
    return table.index[totals]


def _is_sum_of_rest(cells: pd.Series, row: int, fewest: int) -> bool:
    def numbers(cells: pd.Series) -> pd.Series:
        return as_numbers({"": cells}, ".", None)[""]

    if not looks_numeric(cells[[row]]).any():
        return False
    try:
        # A few rows rule most columns out, which spares reading them whole.
        few = numbers(cells[cells.index[:20].union([row])])
        if not few[row] or abs(few[row]) < abs(few.drop(row).sum()) / 1.01:
            return False
        values = numbers(cells).dropna()
    except InputError:
        return False
    others = values.drop(row, errors="ignore")
    adds_up = np.isclose(values.get(row, np.nan), others.sum(), rtol=1e-4, atol=0)
    return bool(adds_up and (others != 0).sum() >= fewest)


def require_no_subtotals(column: pd.Series) -> None:
    """Of rows that are about to be summed for each date and geo."""
    cells = column[column > 0].groupby(level=["date", "geo"]).agg(["count", "max", "sum"])
    several = cells[cells["count"] > 2]
    is_sum = (2 * several["max"] - several["sum"]).abs() < 1e-3 * several["sum"]
    if len(is_sum) > 2 and is_sum.mean() > 0.8:
        fault = "has a row, of {:,.2f}, that is the sum of the others"
        remedy = "Remove the subtotals, or label them `Total`."
        refuse(several["max"].rename(column.name), is_sum, fault, remedy)


def require_no_total_geo(kpi: pd.Series, parts: Columns) -> None:
    """A total is about the sum of the others, and either says so or follows it too closely."""
    by_geo = kpi.unstack("geo")
    largest = by_geo.abs().sum().idxmax()
    others = by_geo.drop(columns=largest)
    if others.shape[1] < 2 or parts.accepts("total_geo", largest):
        return
    ratio = (by_geo[largest] / others.sum(axis="columns")).dropna()
    # How far a real geo's share of the rest strays, from one period to the next.
    shares = others / others.rsub(others.sum(axis="columns"), axis="index")
    usual = (shares.diff().abs().median() / shares.abs().median()).median()
    follows = ratio.diff().abs().median() <= usual / (3 * others.shape[1] ** 0.5)
    says_so = pd.Series([largest]).str.contains(WHOLE_MARKET).item()
    if NEARLY[0] < ratio.median() < NEARLY[1] and (follows or says_so):
        raise InputError(
            f"Geo {largest!r} is the sum of the others, or nearly ({ratio.median():.0%} of it), "
            "and would count everything twice. List it in `without_geos`. If it is a geo like any "
            f"other, add {parts.how_to_accept('total_geo', largest)}."
        )
