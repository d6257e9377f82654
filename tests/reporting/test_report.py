"""Charts as images, and reports in a real browser with no network."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import vl_convert
from playwright.sync_api import sync_playwright

import calmmm as cm
from calmmm.analysis.charts.theme import PALETTE
from calmmm.errors import listed
from calmmm.inference.results import as_sample
from calmmm.reporting import findings
from calmmm.reporting.exports import write_allocation, write_results
from calmmm.reporting.reports import fit_page, headline_results

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
HOSTILE = ["</script><script>document.title='hacked'</script>", "=1+1", 'a "b", [c].d\\', "007"]


def test_every_chart_draws_with_each_channels_own_colour(mixed_fit, mixed):
    analyzer, dates = cm.Analyzer(mixed_fit), mixed.dates
    plan, roi = analyzer.optimize(force=True), analyzer.roi()
    names = "roi incremental_outcome cost_per_kpi effectiveness spend_and_outcome contribution"
    results = [getattr(analyzer, name)() for name in names.split()]
    results += [analyzer.response_curves(), analyzer.carryover(), analyzer.saturation()]
    results += [analyzer.optimal_frequency(), analyzer.roi(by="geo"), analyzer.roi_over_time()]
    results += [analyzer.change(dates[[0, 9]], dates[[10, 19]]), roi.above(), roi.ranks()]
    results += [analyzer.contribution(by=["month", "geo"]), plan, plan.response_curves()]
    results += [plan.spend_change()]
    for chart in [*(result.chart() for result in results), roi.against(analyzer.marginal_roi())]:
        svg = vl_convert.vegalite_to_svg(chart.to_dict())
        assert ">video<" in svg
        assert PALETTE[1] in svg
    others = [analyzer.predict(), analyzer.baseline(), analyzer.convergence(), roi.beats()]
    others += [plan.frontier(), analyzer.next_tests(force=True)]
    for result in others:
        assert vl_convert.vegalite_to_png(result.chart().to_dict()).startswith(b"\x89PNG")
    assert "Median 1.79" in vl_convert.vegalite_to_svg(cm.explore_prior(2, 1).to_dict())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    market, folder = cm.simulate(), tmp_path_factory.mktemp("report")
    channels = dict(zip(HOSTILE, market.channels, strict=True))
    data = cm.read_data(market.table, **market.columns | {"channels": channels})
    prior = cm.priors.log_normal(2, 1, source="<img src=x onerror=alert(1)>")
    fit = cm.fit(data, cm.ModelSpec(roi_priors={"=1+1": prior}))
    write_results(fit, folder)
    write_allocation(cm.Analyzer(fit).optimize(plans={"<b>": {"007": 0}}), folder)
    return folder


def test_names_stay_text_in_spreadsheets(folder):
    for path in folder.glob("*.csv"):
        assert "'=1+1" in path.read_text()
        assert not re.search("(^|,)=", path.read_text(), re.MULTILINE)
    by_period, whole = (
        pd.read_csv(folder / f"{n}.csv", dtype={"name": str}) for n in ("by_period", "contribution")
    )
    assert list(by_period) == ["date", "name", "spend", "mean", "lower", "upper"]
    assert by_period.groupby("name")["mean"].sum().to_dict() == pytest.approx(
        whole.set_index("name")["mean"].to_dict()
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
@pytest.mark.parametrize("width", [390, 1200])
def test_reports_draw_offline_with_a_clean_console(folder, width):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in ("report.html", "optimization.html"):
            page, events = (
                browser.new_page(viewport={"width": width, "height": 800}, offline=True),
                [],
            )
            for kind in ("console", "pageerror", "dialog", "requestfailed"):
                page.on(kind, lambda event, events=events: events.append(event))
            page.goto((folder / name).as_uri())
            charts = page.locator(".chart").all()
            assert len(charts) >= 6
            for chart in charts:
                chart.locator("svg.marks .role-mark > *").first.wait_for(state="attached")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert "hacked" not in page.title()
            assert page.inner_text("body").index("Health checks") < page.inner_text("body").index(
                "spend"
            )
            labels = charts[0].locator(".role-axis-label text").all_text_contents()
            assert {"=1+1", "007"} <= set(labels)
            charts[0].locator(".role-mark > path").last.hover(force=True)
            assert "007" in page.locator("#vg-tooltip-element").inner_text()
            assert events == []


def test_the_reports_means_are_those_of_all_draws(market_fit):
    analyzer = cm.Analyzer(market_fit)
    sections = fit_page(analyzer, headline_results(analyzer)).sections
    totals, _, weekly = (result.summary()["mean"] for result in sections["Contributions"])
    np.testing.assert_allclose(weekly.groupby("name", sort=False).sum(), totals)
    predicted, residuals, _ = (result.summary() for result in sections["Fit"])
    np.testing.assert_allclose(predicted["mean"], weekly.groupby("date").sum())
    np.testing.assert_allclose(predicted["actual"] - predicted["mean"], residuals["mean"])
    curves = sections["Response curves"][0].summary()["mean"]
    np.testing.assert_allclose(curves.xs(1.0, level="multiplier"), totals[:-1])


def test_a_fit_that_trusts_history_says_so(mixed_fit):
    sample = as_sample(mixed_fit)
    trusting = replace(
        sample, terms=sample.terms.assign(chance_of_following=lambda t: 0 * t["is_held"])
    )
    analyzer = cm.Analyzer(mixed_fit)
    last = findings.of_fit(trusting, analyzer.roi(), analyzer.marginal_roi())[-1]
    assert f"taken on trust for {listed(sample.untested_channels)}." in last
