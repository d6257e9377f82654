"""A fit's output folder."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from calmmm.exports import write_results
from calmmm.results import Fit

LAST_GOOD = "last_good"
# Written only by some fits, so an earlier run's copy must not be left among a later run's files.
OPTIONAL_FILES = ("experiments.csv", "history_bias.csv")


def publish(fit: Fit, folder: Path) -> None:
    """Write the fit's files to `folder` and, if it is healthy, to `last_good` inside it too.

    Nothing is moved into place until every file has been written.
    """
    with TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
        staged = {folder: Path(scratch, "latest")}
        write_results(fit, staged[folder])
        if fit.health.passed:
            staged[folder / LAST_GOOD] = shutil.copytree(staged[folder], Path(scratch, LAST_GOOD))
        for target, source in staged.items():
            target.mkdir(exist_ok=True)
            for name in OPTIONAL_FILES:
                if not (source / name).exists():
                    (target / name).unlink(missing_ok=True)
            for file in list(source.iterdir()):
                file.replace(target / file.name)
