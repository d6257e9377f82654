"""Commands that look at a table before any fit."""

from pathlib import Path
from typing import Annotated

import typer

from calmmm.cli.conventions import FAILED_HEALTH, ConfigFile
from calmmm.errors import located, logger

commands = typer.Typer()


@commands.command()
def init(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV, xlsx or Parquet file.")],
    sheet: Annotated[str | None, typer.Option(help="The workbook's sheet.")] = None,
    encoding: Annotated[str | None, typer.Option(help="If not UTF-8, such as cp1252.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark: . or ,")] = None,
    date_order: Annotated[str | None, typer.Option(help="dmy, mdy or ymd.")] = None,
) -> None:
    """Print a commented starter config for a table."""
    from calmmm.data.reading import read_block
    from calmmm.starter.writing import draft_config

    form = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "date_order": date_order}
    text, block = draft_config(table, **{key: value for key, value in form.items() if value})
    typer.echo(text.encode())  # A config is UTF-8, whatever the terminal.
    with located("The config needs an edit before it runs"):
        logger.info("%s", read_block(block, Path()))


@commands.command()
def check(config: ConfigFile) -> None:
    """Validate a config and inspect its data, without a fit."""
    from calmmm.config import read_config
    from calmmm.health.inspection import check_data

    contents = read_config(config)
    logger.info("%s", contents.data)
    with located(config):
        health = check_data(contents.data, contents.spec)
    logger.info("\n%s\n\n%s", health.summary()["status"].to_string(header=False), health)
    if not health.passed:
        raise typer.Exit(FAILED_HEALTH)
