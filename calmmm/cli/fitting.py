"""Commands that fit a model."""

from pathlib import Path
from tempfile import TemporaryFile

import typer

from calmmm.cli.conventions import FAILED_HEALTH, ConfigFile, Out, logger, reporting
from calmmm.errors import located

commands = typer.Typer()


@commands.command()
def fit(config: ConfigFile, out: Out) -> None:
    """Fit a model, and write each channel's ROI and contribution."""
    with reporting():
        _fit(config, out)


@commands.command()
def demo(out: Out = Path("demo")) -> None:
    """Fit a simulated market that has a lift test, and compare with its true ROI."""
    with reporting():
        from calmmm.demo import write_demo

        config, truth = write_demo(out)
        _fit(config, out)
        logger.info("\nThe true ROI of this simulated market:\n%s", truth.round(2).to_string())


def _fit(path: Path, out: Path) -> None:
    from calmmm import fitting
    from calmmm.config import read_config

    config = read_config(path)
    # Find out now, not after the fit, if the folder cannot be written.
    out.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=out).close()
    logger.info("%s", config.data)
    with located(path):
        result = fitting.fit(config.data, config.spec, **dict(config.sampling))

    from calmmm.analysis.analyzer import Analyzer
    from calmmm.publishing import publish

    publish(result, out)
    logger.info("\n%s\n\n%r\n\nResults are in %s", result.health, Analyzer(result).roi(), out)
    if not result.health.passed:
        raise typer.Exit(FAILED_HEALTH)
