"""Charts of estimates: a row for each label, with its uncertainty."""

import altair as alt
import pandas as pd
from scipy import special

from calmmm.analysis.estimates import Estimate, describe, interval
from calmmm.charts.theme import BLUE, GREY, NUMBER_AXIS, ROW, WIDTH, compare, finish


def intervals(estimate: Estimate, level: float, break_even: bool = False) -> alt.TopLevelMixin:
    chart = _ranges(_table(estimate, level), "median")
    note = f"Median and {level:.0%} interval"
    if break_even:
        line = alt.Chart(pd.DataFrame({"even": [1]})).mark_rule(color=GREY, strokeDash=[4, 4])
        chart = line.encode(_axis("even")) + chart
        note += "; the dashed line is where revenue equals spend"
    return finish(chart, estimate.title, note, estimate.health)


def bars(estimate: Estimate, level: float) -> alt.TopLevelMixin:
    table = _table(estimate, level).sort_values("mean", ascending=False)
    table["edge"] = table["upper"].clip(lower=0)
    rows = _rows(table)
    chart = (
        rows.mark_bar(color=BLUE, opacity=0.75, size=ROW * 0.6).encode(_axis("mean"))
        + rows.mark_rule().encode(_axis("lower"), x2="upper")
        + rows.mark_text(align="left", dx=6).encode(
            _axis("edge"), text=alt.Text("share", format=".1%")
        )
    )
    return finish(
        chart,
        estimate.title,
        f"Mean, {level:.0%} interval and share of the prediction",
        estimate.health,
    )


def lines(estimate: Estimate, level: float) -> alt.TopLevelMixin:
    """A panel for each label, over dates."""
    table = _table(estimate, level).rename(columns={"group": "date"})
    dates = alt.Chart(table, width=220, height=110).encode(
        alt.X("utcyearmonthdate(date):T", title=None, axis=alt.Axis(format="%b %Y", tickCount=3))
    )
    band = dates.mark_area(color=BLUE, opacity=0.2).encode(alt.Y("lower", title=None), y2="upper")
    line = dates.mark_line(color=BLUE, point=alt.OverlayMarkDef(color=BLUE)).encode(
        y="median", tooltip=[alt.Tooltip(name, format=",.3r") for name in interval(level)]
    )
    panels = alt.Facet("label:N", title=None, sort=list(table["label"].unique()))
    chart = (band + line).facet(panels, columns=3).resolve_axis(x="independent")
    return finish(chart, estimate.title, f"Median and {level:.0%} interval", estimate.health)


def tests(estimate: Estimate, level: float) -> alt.TopLevelMixin:
    model = _table(estimate, level)
    margin = special.ndtri((1 + level) / 2) * model["se"]
    given = model.assign(
        mean=model["roi"], lower=model["roi"] - margin, upper=model["roi"] + margin
    )
    table = pd.concat([model.assign(group="model"), given.assign(group="test as reported")])
    chart = _ranges(table[["label", "group", "mean", "lower", "upper"]], "mean")
    return finish(
        chart,
        estimate.title,
        f"ROI of each test's change in spend, with {level:.0%} interval",
        estimate.health,
    )


def _table(estimate: Estimate, level: float) -> pd.DataFrame:
    """With the first dimension as `label`, and any second one as `group`."""
    table = describe(estimate.draws, level).to_dataframe()
    return table.rename_axis(["label", "group"][: table.index.nlevels]).reset_index()


def _axis(field: str) -> alt.X:
    return alt.X(f"{field}:Q", title=None, axis=NUMBER_AXIS)


def _rows(table: pd.DataFrame) -> alt.Chart:
    shown = [name for name in ("spend", "mean", "median", "lower", "upper") if name in table]
    return alt.Chart(
        table, width=WIDTH, height=alt.Step(ROW // 2 if "group" in table else ROW)
    ).encode(
        y=alt.Y("label:N", title=None, sort=list(table["label"].unique())),
        tooltip=[
            alt.Tooltip("label", title="name"),
            *(alt.Tooltip(n, format=",.4r") for n in shown),
        ],
    )


def _ranges(table: pd.DataFrame, center: str) -> alt.LayerChart:
    rows = _rows(table).encode(color=alt.value(BLUE))
    if "group" in table:
        groups = list(table["group"].unique())
        rows = rows.encode(
            color=compare("group", groups), yOffset=alt.YOffset("group:N", sort=groups)
        )
    lines = rows.mark_rule(strokeWidth=2.5).encode(_axis("lower"), x2="upper")
    return lines + rows.mark_circle(size=90, opacity=1).encode(_axis(center))
