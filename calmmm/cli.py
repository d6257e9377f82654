"""The `calmmm` command. Imports wait until they are needed, so that `--help` is quick."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

import typer

from calmmm.errors import HealthWarning, InputError, located

BAD_INPUT, FAILED_HEALTH, INTERRUPTED = 2, 3, 130

app = typer.Typer(
    help="Experiment-calibrated Bayesian marketing mix models.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
Out = Annotated[Path, typer.Option(help="The folder for the results.", file_okay=False)]
logger = logging.getLogger("calmmm")


@app.command()
def fit(config: Annotated[Path, typer.Argument(help="A YAML config.")], out: Out) -> None:
    """Fit a model, and write each channel's ROI and contribution."""
    with _reporting():
        _fit(config, out)


@app.command()
def demo(out: Out = Path("demo")) -> None:
    """Fit a simulated market that has a lift test, and compare with its true ROI."""
    with _reporting():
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


@contextmanager
def _reporting() -> Iterator[None]:
    """Messages on standard error, and an exit status in place of a traceback."""
    handler = logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        # The verdict is printed in full with the results.
        with warnings.catch_warnings(action="ignore", category=HealthWarning):
            yield
    except (InputError, OSError) as error:
        logger.error("Error: %s", error)
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        logger.error("Interrupted.")
        raise typer.Exit(INTERRUPTED) from None
    finally:
        logger.removeHandler(handler)
