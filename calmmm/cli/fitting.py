"""Commands that fit a model."""

from pathlib import Path
from typing import Annotated

import typer

from calmmm.cli.conventions import FAILED_HEALTH, ConfigFile, Out, logger, reporting

commands = typer.Typer()
Previous = Annotated[
    Path | None,
    typer.Option(help="An earlier fit's folder, to start from and compare with. It may be --out."),
]


@commands.command()
def fit(config: ConfigFile, out: Out, previous: Previous = None) -> None:
    """Fit a model, and write each channel's ROI and contribution. Run it again to resume."""
    with reporting():
        _fit(config, out, previous)


@commands.command()
def demo(out: Out = Path("demo")) -> None:
    """Fit a simulated market that has a lift test, and compare with its true ROI."""
    with reporting():
        from calmmm.demo import write_demo

        config, truth = write_demo(out)
        _fit(config, out)
        logger.info("\nThe true ROI of this simulated market:\n%s", truth.round(2).to_string())


def _fit(config: Path, out: Path, previous: Path | None = None) -> None:
    from calmmm.refits.scheduled import run

    result = run(config, out, previous)

    from calmmm.analysis.analyzer import Analyzer

    logger.info("\n%s\n\n%r\n\nResults are in %s", result.health, Analyzer(result).roi(), out)
    if not result.health.passed:
        raise typer.Exit(FAILED_HEALTH)
