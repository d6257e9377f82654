"""What every chart shares."""

import altair as alt

from calmmm.health.verdict import Health

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREY, RED = "#0072B2", "#E69F00", "#6B7280", "#D55E00"
WIDTH, ROW = 460, 30
# Large numbers as 1.2M, and small ones as they are.
NUMBER_AXIS = alt.Axis(
    labelExpr="abs(datum.value) >= 1e4 ? replace(format(datum.value, '~s'), 'G', 'B') "
    ": format(datum.value, ',~r')",
    tickCount=5,
)


def finish(
    chart: alt.TopLevelMixin, title: str, note: str, health: Health | None = None
) -> alt.TopLevelMixin:
    """With a heading, which carries the verdict of a fit that failed."""
    subtitle, color = (health.verdict, RED) if health and not health.passed else (note, GREY)
    heading = alt.Title(title, subtitle=subtitle, anchor="start", subtitleColor=color, offset=12)
    return (
        chart.properties(title=heading)
        .configure_view(stroke=None)
        .configure_axis(
            gridColor="#E5E7EB", domain=False, ticks=False, labelPadding=6, labelFontSize=12
        )
        .configure_axisY(labelLimit=260)
        .configure_legend(orient="bottom", title=None, labelFontSize=12)
    )


def compare(field: str, order: list[str]) -> alt.Color:
    """The first of two things in the main colour, and the second in the other."""
    return alt.Color(f"{field}:N", scale=alt.Scale(domain=order, range=[BLUE, ORANGE]))
