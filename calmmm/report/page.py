"""Laying results out as a page."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import vl_convert

from calmmm.analysis.estimates import Tabular, readable
from calmmm.health.verdict import Health

# Longer tables belong in a CSV file.
LONGEST_TABLE = 1000


class Section(NamedTuple):
    title: str
    text: str
    """How to read it."""
    results: Sequence[Tabular]
    """Each is shown as its chart, its notes and its table."""


class Page(NamedTuple):
    title: str
    subtitle: str
    health: Health
    findings: Sequence[str]
    sections: Sequence[Section]

    def write(self, path: str | os.PathLike[str]) -> None:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("calmmm.report", "."), autoescape=True, trim_blocks=True
        )
        text = environment.get_template("page.html").render(
            page=self, figure=_figure, libraries=_libraries()
        )
        Path(path).write_text(text, encoding="utf-8")


def _figure(result: Tabular) -> dict[str, Any]:
    """The chart's heading goes into the page, where it can wrap."""
    table, chart = result.summary(), result.chart().to_dict(validate=False)
    heading = chart.pop("title")
    del chart["$schema"]  # The bundled Vega-Lite may be newer than Altair's, and would say so.
    short = len(table) <= LONGEST_TABLE
    return {
        "title": heading["text"],
        "caption": heading["subtitle"],
        "chart": chart,
        "table": table.to_html(float_format=readable, na_rep="", border=0) if short else None,
    }


@cache
def _libraries() -> str:
    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
