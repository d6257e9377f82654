"""Commands that make many fits."""

import typer

commands = typer.Typer()
