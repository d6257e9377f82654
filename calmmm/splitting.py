"""One table with several brands or markets, as a case for each."""

from typing import Any

from calmmm.data.columns import Columns
from calmmm.data.dataset import Data
from calmmm.data.messages import refuse
from calmmm.data.names import as_labels, select
from calmmm.data.reading import read_data
from calmmm.data.tables import Source, describe, open_table
from calmmm.errors import InputError, located, require_known
from calmmm.spec import ModelSpec


def split_cases(
    table: Source, by: str, columns: dict[str, Any], spec: ModelSpec
) -> dict[str, tuple[Data, ModelSpec]]:
    if spec.experiments or spec.measured_channels:
        raise InputError(
            f"A lift test is about one {by}, but here it would count in every one. "
            "Give each its own spec or config."
        )
    form = Columns(**columns)
    with located(describe(table)):
        rows = open_table(table, form, [by, *form.used])
        if rows.attrs.get("decimal") != "." and not form.decimal:
            raise InputError("Say which decimal mark it uses, with `decimal`.")
        if (found := select(rows, [by])).empty:
            require_known("column", [by], rows.columns)
        refuse(found[by], found[by].isna(), "is blank", "Fill it, or remove the row.")
        cases = {}
        for name, part in rows.groupby(as_labels(found[by]), sort=False):
            with located(f"{by} {name!r}"):
                cases[str(name)] = read_data(part, **columns), spec
    return cases
