"""`validate`, on markets whose faults are known."""

import inspect
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from manual import DOCS, example, run_python
from scipy import special
from small_market import command

import calmmm as cm
from calmmm.inference.results import as_sample
from calmmm.model.design.building import build_design
from calmmm.studies.mapping import Outcome, Runner
from calmmm.studies.scoring import cell_scores
from calmmm.studies.validation import placebos, planting, trials, variants, verdicts
from calmmm.support.verdict import Health, judge

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
DIMENSIONS = ["chain", "draw", "channel"]
RUNNER = Runner(chains=trials.CHAINS, draws=trials.DRAWS, is_rough=True)
# A straight line through independent noise, for which least squares knows the answer.
LINEAR = cm.ModelSpec(preset="meridian", carryover="none", saturation="none")


def linear_table(season):
    random = np.random.default_rng(0)
    wave = np.cos(2 * np.pi * np.arange(156) / 52)
    table = pd.DataFrame({"date": pd.date_range("2022-01-03", periods=156, freq="7D")})
    table["seasonal"] = 100 + 40 * wave + 5 * random.normal(size=156)
    table["steady"] = 100 + 20 * random.normal(size=156)
    table["sales"] = 3000 + season * wave + 3 * table["steady"] + 50 * random.normal(size=156)
    channels = {name: name for name in ("seasonal", "steady")}
    data = cm.read_data(table, date="date", kpi="sales", kpi_type="revenue", channels=channels)
    return table, data


def test_the_detectable_roi_is_that_of_least_squares():
    table, data = linear_table(season=0)
    found = planting.find_detectable(cm.fit(data, LINEAR), RUNNER)
    columns = table[["seasonal", "steady"]].assign(level=1)
    _, (squares,), *_ = np.linalg.lstsq(columns, table["sales"])
    errors = np.sqrt(squares / 153 * np.diag(np.linalg.inv(columns.T @ columns)))[:2]
    # A chance of 0.6% is read from 800 draws.
    np.testing.assert_allclose(found, errors * special.ndtri([0.95, 0.8]).sum(), rtol=0.25)


def test_a_placebo_finds_a_season_that_passes_for_an_effect():
    _, data = linear_table(season=300)
    fit = cm.fit(data, LINEAR)
    draws = placebos.run_placebos(fit, RUNNER)
    no_moves = trials._moves(draws, {})
    found = verdicts.judge_channels(as_sample(fit), draws, pd.Series(1, data.channels), no_moves)
    assert found["verdict"].to_dict() == {"seasonal": "doubtful", "steady": "sound"}
    assert "A placebo" in found.loc["seasonal", "reason"]


def test_a_fair_chance_of_following_demand_is_never_sound():
    data = cm.simulate(periods=30, channels=2).data
    spec = cm.ModelSpec(follows_demand={"search": True, "tv": False})
    sample = as_sample(cm.sample_prior(data, spec, draws=100))
    nothing = sample.roi - sample.roi.median(["chain", "draw"])
    detectable = pd.Series(0.01, data.channels)
    found = verdicts.judge_channels(sample, nothing, detectable, trials._moves(nothing, {}))
    assert found["verdict"].to_dict() == {"search": "doubtful", "tv": "unmeasured"}


@pytest.mark.parametrize("channel", ["tv", "video", "search"])
def test_a_placebo_adds_one_channel_and_changes_nothing_else(mixed, channel):
    data = placebos.with_placebo(mixed, channel)
    xr.testing.assert_equal(data.arrays.sel(channel=mixed.channels), mixed.arrays)
    spend = mixed.arrays["spend"].sel(channel=channel).to_numpy()
    np.testing.assert_array_equal(data["spend"][:, -1], np.roll(spend, len(spend) // 2, axis=0))
    assert len(build_design(data, cm.ModelSpec()).structure.curves) == len(mixed.channels) + 1


def test_noise_keeps_each_channels_spend(mixed):
    noisy = variants._noisy(mixed, np.random.default_rng(0))
    np.testing.assert_allclose(noisy["spend"].sum(axis=(0, 2)), mixed["spend"].sum(axis=(0, 2)))
    ran = mixed["exposure"] > 0
    assert np.log(noisy["exposure"][ran] / mixed["exposure"][ran]).std() == pytest.approx(0.05, 0.2)


def test_every_trial_can_be_built_for_any_saved_model(request):
    for path in sorted(request.path.parents[1].glob("fixtures/options/*.nc")):
        fit = cm.load(path)
        for spec in [planting._open_spec(fit), *variants._rivals(fit).values()]:
            assert build_design(fit.data, spec).terms.sizes["channel"] == len(fit.data.channels)


def test_an_roi_has_moved_only_if_it_is_both_unexpected_and_far():
    def draws(medians, sds):
        scores = special.ndtri((np.arange(200) + 0.5) / 200)[None, :, None]
        values = np.add(medians, scores * sds)
        return xr.DataArray(values, {"channel": ["wide", "narrow", "exact"]}, DIMENSIONS)

    moves = verdicts.find_moves(draws(2, [1, 0.2, 0.01]), draws([3, 3, 2.1], [0.1] * 3))
    assert moves["has_moved"].to_dict() == {"wide": False, "narrow": True, "exact": False}
    np.testing.assert_allclose(moves["change"], [0.5, 0.5, 0.05])


def test_scoring_a_short_trial_does_not_warn_that_it_failed():
    _, data = linear_table(season=0)
    fit = cm.fit(data, LINEAR, chains=2, draws=60)
    assert not fit.health.passed
    with warnings.catch_warnings(action="error", category=cm.HealthWarning):
        densities, _ = cell_scores(fit)
    assert densities.sum() == pytest.approx(cm.Analyzer(fit).loo().pointwise["log_density"].sum())


def test_a_placebo_whose_chains_disagree_is_run_for_longer(monkeypatch):
    def map_fits(cases, runner, base):
        """The first placebo's chains disagree unless they are long."""
        roi = xr.DataArray(np.full((2, runner.draws, 1), runner.draws), dims=DIMENSIONS)
        roi["channel"] = [placebos.PLACEBO]
        unsettled = {"placebo of seasonal"} if runner.draws == trials.DRAWS else set()
        checks = {
            name: judge("roi_r_hat", 1.2, name not in unsettled, "", otherwise="fail")
            for name in cases
        }
        return {name: Outcome(Health(checks=[check]), roi) for name, check in checks.items()}

    _, data = linear_table(season=0)
    fit = cm.fit(data, LINEAR, draws=20)
    monkeypatch.setattr(placebos, "map_fits", map_fits)
    draws = placebos.run_placebos(fit, RUNNER)
    assert draws.mean(["chain", "draw"]).to_series().to_dict() == {"seasonal": 1600, "steady": 400}


@pytest.mark.long
def test_the_command_gives_each_channel_the_verdict_that_it_deserves(tmp_path):
    market = cm.simulate(seed=4, channels=3, hidden_demand=0.05, noise=0.01, flighted=1)
    ceiling = market.ceiling * [1, 3, 0]
    cm.fit(replace(market, ceiling=ceiling).data).save(tmp_path / "model.nc")
    assert command("validate", tmp_path, "--out", tmp_path / "out").exit_code == 0
    table = pd.read_csv(tmp_path / "out/validation.csv", index_col="channel")
    expected = {"search": "doubtful", "tv": "sound", "social": "unmeasured"}
    assert table["verdict"].to_dict() == expected
    assert table.notna().all(axis=None)
    page = (tmp_path / "out/validation.html").read_text()
    assert all(title in page for title in ("Verdicts", "Placebos", "Stability", "Backtests"))


@pytest.mark.long
def test_the_examples_run_and_repeat(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_python(DOCS / "validation.md")
    first = names["validation"].summary()
    assert first.loc["search", "verdict"] == "doubtful"
    methods = [f for _, f in inspect.getmembers(cm.Validation, inspect.isfunction)]
    for each in (cm.validate, cm.Validation, *(f for f in methods if f.__name__[0] != "_")):
        exec(example(each), names)
    pd.testing.assert_frame_equal(names["validation"].summary(), first)
