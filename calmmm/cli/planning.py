"""Commands that plan budgets and tests."""

import typer

commands = typer.Typer()
