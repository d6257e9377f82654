"""Commands that fit a model."""

from pathlib import Path
from typing import Annotated

import typer

import calmmm as cm
from calmmm.cli.conventions import BAD_INPUT, FAILED_HEALTH, ConfigFile, Out
from calmmm.errors import logger

commands = typer.Typer()
Previous = Annotated[
    Path | None,
    typer.Option(help="An earlier fit's folder, to start from and compare with. It may be --out."),
]


@commands.command()
def fit(config: ConfigFile, out: Out, previous: Previous = None) -> None:
    """Fit a model, and write each channel's ROI and contribution. Run it again to resume."""
    from calmmm.refits.scheduled import run

    result, comparison, refusal = run(config, out, previous)
    for part in filter(None, (result.health, cm.Analyzer(result).roi(), comparison)):
        logger.info("\n%r", part)
    logger.info("\nResults are in %s", out)
    if refusal:
        logger.error("Error: %s: optimize: %s", config, refusal)
    if refusal or not result.health.passed:
        raise typer.Exit(BAD_INPUT if result.health.passed else FAILED_HEALTH)


@commands.command()
def demo(out: Out = Path("demo")) -> None:
    """Fit a simulated market that has a lift test, and compare with its true ROI."""
    from calmmm.demo import write_demo

    config, truth = write_demo(out)
    fit(config, out)
    logger.info("\nThe true ROI of this simulated market:\n%s", truth.round(2).to_string())
