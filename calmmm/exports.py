"""The files in which a fit's answers are written."""

import json
from pathlib import Path

import pandas as pd

from calmmm.analysis.analyzer import Analyzer
from calmmm.results import Fit


def write_results(fit: Fit, folder: Path) -> None:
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
