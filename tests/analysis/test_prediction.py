"""Predictions, forecasts and their scores, against plain NumPy and simulated markets."""

import json
from dataclasses import replace

import arviz
import numpy as np
import pandas as pd
import pytest
import reference
from scipy import fft, stats

import calmmm as cm
from calmmm.components.link import Log
from calmmm.inference.results import as_sample
from calmmm.model.evaluation import level_forecast
from calmmm.model.evaluation.predictor import Predictor
from calmmm.model.evaluation.scores import log_likelihoods
from calmmm.model.evaluation.stand_ins import usual_values

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
TABLE, _ = reference.mixed_table()
LATER = reference.mixed_table(periods=36, seed=3)[0][90:]


def test_parts_sum_to_the_prediction_in_every_cell(mixed_fit, mixed):
    analyzer = cm.Analyzer(mixed_fit)
    parts = analyzer.contribution(by=["period", "geo"]).summary()["mean"]
    prediction = analyzer.predict().summary()
    np.testing.assert_allclose(parts.groupby(["date", "geo"]).sum(), prediction["mean"])
    np.testing.assert_allclose(prediction["actual"], mixed.outcome.ravel())
    residual = (prediction["actual"] - prediction["mean"]).groupby("date").sum()
    np.testing.assert_allclose(analyzer.residuals().summary()["mean"], residual)


def test_the_table_as_a_plan_is_the_table(mixed_fit):
    analyzer = cm.Analyzer(mixed_fit)
    pd.testing.assert_frame_equal(analyzer.predict(TABLE).summary(), analyzer.predict().summary())


def test_a_what_if_equals_numpy_with_carryover_from_history(mixed_fit, mixed):
    analyzer, changed = cm.Analyzer(mixed_fit), LATER.assign(search=LATER["search"] * 2)
    changed["promo"] += 0.5
    before, after = (analyzer.predict(plan).draws[1, 7] for plan in (LATER, changed))
    draw = mixed_fit.draws.isel(chain=1, draw=7)

    def effect(plan):
        spend = pd.concat([TABLE, plan])["search"].to_numpy().reshape(-1, 3)
        return reference.effect(mixed_fit, draw, "search", spend)[30:]

    promo = draw["effect"].sel(regressor="promo") * 0.5 / mixed["treatments"][:, 0].std(axis=0)
    expected = (effect(changed) - effect(LATER) + promo.to_numpy()) * LATER[
        "basket"
    ].to_numpy().reshape(-1, 3)
    np.testing.assert_allclose(after - before, expected)


def test_absent_columns_are_refused_or_filled_openly(mixed_fit):
    analyzer, plan = cm.Analyzer(mixed_fit), LATER.drop(columns=["price", "tv_grp", "orders"])
    with pytest.raises(cm.InputError, match=r"lacks 'tv_grp', 'price'.*usual=True"):
        analyzer.predict(plan)
    prediction = analyzer.predict(plan, usual=True)
    assert "usual values stand in" in repr(prediction)
    np.testing.assert_allclose(
        prediction.summary()["mean"], analyzer.predict(LATER).summary()["mean"], rtol=0.1
    )
    with pytest.raises(cm.InputError, match="Add the rows from 2023-07-31"):
        analyzer.predict(LATER[3:])
    with pytest.raises(cm.InputError, match="spend of 'tv' but not 'tv_grp'"):
        analyzer.predict(TABLE.assign(tv_spend=TABLE["tv_spend"] * 1.1))
    stale = analyzer.predict(LATER.assign(tv_spend=LATER["tv_spend"] * 2))
    assert "follows the exposure" in repr(stale)


def test_the_trend_is_forecast_by_its_gaussian_conditional(market_fit):
    batch = {name: array[[7] * 4000] for name, array in as_sample(market_fit).flat.items()}
    predictor, stated = (
        Predictor(as_sample(market_fit)),
        market_fit.draws["stated"][0, 7].to_series(),
    )
    drawn = level_forecast.forecast_level(predictor, 6, batch)
    size, power = stated["trend_size[trend]"], stated["trend_smoothness[trend]"]

    def spectrum(length):
        return (2 - 2 * np.cos(np.pi * np.arange(1, length) / length)) ** -power

    span = 156 + 6 + level_forecast.MARGIN
    cosines = fft.dct(np.eye(span), norm="ortho", axis=0)[1:]
    variances = size**2 * spectrum(span) / (spectrum(156).sum() / 156)
    prior = cosines.T * variances @ cosines + 1e3  # Nothing is known of the level.

    # The trend is known up to a year before the end, and then seen through the noise.
    scale, kept = market_fit.terms["kpi_scale"].item(), stated["autocorrelation[noise]"]
    one = {name: array[:1] for name, array in batch.items()}
    residual = (market_fit.data["kpi"] - predictor.expect(one)[0])[:, 0] / scale
    seen, steps = (
        batch["trend"][0] + residual * (np.arange(156) >= 104),
        np.diff(np.eye(52), axis=0),
    )
    noise = np.linalg.inv(((1 - kept) ** 2 * np.eye(52) + kept * steps.T @ steps) / (1 - kept**2))
    noise = np.pad(noise * (batch["noise"][0] / scale) ** 2, (104, 0))
    gain = np.linalg.solve(prior[:156, :156] + noise, prior[:156, 156:162]).T
    spread = np.sqrt(np.diag(prior[156:162, 156:162] - gain @ prior[:156, 156:162]))
    assert (abs(drawn.mean(axis=0) - gain @ seen) < 4 * spread / np.sqrt(4000)).all()
    np.testing.assert_allclose(drawn.std(axis=0), spread, rtol=4 / np.sqrt(8000))


def test_forecasts_cover_and_widen():
    squares, widening = [], []
    for seed in range(4):
        market = cm.simulate(seed=seed, periods=182)
        analyzer = cm.Analyzer(
            cm.fit(cm.read_data(market.table[:156], **market.columns), draws=200)
        )
        table = analyzer.predict(market.table[156:]).summary()
        scores = analyzer.accuracy(market.table).loc["new"]
        error = table["actual"] - table["mean"]
        assert scores["wmape"] == pytest.approx(error.abs().sum() / table["actual"].sum(), rel=0.1)
        width = (table["upper"] - table["lower"]).to_numpy()
        squares.append(np.mean((error / (width / 3.29)) ** 2))
        widening.append(width[-4:].mean() / width[:4].mean())
    # An error lasts through a forecast, so each market counts as one Normal draw.
    assert stats.chi2.ppf(0.001, 4) < sum(squares) < stats.chi2.ppf(0.999, 4)
    assert min(widening) > 1.1


def test_accuracy_equals_numpy(mixed_fit, mixed):
    analyzer = cm.Analyzer(mixed_fit)
    mean = analyzer.in_kpi().predict().summary()["mean"].to_numpy().reshape(-1, 3)
    for national, axis in [(False, ()), (True, 1)]:
        actual, error = mixed["kpi"].sum(axis), (mixed["kpi"] - mean).sum(axis)
        expected = [
            1 - np.mean(error**2) / actual.var(),
            np.mean(abs(error) / actual),
            abs(error).sum() / actual.sum(),
        ]
        found = analyzer.accuracy(national=national).loc["training", ["r_squared", "mape", "wmape"]]
        np.testing.assert_allclose(found, expected)


def test_leave_one_out_densities_equal_dense_algebra(mixed_fit, mixed):
    draw, scale = mixed_fit.draws.isel(chain=1, draw=7), mixed_fit.terms["kpi_scale"].to_numpy()
    stated = {name.split("[")[0]: value for name, value in draw["stated"].to_series().items()}
    rough, kept = 2 - 2 * np.cos(np.pi * np.arange(30) / 30), stated["autocorrelation"]
    trend = np.append(0, rough[1:] ** -stated["trend_smoothness"])
    shared = stated["trend_size"] ** 2 * trend / trend.mean() + stated["shock_size"] ** 2 * (
        rough > 0
    )
    cosines = fft.dct(np.eye(30), norm="ortho", axis=0)
    covariance = (
        np.kron(cosines.T * shared @ cosines, np.outer(scale, scale))
        + np.kron(
            cosines.T * ((1 - kept**2) / ((1 - kept) ** 2 + kept * rough)) @ cosines,
            np.diag(draw["noise"] ** 2),
        )
        + np.kron(np.ones((30, 30)), np.diag(25 * scale**2))
    )
    effects = [
        reference.effect(
            mixed_fit,
            draw,
            name,
            mixed["exposure"][:, i],
            mixed["frequency"][:, i] if name == "video" else None,
        )
        # The likelihood also sees the part that is put down to demand.
        / draw["causal_share"].sel(channel=name).item()
        for i, name in enumerate(mixed.channels)
    ]
    regression = (mixed_fit.terms["regressors"] * draw["effect"]).sum("regressor")
    residual = (
        (mixed.arrays["kpi"] - sum(effects) - regression - mixed_fit.terms["kpi_center"])
        .to_numpy()
        .ravel()
    )
    for cell in (0, 40, 89):
        rest = np.arange(90) != cell
        whole, others = (
            stats.multivariate_normal(cov=covariance[np.ix_(kept, kept)]).logpdf(residual[kept])
            for kept in (rest | True, rest)
        )
        assert log_likelihoods(as_sample(mixed_fit))[1, 7].ravel()[cell] == pytest.approx(
            whole - others
        )


def test_arviz_reads_the_export_and_agrees_on_loo(market_fit):
    analyzer = cm.Analyzer(market_fit)
    exported = analyzer.to_arviz()
    assert arviz.loo(exported).elpd == pytest.approx(analyzer.loo().summary()["elpd"], abs=0.1)
    np.testing.assert_allclose(
        arviz.ess(exported, var_names="roi")["roi"], analyzer.roi().summary()["ess"], rtol=0.01
    )
    assert exported.posterior_predictive["kpi"].shape[2:] == exported.observed_data["kpi"].shape


def test_predictive_checks_see_an_outlier(market_fit):
    def p_values(fit):
        return cm.Analyzer(fit).predictive_checks().summary()["p_value"]

    assert p_values(market_fit).between(0.01, 0.99).all()
    broken = reference.with_kpi(market_fit, lambda kpi: kpi * (1 + np.eye(156, 1, -50)))
    assert p_values(broken)["residuals: largest"] == 0


def test_under_a_log_outcome_parts_sum_and_plans_equal_numpy(mixed_fit, mixed):
    """The same draws, scaled down to be effects on the KPI's log."""
    level, old = mixed.arrays["kpi"].mean("date"), mixed_fit.draws
    scaled = {name: old[name] / level for name in ("coefficient", "effect", "noise")}
    draws = old.assign(scaled).assign(intercept=old["intercept"] / level + np.log(level) - 1)
    fit = replace(
        mixed_fit,
        spec=mixed_fit.spec.replace(outcome="log"),
        terms=mixed_fit.terms.assign(
            kpi_scale=mixed_fit.terms["kpi_scale"] / level, link=json.dumps(Log().record())
        ),
        draws=draws.drop_vars("incremental_outcome"),
    )
    analyzer = cm.Analyzer(fit)
    parts = analyzer.contribution(by="quarter").draws
    np.testing.assert_allclose(
        parts.mean(["chain", "draw"]).sum("name"), analyzer.predict(by="quarter").summary()["mean"]
    )
    np.testing.assert_allclose(parts.sum("date")[..., :4], analyzer.incremental_outcome().draws)

    plan = analyzer.optimize(bounds=0.5, force=True)
    shift = sum(
        sign
        * reference.effect(
            fit,
            fit.draws.isel(chain=1, draw=7),
            name,
            mixed["exposure"][:, i] * factor,
            mixed["frequency"][:, i] if name == "video" else None,
        )
        for i, (name, row) in enumerate(plan.summary().iterrows())
        for sign, factor in [(1, row["optimal"] / row["current"]), (-1, 1)]
    )
    assert plan.gain[1, 7] == pytest.approx(np.sum(mixed.outcome * np.expm1(shift)))
    assert plan.gain.mean() > 0
    # Video never saturates, so far out on its curve the outcome is astronomical.
    # The values are set, because so short a fit's draws differ from one processor to another.
    values = {"coefficient": 1, "decay": 0.5, "late_share": 0.3, "half_saturation": 1, "slope": 2}
    strong = replace(fit, draws=fit.draws.assign({n: 0 * old[n] + v for n, v in values.items()}))
    outcomes = cm.Analyzer(strong).optimize(force=True).outcomes
    searched = outcomes.curves.at(outcomes.window.current).slopes
    np.testing.assert_allclose(searched.mean(0), outcomes.at_current_spend.slopes.mean(0), 0.05)
    assert analyzer.optimize(start="2023-07-31", end="2023-10-01", force=True).gain.mean() > 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"price": LATER["price"] * 100}, "'price' reaches 1,.*unit"),
        ({"basket": LATER["basket"] / 100}, "'basket' reaches 0.*unit"),
        ({"search": LATER["search"] / 1000}, "'search' reaches .*unit"),
        ({"search": LATER["search"] * 1e6}, "'search' reaches .*unit"),
        ({"tv_spend": 0}, "'tv_grp' but no 'tv_spend'"),
        ({"video_spend": LATER["video_spend"].where(LATER.index > 92, 0)}, "but no 'video_spend'"),
        ({"tv_grp": 0}, "'tv_spend' but no 'tv_grp'"),
    ],
)
def test_a_plan_that_cannot_be_believed_is_refused(mixed_fit, change, message):
    analyzer, plan = cm.Analyzer(mixed_fit), LATER.assign(**change)
    with pytest.raises(cm.InputError, match=message):
        analyzer.predict(plan)
    with pytest.raises(cm.InputError, match=message):
        analyzer.optimize(flighting=plan, force=True)
    assert np.isfinite(analyzer.predict(plan, extrapolate=True).draws).all()


def test_a_seasonal_control_repeats_the_year_before_and_any_other_its_mean():
    data, weeks = cm.simulate().data, np.arange(182)
    noise = np.random.default_rng(0).normal(size=(182, 2))
    values = (noise + np.outer(5 * np.sin(2 * np.pi * weeks / 52), [1, 0]))[..., None]
    usual, misses = usual_values(values[:156], data, 182)
    np.testing.assert_allclose(usual[156:, 0], values[104:130, 0])
    np.testing.assert_allclose(usual[156:, 1], values[104:156, 1].mean())
    np.testing.assert_allclose(misses.std(axis=0).ravel(), [np.sqrt(2), 1], rtol=0.3)


def test_a_kpi_of_zero_has_no_percentage_error(market_fit):
    fit = reference.with_kpi(market_fit, lambda kpi: kpi * (np.arange(156)[:, None] % 12 > 0))
    scores = cm.Analyzer(fit).accuracy().loc["training"]
    table = (
        cm.Analyzer(replace(fit, draws=as_sample(fit).thin(400).draws))
        .predict()
        .summary()
        .query("actual > 0")
    )
    assert scores["mape"] == pytest.approx(abs(table["mean"] / table["actual"] - 1).mean())
    assert (scores["mape_cells"], scores["cells"]) == (143, 156)
