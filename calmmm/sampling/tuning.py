"""Choosing the metric, the step size and the depth of trees."""

import math

import numpy as np

from calmmm.sampling.block import DEEPEST_TREE, Step, Tuning
from calmmm.sampling.chains import Chains, join, select
from calmmm.sampling.metric import Metric

TARGET_ACCEPTANCE = 0.8
# Steps, deepest tree and adaptation rate of each stage, after which the metric is learned again.
# Early trees are kept shallow: under a poor metric they would take most of the run's time.
STAGES = ((15, 3, 1.0), (15, 4, 1.0), (20, 4, 1.0), (25, 5, 0.6), (50, 6, 0.4), (100, 7, 0.3))
FIRST_STEP_SIZE = 0.01
STEP_SIZE_STEPS = 24
WARMUP_STEPS = 1 + sum(steps for steps, *_ in STAGES) + STEP_SIZE_STEPS
# On a standard normal a path turns back after a time of pi, and is home again at 2 pi, where NUTS
# can miss the turn and run on for hundreds of steps. Paths in this range give the best draws.
SHORTEST_PATH, BEST_PATH = 4.0, 5.4


def warm_up(chains: Chains) -> None:
    """Leave the chains in the posterior, with one metric and one step size."""
    _adapt(chains, 1, 1, 0.0)
    limit_step_size(chains, FIRST_STEP_SIZE)
    traces: list[Step] = []
    for steps, deepest, rate in STAGES:
        traces.append(_adapt(chains, steps, deepest, rate))
        history = join(traces, axis=0)
        # Early draws are still on their way to the posterior.
        recent = select(history, slice(len(history.position) * 2 // 5, None))
        chains.metric = Metric.learn(np.vstack(recent.position), np.vstack(recent.gradient))
    step_sizes = _adapt(chains, STEP_SIZE_STEPS, DEEPEST_TREE, 0.3).step_size
    limit_step_size(chains, np.exp(np.log(step_sizes[STEP_SIZE_STEPS // 3 :]).mean()))


def limit_step_size(chains: Chains, largest: float) -> None:
    """Take the step size up to `largest` whose trees end nearest the best path."""
    step_size = min(largest, BEST_PATH / (2 ** _depth_for(SHORTEST_PATH, largest) - 1))
    chains.state = chains.state._replace(step_size=np.full_like(chains.state.step_size, step_size))


def draw(chains: Chains, steps: int) -> Step:
    """Steps with nothing adapted, which are therefore draws from the posterior."""
    depth = _depth_for(4 * SHORTEST_PATH, chains.step_size)
    return chains.advance(Tuning(steps, depth, TARGET_ACCEPTANCE, 0.0))


def _adapt(chains: Chains, steps: int, deepest: int, rate: float) -> Step:
    depth = min(deepest, _depth_for(SHORTEST_PATH, chains.step_size))
    return chains.advance(Tuning(steps, depth, TARGET_ACCEPTANCE, rate))


def _depth_for(path: float, step_size: float) -> int:
    return min(math.ceil(math.log2(path / step_size + 1)), DEEPEST_TREE)
