"""Turning a table's cells into numbers that make sense. Columns are indexed by date and geo."""

import numpy as np
import pandas as pd

from calmmm.data.columns import Columns
from calmmm.data.dataset import place
from calmmm.errors import InputError

MOST_CATEGORIES = 30


def _refuse(column: pd.Series, bad: pd.Series, fault: str, remedy: str) -> None:
    """Name the first bad cell of a column. `fault` may hold `{}` for the cell's value."""
    if bad.any():
        where, value = place(*bad.idxmax()), column[bad].iloc[0]
        others = f" (and in {bad.sum() - 1} more rows)" if bad.sum() > 1 else ""
        raise InputError(f"Column {column.name!r} {fault.format(value)} {where}{others}. {remedy}")


def as_numbers(column: pd.Series) -> pd.Series:
    _refuse(column, column.isna(), "has a missing value", "Fill it in, with 0 if there was none.")
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    remedy = "Write a plain number such as 1234.5, with no separators or currency sign."
    _refuse(column, ~np.isfinite(numbers), "has '{}'", remedy)
    return column.astype(float)  # Exact, where `to_numeric` may be off in the last digit.


def as_control(column: pd.Series) -> pd.DataFrame:
    """A column of numbers, or for one of words, a 0/1 column for each but the commonest."""
    # Every cell must start with a letter, so that a typo or `1,234` is never taken for a category.
    if not column.dropna().astype(str).str.match(r"[^\W\d]").all() or column.dtype == bool:
        return as_numbers(column).to_frame()
    _refuse(column, column.isna(), "has a missing value", "Fill it in, with a word such as none.")
    counts = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if not 1 < len(counts) <= MOST_CATEGORIES:
        raise InputError(
            f"Column {column.name!r} is text with {len(counts)} distinct value(s). As a control it "
            f"needs from 2 to {MOST_CATEGORIES} categories, or plain numbers."
        )
    return (
        pd.get_dummies(column, dtype=float)
        .drop(columns=counts.index[0])
        .add_prefix(f"{column.name}=")
    )


def check_media(media: pd.DataFrame, parts: Columns) -> None:
    for name in parts.media:
        remedy = "Net refunds and corrections against the periods that they belong to."
        _refuse(media[name], media[name] < 0, "is negative ({:g})", remedy)
    for channel in parts.channels.values():
        if channel.frequency:
            frequency = media[channel.frequency]
            unseen = (frequency == 0) & (media[channel.driver] > 0)
            _refuse(frequency, unseen, "is zero though there is reach", "Correct one of the two.")


def check_modelled(numbers: pd.DataFrame, parts: Columns) -> None:
    """The checks on the periods that have a KPI."""
    for name, channel in parts.channels.items():
        for column in filter(None, (channel.spend, channel.driver)):
            if not numbers[column].any():
                raise InputError(
                    f"Channel {name!r} never ran: column {column!r} is zero in every row. "
                    "Remove the channel, or correct the column."
                )
    for name in numbers.columns.intersection([parts.kpi, *parts.treatments, *parts.controls]):
        varies = numbers[name].groupby("geo").nunique() > 1
        if not varies.any():
            remedy = "Check the column." if name == parts.kpi else "Remove it from the model."
            raise InputError(f"Column {name!r} never changes over time. {remedy}")
        if name == parts.kpi and not varies.all():
            raise InputError(
                f"Column {name!r} never changes in geo {varies.idxmin()!r}. "
                "Leave out that geo, or merge it with another."
            )
    for name in numbers.columns.intersection([*parts.treatments, *parts.controls]):
        if abs(numbers[name].corr(numbers[parts.kpi])) > 1 - 1e-9:
            raise InputError(f"Column {name!r} is a copy of the KPI. Remove it from the model.")
    if isinstance(parts.revenue_per_kpi, str):
        revenue = numbers[parts.revenue_per_kpi]
        _refuse(revenue, revenue <= 0, "is {:g}", "Give what one unit of the KPI was worth then.")
    if parts.population:
        population = numbers[parts.population]
        _refuse(population, population <= 0, "is {:g}", "A population must be above zero.")
        changed = population != population.groupby("geo").transform("first")
        _refuse(population, changed, "changes", "Give each geo one figure, such as its mean.")


def share_out_national(media: pd.DataFrame, parts: Columns, size: pd.Series) -> pd.DataFrame:
    """With national figures, which each geo's row repeats, split in proportion to `size`."""
    media = media.copy()
    for name, channel in parts.channels.items() if len(size) > 1 else ():
        amounts = {column for column in (channel.spend, channel.driver) if column}
        repeated = {c for c in amounts if (media[c].groupby("date").nunique() <= 1).all()}
        if channel.national is None and channel.spend in repeated:
            raise InputError(
                f"Column {channel.spend!r} is the same in every geo on every date. If that is the "
                f"national total, add `national: true` to channel {name!r}. If each geo spent that "
                "much, add `national: false`."
            )
        if channel.national and not repeated:
            raise InputError(f"Channel {name!r} differs between geos. Remove `national: true`.")
        for column in repeated if channel.national else ():
            media[column] = media[column].mul(size / size.sum(), level="geo")
    return media
