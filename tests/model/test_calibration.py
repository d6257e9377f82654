"""Lift tests through real fits, on markets whose tests were run by the independent simulator."""

import numpy as np
import pytest
from reference import roi_of
from scipy import stats

import calmmm as cm
from calmmm.model.coordinates import log_density
from calmmm.model.design.arrays import count_coordinates

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
WEEKS = range(100, 108)
EARLIER_WEEKS = range(60, 68)
CONFOUNDED = cm.simulate(seed=0, hidden_demand=0.08, noise=0.02)
CLEAN = cm.simulate(seed=0, noise=0.02)


def fitted(market, *experiments):
    return cm.fit(market.data, cm.ModelSpec(experiments=experiments or market.experiments))


def status(fit, check):
    return fit.health.summary().loc[check, "status"]


# A heavy-up leaves the curve below the usual spend to its prior, so more of the error remains.
@pytest.mark.long
@pytest.mark.study
@pytest.mark.parametrize(
    ("multiplier", "remaining"),
    [(None, 1 / 3), (0, 1 / 3), (2, 1 / 2)],
    ids=["holdback", "go-dark", "heavy-up"],
)
def test_a_test_wins_over_confounded_history(multiplier, remaining):
    errors, covered = [], []
    for seed in range(4):
        market = cm.simulate(seed=seed, hidden_demand=0.08, noise=0.02)
        market = market.with_test("search", WEEKS, multiplier=multiplier, tail=2)
        # So that without the test, history is trusted.
        spec = cm.ModelSpec(experiments=market.experiments, follows_demand=False)
        fit, truth = cm.fit(market.data, spec), market.true_roi["search"]
        both = (
            cm.Analyzer(fit).roi_with_and_without_tests(channels="search").summary().loc["search"]
        )
        errors.append(np.abs(np.log(both["median"] / truth)))
        covered.append(both.loc["with tests", "lower"] < truth < both.loc["with tests", "upper"])
        assert fit.health.passed
        assert status(fit, "history_bias[search]") == "warn"
        assert cm.Analyzer(fit).history_bias().summary().loc["search", "lower"] > 0
    error = sum(errors) / len(errors)
    assert error["without tests"] > np.log(1.5)
    assert error["with tests"] < error["without tests"] * remaining
    assert sum(covered) >= 3


def test_a_test_given_as_a_prior_wins_too():
    (test,) = CONFOUNDED.with_test("search", WEEKS, tail=12).experiments
    spec = cm.ModelSpec(
        roi_priors={"search": cm.priors.from_experiment(test.roi, test.se)},
        roi_calibration_period={"search": (test.start, test.end)},
    )
    roi = cm.Analyzer(cm.fit(CONFOUNDED.data, spec)).roi(start=test.start, end=test.end)
    assert abs(roi.summary().loc["search", "mean"] - test.roi) < test.se


@pytest.fixture(scope="module")
def held_back():
    return fitted(CLEAN.with_test("search", WEEKS, tail=2))


def test_without_confounding_the_interval_covers_and_is_no_wider_than_the_tests(held_back):
    fit = held_back
    row = cm.Analyzer(fit).experiments().summary().iloc[0]
    lower, upper = roi_of(fit).sel(channel="search").quantile([0.05, 0.95])
    assert lower < CLEAN.true_roi["search"] < upper
    assert row["sd"] < row["se"] * (1 + 4 / np.sqrt(2000))
    assert {check.status for check in fit.health.checks} == {"pass"}


@pytest.mark.parametrize("market", [CLEAN, CONFOUNDED], ids=["clean", "confounded"])
@pytest.mark.long
@pytest.mark.study
def test_the_two_routes_meet(market):
    (test,) = market.with_test("search", WEEKS).experiments
    fits = [fitted(market, test.replace(se=test.roi / ratio)) for ratio in (3.001, 2.999)]
    prior, observation = (cm.Analyzer(fit).experiments().summary().iloc[0] for fit in fits)
    assert (prior["entered_as"], observation["entered_as"]) == ("prior", "observation")
    assert abs(prior["mean"] - observation["mean"]) < prior["se"] / 4


def test_a_negative_test_is_believed():
    # Two that say as much as one with an SE of 0.1, so that this shares the next test's program.
    tests = CONFOUNDED.with_test("search", WEEKS).with_test("search", EARLIER_WEEKS).experiments
    fit = fitted(CONFOUNDED, *(test.replace(roi=-0.1, se=0.1 * np.sqrt(2)) for test in tests))
    assert fit.health.passed
    assert fit.draws["test_roi"].mean() < 0.1


def test_tests_that_contradict_each_other_are_flagged():
    first, second = CLEAN.with_test("search", WEEKS).with_test("search", EARLIER_WEEKS).experiments
    assert status(fitted(CLEAN, first, second), "experiment[test 2]") == "pass"
    assert (
        status(fitted(CLEAN, first, second.replace(roi=3 * second.roi)), "experiment[test 2]")
        == "warn"
    )


def test_a_test_outside_the_table_still_informs_and_says_so():
    (test,) = CONFOUNDED.with_test("search", WEEKS, tail=2).experiments
    old = test.replace(start="2021-05-03", end="2021-06-27", measured_until="2021-07-11")
    inside, outside = fitted(CONFOUNDED, test), fitted(CONFOUNDED, old)
    roi, usual = (roi_of(fit).sel(channel="search") for fit in (outside, inside))
    assert roi.quantile(0.05) < CONFOUNDED.true_roi["search"] < roi.quantile(0.95)
    assert stats.iqr(roi) > 1.2 * stats.iqr(usual)
    assert status(outside, "experiment_age[test 1]") == "warn"


def in_thousands(market):
    table = market.table
    table[["revenue", *market.channels]] /= 1000
    return cm.read_data(table, **market.columns)


def test_money_may_be_given_in_thousands(held_back):
    fits = held_back, cm.fit(in_thousands(CLEAN), held_back.spec)
    units, thousands = (cm.Analyzer(fit).roi().summary() for fit in fits)
    assert (
        abs(units["mean"] - thousands["mean"]) < 4 * units["sd"] * np.sqrt(2 / units["ess"])
    ).all()


def test_a_heavy_up_in_thousands_has_the_same_density():
    market = CLEAN.with_test("search", WEEKS, multiplier=2)
    units = cm.build_model(market.data, cm.ModelSpec(experiments=market.experiments))
    scaled = [test.replace(spend_change=test.spend_change / 1000) for test in market.experiments]
    thousands = cm.build_model(in_thousands(market), cm.ModelSpec(experiments=scaled))
    positions = np.random.default_rng(0).normal(size=(3, count_coordinates(units.arrays)))
    densities = [log_density(m.structure, m.arrays, positions) for m in (units, thousands)]
    np.testing.assert_allclose(*densities, rtol=1e-8)
