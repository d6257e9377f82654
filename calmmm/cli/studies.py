"""Commands that make many fits."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import calmmm as cm
from calmmm.cli.conventions import FAILED_HEALTH, FitFolder, Out
from calmmm.errors import logger

if TYPE_CHECKING:
    from calmmm.studies.study import Study
    from calmmm.workflow.output.publishing import OutputFolder

commands = typer.Typer()
study = typer.Typer(help="Ask a question that takes many fits.", no_args_is_help=True)
commands.add_typer(study, name="study")

Scheduler = Annotated[
    str | None, typer.Option(help="A Dask scheduler's address. Without it, fits run here.")
]
Configs = Annotated[list[Path], typer.Argument(help="YAML configs with one `sampling` block.")]


@commands.command()
def validate(folder: FitFolder, out: Out, scheduler: Scheduler = None) -> None:
    """Try a fit with placebos, planted effects, backtests and rival models, and judge each ROI."""
    from calmmm.workflow.output.names import OF_A_VALIDATION
    from calmmm.workflow.output.publishing import claim

    fit = cm.load(folder)
    table, page = OF_A_VALIDATION
    with claim(out, "validate", OF_A_VALIDATION, [folder]) as output:
        from calmmm.reporting.exports import write_csv

        validation = cm.validate(fit, client=scheduler)
        with output.publishing() as staged:
            write_csv(validation.summary(), staged / table)
            validation.write_report(staged / page)
    logger.info("\n%r\n\nResults are in %s", validation, out)
    if not fit.health.passed:
        raise typer.Exit(FAILED_HEALTH)


@study.command()
def priors(
    folder: FitFolder,
    out: Out,
    factor: Annotated[list[float], typer.Option(help="Multiplies a prior. Repeat it.")] = [0.5, 2],  # noqa: B006
    scheduler: Scheduler = None,
) -> None:
    """Refit with each channel's prior higher and lower."""
    _of_a_fit("prior_sensitivity", folder, out, factors=factor, client=scheduler)


@study.command()
def periods(
    folder: FitFolder,
    out: Out,
    count: Annotated[int, typer.Option(help="How many stretches the dates are cut into.")] = 4,
    scheduler: Scheduler = None,
) -> None:
    """Refit without the KPI of each stretch of dates."""
    _of_a_fit("period_sensitivity", folder, out, periods=count, client=scheduler)


@study.command()
def tests(folder: FitFolder, out: Out, scheduler: Scheduler = None) -> None:
    """Refit without each lift test."""
    _of_a_fit("lift_test_sensitivity", folder, out, client=scheduler)


@study.command()
def cross_validate(
    folder: FitFolder,
    out: Out,
    folds: Annotated[int, typer.Option(help="How many earlier dates to fit up to.")] = 4,
    horizon: Annotated[int | None, typer.Option(help="Periods to predict, or a quarter.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Refit up to earlier dates, score the forecasts, and see how ROI moved."""
    _of_a_fit("cross_validate", folder, out, folds=folds, horizon=horizon, client=scheduler)


@study.command()
def models(configs: Configs, out: Out, scheduler: Scheduler = None) -> None:
    """Rank models of one KPI by leave-one-out cross-validation."""
    from calmmm.studies.groups import read_cases

    cases, sampling, inputs = read_cases(configs)
    with _claim(out, "compare_models", inputs) as output:
        _finish(cm.studies.compare_models(cases, client=scheduler, **dict(sampling)), output)


@study.command()
def each(
    configs: Configs,
    out: Out,
    by: Annotated[str | None, typer.Option(help="A column to split each table by.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit each config, or each brand or market in its table, into a folder of its own."""
    from calmmm.studies.groups import read_cases
    from calmmm.studies.writing import publish_each, require_no_clashes

    cases, sampling, inputs = read_cases(configs, by)
    require_no_clashes(cases, out, inputs)
    with _claim(out, "each", inputs) as output:
        result = cm.fit_many(cases, client=scheduler, **dict(sampling))
        publish_each(result, out)
        _finish(result, output)


def _of_a_fit(name: str, folder: Path, out: Path, **options: Any) -> None:
    fit = cm.load(folder)
    with _claim(out, name, [folder]) as output:
        _finish(getattr(cm.studies, name)(fit, **options), output)


def _claim(out: Path, name: str, inputs: list[Path]) -> "AbstractContextManager[OutputFolder]":
    from calmmm.workflow.output.names import of_a_study
    from calmmm.workflow.output.publishing import claim

    return claim(out, name, of_a_study(name), inputs)


def _finish(result: "Study", output: "OutputFolder") -> None:
    from calmmm.studies.writing import write_study

    with output.publishing() as staged:
        write_study(result, staged, output.command)
    logger.info("\n%r\n\nResults are in %s", result, output.path)
    if not result.verdicts()["passed"].all():
        raise typer.Exit(FAILED_HEALTH)
