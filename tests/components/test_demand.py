"""Where spend may follow demand, the posterior doubts history."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import calmmm as cm
from calmmm.components import demand
from calmmm.components.roi_prior import RELATIVE
from calmmm.inference.results import as_sample
from calmmm.model.evaluation.batches import gather
from calmmm.model.evaluation.predictor import Predictor

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
CONFOUNDED = cm.simulate(seed=0, hidden_demand=0.08, noise=0.02)
TEST = {"channel": "search", "start": "2023-03-06", "end": "2023-04-02", "roi": 2, "se": 0.3}


@pytest.fixture(scope="module")
def doubting():
    return cm.fit(CONFOUNDED.data)


@pytest.fixture(scope="module")
def trusting():
    return cm.fit(CONFOUNDED.data, cm.ModelSpec(follows_demand=False))


def test_the_split_is_bayes_rule_for_the_story_that_the_manual_tells():
    random = np.random.default_rng(0)
    count, chance = 200_000, 0.3
    is_overstated = random.random(count) < chance
    causal, shown = RELATIVE.prior.at_scores(random.normal(size=(2, count)))
    shown = np.where(is_overstated, random.lognormal(np.log(3), 0.9, count), causal)
    prior = demand.shown_roi(chance).prior
    assert stats.ks_2samp(shown, prior.at_scores(random.normal(size=count))).pvalue > 1e-3

    share = demand.draw_causal_share(shown, chance, np.zeros(count), random)
    for lowest in (0.2, 1, 3, 6):
        near = (lowest < shown) & (shown < 1.1 * lowest)
        error = np.sqrt(0.5 / near.sum())
        assert (share < 1)[near].mean() == pytest.approx(is_overstated[near].mean(), abs=4 * error)
    near = (shown > 2.9) & (shown < 3.1) & (share < 1)
    assert stats.ks_2samp((share * shown)[near], causal[causal < 3]).pvalue > 1e-3


def test_the_samplers_chance_is_the_mean_of_the_chances_that_follow():
    random = np.random.default_rng(0)
    at_once = (1 - random.uniform(size=100_000)) * (1 - random.beta(1, 2.5, 100_000))
    chances = demand.chance_from_promptness(at_once)
    assert chances.mean() == pytest.approx(demand.MEAN_CHANCE, abs=0.002)


@given(st.floats(1e-6, 1e4), st.floats(0, 0.99), st.floats(0, 1e3))
def test_a_share_is_never_zero_or_over_one(shown, chance, firmness):
    random = np.random.default_rng(0)
    share = demand.draw_causal_share(np.full(200, shown), chance, np.full(200, firmness), random)
    assert ((share > 0) & (share <= 1)).all()


def test_an_interval_admits_hidden_demand_and_says_so(doubting, trusting):
    truth = CONFOUNDED.true_roi["search"]
    wide, narrow = (cm.Analyzer(f).roi().summary().loc["search"] for f in (doubting, trusting))
    assert wide["lower"] < truth < narrow["lower"]
    assert cm.Analyzer(doubting).follows_demand().summary().loc["search", "probability"] > 0.5
    (check,) = [c for c in doubting.health.having("warn") if c.name == "follows_demand"]
    assert "overstates search" in check.advice
    assert "follows_demand" not in trusting.health.summary().index
    with pytest.raises(cm.InputError, match="No channel's history is in doubt"):
        cm.Analyzer(trusting).follows_demand()


def test_a_plan_is_not_sure_of_a_confounded_channel(doubting, trusting):
    def chance_that_more_search_pays(fit):
        marginal = cm.Analyzer(fit).marginal_roi().draws
        return marginal.sel(channel="search") > marginal.drop_sel(channel="search").max("channel")

    assert chance_that_more_search_pays(trusting).mean() > 0.8
    assert chance_that_more_search_pays(doubting).mean() < 0.6


def test_a_test_of_a_doubted_channel_is_worth_more(doubting, trusting):
    candidates = [{"channel": "search", "periods": 8, "se": 0.3}]
    rows = [cm.Analyzer(f).next_tests(candidates).summary().iloc[0] for f in (doubting, trusting)]
    assert rows[0]["mean"] > 2 * rows[1]["mean"]
    assert rows[0]["roi_width_after"] < rows[0]["roi_width_before"] / 2


@pytest.mark.parametrize("outcome", ["additive", "log"])
def test_doubt_moves_outcome_to_the_baseline_and_leaves_the_prediction(outcome):
    data = cm.simulate(periods=30, channels=2, geos=2).data
    spec = cm.ModelSpec(outcome=outcome, follows_demand={"search": True, "tv": False})
    prior = cm.sample_prior(data, spec, draws=100)
    share = prior.draws["causal_share"]
    assert 0.5 < (share.sel(channel="search") < 1).mean() < 0.95
    assert (share.sel(channel="tv") == 1).all()

    shown = prior.draws.assign(causal_share=share**0)
    shown["coefficient"] = shown["coefficient"] / share
    samples = as_sample(prior), as_sample(replace(prior, draws=shown))
    np.testing.assert_allclose(*(gather(sample, Predictor(sample).linear) for sample in samples))
    by_geo = cm.Analyzer(prior).incremental_outcome(by="geo").draws
    np.testing.assert_allclose(by_geo.sum("geo"), prior.draws["incremental_outcome"], rtol=1e-8)


def test_a_forecast_credits_a_plan_with_its_effect_alone(doubting):
    analyzer = cm.Analyzer(doubting)
    table = CONFOUNDED.table
    with_search, without = (
        analyzer.predict(plan).summary()["mean"].sum() for plan in (table, table.assign(search=0))
    )
    effect = analyzer.incremental_outcome().summary().loc["search", "mean"]
    assert with_search - without == pytest.approx(effect, rel=1e-6)


def test_a_control_for_demand_narrows_the_interval(doubting):
    table = CONFOUNDED.table
    noise = np.random.default_rng(0).lognormal(0, 0.05, len(table))
    table["queries"] = CONFOUNDED.baseline[:, 0] * noise
    data = cm.read_data(table, **CONFOUNDED.columns | {"controls": ["queries"]})
    fit = cm.fit(data, cm.ModelSpec(follows_demand={"search": True}))
    before, after = (cm.Analyzer(f).roi().summary().loc["search"] for f in (doubting, fit))
    assert after["lower"] < CONFOUNDED.true_roi["search"] < after["upper"]
    assert after["upper"] - after["lower"] < 0.6 * (before["upper"] - before["lower"])


@pytest.mark.parametrize(
    ("period", "is_on", "is_doubted"),
    [
        ("week", lambda t: t >= 0, True),
        ("week", lambda t: t % 13 > 0, True),
        ("week", lambda t: t % 8 < 4, False),
        ("week", lambda t: t > 100, True),  # A late launch is no flight.
        ("day", lambda t: t % 7 < 4, True),  # Nor is a long weekend.
        ("day", lambda t: t % 28 < 14, False),
    ],
)
def test_only_flights_are_above_suspicion(period, is_on, is_doubted):
    data = cm.simulate(period=period, channels=1, geos=2).data
    data = data.with_values(spend=data["spend"] * is_on(np.arange(156))[:, None, None])
    assert bool(cm.list_priors(data).terms["chance_of_following"]) == is_doubted


@pytest.mark.parametrize(
    ("fields", "doubted", "with_terms"),
    [
        ({}, ["search", "tv"], []),
        ({"follows_demand": {"tv": False}}, ["search"], []),
        ({"experiments": [TEST]}, ["tv"], ["search"]),
        ({"experiments": [TEST], "follows_demand": False}, [], ["search"]),
        ({"experiments": [TEST], "follows_demand": {"search": False}}, ["tv"], []),
        ({"roi_priors": {"tv": {"mean": 2, "sd": 1}}}, ["search"], []),
        ({"roi_priors": {"tv": {"mean": 2, "sd": 1}}, "follows_demand": True}, ["search"], ["tv"]),
        ({"preset": "meridian"}, [], []),
        ({"preset": "meridian", "follows_demand": {"tv": True}}, [], ["tv"]),
    ],
)
def test_each_kind_of_prior_has_its_way_to_doubt(fields, doubted, with_terms):
    data = cm.simulate(channels=2, flighted=0).data
    terms = cm.list_priors(data, cm.ModelSpec(**fields)).terms
    assert terms["channel"][terms["chance_of_following"] > 0].values.tolist() == doubted
    assert terms["of_channel"][terms["node"] == "history_bias"].values.tolist() == with_terms


def test_an_organic_channel_cannot_follow_demand(mixed):
    with pytest.raises(cm.InputError, match="follows_demand: Unknown paid channel 'email'"):
        cm.list_priors(mixed, cm.ModelSpec(follows_demand={"email": True}))
