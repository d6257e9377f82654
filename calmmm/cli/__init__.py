"""The `calmmm` command. Imports wait until they are needed, so that `--help` is quick."""

import typer

from calmmm.cli import answers, fitting, studies
from calmmm.cli.conventions import Commands

app = typer.Typer(
    help="Experiment-calibrated Bayesian marketing mix models.",
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for group in (fitting, answers, studies):
    app.add_typer(group.commands)
