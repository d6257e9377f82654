"""A whole run: warm up, then draw until the caller is content."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from calmmm.errors import logger
from calmmm.inference.nuts import tuning
from calmmm.inference.nuts.block import Step
from calmmm.inference.nuts.chains import Block, Chains, Jump, join
from calmmm.inference.nuts.checkpoint import Checkpoint
from calmmm.inference.nuts.metric import Metric
from calmmm.inference.nuts.warm_start import WarmStart
from calmmm.inference.settings import FIRST_DRAWS, FURTHER_DRAWS, MOST_DRAWS, Sampling
from calmmm.support.runtime import CORES

# Above this share of divergent draws, the run starts over with smaller steps, up to a few times.
TOLERATED_DIVERGENCES = 0.005
MOST_RESTARTS = 3
# Past this many gradients a draw, trying again would take hours and seldom helps.
HOPELESS_LEAPFROGS = 300


@contextmanager
def open_chains(
    block: Block,
    size: int,
    settings: Sampling,
    batched: bool,
    checkpoint: Checkpoint | None = None,
    jumps: Sequence[Jump] = (),
) -> Iterator[Chains]:
    """Chains at random starts, with their threads and progress bar."""
    random = np.random.default_rng(settings.seed)
    start = Chains.starting_at(random.normal(scale=0.5, size=(settings.chains, size)))
    executor = ThreadPoolExecutor(min(settings.chains, CORES))
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    bar = tqdm(total=0, unit="step", leave=False, disable=not watched)
    # BLAS threads would spin on the cores that the chains need.
    with threadpool_limits(1, "blas"), bar:
        try:
            batch = settings.chains if batched else 1
            metric = Metric.identity(size)
            yield Chains(block, executor, random, batch, start, metric, bar, checkpoint, jumps)
        finally:
            executor.shutdown(cancel_futures=True)


def rounds_of_draws(
    chains: Chains, settings: Sampling, warm_start: WarmStart | None = None
) -> Iterator[list[Step]]:
    """The rounds kept so far. Unless `draws` is fixed, more follow for as long as wanted."""
    stage = "Warming up from the previous fit" if warm_start else "Compiling and warming up"
    _announce(chains, stage, tuning.warmup_steps(warm_start))
    tuning.warm_up(chains, warm_start)
    rounds: list[Step] = []
    stage = "Sampling"
    restarts = 0
    while sum(len(part.position) for part in rounds) < (settings.draws or MOST_DRAWS):
        steps = FURTHER_DRAWS if rounds else settings.draws or FIRST_DRAWS
        _announce(chains, stage, steps)
        kept = sum(part.diverging.size for part in rounds) + steps * settings.chains
        allowed = TOLERATED_DIVERGENCES * kept - sum(part.diverging.sum() for part in rounds)
        blocks: list[Step] = []
        for block in tuning.draw(chains, steps):
            blocks.append(block)
            allowed -= block.diverging.sum()
            hopeless = block.leapfrogs.mean() > HOPELESS_LEAPFROGS
            # A round that will be thrown away is not drawn to its end.
            if restart := allowed < 0 and restarts < MOST_RESTARTS and not hopeless:
                break
        if restart:
            tuning.limit_step_size(chains, chains.step_size / 2)
            rounds = []
            stage = "Sampling again with smaller steps"
            restarts = restarts + 1
            continue
        rounds = [*rounds, join(blocks, axis=0)]
        yield rounds
        if hopeless:
            return
        stage = "Sampling on until ROI converges"


def _announce(chains: Chains, stage: str, steps: int) -> None:
    if chains.progress.disable:
        logger.info("%s: %d steps a chain", stage, steps)
    else:
        chains.progress.set_description(stage, refresh=False)
        chains.progress.reset(steps)
