"""One map over (data, spec) pairs: in this process, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple

import xarray as xr

from calmmm.data.dataset import Data
from calmmm.errors import InputError, logger, require_package
from calmmm.fitting import fit_from
from calmmm.health.verdict import Check, Health
from calmmm.results import Fit
from calmmm.sampling.settings import Sampling
from calmmm.spec import ModelSpec

Cases = Mapping[str, tuple[Data, ModelSpec]]
CHECK_SECONDS, STALLED_CHECKS = 2, 5
OUT_OF_MEMORY = (
    "Every Dask worker has paused at its memory limit, so this fit could not start. Give each a "
    "`memory_limit` of 3 GB or more."
)


class Outcome(NamedTuple):
    """What a study keeps of a fit. One that raised an error has only its verdict."""

    health: Health
    roi: xr.DataArray | None = None
    kept: Any = None


def map_fits(
    cases: Cases,
    base: Fit | None = None,
    keep: Callable[[Fit], Any] | None = None,
    client: Any = None,
    **sampling: Any,
) -> dict[str, Outcome]:
    """Fit each case, warm from any `base` and with its seed. `keep` runs where the fit does."""
    if not cases:
        raise InputError("There is nothing to fit. Give at least one case.")
    usual = {"seed": base.run.seed, "chains": base.run.chains} if base else {}
    start = base.warm_start if base and base.warm_start else None
    job = partial(_fit, Sampling(**usual | sampling), start, keep)
    jobs = {name: partial(job, *case) for name, case in cases.items()}
    outcomes = {}
    for name, result in jobs.items() if client is None else _on_cluster(jobs, client):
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
    settings: Sampling, start: xr.Dataset | None, keep: Callable | None, data: Data, spec: ModelSpec
) -> Outcome:
    fit = fit_from(data, spec, settings, start)
    return Outcome(fit.health, fit.roi, keep(fit) if keep else None)


def _on_cluster(jobs: Mapping[str, Callable], client: Any) -> Iterator[tuple[str, Callable]]:
    """The scheduler runs a dead worker's fits again on another."""
    require_package("distributed", "A cluster")
    import distributed

    with distributed.Client(client) if isinstance(client, str) else nullcontext(client) as opened:
        names = {opened.submit(job, pure=False): name for name, job in jobs.items()}
        stalled = 0
        while names and stalled < STALLED_CHECKS:
            with suppress(TimeoutError):
                distributed.wait(list(names), CHECK_SECONDS, "FIRST_COMPLETED")
            done = [future for future in names if future.done()]
            for future in done:
                yield names.pop(future), future.result
            stalled = stalled + 1 if not done and _is_out_of_memory(opened) else 0
        opened.cancel(list(names))
        for name in names.values():
            yield name, _refuse_for_memory


def _is_out_of_memory(client: Any) -> bool:
    """A worker near its limit starts no more tasks. TensorFlow never gives the memory back."""

    def is_stalled(dask_scheduler: Any) -> bool:
        workers = dask_scheduler.workers.values()
        return bool(workers) and all(w.status.name == "paused" and not w.executing for w in workers)

    return client.run_on_scheduler(is_stalled)


def _refuse_for_memory() -> Outcome:
    raise InputError(OUT_OF_MEMORY)
