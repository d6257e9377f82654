"""A study's files."""

from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from calmmm.output.exports import write_csv, write_results
from calmmm.output.publishing import claim
from calmmm.report.page import Page
from calmmm.results import Fit
from calmmm.studies.study import Study


def write_study(study: Study, folder: Path, name: str) -> None:
    tables = {"_roi": study.roi(), "_stability": study.stability(), "_verdicts": study.verdicts()}
    for suffix, table in ({"": study.summary()} | tables).items():
        write_csv(table, folder / f"{name}{suffix}.csv")
    page = Page(study.title, f"{len(study.outcomes)} fits", study.health, [], {"Results": [study]})
    page.write(folder / f"{name}.html")


def publish_each(study: Study, folder: Path) -> None:
    """An output folder for each fit. No name can lead out of `folder`."""
    # As callbacks, each is published whatever becomes of the others.
    with ExitStack() as pending:
        for name, fit in study.fits.items():
            pending.callback(_publish, fit, folder / f"fit={quote(name, safe=' ')}")


def _publish(fit: Fit, path: Path) -> None:
    with claim(path) as folder, folder.publishing(fit.health.passed) as staged:
        write_results(fit, staged)
