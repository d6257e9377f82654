"""Choosing a part for each column, and writing the choices as commented YAML."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from calmmm.data.amounts import as_numbers
from calmmm.data.categories import MOST_CATEGORIES
from calmmm.data.cells import is_words
from calmmm.data.layout import Format
from calmmm.data.tables import open_table
from calmmm.errors import InputError, located
from calmmm.starter.roles import find_channels, find_kpi, suggests
from calmmm.starter.structure import find_structure, is_numeric

Entry = tuple[str, Any, str]
"""A key of the `data` block, its value and a comment."""
HEAD = """\
# A starter config. Each line marked CHECK is a guess: confirm it or correct it.
# Then run `calmmm check` on this file, and `calmmm fit`.
data:"""
TAIL = """\
# model:
#   experiments: lift_tests.csv  # one row for each lift test
sampling: {seed: 1}"""


def draft_config(path: Path, **form: Any) -> tuple[str, dict[str, Any]]:
    """The config's text, and its `data` block."""
    with located(path):
        opened = open_table(path, Format(**form))
        layout, table = find_structure(opened, Format(**form), str(path))
        numeric = table.loc[:, [is_numeric(column) for _, column in table.items()]]
        numbers = _readable(numeric, layout.decimal, opened.attrs.get("decimal"))
        entries: list[Entry] = [("path", str(path.resolve()), "or relative to this file")]
        for key, value in layout.model_dump(mode="json", exclude_defaults=True).items():
            entries.append((key, value, "CHECK" if key in ("geo", "long") else ""))
        entries += _choose_parts(table, numbers, has_geos=bool(layout.geo))
    block = {key: value for key, value, _ in entries}
    lines = [line for entry in entries for line in _lines(*entry)]
    if unused := [name for name in table if name not in set(_leaves(block))]:
        lines.append("  # Not used. Add to `controls` whatever moves both the KPI and the budgets:")
        lines += [f"  #   - {_scalar(name)}" for name in unused]
    return "\n".join([HEAD, *lines, TAIL]), block


def _readable(table: pd.DataFrame, *marks: Any) -> pd.DataFrame:
    try:
        return as_numbers(table.reset_index(drop=True), *marks).set_axis(table.index)
    except InputError:
        # The fault may lie in a column that is not needed. If it is, reading the config names it.
        rough = table.astype(str).replace(r"[^-0-9]", "", regex=True)
        return rough.apply(pd.to_numeric, errors="coerce").fillna(0).where(table.notna())


def _choose_parts(table: pd.DataFrame, numbers: pd.DataFrame, has_geos: bool) -> Iterator[Entry]:
    varies = table.groupby("geo").nunique().max() > 1
    people = [name for name in numbers if suggests(name, "population") and not varies[name]]
    if has_geos and people:
        yield "population", people[0], ""
    ran = [n for n in numbers if numbers[n].any() and (varies[n] or suggests(n, "spend"))]
    kpi, channels = yield from _choose_kpi_and_channels(numbers[ran])
    media = [column for columns in channels.values() for column in columns.values()]
    observed = numbers[kpi].notna()
    free = [
        name
        for name, column in table.items()
        if varies[name]
        and name not in (kpi, *media)
        and column[observed].notna().all()
        and (name in numbers or (is_words(column) and column.nunique() <= MOST_CATEGORIES))
    ]
    treatments = [n for n in free if suggests(n, "treatment") and n in numbers]
    if treatments:
        yield "treatments", treatments, "CHECK: guessed from their names, as levers besides media"
    if controls := [n for n in free if suggests(n, "control", "treatment") and n not in treatments]:
        yield "controls", controls, "CHECK: guessed from their names. Keep none that media moves"
    yield from _treat_gaps(observed, numbers[media])


def _choose_kpi_and_channels(numbers: pd.DataFrame) -> Any:
    likely = find_kpi(numbers)
    channels = find_channels(numbers)
    media = {column for columns in channels.values() for column in columns.values()}
    rest = numbers.drop(columns=list(media))
    if rest.columns.empty:
        raise InputError("No column could be the KPI. Add one, or see docs/files.md to join files.")
    kpi = likely[0] if likely else rest.sum().idxmax()
    yield "kpi", kpi, "CHECK: guessed " + ("from its name" if likely else "as the largest column")
    is_revenue = suggests(kpi, "revenue")
    yield "kpi_type", "revenue" if is_revenue else "count", "CHECK: `revenue` if money, or `count`"
    prices = [
        name
        for name in rest
        if suggests(name, "basket") or (suggests(name, "revenue") and suggests(name, "rate"))
    ]
    if prices and not is_revenue:
        yield "revenue_per_kpi", prices[0], "CHECK: what one unit of the KPI is worth"
    comment = "CHECK: guessed from their names. One without `spend` is organic"
    if not any("spend" in columns for columns in channels.values()):
        others = rest.drop(columns=[kpi, *prices, *likely], errors="ignore")
        amounts = others.columns[(others.min() >= 0) & (others.max() > 1)]
        channels |= {n: {"spend": n} for n in amounts if not suggests(n, "control", "treatment")}
        comment = "CHECK: no name says spend, so every other amount is taken for it"
    if not channels:
        raise InputError("No column could be spend. Add one, or see docs/files.md to join files.")
    for columns in channels.values():
        if "spend" in columns and (numbers.get(columns.get("exposure"), pd.Series()) < 0).any():
            del columns["exposure"]
    yield "channels", channels, comment
    return kpi, channels


def _treat_gaps(observed: pd.Series, media: pd.DataFrame) -> Iterator[Entry]:
    dates, known = observed.index.get_level_values("date"), observed[observed].index.unique("date")
    if dates.min() < known.min():
        yield "kpi_start", f"{known.min():%Y-%m-%d}", "earlier rows have no KPI: media history"
    if dates.max() > known.max():
        yield "kpi_end", f"{known.max():%Y-%m-%d}", "later rows have no KPI, and are left out"
    if (
        observed.sum() < len(known) * len(observed.index.unique("geo"))
        or (~observed & ~dates.isin(known) & (dates > known.min()) & (dates < known.max())).any()
    ):
        yield "missing_kpi", "skip", "CHECK: some cells have no KPI, and the fit will not see them"
    if blanks := media[dates <= known.max()].isna().sum().sum():
        yield "missing_media", "zero", f"CHECK: {blanks} blank(s) in media are taken as none run"


def _lines(key: str, value: Any, comment: str) -> list[str]:
    remark = f"  # {comment}" if comment else ""
    if key == "channels":
        rows = (f"    {_scalar(name)}: {_inline(columns)}" for name, columns in value.items())
        return [f"  {key}:{remark}", *rows]
    if isinstance(value, list):
        return [f"  {key}:{remark}", *(f"    - {_scalar(name)}" for name in value)]
    return [f"  {key}: {_inline(value)}{remark}"]


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_inline(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_scalar, value))}]" if isinstance(value, list) else _scalar(value)


def _scalar(text: str) -> str:
    """On one line, and quoted unless YAML would read it as the same text."""
    if re.fullmatch(r"(?:[^\W\d]|/)[\w./-]*", text) and yaml.safe_load(text) == text:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    else:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
