"""Dates as people and spreadsheets write them."""

from collections.abc import Callable, Hashable, Sequence

import pandas as pd

from calmmm.data.calendar import period_of
from calmmm.data.columns import DateOrder
from calmmm.data.limits import require_within
from calmmm.data.tables import TEXT
from calmmm.errors import InputError

# Only the day as written matters: a time or a zone after it must not move it.
TIME = r"^(\d{4}-\d\d-\d\d)[ t/].*|[ t,]+\d{1,2}:\d\d.*"
# In turn, these leave numbers and three-letter months, with one space between them.
REWRITES = {
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|week of|w/c)\b": "",
    r"(\d)(?:st|nd|rd|th)\b": r"\1",
    "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": r" \1 ",
    r"^(\d{5,8})\.\d+$": r"\1",
    r"^((?:19|20)\d\d)(\d\d)(\d\d)?$": r"\1 \2 \3",
    r"^(\d{4})[- ]?w(\d\d?)$": r"\1 w\2 1",
    r"[-/.,'\s年月日]+": " ",
}
DAYS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
MONTHS = ("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%b %y")
SPANS = (*MONTHS, "%G w%V %u")
BY_ORDER: dict[DateOrder, list[str]] = {
    "dmy": ["%d %m %Y", "%d %m %y"],
    "mdy": ["%m %d %Y", "%m %d %y"],
    "ymd": ["%y %m %d"],
}
SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")


def regularity(dates: pd.Series) -> float:
    """The share of the steps between dates that are all a day, all a week or all a month."""
    steps = dates.drop_duplicates().sort_values().diff().dt.days.iloc[1:]
    return max(steps.map(period_of).value_counts(), default=0) / len(steps) if len(steps) else 1


def as_dates(
    column: pd.Series,
    stated: DateOrder | None,
    where: Callable[[Hashable], str],
    plausibility: Callable[[pd.Series], float] = regularity,
    spans: Sequence[str] = SPANS,
) -> pd.Series:
    """The days of a column with no blanks. `where` words an index label for a message.

    Cells such as 01/02/2024 follow the only order that suits the whole column, or else the
    `stated` one, or else the only one that is plausible. The formats in `spans` are longer than a
    day, and give their first.
    """
    readings = find_readings(column, spans)
    whole = {order: dates for order, dates in readings.items() if dates.notna().all()}
    if not whole:
        cell = max(readings.values(), key=pd.Series.count).isna().idxmax()
        raise InputError(
            f"{where(cell)}: {str(column[cell])!r:.40} is not a date, or not written like the "
            "others. Write it as YYYY-MM-DD, or remove the row."
        )
    if stated in whole:
        return whole[stated]
    # Among ISO dates, one in another style was typed by another hand: assume nothing of it.
    mixed = column.astype(TEXT).str.match(r"\d{4}-").any()
    scores = {order: 0 if mixed else plausibility(dates) for order, dates in whole.items()}
    # A few gaps should be reported as gaps, not as doubt about the order.
    enough = next(level for level in (1, 0.8, 0) if max(scores.values()) >= level)
    first, *others = (order for order, score in scores.items() if score >= enough)
    for other in others:
        for cell in column.index[whole[first] != whole[other]][:1]:
            raise InputError(
                f"{where(cell)}: {str(column[cell])!r} reads two ways. Write dates as YYYY-MM-DD, "
                f"or give this file `date_order: {first}` ({whole[first][cell]:%d %B %Y}) or "
                f"`date_order: {other}` ({whole[other][cell]:%d %B %Y})."
            )
    return whole[first]


def find_readings(column: pd.Series, spans: Sequence[str] = SPANS) -> dict[DateOrder, pd.Series]:
    """The column under each order of day, month and year, with NaT where a cell does not suit."""
    days = column.astype(TEXT).str.lower().str.replace(TIME, r"\1", regex=True)
    codes, distinct = pd.factorize(days)
    require_within(periods=len(distinct))
    text = pd.Series(distinct, dtype=object)
    for pattern, replacement in REWRITES.items():
        text = text.str.replace(pattern, replacement, regex=True).str.strip()
    serial = pd.to_numeric(text.where(text.str.fullmatch("[3-6][0-9]{4}")))
    certain = _parse(text, [*DAYS, *spans], SPREADSHEET_EPOCH + pd.to_timedelta(serial, "D"))
    return {
        order: _parse(text, formats, certain).take(codes).set_axis(column.index)
        for order, formats in BY_ORDER.items()
    }


def _parse(text: pd.Series, formats: list[str], dates: pd.Series) -> pd.Series:
    """`dates`, with its blanks read in the first format that suits each."""
    dates = dates.dt.as_unit("ns")
    for form in formats:
        if dates.isna().any():
            found = pd.to_datetime(text[dates.isna()], format=form, errors="coerce")
            dates = dates.fillna(found[found.dt.year.between(1900, 2200)].dt.as_unit("ns"))
    return dates
