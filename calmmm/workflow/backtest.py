"""What a later table says of an earlier fit: history restated, and how good its forecast was."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from calmmm.data.dataset import Data
from calmmm.errors import InputError, located, require_known
from calmmm.inference.results import Fit, as_sample
from calmmm.model.frame import ModelFrame
from calmmm.spec.model_spec import ModelSpec

COLUMNS = ["cells", "first", "last", "previous_total", "total", "share"]
LABELS = ("geo", "channel", "treatment", "control")


def find_restatements(previous: Data, current: Data) -> pd.DataFrame:
    """A row for each column that changed in the dates and geos of both, largest first."""
    before = dict(_by_column(previous))
    rows = {}
    for name, values in _by_column(current):
        if name not in before or before[name].dims != values.dims:
            continue
        old, new = xr.align(before[name], values)
        gap = abs(new - old)
        changed = gap > 1e-9 * abs(old)  # False where either is unknown.
        if changed.any():
            dates = old.indexes["date"][np.unique(changed.to_numpy().nonzero()[0])]
            old = old.where(gap.notnull())
            new = new.where(gap.notnull())
            share = gap.sum() / (abs(old).sum() or abs(new).sum())
            totals = (total.item() for total in (old.sum(), new.sum(), share))
            rows[name] = changed.sum().item(), dates[0].date(), dates[-1].date(), *totals
    table = pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS)
    return table.rename_axis("column").sort_values("share", ascending=False)


def _by_column(data: Data) -> Iterator[tuple[str, xr.DataArray]]:
    arrays = data.arrays
    columns = data.columns
    yield columns.kpi, arrays["kpi"].where(~data.unobserved)
    worth = columns.revenue_per_kpi
    # Cells with no KPI hold stand-ins for these too.
    seen = arrays[["revenue_per_kpi", "treatments", "controls"]].where(
        arrays["kpi"].copy(data=~data.unobserved)
    )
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


def score_forecast(fit: Fit, later: Data, spec: ModelSpec, periods: int | None = None) -> pd.Series:
    """Over so many periods after the fit, or all. Cells that `spec` leaves out are not scored."""
    if len({(data.columns.kpi, data.calendar.period) for data in (fit.data, later)}) > 1:
        raise InputError("The KPI or the length of a period has changed.")
    with located("The later table lacks a part of the fit"):
        for label in LABELS:
            require_known(label, fit.data[label].tolist(), later[label].tolist())
    arrays = later.arrays.drop_vars("unobserved", errors="ignore")
    arrays["kpi"] = arrays["kpi"].where(ModelFrame(later, spec).scored)
    arrays = arrays.sel({label: fit.data[label] for label in LABELS})
    arrays = arrays.isel(date=later.dates > fit.data.dates[-1]).isel(date=slice(periods))
    table = replace(fit.data, arrays=arrays)

    from calmmm.analysis.accuracy import accuracy

    # Not through an `Analyzer`, which would warn: the callers report this fit's checks themselves.
    return accuracy(as_sample(fit), table).iloc[0]
