"""Laying results out as a page."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import vl_convert

from calmmm.analysis.estimates import Tabular, readable
from calmmm.support.files import write_whole
from calmmm.support.verdict import Health

# Longer tables belong in a CSV file.
LONGEST_TABLE = 1000
# How to read each section.
GUIDES = {
    "ROI": "ROI is what all of a channel's spend brought. Marginal ROI is what a little more "
    "would bring, and is the one to compare when moving money.",
    "What moved": "New periods should move an ROI by less than its old uncertainty. A larger shift "
    "points to restated history, a changed model or a changed market.",
    "Contributions": "The baseline is what would have come with no marketing.",
    "Response curves": "Where a curve flattens, more spend brings little. Outside the grey range "
    "its shape is assumed, not observed.",
    "Lift tests": "The model should agree with each test. A bias away from zero means that history "
    "alone would have misled it.",
    "Fit": "A good fit is needed, but does not prove the ROI right.",
    "Priors": "Where a posterior looks like its prior, the data had no say. The table gives the "
    "source of each.",
    "Allocation": "A long line means that the draws disagree on how much the channel should get.",
    "Plans": "Each plan against the current one.",
    "Curves": "Money moves from where a curve is flat to where it is steep.",
    "Other budgets": "The best outcome at each budget, under the same constraints.",
    "Verdicts": "A sound ROI is large enough to measure, and held in every trial. An unmeasured "
    "one is mostly assumed, or too small to tell from none. A doubtful one failed a trial. Only a "
    "lift test can rule out demand that the table does not record.",
    "Placebos": "Each channel's spend was moved to other dates and added as a new channel. Its "
    "interval should hold zero. Above zero, the model mistakes a season or a trend for an effect.",
    "Stability": "An ROI should stay inside its interval when spend is blurred a little, and under "
    "any other model that predicts about as well.",
    "Backtests": "Each fit saw the table only up to a date, and forecast what came next. ROI "
    "should not jump as periods are added.",
    "Results": "Each fit has its own verdict. Rely on what holds in all the fits that passed.",
}
Sections = dict[str, Sequence[Tabular]]
"""By title. Each result is shown as its chart, its notes and its table."""


class Page(NamedTuple):
    title: str
    subtitle: str
    health: Health
    findings: Sequence[str]
    sections: Sections

    def write(self, path: str | os.PathLike[str]) -> None:
        loader = jinja2.PackageLoader("calmmm.reporting", ".")
        environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
        helpers = {"guides": GUIDES, "figure": _figure, "libraries": _libraries()}
        text = environment.get_template("page.html").render(page=self, **helpers)
        write_whole(Path(path), text.encode())


def _figure(result: Tabular) -> dict[str, Any]:
    """The chart's heading goes into the page, where it can wrap."""
    table = result.summary()
    chart = result.chart().to_dict(validate=False)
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
