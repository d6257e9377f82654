"""The optimiser, against plain NumPy and brute force."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

import calmmm as cm
from calmmm.model.evaluation import kernels
from calmmm.planning.request import Request
from calmmm.planning.solver import in_cents
from calmmm.planning.window import find_window

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
PAID = ["tv", "video", "search"]


@pytest.fixture(scope="module")
def analyzer(mixed_fit):
    return cm.Analyzer(mixed_fit)


@pytest.fixture(scope="module")
def optimize(analyzer):
    return lambda **request: analyzer.optimize(force=True, **request)


@pytest.fixture(scope="module")
def current(mixed):
    return mixed["spend"].sum(axis=(0, 2))[:3]


def outcome(fit, name, factor, exposure=None, frequency=None, worth=None):
    """By draw, in NumPy: a channel's outcome with its media multiplied."""
    data, index = fit.data, fit.data.channels.index(name)
    exposure = data["exposure"][:, index] if exposure is None else exposure
    if name == "video" and frequency is None:
        frequency = data["frequency"][:, index]
    worth = data["revenue_per_kpi"] if worth is None else worth
    draws = [fit.draws.isel(chain=c, draw=d) for c, d in np.ndindex(fit.draws["noise"].shape[:2])]
    return np.array(
        [
            np.sum(reference.effect(fit, d, name, exposure * factor, frequency) * worth)
            for d in draws
        ]
    )


def test_a_plan_and_its_gain_equal_numpy(optimize, mixed_fit, current):
    plan = optimize(budget=1_000_000.07)
    assert round(100 * plan.spend.sum()) == 100_000_007
    now, then = (
        sum(outcome(mixed_fit, name, factor) for name, factor in zip(PAID, factors, strict=True))
        for factors in (np.ones(3), plan.spend / current)
    )
    np.testing.assert_allclose(plan.gain.to_numpy().ravel(), then - now)
    assert plan.record()["current_outcome"] == pytest.approx(now.mean())
    assert plan.probability_of_gain == np.mean(then > now)
    scaled = current * 1_000_000.07 / current.sum()
    assert (abs(plan.spend / scaled - 1) < 0.3 + 1e-7).all()
    step = outcome(mixed_fit, "tv", plan.spend[0] / current[0] * np.array([1 + 1e-6])) - outcome(
        mixed_fit, "tv", plan.spend[0] / current[0]
    )
    assert plan.summary()["marginal_roi"]["tv"] == pytest.approx(
        step.mean() / plan.spend[0] * 1e6, rel=1e-4
    )


def test_marginal_returns_are_equal_where_no_bound_binds(market_fit):
    table = cm.Analyzer(market_fit).optimize(bounds={"at_least": 0}).summary()
    funded = table["marginal_roi"][table["optimal"] > 0]
    assert len(funded) >= 3
    np.testing.assert_allclose(funded, funded.mean(), rtol=2e-3)


@pytest.mark.parametrize("share", [0.3, 0.6, 1])
def test_s_curves_match_brute_force(mixed_fit, current, share):
    draws = mixed_fit.draws.isel(chain=[0], draw=[0, 1]).drop_vars("incremental_outcome")
    draws = draws.assign(slope=0 * draws["slope"] + 4, half_saturation=0 * draws["slope"] + 1.1)
    draws["coefficient"] = draws["noise"] * draws["slope"] * np.array([1, 0.3, 0.8, 0])
    draws["coefficient"] = draws["coefficient"].transpose(..., "geo")
    fit, budget = replace(mixed_fit, draws=draws), round(share * current.sum(), 2)
    grid = np.linspace(0, budget, 41)
    tv, video, search = (
        [outcome(fit, name, spend / now).mean() for spend in grid]
        for name, now in zip(PAID, current, strict=True)
    )
    best = max(
        tv[i] + video[j] + search[40 - i - j]
        for i, j in product(range(41), repeat=2)
        if i + j <= 40
    )
    plan = cm.Analyzer(fit).optimize(budget=budget, bounds={"at_least": 0}, force=True)
    assert best * (1 - 1e-6) <= plan.record()["optimal_outcome"] < best * 1.01
    assert np.isfinite(plan.evaluation.slopes).all()


def test_each_goal_is_met(optimize):
    def totals(**request):
        record = optimize(bounds=0.9, **request).record()
        return record["optimal_spend"], record["optimal_outcome"]

    spend, reached = totals()
    assert totals(target_outcome=reached)[1] == pytest.approx(reached, rel=1e-5)
    least, found = totals(target_outcome=0.8 * reached)
    assert found >= 0.8 * reached
    assert least < spend
    roi = reached / spend
    most, found = totals(target_roi=roi)
    assert found / most >= roi
    assert found / most == pytest.approx(roi, rel=1e-5)
    assert most >= spend * (1 - 1e-5)
    price = optimize(bounds=0.9).summary()["marginal_roi"].median()
    best = totals(margin=1 / price) if price >= 1 else totals(target_marginal_roi=price)
    assert best == pytest.approx(totals(target_marginal_roi=price))
    assert best[1] - price * best[0] >= max(reached - price * spend, found - price * most) - 1
    with pytest.raises(cm.InputError, match=r"No plan meets the target.*budget from"):
        totals(target_outcome=100 * reached)


def test_caution_raises_the_worst_draws(market_fit):
    analyzer = cm.Analyzer(market_fit)
    bold, cautious = (
        np.sort(analyzer.optimize(worst=w, bounds=0.9).evaluation.outcome) for w in (None, 0.1)
    )
    assert cautious[: len(bold) // 10].mean() > bold[: len(bold) // 10].mean()
    assert cautious.mean() < bold.mean()


def test_constraints_hold_by_geo(optimize, current):
    table = optimize(
        by_geo=True,
        fixed="video",
        bounds={"tv": {"at_most": 400_000}, "*": {"down": 0.1, "up": 0.8}},
        groups={"both": {"channels": ["tv", "video"], "at_least": 600_000}},
        geo_bounds={"west": 0.05},
    ).summary()
    ratio, by_geo = table["optimal"] / table["current"], table.groupby("geo").sum()
    assert round(table["optimal"].sum(), 2) == round(current.sum(), 2)
    np.testing.assert_allclose(ratio["video"], 1, rtol=1e-6)
    assert ratio["search"].between(0.9 - 1e-6, 1.8 + 1e-6).all()
    assert (
        600_000 - table["optimal"]["video"].sum() - 0.001
        <= table["optimal"]["tv"].sum()
        <= 400_000.001
    )
    assert abs(by_geo["optimal"]["west"] / by_geo["current"]["west"] - 1) < 0.05 + 1e-6
    assert optimize(by_geo=True).gain.mean() >= optimize().gain.mean() >= 0


def test_a_geo_with_no_spend_can_be_given_some(mixed_fit):
    arrays = mixed_fit.data.arrays.copy(deep=True)
    for name in ("spend", "exposure"):
        arrays[name].loc[:, "tv", "west"] = 0
    analyzer = cm.Analyzer(replace(mixed_fit, data=replace(mixed_fit.data, arrays=arrays)))
    held = analyzer.optimize(by_geo=True, force=True)
    assert held.summary()["optimal"]["tv", "west"] == 0
    assert np.isfinite(held.evaluation.slopes).all()
    opened = analyzer.optimize(
        by_geo=True, bounds={"at_least": 0}, fixed=["video", "search"], force=True
    ).summary()
    assert opened["optimal"]["tv", "west"] > 0
    assert opened["beyond_observed"]["tv", "west"]


def test_a_future_window_takes_its_flighting_and_prices_and_counts_carryover(
    analyzer, mixed_fit, mixed
):
    table = reference.mixed_table(periods=34, seed=2)[0][90:]
    scope = {"flighting": table, "prices": {"search": 1.25}, "force": True}
    gain = analyzer.compare_plans({"none": {"search": 0}}, **scope).draws.to_numpy().ravel()
    history, planned = mixed["exposure"][:, 2], table["search"].to_numpy().reshape(4, 3) / 1.25
    after = np.tile(history.mean(axis=0), (12, 1))
    worth = np.vstack(
        [
            0 * history,
            table["basket"].to_numpy().reshape(4, 3),
            0 * after + mixed["revenue_per_kpi"].mean(axis=0),
        ]
    )
    without, with_it = (
        outcome(mixed_fit, "search", 1, np.vstack([history, m * planned, after]), worth=worth)
        for m in (0, 1)
    )
    np.testing.assert_allclose(gain, without - with_it)
    plan = analyzer.optimize(**scope)
    assert plan.spend.sum() == pytest.approx(
        table[["tv_spend", "video_spend", "search"]].sum().sum()
    )
    assert "carryover" in repr(plan)


def test_the_best_frequency_is_a_gain_of_its_own(optimize, analyzer, mixed, current):
    plan, curve = optimize(frequency="best", bounds=0), analyzer.optimal_frequency().summary()
    best = curve[curve["best"]].iloc[0]
    assert plan.record()["frequency"] == {"video": best["frequency"]}
    recorded = analyzer.roi().summary()["mean"]["video"]
    assert plan.gain.mean() == pytest.approx((best["mean"] - recorded) * current[1], rel=1e-5)


def test_the_frontier_rises_through_the_plan_and_scenarios_compile_nothing(optimize):
    plan = optimize(plans={"all tv": {"tv": 1e7}})
    compiled = kernels._program.cache_info().misses
    frontier = plan.frontier().summary()["mean"].to_numpy()
    assert (np.diff(frontier[:-2]) > 0).all()
    assert frontier[5] == pytest.approx(frontier[-1], rel=1e-3)
    assert plan.plans().summary()["beyond_observed"].to_dict() == {"optimal": False, "all tv": True}
    np.testing.assert_allclose(plan.best_mix().draws.sum("channel"), plan.spend.sum(), rtol=1e-6)
    np.testing.assert_allclose(plan.outcome_change().draws.sum("channel"), plan.gain, atol=1e-4)
    optimize(budget=2e6, worst=0.2)
    assert kernels._program.cache_info().misses == compiled


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"budget": 10, "bounds": {"tv": {"at_least": 500}}},
            r"budget from 862.68 to .*, not 10.00",
        ),
        ({"budget": 900, "bounds": {"at_most": 100}}, "budget from 0.00 to 300.00, not 900.00"),
        (
            {
                "bounds": {"tv": {"at_least": 9}},
                "groups": {"g": {"channels": ["tv"], "at_most": 5}},
            },
            "at any budget",
        ),
        ({"budget": 10, "bounds": {"*": 9, "tv": {"at_least": 50}}}, "from 50.00 up, not 10.00"),
        ({"budget": 1, "margin": 0.5}, "different goals"),
        ({"margin": 40}, "write 40% as 0.4"),
        ({"margin": 0.4, "bounds": {"at_least": 0}}, "needs an upper bound"),
        ({"bounds": 30}, "0.3 for 30%"),
        ({"bounds": [0.1, 0.2]}, "reads two ways"),
        ({"fixed": ["TV"]}, "Did you mean 'tv'"),
        ({"geo_bounds": 0.1}, "Add `by_geo`"),
        ({"start": "2024-01-01"}, "needs an `end`"),
        ({"start": "2024-01-01", "end": "2124-01-01"}, "over 3 years"),
        ({"budget": 1e12}, "Check its unit"),
    ],
)
def test_bad_requests_are_refused_before_any_fit(mixed, keys, message):
    with pytest.raises(cm.InputError, match=message):
        Request(**keys).check(mixed)


def test_a_failed_fit_is_not_optimised(analyzer):
    with pytest.raises(cm.InputError, match="failed its health checks"):
        analyzer.optimize()


@given(st.integers(1, 3 * 10**9), st.sampled_from([0, 0.01, 0.3]), st.booleans())
def test_any_budget_is_spent_to_the_cent(mixed, cents, bounds, by_geo):
    request = Request(budget=cents / 100, bounds=bounds, by_geo=by_geo)
    window = find_window(mixed, request, 1)
    spend = window.current * cents / 100 / window.current.sum()
    rounded = in_cents(spend * (1 + 1e-9), request.region(window))
    assert np.round(100 * rounded).sum() == cents
    assert (rounded >= 0).all()
    np.testing.assert_allclose(rounded, spend, atol=0.1)


def test_a_more_precise_test_is_worth_more(market_fit):
    analyzer = cm.Analyzer(market_fit)
    candidates = [{"channel": "tv", "periods": 8, "se": se} for se in (0.05, 0.5, 1000)] + [
        {"channel": "search", "periods": 4, "multiplier": 2}
    ]
    # Within the usual bounds, TV is cut to its limit whatever a test finds.
    ranking = analyzer.next_tests(candidates, bounds=0.9).summary().set_index("se")
    gains = ranking["mean"]
    assert gains[0.05] > gains[0.5] > gains[1000] == pytest.approx(0, abs=1)
    before, after = (ranking[f"roi_width_{when}"] for when in ("before", "after"))
    roi = analyzer.roi().summary().loc["tv"]
    assert before[0.5] == pytest.approx(roi["upper"] - roi["lower"], rel=0.15)
    assert after[0.05] < after[0.5] < before[0.5]
    # The test measures a part of the ROI, so it teaches at most what a Normal reading of it would.
    assert after[0.5] > 0.9 / np.hypot(1 / before[0.5], 1 / (3.29 * 0.5))
