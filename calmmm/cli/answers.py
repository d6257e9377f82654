"""Commands that question a saved fit."""

from pathlib import Path
from typing import Annotated

import typer

from calmmm.cli.conventions import FAILED_HEALTH, FitFolder, Out, logger, reporting

commands = typer.Typer()


@commands.command()
def predict(
    folder: FitFolder,
    table: Annotated[Path, typer.Argument(help="New or what-if periods, with the fit's columns.")],
    out: Out,
    usual: Annotated[bool, typer.Option("--usual", help="Fill absent columns as usual.")] = False,
    in_kpi: Annotated[bool, typer.Option("--in-kpi", help="Predict the KPI, not revenue.")] = False,
) -> None:
    """Predict the outcome in a table's periods."""
    with reporting():
        from calmmm.data.plans import read_plan
        from calmmm.errors import located
        from calmmm.results import load

        fit = load(folder)
        plan = read_plan(table, fit.data)

        from calmmm.analyzer import Analyzer
        from calmmm.output.exports import write_csv

        analyzer = Analyzer(fit).in_kpi() if in_kpi else Analyzer(fit)
        with located(table):
            prediction = analyzer.predict(plan, usual)
        out.mkdir(parents=True, exist_ok=True)
        write_csv(prediction.summary()[["mean", "lower", "upper"]], out / "prediction.csv")
        logger.info("%r\n\nThe prediction is in %s", prediction, out / "prediction.csv")
        if not fit.health.passed:
            raise typer.Exit(FAILED_HEALTH)
