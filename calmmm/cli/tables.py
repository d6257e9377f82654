"""Commands that look at a table before any fit."""

import typer

commands = typer.Typer()
