"""A result: labelled draws, with a table and a chart."""

import html
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from calmmm import diagnostics
from calmmm.errors import InputError
from calmmm.health.verdict import Health

if TYPE_CHECKING:
    import altair as alt

SAMPLE = ["chain", "draw"]
LEVEL = 0.9


def interval(level: float) -> dict[str, float]:
    """The probabilities of the median and of an equal-tailed interval."""
    if not 0 < level < 1:
        raise InputError(f"`level` is a fraction such as 0.9, not {level}.")
    return {"median": 0.5, "lower": (1 - level) / 2, "upper": (1 + level) / 2}


def describe(draws: xr.DataArray, level: float) -> xr.Dataset:
    quantiles = interval(level)
    return xr.Dataset(
        {
            "mean": draws.mean(SAMPLE, skipna=False),
            "sd": draws.std(SAMPLE, ddof=1, skipna=False),
            **{
                n: draws.quantile(q, SAMPLE, skipna=False).drop_vars("quantile")
                for n, q in quantiles.items()
            },
        }
    )


@dataclass(frozen=True, eq=False, repr=False)
class Tabular(ABC):
    """A result that displays as its table, after the verdict if the fit failed."""

    title: str
    health: Health

    @abstractmethod
    def summary(self, level: float = LEVEL) -> pd.DataFrame:
        """A table, with equal-tailed intervals that hold `level` of the probability."""

    def __repr__(self) -> str:
        return f"{self._heading}\n{self.summary().to_string(float_format=_readable)}"

    def _repr_html_(self) -> str:
        heading = html.escape(self._heading).replace("\n", "<br>")
        return f"<p><b>{heading}</b></p>{self.summary().to_html(float_format=_readable)}"

    @property
    def _heading(self) -> str:
        return self.title if self.health.passed else f"{self.health.verdict}\n{self.title}"


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Tabular):
    """`draws` are by chain, draw and one or more labels. Facts about a label are coordinates."""

    draws: xr.DataArray
    columns: Sequence[str]
    """Of the summary: coordinates of `draws`, statistics, `ess` and `r_hat`."""
    plot: Callable[["Estimate", float], "alt.TopLevelMixin"]

    def summary(self, level: float = LEVEL) -> pd.DataFrame:
        statistics = describe(self.draws, level)
        if "ess" in self.columns:
            statistics["ess"] = diagnostics.bulk_ess(self.draws)
            statistics["r_hat"] = diagnostics.r_hat(self.draws)
        return statistics.to_dataframe()[list(self.columns)]

    def chart(self, level: float = LEVEL) -> "alt.TopLevelMixin":
        return self.plot(self, level)


def _readable(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:#.4g}"
