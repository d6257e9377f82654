"""Studies that keep their whole fits: of any cases, or of each brand or market in a table."""

from typing import Any

from calmmm.data.tables import Source
from calmmm.fitting import DEFAULT_SPEC
from calmmm.results import Fit
from calmmm.spec import ModelSpec
from calmmm.splitting import split_cases
from calmmm.studies.mapping import Cases, map_fits
from calmmm.studies.study import Study


def fit_many(cases: Cases, previous: Fit | None = None, **options: Any) -> Study:
    """Fit named (data, spec) pairs, each warm from any `previous` fit."""
    return Study.of("ROI in each fit", map_fits(cases, previous, _whole, **options))


def fit_each(
    table: Source, by: str, columns: dict[str, Any], spec: ModelSpec = DEFAULT_SPEC, **options: Any
) -> Study:
    """One fit for each value of the column `by`. `columns` are the keywords of `read_data`."""
    return fit_many(split_cases(table, by, columns, spec), **options)


def _whole(fit: Fit) -> Fit:
    return fit
