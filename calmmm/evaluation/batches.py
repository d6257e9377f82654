"""Going through a sample's draws a batch at a time."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from calmmm.draws import Sample
from calmmm.runtime import LARGEST_BATCH, in_batches, over_draws

Batch = dict[str, np.ndarray]
"""Each variable of some draws, with the draw first. `number` counts draws through the chains."""
AnySample = TypeVar("AnySample", bound=Sample)

# A batch's arrays hold about this many numbers, and a result's draws at most that many.
BATCH_VALUES, RESULT_VALUES = 500_000, 5_000_000
FEWEST_DRAWS = 250


def count_draws(sample: Sample) -> int:
    return sample.draws.sizes["chain"] * sample.draws.sizes["draw"]


def thin(sample: AnySample, draws: int) -> AnySample:
    """At least this many evenly spaced draws, or all if there are too few."""
    return replace(sample, draws=sample.draws.thin(draw=max(count_draws(sample) // draws, 1)))


def affordable(values: int) -> int:
    """How many draws a result can hold that has this many values for each."""
    return max(RESULT_VALUES // values, FEWEST_DRAWS)


def thin_for(sample: AnySample, values: int) -> AnySample:
    return thin(sample, affordable(values))


def flatten(sample: Sample) -> Batch:
    count = count_draws(sample)
    flat = {str(n): a.to_numpy().reshape(count, *a.shape[2:]) for n, a in sample.draws.items()}
    return flat | {"number": np.arange(count)}


def gather(
    sample: Sample, compute: Callable[[Batch], np.ndarray], by_cell: bool = True
) -> np.ndarray:
    """What `compute` gives, by chain and draw. Batches are small if it holds arrays `by_cell`."""
    size = _batch_size(sample) if by_cell else LARGEST_BATCH
    gathered = over_draws(compute, flatten(sample), size)
    return gathered.reshape(sample.draws.sizes["chain"], -1, *gathered.shape[1:])


def average(sample: Sample, compute: Callable[[Batch], np.ndarray]) -> np.ndarray:
    """The mean over draws of what `compute` gives, none of which is kept."""
    batches = in_batches(compute, flatten(sample), _batch_size(sample))
    return sum((values.sum(axis=0) for values in batches), np.zeros(())) / count_draws(sample)


def _batch_size(sample: Sample) -> int:
    return min(math.ceil(BATCH_VALUES / sample.data["spend"].size), LARGEST_BATCH)
