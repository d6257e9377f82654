"""One fit of a table with every kind of column: its answers, its charts and its file."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import reference
import vl_convert
import xarray as xr

import calmmm as cm
from calmmm import inference
from calmmm.design.building import build_design

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
SPEC = cm.ModelSpec(
    experiments=[
        {"channel": "tv", "start": "2023-03-06", "end": "2023-04-02", "roi": 2, "se": 0.3}
    ],
    half_life_priors={"tv": cm.priors.log_normal(10, 3, source="agency")},
)
PART = {"geos": ["north", "west"], "start": "2023-02-01", "end": "2023-03-31"}
IN_DATES, IN_GEOS = ((np.arange(30) >= 5) & (np.arange(30) <= 12))[:, None], np.array([1, 0, 1])


@pytest.fixture(scope="module")
def fit(mixed):
    return cm.fit(mixed, SPEC, draws=20, chains=2)


@pytest.mark.parametrize("name", ["tv", "video", "search"])
def test_metrics_equal_numpy(fit, mixed, name):
    analyzer, index = cm.Analyzer(fit), mixed.channels.index(name)
    exposure, frequency = mixed["exposure"][:, index], mixed["frequency"][:, index]

    def outcome(factor, counted=1):
        draw = fit.draws.isel(chain=1, draw=7)
        effect = reference.effect(
            fit, draw, name, exposure * factor, frequency if name == "video" else None
        )
        return np.sum(effect * mixed["revenue_per_kpi"] * counted)

    def found(metric, **selection):
        return metric(channels=name, **selection).draws[1, 7].item()

    spend = mixed["spend"][:, index]
    part = np.sum(spend * IN_DATES * IN_GEOS)
    assert found(analyzer.roi) == pytest.approx(outcome(1) / spend.sum())
    assert found(analyzer.marginal_roi) == pytest.approx(
        (outcome(1.01) - outcome(1)) / spend.sum() * 100
    )
    assert found(analyzer.roi, **PART) == pytest.approx(
        (outcome(1, IN_GEOS) - outcome(~IN_DATES, IN_GEOS)) / part
    )
    assert found(analyzer.contribution, **PART) == pytest.approx(outcome(1, IN_DATES * IN_GEOS))
    quarter = analyzer.roi_over_time().draws.sel(channel=name)[1, 7, 0].item()
    assert quarter == pytest.approx(found(analyzer.roi, end="2023-03-31"))


def test_contributions_sum_to_the_outcome(fit, mixed):
    table = cm.Analyzer(fit).contribution().summary()
    assert list(table.index) == ["tv", "video", "search", "email", "promo", "baseline"]
    assert table["share"].sum() == pytest.approx(1)
    assert table["mean"].sum() == pytest.approx(mixed.outcome.sum(), rel=0.005)


def test_a_failed_fit_says_so_ahead_of_any_number(fit):
    assert not fit.health.passed
    with pytest.warns(cm.HealthWarning, match="^FAILED"):
        roi = cm.Analyzer(fit).roi()
    assert repr(fit).startswith("FAILED")
    assert repr(roi).startswith("FAILED")
    assert roi._repr_html_().startswith("<p><b>FAILED")
    assert roi.chart().title.subtitle.startswith("FAILED")


def test_every_chart_draws(fit):
    analyzer = cm.Analyzer(fit)
    results = [
        "roi",
        "marginal_roi",
        "contribution",
        "experiments",
        "history_bias",
        "roi_over_time",
        "priors",
    ]
    for name in results:
        assert ">tv" in vl_convert.vegalite_to_svg(
            getattr(analyzer, name)().chart().to_dict()
        ).replace(">test 1", ">tv")
    assert "Median 1.79" in vl_convert.vegalite_to_svg(cm.explore_prior(2, 1).to_dict())


def test_a_second_fit_of_the_same_shape_compiles_nothing(fit):
    table, columns = reference.mixed_table(seed=1)
    data = cm.read_data(table, **columns)
    spec = SPEC.replace(roi_priors={"search": cm.priors.uniform(0, 5)})
    cm.fit(data, spec, draws=30, chains=3, seed=5)
    programs = inference._posterior_programs(*inference._key(build_design(fit.data, SPEC)))
    assert programs is inference._posterior_programs(*inference._key(build_design(data, spec)))
    assert [program.experimental_get_tracing_count() for program in programs] == [1, 1]


def test_a_seed_fixes_a_fit(fit, mixed):
    xr.testing.assert_identical(cm.fit(mixed, SPEC, draws=20, chains=2).draws, fit.draws)


def test_a_fit_cannot_be_changed(fit):
    with pytest.raises(ValueError, match="read-only"):
        fit.draws["decay"][0] = 0


def test_a_saved_fit_opens_whole(fit, tmp_path):
    fit.save(tmp_path / "model.nc")
    loaded = cm.load(tmp_path / "model.nc")
    assert (loaded.spec, loaded.health, loaded.run) == (fit.spec, fit.health, fit.run)
    assert loaded.data.fingerprint() == fit.data.fingerprint()
    for name in ("draws", "terms", "statistics"):
        xr.testing.assert_equal(getattr(loaded, name), getattr(fit, name))
    for name in ("marginal_roi", "contribution", "experiments", "priors"):
        assert repr(getattr(cm.Analyzer(loaded), name)()) == repr(getattr(cm.Analyzer(fit), name)())


def test_format_1_still_opens():
    """Never write these files again: users hold fits in this format."""
    folder = Path(__file__).parent / "fixtures"
    analyzer = cm.Analyzer(cm.load(folder / "format_1.nc"))
    for name, means in json.loads((folder / "format_1.json").read_text()).items():
        assert getattr(analyzer, name)().summary()["mean"].to_dict() == pytest.approx(means)


def test_bad_files_are_refused(fit, tmp_path):
    path = tmp_path / "model.nc"
    fit.save(path)
    whole = path.read_bytes()
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(cm.InputError, match="newer calmmm"):
        cm.load(path)
    for content in (whole[: len(whole) // 2], b"week,sales"):
        path.write_bytes(content)
        with pytest.raises(cm.InputError, match="not a calmmm fit, or it is cut short"):
            cm.load(path)
