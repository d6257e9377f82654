"""Channels that move together trade places, and the posterior stays as it is."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import calmmm as cm
from calmmm.inference.swaps import find_swaps
from calmmm.model.centring import uncentred
from calmmm.model.coordinates import log_density, to_nodes
from calmmm.model.design.arrays import count_coordinates
from calmmm.model.design.building import build_design
from calmmm.support.runtime import tf

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")


def twins(**keywords):
    """TV and social, with social spending 1.5 times as much."""
    market = cm.simulate(channels=3, **keywords)
    spend = market.spend.copy()
    spend[..., 2] = 1.5 * spend[..., 1]
    return replace(market, spend=spend).data


def test_only_channels_that_move_together_and_have_one_form_are_swapped():
    assert not find_swaps(build_design(cm.simulate().data, cm.ModelSpec()))
    assert not find_swaps(build_design(twins(), cm.ModelSpec(carryover={"tv": "delayed"})))
    assert len(find_swaps(build_design(twins(), cm.ModelSpec()))) == 1


@pytest.mark.parametrize("geos", [1, 3])
def test_a_swap_is_its_own_inverse_and_keeps_the_likelihood(geos):
    design = build_design(twins(geos=geos, periods=30), cm.ModelSpec(outcome="additive"))
    (swap,) = find_swaps(design)
    positions = np.random.default_rng(0).normal(size=(20, count_coordinates(design.arrays)))
    swapped, there = swap(positions)
    returned, back = swap(swapped)
    np.testing.assert_allclose(returned, positions, atol=1e-9)
    np.testing.assert_allclose(there, -back, atol=1e-9)

    def log_likelihood(rows):
        model = cm.build_model(design.data, design.spec)
        scores, log_jacobian = uncentred(model, tf.constant(rows))
        density = log_density(model.structure, model.arrays, tf.constant(rows))
        return density - log_jacobian - to_nodes(model, scores)[1]

    np.testing.assert_allclose(log_likelihood(swapped), log_likelihood(positions), rtol=0.02)


def test_the_jacobian_keeps_a_known_distribution():
    design = build_design(twins(), cm.ModelSpec())
    (swap,) = find_swaps(design)
    random = np.random.default_rng(0)
    positions = random.normal(size=(50_000, count_coordinates(design.arrays)))
    swapped, log_jacobian = swap(positions)
    log_odds = np.sum(positions**2 - swapped**2, axis=1) / 2 + log_jacobian
    accepted = random.logistic(size=len(positions)) < log_odds
    assert accepted.mean() > 0.2
    for place in swap.strengths:
        after = np.where(accepted, swapped[:, place], positions[:, place])
        assert stats.kstest(after, "norm").pvalue > 1e-3


def test_every_chain_gives_twins_the_same_answer():
    """Their spend is the same, so by symmetry their posteriors are."""
    market = cm.simulate(seed=3003, noise=0.01)
    spend = market.spend.copy()
    spend[..., 3] = spend[..., 1]
    roi = cm.Analyzer(cm.fit(replace(market, spend=spend).data, draws=300)).roi().draws
    is_ahead = roi.sel(channel="tv") > roi.sel(channel="video")
    # Each of a chain's 60 offers of a swap is like the toss of a coin.
    np.testing.assert_allclose(is_ahead.mean("draw"), 0.5, atol=4 * 0.5 / np.sqrt(60))
