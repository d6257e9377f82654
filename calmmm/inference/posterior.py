"""Running the model through the sampler, and labelling what comes out."""

from collections.abc import Callable, Generator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from calmmm.components.parameters import Values
from calmmm.inference import warm_starts
from calmmm.inference.nuts.block import Step, run_block
from calmmm.inference.nuts.checkpoint import Checkpoint
from calmmm.inference.nuts.run import open_chains, rounds_of_draws
from calmmm.inference.nuts.warm_start import WarmStart
from calmmm.inference.settings import Sampling
from calmmm.inference.swaps import find_swaps
from calmmm.model.centring import uncentred
from calmmm.model.coordinates import completed_kpi, log_density, to_nodes
from calmmm.model.design.arrays import Arrays, Structure, count_coordinates
from calmmm.model.design.building import Design
from calmmm.model.evaluation.batches import map_draws, over_draws
from calmmm.model.evaluation.sample import SAMPLE
from calmmm.model.joint import Derived, Model
from calmmm.support.runtime import as_tensors, compiled, find_device, run_on, tf

Outputs = dict[str, np.ndarray]
DIMENSIONS = {
    "coefficient": ("channel", "geo"),
    "effect": ("regressor", "geo"),
    "drift": ("wave", "channel"),
    "test_roi": ("experiment",),
    "stated": ("prior",),
    "kpi": ("date", "geo"),
    "intercept": ("geo",),
    "noise": ("geo",),
    "trend": ("date",),
}
"""The baseline's other parts are by date, and anything else is by channel."""


class Progress(NamedTuple):
    """How sampling has gone so far."""

    statistics: xr.Dataset
    warm_start: xr.Dataset
    device: str
    warmup_gradients: int


def posterior_rounds(
    design: Design,
    settings: Sampling,
    warm_start: WarmStart | None = None,
    checkpoint: Checkpoint | None = None,
) -> Generator[tuple[xr.Dataset, Progress]]:
    """All draws so far, after each round of sampling."""
    device = find_device(settings.device)
    size = count_coordinates(design.arrays)
    arrays = run_on(device, as_tensors, design.arrays)
    programs = _posterior_programs(*_key(design))
    block, expand = (partial(run_on, device, program, arrays) for program in programs)
    random = np.random.default_rng([settings.seed, 1])
    cells = sum(design.arrays.kpi.shape)

    def expanded(positions: np.ndarray) -> Outputs:
        rows = positions.reshape(-1, size)
        flat = over_draws(expand, (rows, random.normal(size=(len(rows), cells))))
        return {name: a.reshape(*positions.shape[:2], *a.shape[1:]) for name, a in flat.items()}

    swaps = find_swaps(design)
    with open_chains(block, size, settings, device == "gpu", checkpoint, swaps) as chains:
        # The second program compiles on a spare core while the first does.
        compiling = chains.executor.submit(expanded, np.zeros((1, 1, size)))
        parts: list[tuple[xr.Dataset, xr.Dataset]] = []
        for *earlier, latest in rounds_of_draws(chains, settings, warm_start):
            compiling.result()
            trace = Step(*(array.swapaxes(0, 1) for array in latest))
            values = expanded(trace.position)
            parts = [*parts[: len(earlier)], (_label(design, values), _statistics(trace))]
            draws, statistics = (_one_after_another(kind) for kind in zip(*parts, strict=True))
            left = WarmStart.of(latest.position, latest.gradient, chains.step_size)
            recorded = warm_starts.record(design, left)
            yield draws, Progress(statistics, recorded, device, chains.warmup_gradients)


def prior_draws(design: Design, count: int, seed: int) -> xr.Dataset:
    # Where the table tells nothing, the uncentred coordinates are standard normals.
    nothing = {name: np.zeros_like(known) for name, known in design.arrays.information.items()}
    model = Model(design.structure, as_tensors(design.arrays._replace(information=nothing)))
    program = _prior_program(*_key(design))

    def draw(batch: tuple[np.ndarray, ...]) -> Values:
        positions, seeds, normals = batch
        values, parts, loc = program(model.arrays, (positions,))
        # The rest is not compiled: XLA takes up to 20 seconds over a random number generator.
        derived = Derived(parts, loc, model.variances(values))
        kpi = model.kpi(values, derived, with_latent_cells=False).sample(seed=seeds[0])
        return {**model.whole_draw(values, derived, kpi, normals), "kpi": kpi}

    random = np.random.default_rng(seed)
    positions = random.normal(size=(count, count_coordinates(design.arrays)))
    seeds = random.integers(2**31, size=(count, 2), dtype=np.int32)
    normals = random.normal(size=(count, sum(design.arrays.kpi.shape)))
    scores = positions[:, : len(design.assumptions)]
    values = over_draws(draw, (positions, seeds, normals)) | {"scores": scores}
    return _one_after_another([_label(design, {name: a[None] for name, a in values.items()})])


def _key(design: Design) -> tuple[Structure, tuple]:
    """What a compiled program is specific to. Keyed on it, the caches bound their memory."""
    return design.structure, tuple(array.shape for array in tf.nest.flatten(design.arrays))


@lru_cache(maxsize=8)
def _posterior_programs(structure: Structure, _shapes: tuple) -> tuple[Callable, Callable]:
    def block(arrays: Arrays, *arguments: Any) -> Step:
        return run_block(partial(log_density, structure, arrays), *arguments)

    def expand(arrays: Arrays, position: tf.Tensor, normals: tf.Tensor) -> Values:
        model = Model(structure, arrays)
        position, _ = uncentred(model, position)
        values = model.parameters(to_nodes(model, position)[0])
        derived = model.derive(values)
        kpi = completed_kpi(arrays, position, derived.loc)
        scores = position[: arrays.splines.shape[0]]
        return {**model.whole_draw(values, derived, kpi, normals), "scores": scores}

    return compiled(block), map_draws(expand)


@lru_cache(maxsize=8)
def _prior_program(structure: Structure, _shapes: tuple) -> Callable:
    def derive(arrays: Arrays, position: tf.Tensor) -> tuple[Values, Values, tf.Tensor]:
        model = Model(structure, arrays)
        values = model.parameters(to_nodes(model, position)[0])
        derived = model.derive(values)
        return values, derived.parts, derived.loc

    return map_draws(derive)


def _label(design: Design, values: Outputs) -> xr.Dataset:
    """Draws by (chain, draw, ...), in the units of the KPI after its link."""
    terms = design.terms
    scores = np.moveaxis(values.pop("scores"), -1, 0)
    pairs = zip(design.assumptions, scores, strict=True)
    values["stated"] = np.stack([each.parameter.prior.at_scores(own) for each, own in pairs], -1)
    values["causal_share"] = np.ones_like(values["incremental_outcome"])
    dimensions = DIMENSIONS | dict.fromkeys(design.arrays.bases, ("date",))
    arrays = {
        name: ((*SAMPLE, *dimensions.get(name, ["channel"])), array)
        for name, array in values.items()
    }
    draws = xr.Dataset(arrays, terms.coords)
    for name, array in draws.data_vars.items():
        if "geo" in array.dims:
            center = terms["kpi_center"] if name in ("intercept", "kpi") else 0
            draws[name] = array * terms["kpi_scale"] + center
    if "kpi" in draws:
        draws["kpi"] = xr.apply_ufunc(design.structure.link.to_kpi, draws["kpi"])
    return draws


def _statistics(trace: Step) -> xr.Dataset:
    """Under ArviZ's names."""
    statistics = {
        "lp": trace.log_density,
        "step_size": trace.step_size,
        "acceptance_rate": trace.acceptance,
        "n_steps": trace.leapfrogs.astype(int),
        "diverging": trace.diverging.astype(bool),
        "energy": trace.energy,
    }
    return xr.Dataset({name: (SAMPLE, a) for name, a in statistics.items()})


def _one_after_another(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    whole = xr.concat(parts, "draw")
    return whole.assign_coords({name: np.arange(whole.sizes[name]) for name in SAMPLE})
