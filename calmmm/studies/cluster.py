"""Running jobs on a Dask cluster, without waiting for ever on workers that are out of memory."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, Never

from calmmm.errors import InputError, logger, require_package

CHECK_SECONDS = 2
# TensorFlow keeps its memory, so a worker that has paused between fits stays paused.
PAUSED = "Every Dask worker has paused at its memory limit, so this fit could not start."
GONE = "Every Dask worker has died, most likely for lack of memory, and none has come back."
KILLED = "Each Dask worker that tried this fit died, most likely for lack of memory."
PATIENCE_SECONDS = {PAUSED: 10.0, GONE: 60.0}


def on_cluster(jobs: Mapping[str, Callable], client: Any) -> Iterator[tuple[str, Callable]]:
    """Each job's name as it ends, with a call that gives its result or raises its error.

    The scheduler runs a dead worker's jobs again on another.
    """
    require_package("distributed", "A cluster")
    import distributed

    with distributed.Client(client) if isinstance(client, str) else nullcontext(client) as opened:
        had_workers = find_stall(opened) != GONE
        if not had_workers:
            logger.warning("The Dask cluster has no workers yet. Waiting for one.")
        names = {opened.submit(job, pure=False): name for name, job in jobs.items()}
        moved = time.monotonic()
        while names:
            with suppress(TimeoutError):
                distributed.wait(list(names), CHECK_SECONDS, "FIRST_COMPLETED")
            for future in [future for future in names if future.done()]:
                error = future.exception() if future.status == "error" else None
                is_killed = isinstance(error, distributed.KilledWorker)
                yield names.pop(future), partial(_refuse, KILLED) if is_killed else future.result
            stall = find_stall(opened)
            had_workers = had_workers or stall != GONE
            if not (stall and had_workers):
                moved = time.monotonic()
            elif time.monotonic() - moved > PATIENCE_SECONDS[stall]:
                opened.cancel(list(names))
                yield from ((name, partial(_refuse, stall)) for name in names.values())
                return


def find_stall(client: Any) -> str | None:
    """Why nothing can run, if so."""

    def are_stopped(dask_scheduler: Any) -> list[bool]:
        workers = dask_scheduler.workers.values()
        return [worker.status.name == "paused" and not worker.executing for worker in workers]

    stopped = client.run_on_scheduler(are_stopped)
    return GONE if not stopped else PAUSED if all(stopped) else None


def _refuse(cause: str) -> Never:
    raise InputError(f"{cause} Give each a `memory_limit` of 3 GB or more.")
