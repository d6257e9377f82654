"""Charts that set several fits side by side. A fit that failed is marked in its row."""

import altair as alt
import pandas as pd
from scipy import special

from calmmm.charts import rows
from calmmm.charts.theme import GREY, PANEL_WIDTH, ROW, WIDTH, Look, panels


def roi_by_fit(table: pd.DataFrame, look: Look, base_fit: str) -> alt.TopLevelMixin:
    """A panel for each `label`, with a row for each `fit`."""
    base = look.start(_marked(table), width=PANEL_WIDTH, height=alt.Step(ROW // 2 + 2))
    guide = base.transform_filter(alt.FieldEqualPredicate(base_fit, field="fit"))
    guide = guide.mark_rule(strokeDash=[4, 4]).encode(x="median:Q", color=alt.value(GREY))
    chart = panels(guide + rows.ranges(base.encode(rows.names("fit")), "median"))
    return look.finish(chart.resolve_scale(x="independent"), f"Median ROI and {look.interval}")


def losses(table: pd.DataFrame, look: Look) -> alt.TopLevelMixin:
    margin = special.ndtri((1 + look.level) / 2) * table["se"]
    table = _marked(table).assign(lower=table["behind"] - margin, upper=table["behind"] + margin)
    base = look.start(table, width=WIDTH, height=ROW * len(table)).encode(rows.names("fit"))
    note = f"Log density lost against the best model, with {look.interval}"
    return look.finish(rows.guide(base, 0) + rows.ranges(base, "behind"), note)


def _marked(table: pd.DataFrame) -> pd.DataFrame:
    names = table["fit"].where(table["passed"].astype(bool), "FAILED: " + table["fit"].astype(str))
    return table.assign(fit=names).drop(columns="passed")
