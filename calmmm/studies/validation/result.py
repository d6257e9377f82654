"""What `validate` returns, and its page."""

import os
from dataclasses import dataclass

import pandas as pd
import xarray as xr

from calmmm.analysis.charts import rows
from calmmm.analysis.charts.theme import Chart, Look, abbreviate
from calmmm.analysis.estimates import LEVEL, Estimate, Tabular, describe
from calmmm.reporting.page import Page, Sections
from calmmm.studies.scoring import CrossValidation, ModelComparison
from calmmm.studies.study import Study


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Tabular):
    """A verdict on each paid channel's ROI, and the trials behind it.

    Attributes:
        health: It fails if the fit did. It warns of a channel that is not sound, of poor backtests,
            and of a trial that failed.
        placebos: By channel, the ROI of its placebo, which in truth has none.
        variants: ROI with noise in spend, and under each rival model that fits about as well.
        backtests: Forecasts from earlier dates, or None if the table is too short for them.
        rivals: How well each rival model predicts.

    Example:
        ```python
        validation.placebos.chart()
        ```
    """

    roi: xr.DataArray
    findings: pd.DataFrame  # By channel: the columns of the summary, apart from ROI.
    placebos: Estimate
    variants: Study
    backtests: CrossValidation | None
    rivals: ModelComparison

    def summary(self, level: float = LEVEL) -> pd.DataFrame:
        """A row for each paid channel, with its `verdict`, its ROI, and what each trial found.

        Args:
            level: The probability inside the ROI's interval. Verdicts always use 90%.

        Example:
            ```python
            validation.summary()[["verdict", "reason"]]
            ```
        """
        roi = describe(self.roi, level)[["median", "lower", "upper"]].to_dataframe()
        return pd.concat([self.findings[["verdict"]], roi, self.findings.iloc[:, 1:]], axis=1)

    def chart(self, level: float = LEVEL) -> Chart:
        """A chart of each ROI and its verdict, beside the smallest ROI that the table could detect.

        Args:
            level: The probability inside each equal-tailed interval.

        Example:
            ```python
            validation.chart()
            ```
        """
        columns = ["median", "lower", "upper", "detectable_roi", "verdict"]
        table = self.summary(level)[columns].rename_axis("label").reset_index()
        return rows.verdicts(table, Look(self.title, self.health, level, self.placebos.channels))

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write the verdicts and every trial as one HTML file, which needs no network.

        Args:
            path: The file. An earlier one is replaced in one step.

        Example:
            ```python
            validation.write_report("validation.html")
            ```
        """
        sections: Sections = {
            "Verdicts": [self],
            "Placebos": [self.placebos],
            "Stability": [self.variants, self.rivals],
            "Backtests": [self.backtests] if self.backtests else [],
        }
        subtitle = f"Ranges are {LEVEL:.0%} intervals."
        found = [*self._sentences, *self.notes]
        Page("Which ROIs can be trusted", subtitle, self.health, found, sections).write(path)

    def __repr__(self) -> str:
        warnings = [check.advice for check in self.health.having("warn")]
        return "\n".join([*self._heading, *self._sentences, *self.notes, *warnings])

    @property
    def _sentences(self) -> list[str]:
        return [
            f"{channel}, with an ROI of {abbreviate(row['median'])} ({abbreviate(row['lower'])} to "
            f"{abbreviate(row['upper'])}), is {row['verdict']}. {row['reason']}"
            for channel, row in self.summary().iterrows()
        ]
