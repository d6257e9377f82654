"""Commands that question a saved fit."""

import typer

commands = typer.Typer()
