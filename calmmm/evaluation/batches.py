"""Going through a sample's draws a batch at a time."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np

from calmmm.draws import Sample
from calmmm.runtime import return_freed_memory

Batch = dict[str, np.ndarray]
"""Each variable of some draws, with the draw first. `number` counts draws through the chains."""
AnySample = TypeVar("AnySample", bound=Sample)

# A batch's arrays hold about this many numbers, and a result's draws at most that many.
BATCH_VALUES, RESULT_VALUES = 500_000, 5_000_000
LARGEST_BATCH, FEWEST_DRAWS = 100, 250


def count_draws(sample: Sample) -> int:
    return sample.draws.sizes["chain"] * sample.draws.sizes["draw"]


def thin(sample: AnySample, draws: int) -> AnySample:
    """At least this many evenly spaced draws, or all if there are too few."""
    return replace(sample, draws=sample.draws.thin(draw=max(count_draws(sample) // draws, 1)))


def thin_for(sample: AnySample, values: int) -> AnySample:
    """As many draws as a result can hold that has this many values for each."""
    return thin(sample, max(RESULT_VALUES // values, FEWEST_DRAWS))


def flatten(sample: Sample) -> Batch:
    count = count_draws(sample)
    flat = {str(n): a.to_numpy().reshape(count, *a.shape[2:]) for n, a in sample.draws.items()}
    return flat | {"number": np.arange(count)}


def gather(sample: Sample, compute: Callable[[Batch], np.ndarray]) -> np.ndarray:
    """What `compute` gives, by chain, draw and its other dimensions."""
    gathered = None
    for rows, values in _computed(sample, compute):
        if gathered is None:
            gathered = np.empty((count_draws(sample), *values.shape[1:]))
        gathered[rows] = values
    assert gathered is not None
    return_freed_memory()
    return gathered.reshape(sample.draws.sizes["chain"], -1, *gathered.shape[1:])


def average(sample: Sample, compute: Callable[[Batch], np.ndarray]) -> np.ndarray:
    """The mean over draws of what `compute` gives, none of which is kept."""
    sums = (values.sum(axis=0) for _, values in _computed(sample, compute))
    return sum(sums, np.zeros(())) / count_draws(sample)


def _computed(
    sample: Sample, compute: Callable[[Batch], np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    flat, count = flatten(sample), count_draws(sample)
    size = min(math.ceil(BATCH_VALUES / sample.data["spend"].size), LARGEST_BATCH)

    def run(first: int) -> tuple[np.ndarray, np.ndarray]:
        # The last batch is padded, because another size would be compiled anew.
        rows = np.arange(first, first + size).clip(max=count - 1)
        values = compute({name: array[rows] for name, array in flat.items()})
        return rows[: count - first], values[: count - first]

    yield run(0)
    cores = os.cpu_count() or 1
    with ThreadPoolExecutor(cores) as executor:
        # A few batches at a time, or finished ones could pile up.
        for first in range(size, count, 4 * cores * size):
            yield from executor.map(run, range(first, count, size)[: 4 * cores])
