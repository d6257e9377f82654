"""How well a fit predicted periods that came after it."""

from dataclasses import replace

import pandas as pd

from calmmm.data.dataset import Data
from calmmm.design.case import Case
from calmmm.errors import InputError, located, require_known
from calmmm.results import Fit
from calmmm.spec import ModelSpec

LABELS = ("geo", "channel", "treatment", "control")


def score_forecast(fit: Fit, later: Data, spec: ModelSpec, periods: int | None = None) -> pd.Series:
    """Over so many periods after the fit, or all. Cells that `spec` leaves out are not scored."""
    if len({(data.columns.kpi, data.calendar.period) for data in (fit.data, later)}) > 1:
        raise InputError("The KPI or the length of a period has changed.")
    with located("The later table lacks a part of the fit"):
        for label in LABELS:
            require_known(label, fit.data[label].tolist(), later[label].tolist())
    arrays = later.arrays.drop_vars("unobserved", errors="ignore")
    arrays["kpi"] = arrays["kpi"].where(Case(later, spec).scored)
    arrays = arrays.sel({label: fit.data[label] for label in LABELS})
    arrays = arrays.isel(date=later.dates > fit.data.dates[-1]).isel(date=slice(periods))
    table = replace(fit.data, arrays=arrays, period=later.calendar.period)

    from calmmm.analyzer import Analyzer

    return Analyzer(fit).accuracy(table).iloc[0]
