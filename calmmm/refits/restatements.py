"""History that differs between two tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from calmmm.data.dataset import Data

COLUMNS = ["cells", "first", "last", "previous_total", "total", "share"]


def find_restatements(previous: Data, current: Data) -> pd.DataFrame:
    """A row for each column that changed in the dates and geos of both, largest first."""
    before, rows = dict(_by_column(previous)), {}
    for name, values in _by_column(current):
        if name not in before or before[name].dims != values.dims:
            continue
        old, new = xr.align(before[name], values)
        gap = abs(new - old)
        changed = gap > 1e-9 * abs(old)  # False where either is unknown.
        if changed.any():
            dates = old.indexes["date"][np.unique(changed.to_numpy().nonzero()[0])]
            old, new = old.where(gap.notnull()), new.where(gap.notnull())
            share = gap.sum() / (abs(old).sum() or abs(new).sum())
            totals = (total.item() for total in (old.sum(), new.sum(), share))
            rows[name] = changed.sum().item(), dates[0].date(), dates[-1].date(), *totals
    table = pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS)
    return table.rename_axis("column").sort_values("share", ascending=False)


def _by_column(data: Data) -> Iterator[tuple[str, xr.DataArray]]:
    arrays, columns = data.arrays, data.columns
    yield columns.kpi, arrays["kpi"].where(~data.unobserved)
    worth = columns.revenue_per_kpi
    # Cells with no KPI hold stand-ins for these too.
    seen = arrays.where(arrays["kpi"].copy(data=~data.unobserved))
    yield worth if isinstance(worth, str) else "revenue_per_kpi", seen["revenue_per_kpi"]
    for label in ("treatment", "control"):
        for name in data[label].tolist():
            yield name, seen[f"{label}s"].sel({label: name}, drop=True)
    for name, channel in columns.channels.items():
        parts = {"exposure": channel.driver, "spend": channel.spend, "frequency": channel.frequency}
        for array, column in {a: c for a, c in parts.items() if c}.items():
            values = arrays[array].sel(channel=name, drop=True)
            # How a national figure is shared out changes with every new period.
            yield column, values.sum("geo") if channel.national and array != "frequency" else values
