"""Commands that question a saved fit."""

from pathlib import Path
from typing import Annotated, Any

import typer

import calmmm as cm
from calmmm.cli.conventions import FAILED_HEALTH, FitFolder, Out
from calmmm.errors import located, logger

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
    analyzer, request = _prepare(folder, config, {"force": force or None}, out)

    from calmmm.output.exports import write_csv

    ranking = analyzer.next_tests(**request)
    write_csv(ranking.summary(), out / "next_tests.csv")
    logger.info("%r\n\nResults are in %s", ranking, out)


@commands.command()
def predict(
    folder: FitFolder,
    table: Annotated[Path, typer.Argument(help="New or what-if periods, with the fit's columns.")],
    out: Out,
    usual: Annotated[bool, typer.Option("--usual", help="Fill absent columns as usual.")] = False,
    in_kpi: Annotated[bool, typer.Option("--in-kpi", help="Predict the KPI, not revenue.")] = False,
) -> None:
    """Predict the outcome in a table's periods."""
    from calmmm.data.plans import read_plan

    fit = cm.load(folder)
    plan = read_plan(table, fit.data)
    analyzer = cm.Analyzer(fit).in_kpi() if in_kpi else cm.Analyzer(fit)
    with located(table):
        prediction = analyzer.predict(plan, usual)

    from calmmm.output.exports import write_csv

    out.mkdir(parents=True, exist_ok=True)
    write_csv(prediction.summary()[["mean", "lower", "upper"]], out / "prediction.csv")
    logger.info("%r\n\nThe prediction is in %s", prediction, out / "prediction.csv")
    if not fit.health.passed:
        raise typer.Exit(FAILED_HEALTH)


def _prepare(
    folder: Path, config: Path | None, options: dict[str, Any], out: Path
) -> tuple["cm.Analyzer", dict[str, Any]]:
    """Whatever can be refused is refused before TensorFlow loads."""
    from calmmm.config import read_request
    from calmmm.planning.request import Request
    from calmmm.validation import given

    request = (read_request(config) if config else Request()).replace(**given(options))
    fit = cm.load(folder)
    if refusal := request.refusal(fit.health):
        logger.error("%s\n\n%s", fit.health, refusal)
        raise typer.Exit(FAILED_HEALTH)
    request.check(fit.data)
    out.mkdir(parents=True, exist_ok=True)
    return cm.Analyzer(fit), dict(request)
