"""One run of `calmmm fit`, from a config to a published folder."""

import logging
import os
import shutil
from functools import partial
from pathlib import Path

from calmmm.config import Config, read_config
from calmmm.errors import located
from calmmm.files import write_whole
from calmmm.fitting import fit_from, inputs_hash
from calmmm.publishing import OutputFolder, claim
from calmmm.results import Fit, load
from calmmm.storage import LAST_GOOD, MODEL_FILE, last_good_or_latest

logger = logging.getLogger("calmmm")


def run(path: Path, out: Path, previous: Path | None = None) -> Fit:
    config = read_config(path)
    if config.sampling.device == "cpu":
        # So that the reports, too, leave the GPU alone.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with claim(out) as folder:
        logger.info("%s", config.data)
        earlier = _earlier_fit(previous, folder, config)
        start = earlier.warm_start if earlier else None
        with located(path):
            fit = fit_from(config.data, config.spec, config.sampling, start, folder.checkpoint)

        from calmmm.exports import write_results

        folder.publish(partial(write_results, fit), fit.health.passed, config.inputs)
    return fit


def _earlier_fit(previous: Path | None, folder: OutputFolder, config: Config) -> Fit | None:
    """The fit to start from and to compare with.

    Where that is the folder's own last good fit, which this run replaces, a copy is kept for as
    long as the inputs stay the same. A run that is repeated then never follows itself.
    """
    own = folder.path.resolve() / LAST_GOOD / MODEL_FILE
    kept = folder.work / "previous" / inputs_hash(config.data, config.spec, config.sampling)
    is_own = previous is not None and previous.resolve() in (own, *own.parents[:2])
    if not (is_own and kept.exists()):
        shutil.rmtree(kept.parent, ignore_errors=True)
    with located("--previous"):
        if not is_own:
            return load(last_good_or_latest(previous)) if previous else None
        source = kept if kept.exists() else own
        earlier = load(source) if source.exists() and source.stat().st_size else None
    if source == own:
        write_whole(kept, own.read_bytes() if earlier else b"")
    if not earlier:
        logger.info("Starting cold: %s held no earlier good fit.", folder.path)
    return earlier
