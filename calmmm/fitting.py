"""From data and a spec to draws. TensorFlow loads only once both have been accepted."""

import time
import warnings
from contextlib import closing
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from calmmm.data.dataset import Data
from calmmm.design.building import build_design
from calmmm.draws import Sample
from calmmm.errors import HealthWarning, InputError
from calmmm.health.convergence import check_convergence, more_draws_would_help
from calmmm.health.evidence import check_prior_baseline
from calmmm.health.verdict import Health
from calmmm.results import CheckedSample, Fit, Run
from calmmm.sampling.settings import Sampling
from calmmm.spec import STRENGTHS, ModelSpec

if TYPE_CHECKING:
    from calmmm.model.joint import Model

DEFAULT_SPEC = ModelSpec()


def fit(data: Data, spec: ModelSpec = DEFAULT_SPEC, **sampling: Any) -> Fit:
    """Sample the posterior. The keywords are `seed`, `chains` and `draws` (for each chain).

    Unless `draws` is given, sampling goes on until ROI has converged, within a limit.
    """
    settings = Sampling(**sampling)
    started = time.perf_counter()
    design = build_design(data, spec)
    building = time.perf_counter() - started
    from calmmm import inference
    from calmmm.health.review import review

    started = time.perf_counter()
    with closing(inference.posterior_rounds(design, settings)) as rounds:
        for draws, statistics in rounds:
            sample = Sample(data, spec, design.terms, draws)
            checks = check_convergence(sample, statistics)
            if not more_draws_would_help(checks):
                break
    run = Run(
        fit_seconds=building + time.perf_counter() - started,
        divergences=statistics["diverging"].sum().item(),
        device=inference.device(),
        seed=settings.seed,
        chains=settings.chains,
        draws=draws.sizes["draw"],
        versions={"calmmm": version("calmmm"), **inference.versions()},
        data_hash=data.fingerprint(),
    )
    health = Health(checks=[*checks, *review(sample)])
    _warn_of(health)
    return Fit(data, spec, design.terms, draws, health, statistics, run)


def sample_prior(
    data: Data, spec: ModelSpec = DEFAULT_SPEC, *, draws: int = 1000, seed: int = 0
) -> CheckedSample:
    """Draw parameters and a KPI from the joint distribution, before it has seen the KPI."""
    Sampling(draws=draws, seed=seed)
    design = build_design(data, spec)
    from calmmm import inference

    sample = Sample(data, spec, design.terms, inference.prior_draws(design, draws, seed))
    health = Health(checks=[check_prior_baseline(sample)])
    _warn_of(health)
    return CheckedSample(data, spec, design.terms, sample.draws, health)


def build_model(data: Data, spec: ModelSpec = DEFAULT_SPEC) -> "Model":
    """The model that `fit` samples. Its `joint` is a TFP joint distribution."""
    design = build_design(data, spec)
    from calmmm import inference

    return inference.build_model(design)


def refit_without_experiments(original: Fit) -> Fit:
    """The same fit, with neither lift tests nor priors that came from them."""
    spec = original.spec
    kept = {
        quantity: {name: p for name, p in spec.priors_on(quantity).items() if not p.measurements}
        for quantity in STRENGTHS
    }
    bare = spec.replace(
        experiments=(),
        roi_calibration_period={
            c: d for c, d in spec.roi_calibration_period.items() if c in kept["roi"]
        },
        **{f"{quantity}_priors": priors for quantity, priors in kept.items()},
    )
    if bare == spec:
        raise InputError("This fit has no lift tests to leave out.")
    return fit(original.data, bare, seed=original.run.seed, chains=original.run.chains)


def _warn_of(health: Health) -> None:
    if any(check.status != "pass" for check in health.checks):
        warnings.warn(str(health), HealthWarning, stacklevel=3)
