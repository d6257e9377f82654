"""Two metrics of each label against each other."""

import altair as alt
import pandas as pd

from calmmm.charts.theme import INK, NUMBER_AXIS, WIDTH, Look


def crosses(table: pd.DataFrame, look: Look, across: str, up: str) -> alt.TopLevelMixin:
    """The metric that runs `across` has `other_` ahead of its columns' names."""
    base = look.start(table, width=WIDTH, height=320).encode(
        alt.X("other_median:Q", title=across, axis=NUMBER_AXIS),
        alt.Y("median:Q", title=up, axis=NUMBER_AXIS),
    )
    lines = base.mark_rule(opacity=0.5, strokeWidth=1.5)
    chart = (
        base.mark_circle(size=90, opacity=1)
        + lines.encode(alt.X("other_lower:Q", title=across), x2="other_upper")
        + lines.encode(alt.Y("lower:Q", title=up), y2="upper")
        + base.mark_text(align="left", dx=6, dy=-8, limit=140).encode(
            text="label:N", color=alt.value(INK)
        )
    )
    return look.finish(chart, f"Medians and {look.interval}s")
