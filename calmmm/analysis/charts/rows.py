"""Charts with a row for each `label`, and its interval from `lower` to `upper`."""

import json
from typing import Any

import altair as alt
import pandas as pd
from scipy import special

from calmmm.analysis.charts import theme
from calmmm.analysis.charts.theme import IN_INK, Chart, Look, abbreviate, along, panels
from calmmm.model.terms import FROM_HISTORY, FROM_PRIOR, FROM_TEST

ROW = 30
BAR = 18


def intervals(table: pd.DataFrame, look: Look, break_even: bool = False) -> Chart:
    """With a panel for each label if there is a `geo`, and pairs of rows if there is a `group`."""
    note = f"Median and {look.interval}"
    base = _panel(table, look, "geo") if "geo" in table else _rows(table, look)
    chart = _ranges(base, "median")
    if "evidence" in table and "geo" not in table:
        chart += _evidence(base)
    if break_even:
        chart += _guide(base, 1)
        note += "; revenue equals spend at the dashed line"
    return look.finish(panels(chart) if "geo" in table else chart, note)


def about_zero(table: pd.DataFrame, look: Look) -> Chart:
    base = _rows(table, look)
    return look.finish(_guide(base, 0) + _ranges(base, "median"), f"Median and {look.interval}")


def verdicts(table: pd.DataFrame, look: Look) -> Chart:
    """Each ROI with its `verdict`, over a bar up to its `detectable_roi`."""
    blind = table["detectable_roi"].clip(upper=table["upper"].max())
    base = _rows(table.drop(columns="detectable_roi").assign(_blind=blind), look)
    chart = base.mark_bar(size=BAR).encode(along("_blind"), color=alt.value(theme.PALE))
    chart += _ranges(base, "median") + _in_margin(base, "verdict:N")
    note = f"Median and {look.interval}. Grey: ROIs too small for this table to detect"
    return look.finish(chart, note)


def waterfall(table: pd.DataFrame, look: Look) -> Chart:
    """Parts of a total, each starting where the last one ended."""
    table = table.sort_values("mean", ascending=False)
    start = table["mean"].cumsum() - table["mean"]
    ends = {f"_{name}": start + table[name] for name in ("mean", "lower", "upper")}
    if "share" in table:
        text = table["share"].map("{:.1%}".format)
    else:
        size = table["mean"].abs()
        # Rounding error is shown as 0.
        text = table["mean"].where(size > 1e-9 * size.max(), 0).map(abbreviate)
    edge = start.combine(ends["_upper"], max)
    base = _rows(table.assign(_start=start, _edge=edge, _text=text, **ends), look)
    chart = base.mark_bar(size=BAR, opacity=0.8).encode(along("_start"), x2="_mean")
    chart += base.mark_rule().encode(along("_lower"), x2="_upper", color=IN_INK)
    chart += base.mark_text(align="left", dx=6).encode(along("_edge"), text="_text:N", color=IN_INK)
    return look.finish(chart, f"Each bar starts where the last one ends. Mean and {look.interval}")


def bars(table: pd.DataFrame, look: Look) -> Chart:
    base = _rows(table, look)
    chart = base.mark_bar(size=BAR, opacity=0.8).encode(along("mean"))
    chart += base.mark_rule().encode(along("lower"), x2="upper", color=IN_INK)
    return look.finish(chart, f"Mean and {look.interval}")


def shares(table: pd.DataFrame, look: Look) -> Chart:
    base = _rows(table, look)
    axis = theme.PERCENT_AXIS
    spend = base.mark_bar(size=BAR).encode(along("spend_share", axis), color=alt.value(theme.PALE))
    note = f"Grey: share of spend. Colour: share of paid media's outcome, with {look.interval}"
    return look.finish(spend + _ranges(base, "median", axis), note)


def chances(table: pd.DataFrame, look: Look) -> Chart:
    """A grid of probabilities, with a column for each `rival`, or else a bar for each label."""
    base = _rows(table, look)
    text = alt.Text("probability:Q", format=".0%")
    if "rival" not in table:
        base = base.encode(along("probability", theme.PERCENT_AXIS).scale(domain=[0, 1]))
        labels = base.mark_text(align="left", dx=6).encode(text=text, color=IN_INK)
        return look.finish(base.mark_bar(size=BAR) + labels, "Share of the draws")
    axis = alt.Axis(labelExpr=theme.SHORT_NAME, labelAngle=-45, orient="top")
    order = alt.Scale(domain=list(table["label"].unique()))
    base = base.encode(alt.X("rival:N", title=None, axis=axis, scale=order))
    colors = ["#F3C677", "#F9FAFB", "#7FB8D8"]
    shade = alt.Scale(domain=[0, 0.5, 1], range=colors, interpolate="rgb")
    chart = base.mark_rect().encode(color=alt.Color("probability:Q", scale=shade, legend=None))
    chart += base.mark_text(size=11).encode(text=text, color=IN_INK)
    chart = chart.transform_filter("isValid(datum.probability)").properties(width=alt.Step(ROW + 8))
    return look.finish(chart, "The probability that the row's value is greater than the column's")


def allocation(table: pd.DataFrame, look: Look) -> Chart:
    """The `current` and `optimal` spend, and the range of the best spend across draws."""
    base = _rows(table, look)
    offset = ROW * 0.17
    current = base.mark_bar(size=BAR / 2, yOffset=-offset)
    chart = current.encode(along("current"), color=alt.value(theme.PALE))
    chart += base.mark_bar(size=BAR / 2, yOffset=offset).encode(along("optimal"))
    chart += base.mark_rule(yOffset=offset).encode(along("lower"), x2="upper", color=IN_INK)
    warning = base.mark_text(text="beyond the observed range", align="right", x="width", dy=-offset)
    chart += warning.encode(color=alt.value(theme.RED)).transform_filter("datum.beyond_observed")
    held = _in_margin(base, alt.value("left alone: ROI only assumed"))
    chart += held.transform_filter("datum.is_held")
    note = f"Grey: current. Colour: the plan. Line: {look.interval} of each draw's own best"
    return look.finish(chart, note)


def tests(table: pd.DataFrame, look: Look) -> Chart:
    reported = _with_errors(table.assign(mean=table["roi"], group="test as reported"), "mean", look)
    both = pd.concat([table.assign(group="model"), reported])
    chart = _ranges(_rows(both[["label", "group", "mean", "lower", "upper"]], look), "mean")
    return look.finish(chart, f"ROI of each test's change in spend, with {look.interval}")


def replications(table: pd.DataFrame, look: Look) -> Chart:
    """A panel for each statistic: its range in replicated data, beside its `observed` value."""
    base = look.start(table, width=theme.PANEL_WIDTH, height=ROW)
    observed = base.mark_tick(thickness=2, size=20).encode(along("observed").scale(zero=False))
    chart = _ranges(base.encode(color=alt.value(theme.BLUE)), "median")
    grid = panels(chart + observed.encode(color=IN_INK)).resolve_scale(x="independent")
    return look.finish(grid, f"Black: observed. Blue: the model's own {look.interval}")


def spreads(table: pd.DataFrame, look: Look) -> Chart:
    """A tick for each R-hat in each label's row."""
    base = _rows(table, look)
    ticks = base.mark_tick().encode(along("r_hat").scale(zero=False), color=alt.value(theme.BLUE))
    note = "R-hat of each parameter. Chains agree left of the dashed line"
    return look.finish(_guide(base, 1.01) + ticks, note)


def roi_by_fit(table: pd.DataFrame, look: Look, base_fit: str) -> Chart:
    """A panel for each label, with a row for each `fit`."""
    base = _panel(table, look, "fit")
    guide = alt.Chart(base.data).transform_filter(alt.FieldEqualPredicate(base_fit, field="fit"))
    guide = guide.mark_rule(color=theme.GREY, strokeDash=[4, 4]).encode(x="median:Q")
    chart = panels(guide + _ranges(base, "median")).resolve_scale(x="independent")
    return look.finish(chart, f"Median ROI and {look.interval}")


def losses(table: pd.DataFrame, look: Look) -> Chart:
    base = _rows(_with_errors(table, "behind", look), look)
    note = f"Log density lost against the best model, with {look.interval}"
    return look.finish(_guide(base, 0) + _ranges(base, "behind"), note)


def crosses(table: pd.DataFrame, look: Look, across: str, up: str) -> Chart:
    """Two metrics. The one that runs `across` has `other_` ahead of its columns' names."""
    height = alt.Y("median:Q", title=up, axis=theme.NUMBER_AXIS)
    base = look.start(table, width=theme.WIDTH, height=320)
    base = base.encode(along("other_median", title=across), height)
    lines = base.mark_rule(opacity=0.5, strokeWidth=1.5)
    chart = base.mark_circle(size=90, opacity=1)
    chart += lines.encode(alt.X("other_lower:Q", title=across), x2="other_upper")
    chart += lines.encode(alt.Y("lower:Q", title=up), y2="upper")
    labels = base.mark_text(align="left", dx=6, dy=-8, limit=140).encode(text="label:N")
    return look.finish(chart + labels.encode(color=IN_INK), f"Medians and {look.interval}s")


def _evidence(base: alt.Chart) -> alt.Chart:
    """What each row rests on, in the right margin."""
    words = {
        FROM_TEST: "from a lift test",
        FROM_HISTORY: "from history",
        FROM_PRIOR: "only assumed",
    }
    labels = base.transform_calculate(_words=f"{json.dumps(words)}[datum.evidence]")
    return _in_margin(labels, "_words:N")


def _in_margin(base: alt.Chart, text: Any) -> alt.Chart:
    labels = base.mark_text(align="left", x="width", dx=10)
    return labels.encode(text=text, color=alt.value(theme.GREY))


def _with_errors(table: pd.DataFrame, center: str, look: Look) -> pd.DataFrame:
    margin = special.ndtri((1 + look.level) / 2) * table["se"]
    return table.assign(lower=table[center] - margin, upper=table[center] + margin)


def _guide(base: alt.Chart, value: float) -> alt.Chart:
    """A dashed line across every row."""
    line = alt.Chart(base.data).transform_aggregate(rows="count()")
    return line.mark_rule(color=theme.GREY, strokeDash=[4, 4]).encode(x=alt.datum(value))


def _names(field: str) -> alt.Y:
    return alt.Y(f"{field}:N", title=None, sort=None, axis=alt.Axis(labelExpr=theme.SHORT_NAME))


def _panel(table: pd.DataFrame, look: Look, row: str) -> alt.Chart:
    return look.start(table, width=theme.PANEL_WIDTH, height=alt.Step(ROW // 2)).encode(_names(row))


def _rows(table: pd.DataFrame, look: Look) -> alt.Chart:
    height = ROW * table["label"].nunique()
    base = look.start(table, width=theme.WIDTH, height=height).encode(_names("label"))
    if "group" not in table:
        return base
    color = theme.dark_and_pale("group", list(table["group"].unique()))
    return base.encode(color=color, yOffset=alt.YOffset("group:N", sort=None))


def _ranges(base: alt.Chart, center: str, axis: alt.Axis = theme.NUMBER_AXIS) -> alt.LayerChart:
    lines = base.mark_rule(strokeWidth=2.5).encode(along("lower", axis), x2="upper")
    return lines + base.mark_circle(size=80, opacity=1).encode(along(center, axis))
