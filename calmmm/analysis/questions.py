"""What every group of questions about a fit has in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from calmmm.analysis.estimates import Estimate
from calmmm.charts.theme import Plot
from calmmm.draws import SAMPLE
from calmmm.errors import InputError
from calmmm.results import CheckedSample


@dataclass(frozen=True)
class Questions:
    fit: CheckedSample

    def _require_fitted_units(self) -> None:
        if "incremental_outcome" not in self.fit.draws:
            raise InputError("This depends on priors in revenue. Ask it without `in_kpi()`.")

    def _estimate(
        self, title: str, draws: xr.DataArray, columns: Sequence[str], plot: Plot, *notes: str
    ) -> Estimate:
        """`draws` may be evenly thinned."""
        step = -(-self.fit.draws.sizes["draw"] // draws.sizes["draw"])
        numbers = {name: np.arange(draws.sizes[name]) for name in SAMPLE}
        draws = draws.assign_coords(numbers | {"draw": step * numbers["draw"]})
        channels = self.fit.data.channels
        return Estimate(title, self.fit.health, draws, columns, plot, channels, notes=notes)
