"""Numbers as people and spreadsheets write them."""

from numbers import Number

import numpy as np
import pandas as pd

from calmmm.data.columns import Mark
from calmmm.data.dataset import refuse
from calmmm.data.tables import TEXT
from calmmm.errors import listed, note

# Patterns here keep to what both Python's and Arrow's regular expressions accept.
CURRENCY = (
    r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿₫₱₦]|kr\.?|zł|Kč|"
    "USD|EUR|GBP|JPY|CNY|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|SGD|HKD|KRW|AED)"
)
DASH = "(?:[-\u2013\u2014]{1,2})"
BLANK = "(?:#?n/?a|nan|null)"
REWRITES = {
    "[\u00a0\u202f\u2009\u2019']": " ",
    f"^([-+(\u2212]?) *{CURRENCY} *": r"\1",
    rf" *(?:{CURRENCY}|%)(\)?)$": r"\1",
    r"^\((.*)\)$": r"-\1",
    "^(.*[0-9])-$": r"-\1",
    "^[-\u2013\u2212] *([0-9])": r"-\1",
    f"^{DASH}$": "0",
    "(?i)^(?:false|no)$": "0",
    "(?i)^(?:true|yes)$": "1",
}
GROUPING: dict[Mark, str] = {".": ",", ",": "."}
PATTERNS = {
    # Groups of two digits are Indian lakhs and crores.
    mark: rf"(?:[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ]\d{{2,3}})*[{group} ]\d{{3}}|\d+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?)"
    for mark, group in GROUPING.items()
}


def as_numbers(table: pd.DataFrame, stated: Mark | None, usual: Mark | None) -> pd.DataFrame:
    """Every column as floats, with NaN for blanks. A dash is zero, and 5% is 0.05.

    A column that reads two ways (1,234) follows the `stated` decimal mark, or else the one that
    the other columns show, or else the one that is `usual` in the file's format.
    """
    numbers = {name: _true_numbers(column) for name, column in table.items()}
    written = {name: _written(table[name]) for name in table.select_dtypes(exclude="number")}
    digits = {name: _digits(text) for name, text in written.items()}
    marks = {name: _possible_marks(written[name], digits[name]) for name in written}
    shown = {possible[0] for possible in marks.values() if len(possible) == 1}
    currencies: dict[str, str] = {}
    for name, text in digits.items():
        if len(marks[name]) == 1:
            mark = marks[name][0]
        elif stated or len(shown) == 1:
            mark = stated or min(shown)
        else:
            mark = _assume(text, None if shown else usual)
        plain = text.str.replace(f"[{GROUPING[mark]} ]", "", regex=True).str.replace(",", ".")
        values = plain.astype("double[pyarrow]").astype(float)
        if not text.equals(written[name]):
            values = _from_percent(written[name], values)
            currencies |= dict.fromkeys(_currency(written[name]), name)
        numbers[name] = numbers[name].fillna(values)
    for name, column in table.items():
        refuse(column, np.isinf(numbers[name]), "has '{}'", "Write a plain number such as 1234.5.")
    if len(currencies) > 1:
        mixed = listed(f"{name!r} is in {sign}" for sign, name in currencies.items())
        note("Column %s. Spend and revenue must be in one currency.", mixed)
    return pd.DataFrame(numbers, table.index)


def looks_numeric(column: pd.Series) -> pd.Series:
    """For each cell that is not blank, whether it is a number under either decimal mark."""
    written = _digits(_written(column)).str.fullmatch(f"(?:{'|'.join(PATTERNS.values())})")
    return pd.concat([written.astype(bool), _true_numbers(column).dropna().notna()])


def _written(column: pd.Series) -> pd.Series:
    """The cells that hold text, other than a word for a blank."""
    text = column[_true_numbers(column).isna() & column.notna()].astype(TEXT)
    return text[~text.str.fullmatch(BLANK, case=False)]


def _true_numbers(column: pd.Series) -> pd.Series:
    """The cells that hold a number already, and NaN for the rest."""
    if column.dtype == object:
        column = column.where([isinstance(cell, Number) for cell in column])
    elif not pd.api.types.is_numeric_dtype(column):
        return pd.Series(np.nan, column.index)
    return pd.Series(column.to_numpy(float, na_value=np.nan), column.index)


def _digits(text: pd.Series) -> pd.Series:
    """Without currency, percent signs or accountants' brackets."""
    if text.str.fullmatch(r"-?[0-9.,]+").all():
        return text
    for pattern, replacement in REWRITES.items():
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _possible_marks(written: pd.Series, digits: pd.Series) -> list[Mark]:
    fits = {mark: digits.str.fullmatch(pattern) for mark, pattern in PATTERNS.items()}
    remedy = "Write a plain number such as 1234.5, with one decimal mark throughout the column."
    refuse(written, ~max(fits.values(), key=pd.Series.sum), "has {!r:.40}", remedy)
    return [mark for mark, fit in fits.items() if fit.all()]


def _assume(digits: pd.Series, usual: Mark | None) -> Mark:
    # 950 beside 1.234 suggests thousands points, whatever is usual.
    if not usual or (digits.str.fullmatch(r"\d{3}").any() and digits.str.contains(r"\.").any()):
        remedy = 'Name the decimal mark, with `decimal: "."` or `decimal: ","`.'
        refuse(digits, digits.str.contains("[.,]"), "has {!r}, which reads two ways,", remedy)
    return "."


def _from_percent(written: pd.Series, values: pd.Series) -> pd.Series:
    percent = written.str.contains("%").astype(bool)
    if percent.any():
        remedy = "Write % in all of its cells, or in none."
        refuse(written, ~percent & (values.abs() > 1), "has {!r} among percentages", remedy)
    return values.mask(percent, values / 100)


def _currency(written: pd.Series) -> list[str]:
    """The column's currency sign, if it has one."""
    priced = written[written.str.contains(CURRENCY)]
    signs = priced.str.replace(f"^.*?({CURRENCY}).*$", r"\1", regex=True)
    for first in signs[:1]:
        refuse(priced, signs != first, "changes currency ({})", "Convert it all to one.")
    return signs[:1].tolist()
