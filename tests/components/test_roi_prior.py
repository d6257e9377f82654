"""The default ROI prior admits no effect, and learns its scale."""

import numpy as np
import pytest
from scipy import stats

import calmmm as cm
from calmmm.components.roi_prior import RELATIVE
from calmmm.diagnostics.learning import with_evidence
from calmmm.inference.results import as_sample
from calmmm.model.centring import uncentred
from calmmm.model.coordinates import to_nodes
from calmmm.model.design.arrays import count_coordinates
from calmmm.support.runtime import tf

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")


def test_the_relative_prior_is_the_mixture_that_the_manual_gives():
    random = np.random.default_rng(0)
    parts = [
        random.lognormal(np.log(0.004), 1.2, 1000),
        random.lognormal(np.log(0.2), 1.1, 600),
        random.lognormal(0, 0.6, 7600),
        random.lognormal(0, 1.4, 800),
    ]
    draws = RELATIVE.prior.scaled(3).at_scores(random.normal(size=10_000))
    assert stats.ks_2samp(draws, 3 * np.concatenate(parts)).pvalue > 1e-3


def test_a_default_roi_is_the_typical_times_its_own_and_a_stated_one_is_not():
    spec = cm.ModelSpec(roi_priors={"tv": {"mean": 2, "sd": 1}}, follows_demand=False)
    prior = cm.sample_prior(cm.simulate().data, spec, draws=4000)
    roi, stated = cm.Analyzer(prior).roi().draws, prior.draws["stated"]
    typical = stated.sel(prior="typical_roi[all channels]")
    product = typical * stated.sel(prior="strength[video]")
    np.testing.assert_allclose(roi.sel(channel="video"), product, rtol=1e-2)
    np.testing.assert_allclose(roi.sel(channel="tv"), stated.sel(prior="strength[tv]"), rtol=1e-4)
    assert set(with_evidence(as_sample(prior))["evidence"].to_numpy()) == {"prior"}

    chances = cm.Analyzer(prior).chance_of_effect()
    assert chances.summary().index.tolist() == ["search", "social", "video"]
    np.testing.assert_allclose(chances.summary(), 0.908, atol=0.025)
    assert chances.notes == ("Before the table was seen, each chance was about 91%.",)


@pytest.mark.parametrize("typical_score", [-2.5, 1, 2.5])
def test_the_sampler_can_move_the_typical_roi_and_leave_every_roi_in_place(typical_score):
    model = cm.build_model(
        cm.simulate().data, cm.ModelSpec(roi_priors={"tv": {"mean": 2, "sd": 1}})
    )
    (place,) = next(node.positions for node in model.structure.nodes if node.name == "typical_roi")
    positions = np.random.default_rng(0).normal(size=(50, count_coordinates(model.arrays)))

    def roi_at(score):
        positions[:, place] = score
        return to_nodes(model, uncentred(model, tf.constant(positions))[0])[0]["roi"]

    np.testing.assert_allclose(roi_at(typical_score), roi_at(0), rtol=0.05)


@pytest.mark.parametrize("scale", [0.2, 30])
def test_rois_far_from_the_usual_are_found(scale):
    market = cm.simulate(noise=0.004, roi_scale=scale)
    fit = cm.fit(market.data, draws=500)
    roi = cm.Analyzer(fit).roi().summary()
    assert (abs(roi["mean"] - market.true_roi) < 3 * roi["sd"]).all()
    assert np.log(roi["median"] / market.true_roi).mean() == pytest.approx(0, abs=0.3)
    assert not {"prior_conflict", "implausible_roi"} & {c.name for c in fit.health.having("warn")}


def test_a_channel_that_does_nothing_is_told_from_one_that_works():
    market = cm.simulate(noise=0.004, useless=1)
    analyzer = cm.Analyzer(cm.fit(market.data, draws=500))
    assert analyzer.roi().summary().loc["video", "lower"] < 0.05
    chances = analyzer.chance_of_effect().summary()["probability"]
    assert chances["video"] < 0.6
    assert chances["tv"] > 0.99


def test_with_no_default_prior_the_chance_is_refused():
    prior = cm.sample_prior(cm.simulate(periods=40).data, cm.ModelSpec(preset="meridian"), draws=10)
    with pytest.raises(cm.InputError, match="Only the default prior"):
        cm.Analyzer(prior).chance_of_effect()
