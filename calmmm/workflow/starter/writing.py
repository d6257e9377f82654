"""Writing the choices for a table as commented YAML."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from calmmm.data.columns import Format
from calmmm.errors import InputError, located
from calmmm.workflow.starter.calendar_keys import choose_calendar
from calmmm.workflow.starter.choosing import Entry, choose_parts, with_own_names
from calmmm.workflow.starter.roles import suggests
from calmmm.workflow.starter.structure import Sketch, sketch_file

HEAD = """\
# A starter config. Each line marked CHECK is a guess: confirm it or correct it.
# Then run `calmmm check` on this file, and `calmmm fit`.
data:"""
EXPERIMENTS = "experiments: lift_tests.csv  # one row for each lift test"
FOLLOWS = "follows_demand:  # CHECK: their spend rises when people are about to buy anyway"
TAIL = "sampling: {seed: 1}"
GUESSES = {"geo": "CHECK", "long": "CHECK", "sum_rows": "CHECK: the rows of a date are added up"}


class Draft(NamedTuple):
    text: str
    block: dict[str, Any]
    fault: str  # Why the block is not whole, if it is not.


def draft_config(paths: Sequence[Path], form: Format) -> Draft:
    try:
        sketches = _sketch_all(paths, form, national=False)
        kpi = _kpi_of(sketches)
        by_geo = [sketch for sketch in sketches if sketch.layout.geo]
        if kpi and by_geo and not any(kpi in sketch.table for sketch in by_geo):
            sketches = _sketch_all(paths, form, national=True)
    except InputError as error:
        files = [str(path.resolve()) for path in paths]
        blanks = [Entry(key, None) for key in ("date", "kpi", "kpi_type", "channels")]
        path = Entry("path", files if len(files) > 1 else files[0])
        text = _as_text([path, *blanks], [])
        return Draft(text, {}, str(error))
    parts = list(choose_parts(sketches))
    used = set(_leaves([entry.value for entry in parts]))
    kpi = _kpi_of(sketches)
    sketches.sort(key=lambda sketch: kpi not in sketch.table)
    entries = [*_describe_files(sketches, used), *parts]
    block = {entry.key: entry.value for entry in entries if entry.key != "path"}
    entries += choose_calendar(sketches, block)
    text = _as_text(entries, list(_remarks(sketches, used)))
    fault = " ".join(comment for _, value, comment in entries if value is None)
    return Draft(text, {key: value for key, value, _ in entries}, fault)


def _sketch_all(paths: Sequence[Path], form: Format, national: bool) -> list[Sketch]:
    sketches = []
    for path in paths:
        with located(path):
            sketches.append(sketch_file(path, form, national))
    return with_own_names(sketches)


def _kpi_of(sketches: list[Sketch]) -> str | None:
    return next(entry.value for entry in choose_parts(sketches) if entry.key == "kpi")


def _describe_files(sketches: list[Sketch], used: set[str]) -> Iterator[Entry]:
    """The first file's date and geo are the block's. Of several, each has its other keys."""
    layouts = []
    for sketch in sketches:
        renamed = {old: new for old, new in sketch.layout.rename.items() if new in used}
        layout = sketch.layout.replace(rename=renamed, date_marks=None)
        layouts.append(layout.model_dump(mode="json", exclude_defaults=True))
    shared = layouts[0]
    if len(sketches) > 1:
        shared = {key: value for key, value in shared.items() if key in ("date", "geo")}
        files = []
        for sketch, keys in zip(sketches, layouts, strict=True):
            own = {key: value for key, value in keys.items() if value != shared.get(key)}
            files.append({"path": str(sketch.path.resolve()), **own})
        yield Entry("path", files, "CHECK: each file's own keys")
    else:
        yield Entry("path", str(sketches[0].path.resolve()), "or relative to this file")
    for key, value in shared.items():
        yield Entry(key, value, GUESSES.get(key, ""))


def _remarks(sketches: list[Sketch], used: set[str]) -> Iterator[str]:
    for sketch in sketches:
        if sketch.campaign and used & set(sketch.table):
            yield f"{_inline(sketch.path.name)} is summed over {_inline(sketch.campaign)}."
            yield "To make several channels of them, see `long` and its `groups` in docs/files.md."
    unused = [name for sketch in sketches for name in sketch.table if name not in used]
    if unused:
        yield "Not used. Add spend to `channels`, and other causes to `controls`:"
        yield from (f"  - {_inline(name)}" for name in unused)


def _as_text(entries: list[Entry], remarks: list[str]) -> str:
    lines = [line for entry in entries for line in _lines(*entry)]
    lines += [f"  # {remark}" for remark in remarks]
    channels = next(entry.value for entry in entries if entry.key == "channels")
    return "\n".join([HEAD, *lines, *_model_block(channels or {}), TAIL])


def _model_block(channels: dict[str, Any]) -> list[str]:
    paid = [name for name, columns in channels.items() if "spend" in columns]
    followers = [f"    {_inline(name)}: true" for name in paid if suggests(name, "follows demand")]
    if not followers:
        return ["# model:", f"#   {EXPERIMENTS}"]
    return ["model:", f"  {FOLLOWS}", *followers, f"  # {EXPERIMENTS}"]


def _lines(key: str, value: Any, comment: str) -> list[str]:
    remark = f"  # {comment}" if comment else ""
    if value is None:
        return [f"  {key}:  # FILL IN. {comment}".rstrip()]
    if key == "channels":
        items = [f"    {_inline(name)}: {_inline(columns)}" for name, columns in value.items()]
        return [f"  {key}:{remark}", *items]
    if isinstance(value, list):
        return [f"  {key}:{remark}", *(f"    - {_inline(name)}" for name in value)]
    return [f"  {key}: {_inline(value)}{remark}"]


def _inline(value: Any) -> str:
    """As YAML on one line. Only double quotes can hold a line break there."""
    quotes = None if all(map(str.isprintable, _leaves(value))) else '"'
    in_brackets = yaml.safe_dump(
        [value],
        allow_unicode=True,
        sort_keys=False,
        default_style=quotes,
        default_flow_style=True,
        width=math.inf,
    )
    return in_brackets.strip()[1:-1]


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _leaves(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item)
