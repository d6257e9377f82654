"""Which currency money is in, as its cells, its header or a column beside it says."""

import re
from collections.abc import Callable, Iterable
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from calmmm.data.dataset import whereabouts
from calmmm.data.names import TEXT
from calmmm.errors import InputError

DOLLARS = "USD CAD AUD NZD SGD HKD MXN BRL ARS CLP COP TWD"
# The currencies that each sign may stand for.
SIGNS = {
    "$": DOLLARS,
    "US$": "USD",
    "C$": "CAD",
    "CA$": "CAD",
    "A$": "AUD",
    "AU$": "AUD",
    "NZ$": "NZD",
    "S$": "SGD",
    "HK$": "HKD",
    "MX$": "MXN",
    "R$": "BRL",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "₹": "INR",
    "₩": "KRW",
    "₽": "RUB",
    "₺": "TRY",
    "₪": "ILS",
    "฿": "THB",
    "₫": "VND",
    "₱": "PHP",
    "₦": "NGN",
    "kr": "SEK NOK DKK ISK",
    "zł": "PLN",
    "Kč": "CZK",
}
CODES = sorted({*" ".join(SIGNS.values()).split(), "CHF", "ZAR", "AED", "SAR", "HUF", "IDR", "MYR"})
# This keeps to what both Python's and Arrow's regular expressions accept.
CURRENCY = rf"(?:[A-Z]{{0,2}}[$€£¥₹₩₽₺₪฿₫₱₦]|kr\.?|zł|Kč|{'|'.join(CODES)})"
IN_HEADER = re.compile(rf"(?<![^\W_])(?:{CURRENCY}|usd|eur|gbp|chf|jpy|cad)(?![^\W_])|[$€£¥₹]")
CURRENCY_COLUMN = re.compile(r"(?i)^(?:account |local )?(?:currency|ccy|währung|devise|moneda)")


class Sighting(NamedTuple):
    """A currency, and where it was first seen."""

    sign: str
    column: str
    place: str


def find_currencies(
    name: str, header: str, cells: pd.Series, table: pd.DataFrame
) -> list[Sighting]:
    """Those of a column's `cells`, which are some of the table's rows."""
    signs, named = _signs(cells), IN_HEADER.search(header)
    if named:
        in_header = [Sighting(named[0].upper() if named[0] not in SIGNS else named[0], name, "")]
    else:
        in_header = []
        beside = table.loc[:, table.columns.str.contains(CURRENCY_COLUMN)]
        if beside.shape[1] == 1:
            signs = pd.concat([signs, beside.iloc[:, 0].loc[cells.index].dropna().astype(str)])
    firsts = signs[signs.str.fullmatch(f"{CURRENCY}|[A-Za-z]{{3}}")].drop_duplicates()
    return in_header + [Sighting(sign, name, f" {whereabouts(at)}") for at, sign in firsts.items()]


def require_one_currency(sightings: Iterable[Sighting], otherwise: Callable[[str], str]) -> None:
    """`otherwise` words what to do about a column if only its sign is wrong."""
    for first, second in combinations(sightings, 2):
        if not _codes(first.sign) & _codes(second.sign):
            raise InputError(
                f"It mixes currencies: {first.column!r} is in {first.sign}{first.place}, but "
                f"{second.column!r} is in {second.sign}{second.place}. Convert all money to one. "
                f"If it is in one already, {otherwise(second.column)}."
            )


def _signs(cells: pd.Series) -> pd.Series:
    """The currency of each cell that shows one, in its text or by its format."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells[:0].astype(object).astype(str)
    if cells.dtype == object:
        cells = cells.map(lambda cell: getattr(cell, "sign", cell))
    text = cells.dropna().astype(TEXT)
    signed = text[text.str.contains(CURRENCY)]
    return signed.str.replace(f"^.*?({CURRENCY}).*$", r"\1", regex=True).astype(str)


def _codes(sign: str) -> set[str]:
    return set(SIGNS.get(sign.rstrip("."), sign.upper()).split())
