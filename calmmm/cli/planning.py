"""Commands that plan budgets and tests."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from calmmm.cli.conventions import FAILED_HEALTH, FitFolder, Out, logger, reporting

if TYPE_CHECKING:
    from calmmm.analyzer import Analyzer

commands = typer.Typer()
Config = Annotated[
    Path | None, typer.Option(help="A YAML file whose `optimize` block gives any other keys.")
]
Force = Annotated[bool, typer.Option("--force", help="Use a fit that failed its health checks.")]


@commands.command()
def optimize(
    folder: FitFolder,
    out: Out,
    budget: Annotated[float | None, typer.Option(help="Default: the current total.")] = None,
    bounds: Annotated[float | None, typer.Option(help="Change allowed. Default: 0.3.")] = None,
    by_geo: Annotated[bool, typer.Option("--by-geo", help="Move money between geos.")] = False,
    start: Annotated[str | None, typer.Option(help="The window's first date.")] = None,
    end: Annotated[str | None, typer.Option(help="The window's last date.")] = None,
    config: Config = None,
    force: Force = False,
) -> None:
    """Find the best split of a budget."""
    with reporting():
        options = {"budget": budget, "bounds": bounds, "start": start, "end": end}
        options |= {"by_geo": by_geo or None, "force": force or None}
        analyzer, request = _prepare(folder, config, options, out)

        from calmmm.output.exports import write_allocation

        allocation = analyzer.optimize(**request)
        write_allocation(allocation, out)
        logger.info("%r\n\n%r\n\nResults are in %s", allocation, allocation.plans(), out)


@commands.command()
def next_tests(folder: FitFolder, out: Out, config: Config = None, force: Force = False) -> None:
    """Rank lift tests by what they would add to next year's budget."""
    with reporting():
        analyzer, request = _prepare(folder, config, {"force": force or None}, out)

        from calmmm.output.exports import write_csv

        ranking = analyzer.next_tests(**request)
        write_csv(ranking.summary(), out / "next_tests.csv")
        logger.info("%r\n\nResults are in %s", ranking, out)


def _prepare(
    folder: Path, config: Path | None, options: dict[str, Any], out: Path
) -> tuple["Analyzer", dict[str, Any]]:
    """Whatever can be refused is refused before TensorFlow loads."""
    from calmmm.config import read_request
    from calmmm.planning.request import Request
    from calmmm.results import load

    request = read_request(config) if config else Request()
    request = request.replace(**{key: value for key, value in options.items() if value is not None})
    fit = load(folder)
    if not (fit.health.passed or request.force):
        logger.error("%s\n\nNothing was planned. Mend the fit, or insist with --force.", fit.health)
        raise typer.Exit(FAILED_HEALTH)
    request.check(fit.data)
    out.mkdir(parents=True, exist_ok=True)

    from calmmm.analyzer import Analyzer

    return Analyzer(fit), dict(request)
