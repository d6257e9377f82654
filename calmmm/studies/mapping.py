"""One map over (data, spec) pairs: in this process, or on a Dask cluster."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import xarray as xr

from calmmm.data.dataset import Data
from calmmm.diagnostics.convergence import judged_roughly
from calmmm.errors import InputError, logger
from calmmm.inference.fitting import fit_from
from calmmm.inference.results import Fit, as_sample
from calmmm.inference.settings import Device, Sampling
from calmmm.spec.model_spec import ModelSpec
from calmmm.studies.cluster import on_cluster
from calmmm.support.validation import given
from calmmm.support.verdict import Check, Health

if TYPE_CHECKING:
    from distributed import Client

type Cluster = Client | str | None
Cases = Mapping[str, tuple[Data, ModelSpec]]


class Outcome(NamedTuple):
    """What a study keeps of a fit. One that raised an error has only its verdict."""

    health: Health
    roi: xr.DataArray | None = None
    kept: Any = None


class Runner(NamedTuple):
    """Where a study's fits run, and how they sample. What is left out follows any base fit."""

    client: Cluster = None
    seed: int | None = None
    chains: int | None = None
    draws: int | None = None
    device: Device = "auto"
    is_rough: bool = False  # Whether the fits are short on purpose, and judged so.

    def sampling(self, base: Fit | None) -> Sampling:
        usual = {"seed": base.run.seed, "chains": base.run.chains} if base else {}
        own = given({"seed": self.seed, "chains": self.chains})
        return Sampling(**usual | own, draws=self.draws, device=self.device)


def map_fits(
    cases: Cases, runner: Runner, base: Fit | None = None, keep: Callable[[Fit], Any] | None = None
) -> dict[str, Outcome]:
    """Fit each case, warm from any `base`. `keep` runs where the fit does."""
    if not cases:
        raise InputError("There is nothing to fit. Give at least one case.")
    start = base.warm_start if base and base.warm_start else None
    job = partial(_fit, runner.sampling(base), runner.is_rough, start, keep)
    jobs = {name: partial(job, *case) for name, case in cases.items()}
    outcomes = {}
    results = jobs.items() if runner.client is None else on_cluster(jobs, runner.client)
    for name, result in results:
        try:
            outcomes[name] = result()
        except Exception as error:  # Whatever stopped this fit, the others are still wanted.
            advice = str(error) if isinstance(error, InputError) else repr(error)
            stopped = Check(name="error", status="fail", value=None, advice=advice)
            outcomes[name] = Outcome(Health(checks=[stopped]))
        verdict = outcomes[name].health.verdict
        logger.info("Fit %d of %d, %s: %s", len(outcomes), len(cases), name, verdict)
    return {name: outcomes[name] for name in cases}


def _fit(
    settings: Sampling,
    is_rough: bool,
    start: xr.Dataset | None,
    keep: Callable | None,
    data: Data,
    spec: ModelSpec,
) -> Outcome:
    fit = fit_from(data, spec, settings, start)
    health = judged_roughly(fit.health) if is_rough else fit.health
    return Outcome(health, as_sample(fit).roi, keep(fit) if keep else None)
