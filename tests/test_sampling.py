"""The real sampler, on targets whose answer is known."""

from functools import partial

import numpy as np
import pytest
from arviz_stats.base import array_stats

from calmmm.runtime import compiled, tf
from calmmm.sampling.block import run_block
from calmmm.sampling.chains import join
from calmmm.sampling.metric import Metric
from calmmm.sampling.run import open_chains, rounds_of_draws
from calmmm.sampling.settings import Sampling

SIZE = 12
RANDOM = np.random.default_rng(0)
MEAN = RANDOM.normal(size=SIZE)
ROOT = np.geomspace(0.1, 100, SIZE)[:, None] * (np.eye(SIZE) + RANDOM.normal(size=(SIZE, 1)))


def skewed(position):
    """Correlated and badly scaled. Whitened, each coordinate is the log of a Gamma(3)."""
    white = tf.matmul(tf.reshape(position - MEAN, [-1, SIZE]), np.linalg.inv(ROOT).T)
    return tf.reshape(tf.reduce_sum(3 * white - tf.exp(white), -1), position.shape[:-1])


BLOCK = compiled(partial(run_block, skewed))


def sample(batched=False, **settings):
    settings = Sampling(**settings)
    with open_chains(BLOCK, SIZE, settings, batched) as chains:
        return join(list(rounds_of_draws(chains, settings))[-1], axis=0)


@pytest.mark.parametrize("batched", [False, True])
def test_moments_are_within_monte_carlo_error(batched):
    trace = sample(batched, draws=1000)
    gamma = np.exp((trace.position - MEAN) @ np.linalg.inv(ROOT).T)
    for values, truth in [(gamma, 3), ((gamma - 3) ** 2, 3)]:
        error = array_stats.mcse(values, chain_axis=1, draw_axis=0)
        assert (np.abs(values.mean(axis=(0, 1)) - truth) < 4 * error).all()
    assert array_stats.ess(gamma, chain_axis=1, draw_axis=0).min() > 1000


def test_a_seed_fixes_the_draws():
    first, again, other = (sample(draws=30, seed=seed).position for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert first.shape == (30, 4, SIZE)
    assert not np.allclose(first, other)


def test_the_metric_whitens_a_gaussian():
    white = RANDOM.normal(size=(20_000, SIZE))
    metric = Metric.learn(white @ ROOT.T, -white @ np.linalg.inv(ROOT))
    whitened = metric.stretched(ROOT.T / metric.scale, -1)
    np.testing.assert_allclose(whitened.T @ whitened, np.eye(SIZE), atol=0.05)
