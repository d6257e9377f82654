"""Charts with a row for each `label`, and its interval from `lower` to `upper`."""

import altair as alt
import pandas as pd
from scipy import special

from calmmm.charts.theme import (
    BLUE,
    GREY,
    INK,
    NUMBER_AXIS,
    PALE,
    PANEL_WIDTH,
    PERCENT_AXIS,
    RED,
    ROW,
    SHORT_NAME,
    WIDTH,
    Look,
    abbreviate,
    compare,
    panels,
)


def intervals(table: pd.DataFrame, look: Look, break_even: bool = False) -> alt.TopLevelMixin:
    """With a panel for each label if there is a `geo`, and pairs of rows if there is a `group`."""
    note = f"Median and {look.interval}"
    if "geo" in table:
        base = look.start(table, width=PANEL_WIDTH, height=alt.Step(ROW // 2)).encode(names("geo"))
    else:
        base = _rows(table, look)
    chart: alt.LayerChart | alt.FacetChart = ranges(base, "median")
    if break_even:
        chart += guide(base, 1)
        note += "; revenue equals spend at the dashed line"
    return look.finish(panels(chart) if "geo" in table else chart, note)


def waterfall(table: pd.DataFrame, look: Look) -> alt.TopLevelMixin:
    """Parts of a total, each starting where the last one ended."""
    table = table.sort_values("mean", ascending=False)
    start = table["mean"].cumsum() - table["mean"]
    ends = {f"_{name}": start + table[name] for name in ("mean", "lower", "upper")}
    visible = table["mean"].where(table["mean"].abs() > 1e-9 * table["mean"].abs().max(), 0)
    text = table["share"].map("{:.1%}".format) if "share" in table else visible.map(abbreviate)
    edge = start.combine(ends["_upper"], max)
    base = _rows(table.assign(_start=start, _edge=edge, _text=text, **ends), look)
    chart = (
        base.mark_bar(size=ROW * 0.6, opacity=0.8).encode(_along("_start"), x2="_mean")
        + base.mark_rule().encode(_along("_lower"), x2="_upper", color=alt.value(INK))
        + base.mark_text(align="left", dx=6).encode(
            _along("_edge"), text="_text:N", color=alt.value(INK)
        )
    )
    return look.finish(chart, f"Each bar starts where the last one ends. Mean and {look.interval}")


def bars(table: pd.DataFrame, look: Look) -> alt.TopLevelMixin:
    base = _rows(table, look)
    chart = base.mark_bar(size=ROW * 0.6, opacity=0.8).encode(
        _along("mean")
    ) + base.mark_rule().encode(_along("lower"), x2="upper", color=alt.value(INK))
    return look.finish(chart, f"Mean and {look.interval}")


def shares(table: pd.DataFrame, look: Look) -> alt.TopLevelMixin:
    base = _rows(table, look)
    spend = base.mark_bar(size=ROW * 0.6).encode(
        _along("spend_share", PERCENT_AXIS), color=alt.value(PALE)
    )
    note = f"Grey: share of spend. Colour: share of paid media's outcome, with {look.interval}"
    return look.finish(spend + ranges(base, "median", PERCENT_AXIS), note)


def chances(table: pd.DataFrame, look: Look) -> alt.TopLevelMixin:
    """A grid of probabilities, with a column for each `rival`, or else a bar for each label."""
    text = alt.Text("probability:Q", format=".0%")
    base = _rows(table, look)
    if "rival" not in table:
        along = _along("probability", PERCENT_AXIS).scale(domain=[0, 1])
        labels = base.mark_text(align="left", dx=6).encode(along, text=text, color=alt.value(INK))
        return look.finish(
            base.mark_bar(size=ROW * 0.6).encode(along) + labels, "Share of the draws"
        )
    axis = alt.Axis(labelExpr=SHORT_NAME, labelAngle=-45, orient="top")
    order = alt.Scale(domain=list(table["label"].unique()))
    base = base.encode(alt.X("rival:N", title=None, axis=axis, scale=order))
    colors = ["#F3C677", "#F9FAFB", "#7FB8D8"]
    shade = alt.Scale(domain=[0, 0.5, 1], range=colors, interpolate="rgb")
    chart = base.mark_rect().encode(color=alt.Color("probability:Q", scale=shade, legend=None))
    chart += base.mark_text(size=11).encode(text=text, color=alt.value(INK))
    return look.finish(
        chart.transform_filter("isValid(datum.probability)").properties(width=alt.Step(ROW + 8)),
        "The probability that the row's value is greater than the column's",
    )


def allocation(table: pd.DataFrame, look: Look) -> alt.TopLevelMixin:
    """The `current` and `optimal` spend, and the range of the best spend across draws."""
    base = _rows(table, look)
    chart = (
        base.mark_bar(size=ROW * 0.3, yOffset=-ROW * 0.17).encode(
            _along("current"), color=alt.value(PALE)
        )
        + base.mark_bar(size=ROW * 0.3, yOffset=ROW * 0.17).encode(_along("optimal"))
        + base.mark_rule(yOffset=ROW * 0.17).encode(
            _along("lower"), x2="upper", color=alt.value(INK)
        )
        + base.transform_filter("datum.beyond_observed")
        .mark_text(text="beyond the observed range", align="right", x="width", dy=-ROW * 0.17)
        .encode(color=alt.value(RED))
    )
    note = f"Grey: current. Colour: the plan. Line: {look.interval} of each draw's own best"
    return look.finish(chart, note)


def tests(table: pd.DataFrame, look: Look) -> alt.TopLevelMixin:
    margin = special.ndtri((1 + look.level) / 2) * table["se"]
    given = table.assign(
        mean=table["roi"], lower=table["roi"] - margin, upper=table["roi"] + margin
    )
    both = pd.concat([table.assign(group="model"), given.assign(group="test as reported")])
    chart = ranges(_rows(both[["label", "group", "mean", "lower", "upper"]], look), "mean")
    return look.finish(chart, f"ROI of each test's change in spend, with {look.interval}")


def replications(table: pd.DataFrame, look: Look) -> alt.TopLevelMixin:
    """A panel for each statistic: its range in replicated data, beside its `observed` value."""
    base = look.start(table, width=PANEL_WIDTH, height=ROW)
    observed = base.mark_tick(thickness=2, size=20).encode(
        _along("observed").scale(zero=False), color=alt.value(INK)
    )
    chart = ranges(base.encode(color=alt.value(BLUE)), "median") + observed
    chart = panels(chart).resolve_scale(x="independent")
    return look.finish(chart, f"Black: observed. Blue: the model's own {look.interval}")


def spreads(table: pd.DataFrame, look: Look) -> alt.TopLevelMixin:
    """A tick for each R-hat in each label's row."""
    base = _rows(table, look)
    ticks = base.mark_tick().encode(_along("r_hat").scale(zero=False), color=alt.value(BLUE))
    note = "R-hat of each parameter. Chains agree left of the dashed line"
    return look.finish(guide(base, 1.01) + ticks, note)


def guide(base: alt.Chart, value: float) -> alt.Chart:
    """A dashed line across every row."""
    line = alt.Chart(base.data).transform_aggregate(rows="count()")
    return line.mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.datum(value))


def _along(field: str, axis: alt.Axis = NUMBER_AXIS) -> alt.X:
    return alt.X(f"{field}:Q", title=None, axis=axis)


def names(field: str) -> alt.Y:
    return alt.Y(f"{field}:N", title=None, sort=None, axis=alt.Axis(labelExpr=SHORT_NAME))


def _rows(table: pd.DataFrame, look: Look) -> alt.Chart:
    height = ROW * table["label"].nunique()
    base = look.start(table, width=WIDTH, height=height).encode(names("label"))
    if "group" not in table:
        return base
    groups = list(table["group"].unique())
    return base.encode(color=compare("group", groups), yOffset=alt.YOffset("group:N", sort=None))


def ranges(base: alt.Chart, center: str, axis: alt.Axis = NUMBER_AXIS) -> alt.LayerChart:
    lines = base.mark_rule(strokeWidth=2.5).encode(_along("lower", axis), x2="upper")
    return lines + base.mark_circle(size=80, opacity=1).encode(_along(center, axis))
