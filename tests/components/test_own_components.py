"""A user's own carryover and saturation, from the spec to a plan and a saved fit."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import reference
from own_components import Hyperbolic, PooledPower, Power
from scipy import stats

import calmmm as cm
from calmmm.components import Carryover, Parameter, Saturation

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
MARKET = cm.simulate(periods=80, channels=2, flighted=1)
SPEND = MARKET.data["spend"][..., 0]
TRUE_POWER, TRUE_FADING, LAGS = 0.5, 1.5, 5


def effect(spend, power, fading, coefficient):
    weights = (1 + np.arange(LAGS)) ** -fading
    scale = np.median(SPEND[:, 1][SPEND[:, 1] > 0])
    return coefficient * reference.carry(spend / scale, weights / weights.sum()) ** power


def tv_effect(fit, spend):
    draw = fit.draws.sel(channel="tv").isel(chain=0, draw=0)
    return effect(spend, *(draw[name].item() for name in ("power", "fading", "coefficient")))


@pytest.fixture(scope="module")
def fit():
    """Of a market in which TV does follow these curves, with a test of its own."""
    tv = effect(SPEND[:, 1], TRUE_POWER, TRUE_FADING, 2e5)
    noise = np.random.default_rng(0).normal(0, 5e3, len(tv))
    table = MARKET.table.assign(revenue=1e6 + tv + 2 * SPEND[:, 0] + noise)
    dark = np.where(np.arange(80) // 20 == 1, 0, SPEND[:, 1])
    lift = np.sum((tv - effect(dark, TRUE_POWER, TRUE_FADING, 2e5))[:40])
    days = {"start": MARKET.edges[20], "end": MARKET.edges[40] - np.timedelta64(1, "D")}
    spec = cm.ModelSpec(
        carryover={"tv": Hyperbolic(), "search": "none"},
        saturation={"tv": Power, "search": "none"},
        max_carryover_days={"tv": 28},
        experiments=[cm.Experiment(channel="tv", lift=lift, se=lift / 20, **days)],
    )
    return cm.fit(cm.read_data(table, **MARKET.columns), spec)


def test_their_parameters_are_recovered(fit):
    assert fit.health.passed
    for name, truth in {"power": TRUE_POWER, "fading": TRUE_FADING, "coefficient": 2e5}.items():
        draws = fit.draws[name].sel(channel="tv")
        assert abs(draws.mean() - truth) < 3.5 * draws.std() < truth
    assert ("tv", "power") in cm.Analyzer(fit).priors().summary().index


def test_tests_results_and_plans_follow_their_formulas(fit):
    analyzer = cm.Analyzer(fit)
    tv = SPEND[:, 1]
    whole = tv_effect(fit, tv)

    def first(result):
        return result.draws[0, 0].item()

    assert first(analyzer.roi(channels="tv")) == pytest.approx(whole.sum() / tv.sum())
    more = tv_effect(fit, 1.01 * tv).sum() - whole.sum()
    assert first(analyzer.marginal_roi(channels="tv")) == pytest.approx(more / tv.sum() / 0.01)
    dark = np.where(np.arange(80) // 20 == 1, 0, tv)
    lift = np.sum((whole - tv_effect(fit, dark))[:40])
    assert first(analyzer.experiments()) == pytest.approx(lift / tv[20:40].sum(), rel=1e-5)
    assert (analyzer.carryover("tv").draws[..., LAGS:] == 0).all()

    plan = analyzer.optimize()
    current, optimal = (plan.summary()[name].to_numpy() for name in ("current", "optimal"))
    search_roi = first(analyzer.roi(channels="search"))
    gain = tv_effect(fit, tv * optimal[1] / current[1]).sum() - whole.sum()
    assert plan.gain[0, 0] == pytest.approx(gain + search_roi * (optimal - current)[0])
    assert plan.gain.mean() > 0
    assert len(analyzer.next_tests([{"channel": "tv", "periods": 4}]).summary()) == 1


def test_a_saved_fit_holds_no_code_and_says_which_class_it_needs(fit, tmp_path):
    fit.save(tmp_path / "model.nc")
    assert b"media**power" not in (tmp_path / "model.nc").read_bytes()
    loaded = cm.load(tmp_path / "model.nc")
    assert repr(cm.Analyzer(loaded).marginal_roi()) == repr(cm.Analyzer(fit).marginal_roi())
    rebuilt = cm.list_priors(loaded.data, loaded.spec).terms
    assert rebuilt.assign(fit.terms[["evidence", "is_held"]]).equals(fit.terms)

    command = [sys.executable, "-m", "calmmm", "optimize", tmp_path, "--out", tmp_path / "plan"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert (
        "your own carryover, the class `Hyperbolic`, and a saved fit holds no code" in done.stderr
    )


def test_a_class_that_has_changed_is_not_taken_for_the_fitted_one(fit):
    curves = [json.loads(text) for text in fit.terms["curve"].to_numpy()]
    curves[1]["saturation"]["trial"]["values"][-1] *= 1.01
    terms = fit.terms.assign(curve=("channel", list(map(json.dumps, curves))))
    analyzer = cm.Analyzer(replace(fit, terms=terms))
    assert len(analyzer.roi().summary()) == 2
    with pytest.raises(cm.InputError, match=r"`Power`, but .* now computes something else"):
        analyzer.marginal_roi()


def test_a_prior_may_depend_on_others():
    prior = cm.sample_prior(MARKET.data, cm.ModelSpec(saturation=PooledPower(2.0)), draws=2000)
    mean, spread = (
        prior.draws["stated"].sel(prior=f"{name}[all channels]").drop_vars("prior")
        for name in ("mean_power", "power_spread")
    )
    standard = (prior.draws["pooled_power"] - mean) / spread
    assert stats.kstest(standard.to_numpy().ravel(), stats.truncnorm(-3, 3).cdf).pvalue > 1e-3
    assert np.corrcoef(prior.draws["pooled_power"][0].T)[0, 1] > 0.5


def made(base, formula, priors=None, **more):
    method = "saturate" if base is Saturation else "weights"
    return type("Mine", (base,), {method: formula, "priors": priors or {}, **more})()


class WithState(Saturation):
    def __init__(self):
        self.power = 0.5


ONE = cm.priors.uniform(0.5, 1)


@pytest.mark.parametrize(
    ("field", "choice", "message"),
    [
        ("saturation", made(Saturation, lambda _, media: 1 + media), "must start from zero"),
        ("saturation", made(Saturation, lambda _, media: media * (3 - media)), "never fall"),
        ("saturation", made(Saturation, lambda _, x, a: x**a, {"a": 0.5}), "a: 0.5 is not a prior"),
        ("saturation", made(Saturation, lambda _, x, b: x**b, {"a": ONE}), "Mine: .*argument 'a'"),
        ("saturation", made(Saturation, lambda _, x: np.sqrt(x)), "Mine: .*in TensorFlow"),
        ("saturation", WithState(), r"`@dataclass\(frozen=True\)`"),
        ("saturation", Saturation, "or your own"),
        ("saturation", Hyperbolic(), "Give a saturation's name, or your own"),
        ("saturation", "hil", "Did you mean 'hill'"),
        ("carryover", made(Carryover, lambda _, lag: 3 - lag), "none below zero"),
        ("carryover", made(Carryover, lambda _, lag: 1 / lag), "a number for each lag"),
        ("carryover", made(Carryover, lambda _, x, noise: noise**x, {"noise": ONE}), "another"),
        (
            "carryover",
            made(Carryover, lambda _, x, slope: slope**x, {"slope": ONE}),
            "carryover and saturation both have 'slope'",
        ),
        (
            "carryover",
            made(Carryover, lambda _, x, a: a**x, {"a": Parameter(ONE, scale="b")}),
            "depends on 'b', which has no prior",
        ),
        (
            "carryover",
            made(Carryover, lambda _, x, a: a**x, {"a": Parameter(ONE, scale="a")}),
            "depend on themselves",
        ),
    ],
)
def test_a_faulty_class_is_refused_before_the_fit(field, choice, message):
    with pytest.raises(cm.InputError, match=message):
        cm.check_data(MARKET.data, cm.ModelSpec(**{field: {"tv": choice}}))


def test_each_channel_has_its_own_length_of_carryover():
    spec = cm.ModelSpec(carryover="geometric", max_carryover_days={"search": 7, "*": 21})
    shares = cm.Analyzer(cm.sample_prior(MARKET.data, spec, draws=20)).carryover().draws
    assert (shares > 1e-12).any(["chain", "draw"]).sum("lag").to_numpy().tolist() == [2, 4]
    np.testing.assert_allclose(shares.sum("lag"), 1)
