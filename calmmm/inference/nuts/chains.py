"""Running the compiled block for every chain: in threads on a CPU, as one batch on a GPU."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
from tqdm import tqdm

from calmmm.inference.nuts.block import BLOCK_STEPS, Step, Tuning
from calmmm.inference.nuts.checkpoint import Checkpoint
from calmmm.inference.nuts.metric import Metric

Block = Callable[[Step, Metric, Tuning, np.ndarray], Step]
Jump = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""A move between modes that is its own inverse: the new positions, and their log Jacobians."""
STEPS_BETWEEN_JUMPS = 5


def join(traces: Sequence[Step], axis: int) -> Step:
    return Step(*(np.concatenate(parts, axis) for parts in zip(*traces, strict=True)))


def select(trace: Step, index: object) -> Step:
    return Step(*(array[index] for array in trace))


@dataclass
class Chains:
    block: Block
    executor: Executor
    random: np.random.Generator
    batch: int  # How many chains one call of the block advances.
    state: Step
    metric: Metric
    progress: tqdm
    checkpoint: Checkpoint | None = None
    jumps: Sequence[Jump] = ()
    warmup_gradients: int = 0

    @staticmethod
    def starting_at(positions: np.ndarray) -> Step:
        # A density far below any real one, and a tiny step: the first move, which is then always
        # accepted, goes nowhere but finds the true density and gradient.
        zeros = np.zeros(len(positions))
        return Step(positions, zeros - 1e300, 0 * positions, zeros + 1e-12, *[zeros] * 4)

    def blocks(self, tuning: Tuning) -> Iterator[Step]:
        """Take `tuning.steps` steps in every chain. Each block is by (step, chain, ...)."""
        length = STEPS_BETWEEN_JUMPS if self.jumps else BLOCK_STEPS
        for done in range(0, tuning.steps, length):
            block = tuning._replace(steps=min(length, tuning.steps - done))
            trace = self._advance(self.state, block)
            self.state = select(trace, -1)
            if self.jumps:
                self._jump()
            self.progress.update(block.steps)
            yield trace

    def _advance(self, start: Step, tuning: Tuning) -> Step:
        calls = len(start.position) // self.batch
        seeds = self.random.integers(2**31, size=(calls, BLOCK_STEPS, 2), dtype=np.int32)
        run = partial(self._run_all, start, tuning, seeds)
        # The metric follows from earlier blocks, but its last bits vary with the processor.
        inputs = (start.position, tuning, seeds)
        return self.checkpoint.recall(inputs, run) if self.checkpoint else run()

    def _jump(self) -> None:
        """Offer each chain one jump, which leaves the posterior as it is."""
        jump = self.jumps[int(self.random.integers(len(self.jumps)))]
        positions, log_jacobian = jump(self.state.position)
        landed = select(self._advance(self.starting_at(positions), Tuning(1, 1, 0.0, 0.0)), -1)
        landed = landed._replace(step_size=self.state.step_size)
        log_odds = landed.log_density - self.state.log_density + log_jacobian
        # Barker's rule, so that a chain picks between equal modes at random, and not in turn.
        accepted = self.random.logistic(size=len(positions)) < log_odds
        both = join([self.state, landed], axis=0)
        self.state = select(both, np.arange(len(positions)) + len(positions) * accepted)

    def _run_all(self, start: Step, tuning: Tuning, seeds: np.ndarray) -> Step:
        firsts = range(0, len(start.position), self.batch)
        starts = [select(start, slice(first, first + self.batch)) for first in firsts]
        return join(list(self.executor.map(partial(self._run, tuning), starts, seeds)), 1)

    def _run(self, tuning: Tuning, start: Step, seeds: np.ndarray) -> Step:
        metric = self.metric
        whitened = start._replace(gradient=metric.stretched(start.gradient * metric.scale, 1))
        # As arrays, because TensorFlow would compile each new Python number in.
        trace = self.block(whitened, metric, Tuning(*map(np.asarray, tuning)), seeds)
        trace = Step(*(np.asarray(array)[: tuning.steps] for array in trace))
        return trace._replace(
            position=start.position + metric.scale * metric.stretched(trace.position, 1),
            gradient=metric.stretched(trace.gradient, -1) / metric.scale,
        )

    @property
    def step_size(self) -> float:
        return float(np.median(self.state.step_size))
