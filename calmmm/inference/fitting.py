"""From data and a spec to draws. TensorFlow loads only once both have been accepted."""

import hashlib
import os
import time
import warnings
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from calmmm.data.dataset import Data
from calmmm.diagnostics.convergence import check_convergence, more_draws_would_help
from calmmm.diagnostics.learning import with_evidence
from calmmm.diagnostics.plausibility import check_prior_baseline
from calmmm.diagnostics.slips import require_no_slips
from calmmm.errors import HealthWarning, logger
from calmmm.inference import warm_starts
from calmmm.inference.results import Fit, PriorSample, load
from calmmm.inference.settings import (
    FIRST_DRAWS,
    FURTHER_DRAWS,
    Device,
    Sampling,
    affordable_draws,
)
from calmmm.inference.storage import Run, last_good
from calmmm.model.design.arrays import count_coordinates
from calmmm.model.design.building import Design, build_design
from calmmm.model.evaluation.sample import Sample
from calmmm.spec.model_spec import DEFAULT_SPEC, ModelSpec
from calmmm.support.validation import checked_keywords
from calmmm.support.verdict import Health

if TYPE_CHECKING:
    from calmmm.model.joint import Model


@checked_keywords
def fit(
    data: Data,
    spec: ModelSpec = DEFAULT_SPEC,
    *,
    seed: int = 0,
    chains: int = 4,
    draws: int | None = None,
    device: Device = "auto",
    previous: Fit | str | os.PathLike[str] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Fit:
    """Sample the posterior with NUTS, and check the result.

    Args:
        data: The table, from `read_data`.
        spec: What the model assumes.
        seed: The same seed gives the same draws on the same machine and versions.
        chains: The number of chains.
        draws: The number of draws in each chain. Left out, it is 1,000, and then more until ROI
            has converged, up to 5,000.
        device: `cpu`, `gpu`, or `auto` for a GPU if there is one.
        previous: An earlier fit, or its file or folder, for a warm start. That shortens warm-up
            and does not change the posterior.
        checkpoint: A folder for checkpoints. The same call then resumes an interrupted fit, and
            gives the same draws.

    Returns:
        The fit. A `HealthWarning` says if any of its checks warned or failed.

    Example:
        ```python
        fit = cm.fit(data, seed=1)
        print(fit.health)
        ```
    """
    settings = Sampling(seed=seed, chains=chains, draws=draws, device=device)
    if previous is not None and not isinstance(previous, Fit):
        previous = load(last_good(previous))
    result = fit_from(data, spec, settings, previous.warm_start if previous else None, checkpoint)
    _warn_of(result.health)
    return result


def fit_from(
    data: Data,
    spec: ModelSpec,
    settings: Sampling,
    start: xr.Dataset | None = None,
    folder: str | os.PathLike[str] | None = None,
) -> Fit:
    """A fit from another's `warm_start`, with its verdict left for the caller to announce."""
    started = time.perf_counter()
    design = build_design(data, spec)
    require_no_slips(design.frame)
    for choice in design.chosen:
        logger.info("%s", choice.advice)
    inputs = inputs_hash(data, spec, settings)
    wanted = settings.draws or FIRST_DRAWS
    most_draws = affordable_draws(settings.chains, wanted, _numbers_in_a_draw(design))
    warm_start = None if start is None else warm_starts.recall(design, start)
    building = time.perf_counter() - started
    from calmmm.diagnostics.review import review
    from calmmm.inference import posterior
    from calmmm.inference.nuts.checkpoint import Checkpoint
    from calmmm.inference.splitting import with_causal_effects
    from calmmm.support.runtime import VERSIONS

    started = time.perf_counter()
    versions = {"calmmm": version("calmmm"), **VERSIONS}
    checkpoint = None
    if folder is not None:
        checkpoint = Checkpoint(Path(folder), f"{inputs} {versions} {_model_hash(design)}")
    with closing(posterior.posterior_rounds(design, settings, warm_start, checkpoint)) as rounds:
        for draws, progress in rounds:
            sample = Sample(data, design.spec, design.terms, draws)
            checks = check_convergence(sample, progress.statistics, settings.draws is not None)
            has_room = draws.sizes["draw"] + FURTHER_DRAWS <= most_draws
            if not (has_room and more_draws_would_help(checks)):
                break
    sample = with_causal_effects(sample, settings.seed)
    sample = replace(sample, terms=with_evidence(sample))
    run = Run(
        fit_seconds=building + time.perf_counter() - started,
        divergences=progress.statistics["diverging"].sum().item(),
        device=progress.device,
        resumed_from_block=checkpoint.replayed if checkpoint else 0,
        warm_started=warm_start is not None,
        warmup_gradients=progress.warmup_gradients,
        seed=settings.seed,
        chains=settings.chains,
        draws=draws.sizes["draw"],
        versions=versions,
        data_hash=data.fingerprint(),
        inputs_hash=inputs,
    )
    return Fit(
        data=data,
        spec=design.spec,
        health=Health(checks=[*checks, *review(sample), *design.chosen]),
        draws=sample.draws,
        run=run,
        statistics=progress.statistics,
        terms=sample.terms,
        # Chains that did not converge would lead the next fit to wherever they were caught.
        warm_start=progress.warm_start if Health(checks=checks).passed else xr.Dataset(),
    )


def inputs_hash(data: Data, spec: ModelSpec, settings: Sampling) -> str:
    records = [record.model_dump_json() for record in (data.columns, spec, settings)]
    return hashlib.sha256(repr([data.fingerprint(), *records]).encode()).hexdigest()


@checked_keywords
def sample_prior(
    data: Data, spec: ModelSpec = DEFAULT_SPEC, *, draws: int = 1000, seed: int = 0
) -> PriorSample:
    """Draw parameters and a KPI from the joint distribution, before it has seen the KPI.

    Args:
        data: The table, for its media and its scales.
        spec: What the model assumes.
        draws: The number of draws.
        seed: The same seed gives the same draws.

    Returns:
        The draws, which an `Analyzer` reads as it does a fit.

    Example:
        ```python
        cm.Analyzer(cm.sample_prior(data, draws=100)).roi()
        ```
    """
    Sampling(draws=draws, seed=seed)
    design = build_design(data, spec)
    affordable_draws(1, draws, _numbers_in_a_draw(design) + design.arrays.kpi.size)
    from calmmm.inference import posterior
    from calmmm.inference.splitting import with_causal_effects

    sample = Sample(data, design.spec, design.terms, posterior.prior_draws(design, draws, seed))
    sample = with_causal_effects(sample, seed)
    health = Health(checks=[check_prior_baseline(sample)])
    _warn_of(health)
    return PriorSample(data, design.spec, health, sample.draws, design.terms)


def build_model(data: Data, spec: ModelSpec = DEFAULT_SPEC) -> "Model":
    """The model that `fit` samples, as a TensorFlow Probability joint distribution.

    Args:
        data: The table.
        spec: What the model assumes.

    Example:
        ```python
        model = cm.build_model(data)
        draw = model.joint.sample()
        model.joint.log_prob(draw._replace(**model.observations))
        ```
    """
    design = build_design(data, spec)
    from calmmm.model.joint import Model
    from calmmm.support.runtime import as_tensors

    return Model(design.structure, as_tensors(design.arrays))


def _numbers_in_a_draw(design: Design) -> int:
    """Roughly: the position and its gradient, and what is derived by geo and by date."""
    sizes = design.terms.sizes
    by_geo = sizes["channel"] + sizes["regressor"] + 2
    by_date = 1 + len(design.arrays.bases)
    return 2 * count_coordinates(design.arrays) + by_geo * sizes["geo"] + by_date * sizes["date"]


def _model_hash(design: Design) -> str:
    """A checkout can change its code and keep its version, and a user's class its priors."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files))
    for curve in design.structure.curves:
        for part in (curve.carryover, curve.saturation):
            digest.update(part.describe_priors().encode())
    return digest.hexdigest()


def _warn_of(health: Health) -> None:
    if health.having("warn", "fail"):
        warnings.warn(str(health), HealthWarning, stacklevel=4)
