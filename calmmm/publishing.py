"""A fit's output folder."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from calmmm.analysis.analyzer import Analyzer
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
        _write_files(fit, staged[folder])
        if fit.health.passed:
            staged[folder / LAST_GOOD] = shutil.copytree(staged[folder], Path(scratch, LAST_GOOD))
        for target, source in staged.items():
            target.mkdir(exist_ok=True)
            for name in OPTIONAL_FILES:
                if not (source / name).exists():
                    (target / name).unlink(missing_ok=True)
            for file in list(source.iterdir()):
                file.replace(target / file.name)


def _write_files(fit: Fit, folder: Path) -> None:
    fit.save(folder / "model.nc")
    analyzer = Analyzer(fit)
    tables = {
        "roi": analyzer.roi().summary(),
        "marginal_roi": analyzer.marginal_roi().summary(),
        "contribution": analyzer.contribution().summary(),
        "priors": analyzer.priors().summary(),
    }
    if fit.spec.experiments:
        tables["experiments"] = analyzer.experiments().summary()
    if fit.bias.size:
        tables["history_bias"] = analyzer.history_bias().summary()
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    health = {"passed": fit.health.passed, **fit.health.model_dump()}
    for name, record in {"health": health, "run": fit.run.model_dump()}.items():
        (folder / f"{name}.json").write_text(json.dumps(record, indent=2) + "\n")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """With a quote ahead of any text that a spreadsheet would run as a formula."""
    table.reset_index().replace(r"^([=+\-@\t\r])", r"'\1", regex=True).to_csv(path, index=False)
