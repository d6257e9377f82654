"""Choosing a part for each column, and writing the choices as commented YAML."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from calmmm.data.amounts import as_numbers
from calmmm.data.cells import is_words
from calmmm.data.columns import Format, Mark
from calmmm.data.names import MOST_CATEGORIES
from calmmm.data.tables import open_table
from calmmm.errors import InputError, located
from calmmm.starter.roles import find_channels, find_kpi, is_price, suggests
from calmmm.starter.structure import find_structure, is_numeric

Entry = tuple[str, Any, str]  # A key of the `data` block, its value and a comment.
JOIN = "If it is in another file, list both under `path`: see docs/files.md."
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
        # With one column of figures, called `cost` say, each name in a long table is a channel.
        costs = layout.long and [suggests(name, "spend") for name in layout.long.values] == [True]
        spend = numbers.columns.difference(opened.columns).tolist() if costs else []
        entries += _choose_parts(table, numbers, spend, has_geos=bool(layout.geo))
    block = {key: value for key, value, _ in entries}
    lines = [line for entry in entries for line in _lines(*entry)]
    if unused := [name for name in table if name not in set(_leaves(block))]:
        lines.append("  # Not used. Add spend to `channels`, and other causes to `controls`:")
        lines += [f"  #   - {_inline(name)}" for name in unused]
    return "\n".join([HEAD, *lines, TAIL]), block


def _readable(table: pd.DataFrame, stated: Mark | None, usual: Mark | None) -> pd.DataFrame:
    try:
        return as_numbers(table.reset_index(drop=True), stated, usual).set_axis(table.index)
    except InputError:
        # The fault may lie in a column that is not needed. If it is, reading the config names it.
        rough = table.astype(str).replace(r"[^-0-9]", "", regex=True)
        return rough.apply(pd.to_numeric, errors="coerce").fillna(0).where(table.notna())


def _choose_parts(
    table: pd.DataFrame, numbers: pd.DataFrame, spend: list[str], has_geos: bool
) -> Iterator[Entry]:
    varies = table.groupby(level="geo").nunique().max() > 1
    people = [name for name in numbers if suggests(name, "population") and not varies[name]]
    if has_geos and people:
        yield "population", people[0], ""
    ran = [n for n in numbers if numbers[n].any() and (varies[n] or suggests(n, "spend"))]
    likely = find_kpi(ran)
    spend = [n for n in ran if n in spend and n not in likely and not suggests(n, "total")]
    channels = {name: {"spend": name} for name in spend} or find_channels(ran)
    prices = [name for name in ran if is_price(name)]
    taken = {*_leaves(channels), *prices, *likely}
    taken |= {name for name in ran if suggests(name, "control", "treatment")}
    unknown = numbers[[name for name in ran if name not in taken]]
    if not likely and unknown.columns.empty:
        raise InputError(f"No column could be the KPI. {JOIN} A plan is for `calmmm predict`.")

    kpi = likely[0] if likely else unknown.sum().idxmax()
    yield "kpi", kpi, "CHECK: guessed " + ("from its name" if likely else "as the largest column")
    is_revenue = suggests(kpi, "revenue")
    yield "kpi_type", "revenue" if is_revenue else "count", "CHECK: `revenue` if money, or `count`"
    if prices and not is_revenue:
        yield "revenue_per_kpi", prices[0], "CHECK: what one unit of the KPI is worth"

    comment = "CHECK: guessed from their names. One without `spend` is organic"
    if not any("spend" in columns for columns in channels.values()):
        amounts = unknown.columns[(unknown.min() >= 0) & (unknown.max() > 1)].drop(kpi, "ignore")
        if amounts.empty:
            raise InputError(f"No column could be spend. {JOIN}")
        channels |= {name: {"spend": name} for name in amounts}
        comment = "CHECK: no name says spend, so every other amount is taken for it"
    for columns in channels.values():
        if {"spend", "exposure"} <= set(columns) and numbers[columns["exposure"]].min() < 0:
            del columns["exposure"]
    yield "channels", channels, comment

    media, observed = list(_leaves(channels)), numbers[kpi].notna()
    usable = [
        name
        for name, column in table.drop(columns=[kpi, *media, *prices]).items()
        if varies[name]
        and column[observed].notna().all()
        and (name in numbers or (is_words(column) and column.nunique() <= MOST_CATEGORIES))
    ]
    if treatments := [n for n in usable if suggests(n, "treatment") and n in numbers]:
        yield "treatments", treatments, "CHECK: guessed from their names, as levers besides media"
    others = [name for name in usable if name not in treatments]
    if controls := [name for name in others if suggests(name, "control", "treatment")]:
        yield "controls", controls, "CHECK: guessed from their names. Keep none that media moves"
    yield from _treat_gaps(observed.sort_index(), numbers[media].sort_index())


def _treat_gaps(observed: pd.Series, media: pd.DataFrame) -> Iterator[Entry]:
    dates, known = observed.index.unique("date"), observed[observed].index.unique("date")
    if dates[0] < known[0]:
        yield "kpi_start", f"{known[0]:%Y-%m-%d}", "earlier rows have no KPI: media history"
    if dates[-1] > known[-1]:
        yield "kpi_end", f"{known[-1]:%Y-%m-%d}", "later rows have no KPI, and are left out"
    periods = dates.get_loc(known[-1]) - dates.get_loc(known[0]) + 1
    if observed.sum() < periods * len(observed.index.unique("geo")):
        yield "missing_kpi", "skip", "CHECK: some cells have no KPI, and the fit will not see them"
    if blanks := media.loc[: known[-1]].isna().sum().sum():
        yield "missing_media", "zero", f"CHECK: {blanks} blank(s) in media are taken as none run"


def _lines(key: str, value: Any, comment: str) -> list[str]:
    remark = f"  # {comment}" if comment else ""
    if key == "channels":
        return [f"  {key}:{remark}", *(f"    {_inline(n)}: {_inline(c)}" for n, c in value.items())]
    if isinstance(value, list):
        return [f"  {key}:{remark}", *(f"    - {_inline(name)}" for name in value)]
    return [f"  {key}: {_inline(value)}{remark}"]


def _inline(value: Any) -> str:
    """As YAML on one line. Only double quotes can hold a line break there."""
    quotes = None if all(map(str.isprintable, _leaves(value))) else '"'
    style: dict[str, Any] = {"default_style": quotes, "default_flow_style": True, "width": math.inf}
    return yaml.safe_dump([value], allow_unicode=True, sort_keys=False, **style).strip()[1:-1]


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    else:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
