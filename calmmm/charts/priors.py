"""Charts of priors."""

import altair as alt
import numpy as np
import pandas as pd
from scipy import stats

from calmmm.charts.theme import (
    BLUE,
    IN_ORDER,
    NUMBER_AXIS,
    PANEL_WIDTH,
    WIDTH,
    Look,
    compare,
    source,
)
from calmmm.priors import Prior, log_normal

POINTS = 60


def densities(panels: dict[str, tuple[Prior, np.ndarray | None]], look: Look) -> alt.TopLevelMixin:
    """Each prior's density, with that of its posterior draws if there are any."""
    curves: list[pd.DataFrame] = []
    for panel, (prior, draws) in panels.items():
        scores = np.linspace(-2.6, 2.4, POINTS + 1)
        shapes = {"prior": (np.diff(stats.norm.cdf(scores)), prior.at_scores(scores))}
        if draws is not None:
            counts, edges = np.histogram(
                draws, POINTS // 3, tuple(np.quantile(draws, [0.002, 0.998]))
            )
            shapes["posterior"] = counts / draws.size, edges
        for kind, (mass, edges) in shapes.items():
            density = mass / np.maximum(np.diff(edges), 1e-300)
            values = (edges[1:] + edges[:-1]) / 2
            curves.append(
                pd.DataFrame(
                    {
                        "order": len(curves),
                        "panel": panel,
                        "kind": kind,
                        "value": values,
                        "density": density,
                    }
                )
            )
    table = pd.concat(curves)
    header = alt.Header(labelExpr="truncate(datum.value, 44, 'center')", labelFontSize=11)
    chart = (
        alt.Chart(source(table), width=PANEL_WIDTH, height=70)
        .mark_area(opacity=0.5, line=True)
        .encode(
            alt.X("value:Q", title=None, axis=NUMBER_AXIS),
            alt.Y("density:Q", axis=None, stack=None),
            compare("kind", sorted(set(table["kind"]))),
            tooltip=["panel:N", "kind:N", alt.Tooltip("value:Q", format=",.3r")],
        )
        .facet(alt.Facet("panel:N", title=None, sort=IN_ORDER, header=header), columns=3)
        .resolve_scale(x="independent", y="independent")
    )
    key = ". Dark: posterior. Pale: prior" * (table["kind"].nunique() - 1)
    return look.finish(chart, f"Density, in the unit of each quantity{key}")


def explore_prior(mean: float = 2.0, sd: float = 1.0) -> alt.TopLevelMixin:
    """A LogNormal prior with sliders for its mean and standard deviation."""
    log_normal(mean, sd)
    sliders = [
        alt.param(
            name,
            start,
            alt.binding_range(min=start / 20, max=start * 3, step=start / 20, name=f"{label} "),
        )
        for name, label, start in [("prior_mean", "mean", mean), ("prior_sd", "sd", sd)]
    ]
    derived = [
        alt.param("sigma", expr="sqrt(log(1 + pow(prior_sd / prior_mean, 2)))"),
        alt.param("mu", expr="log(prior_mean) - sigma * sigma / 2"),
    ]
    top = 3 * mean + 4 * sd
    curve = (
        alt.Chart(alt.sequence(top / 600, top, top / 600, as_="value"), width=WIDTH, height=200)
        .transform_calculate(density="densityLogNormal(datum.value, mu, sigma)")
        .mark_area(color=BLUE, opacity=0.5, line=True)
        .encode(alt.X("value:Q", title=None, axis=NUMBER_AXIS), alt.Y("density:Q", axis=None))
    )
    lower, median, upper = (
        f"format(quantileLogNormal({p}, mu, sigma), ',.3r')" for p in (0.05, 0.5, 0.95)
    )
    reading = alt.expr(f"'Median ' + {median} + '; 90% between ' + {lower} + ' and ' + {upper}")
    label = alt.Chart(pd.DataFrame({"row": [0]})).mark_text(
        text=reading, x=WIDTH, y=8, align="right", size=13
    )
    chart = (curve + label).add_params(*sliders, *derived)
    look = Look("What does this prior say?")
    return look.finish(chart, "Move the sliders until it matches your belief")
