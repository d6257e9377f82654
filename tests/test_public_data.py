"""Public tables, which live outside the project."""

import json

import numpy as np
import pandas as pd
import pytest

import calmmm as cm
from calmmm.workflow.config import read_config

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")]


@pytest.mark.parametrize(
    "case", ["national_all_channels", "geo_media", "geo_media_rf", "geo_all_channels"]
)
def test_the_preset_gives_meridians_answers(shared, case):
    config = read_config(shared / "cases" / f"{case}.yaml")
    fit = cm.fit(config.data, config.spec, **dict(config.sampling))
    assert fit.health.passed
    for path in (shared / "reference" / case).glob("*roi.csv"):
        ours, theirs = (
            getattr(cm.Analyzer(fit), path.stem)().summary(),
            pd.read_csv(path, index_col=0),
        )
        error = np.hypot(ours["sd"] / np.sqrt(ours["ess"]), theirs["mcse"])
        assert (abs(ours["mean"] - theirs["mean"]) < 4 * error).all()
        np.testing.assert_allclose(ours["sd"], theirs["sd"], rtol=0.25)
    for path in (shared / "reference" / case).glob("optimization.json"):
        theirs, analyzer = json.loads(path.read_text()), cm.Analyzer(fit)
        plan, spend = analyzer.optimize(), theirs["optimal"]["spend"]
        # Their Monte Carlo error is that of one ROI's mean for each channel.
        errors = pd.read_csv(path.with_name("roi.csv"))["mcse"] * theirs["current"]["spend"]
        for name in ("current", "optimal"):
            gap = plan.record()[f"{name}_outcome"] - theirs[name]["incremental_outcome"]
            assert abs(gap) < 4 * np.sqrt(2) * np.linalg.norm(errors)
        plans = {"theirs": dict(zip(fit.data.paid_channels, spend, strict=True))}
        # Meridian rounds its bounds to 100,000, and its plan is outside the unrounded ones.
        edges = np.round(np.outer(theirs["current"]["spend"], [0.7, 1.3]), -5)
        bounds = {
            c: {"at_least": a, "at_most": b}
            for c, (a, b) in zip(plans["theirs"], edges, strict=True)
        }
        gains = analyzer.optimize(budget=sum(spend), bounds=bounds, plans=plans).plans().summary()
        assert gains["mean"]["optimal"] >= gains["mean"]["theirs"]


def test_robyn_converges(shared):
    channels = {name: f"{name}_S" for name in ("tv", "ooh", "print", "facebook", "search")}
    data = cm.read_data(
        shared / "data/robyn/dt_simulated_weekly.csv",
        date="DATE",
        kpi="revenue",
        kpi_type="revenue",
        channels=channels | {"newsletter": {"exposure": "newsletter"}},
        controls=["competitor_sales_B", "events"],
    )
    assert cm.fit(data).health.passed


def test_mmm_stan_converges(shared):
    table = pd.read_csv(shared / "data/mmm_stan/data.csv")
    data = cm.read_data(
        table,
        date="wk_strt_dt",
        kpi="sales",
        kpi_type="revenue",
        channels={name[5:]: name for name in table.filter(regex="^mdsp_")},
        controls=list(table.filter(regex="^(me|st|mrkdn|va|hldy|seas)_")),
    )
    fit = cm.fit(data)
    assert fit.health.passed
    assert cm.Analyzer(fit).roi().summary()["median"].max() < 15


@pytest.mark.parametrize(("controls", "widest"), [([], np.inf), (["search.query.volume"], 5)])
def test_search_that_follows_demand_is_covered(shared, controls, widest):
    data = cm.read_data(
        shared / "data/amss/weekly.csv",
        date="date",
        kpi="revenue",
        kpi_type="revenue",
        channels={"tv": "tv.spend", "search": "search.spend"},
        controls=controls,
    )
    search = cm.Analyzer(cm.fit(data)).roi().summary().loc["search"]
    assert search["lower"] < 1.57 < search["upper"] < widest


def test_held_out_error_beats_the_published_figure(shared):
    """In this table TV and radio multiply each other, so it calls for the log outcome."""
    table = pd.read_csv(shared / "data/bayesianmmm/mmm.csv")
    channels = {name: name for name in ("TV", "radio", "newspaper")}
    data = cm.read_data(table, date="week_dt", kpi="sales", kpi_type="count", channels=channels)
    fit = cm.fit(data, cm.ModelSpec(holdout=[tuple(table["week_dt"].iloc[[-20, -1]])]))
    assert cm.Analyzer(fit).accuracy().loc["held out", "mape"] < 0.1301
