"""The questions that can be asked of a fit. Each is answered in `analysis` or `planning`."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import pandas as pd

from calmmm.analysis import accuracy, contributions, curves, evidence, predictions, returns
from calmmm.analysis.accuracy import LeaveOneOut
from calmmm.analysis.contributions import Period
from calmmm.analysis.estimates import Estimate
from calmmm.analysis.evidence import Convergence
from calmmm.analysis.priors import Priors
from calmmm.analysis.selection import Date, Groups, Names, Selection
from calmmm.data.dataset import Data
from calmmm.data.tables import Source
from calmmm.errors import HealthWarning, InputError, require_known
from calmmm.inference.results import Fit, PriorSample, as_sample
from calmmm.model.evaluation.units import in_kpi_units
from calmmm.planning.allocation import Allocation
from calmmm.planning.budgets import Planner
from calmmm.planning.next_tests import Candidates
from calmmm.planning.request import Request
from calmmm.support.validation import EMPTY, checked_keywords

GivenBounds = float | Mapping[str, float | Mapping[str, float]]


class Analyzer:
    """Answers from a fit, in your own units: in revenue, where the table has it.

    Returns, such as ROI, are about the media that ran in a selection, with its carryover after it.
    Contributions are about the outcome that landed there, whenever its media ran.

    Args:
        fit: A fit, or draws from `sample_prior` for the same answers from the prior.

    Example:
        ```python
        analyzer = cm.Analyzer(fit)
        analyzer.roi().summary()
        ```
    """

    def __init__(self, fit: Fit | PriorSample) -> None:
        if not isinstance(fit, Fit | PriorSample):
            raise InputError("Give the analyzer a fit. For a saved one, use `cm.load(path)`.")
        if not fit.health.passed:
            warnings.warn(str(fit.health), HealthWarning, stacklevel=2)
        self._fit = fit
        self._sample = as_sample(fit)
        self._planner = Planner(self._sample)

    @property
    def fit(self) -> Fit | PriorSample:
        """What the answers come from."""
        return self._fit

    def __repr__(self) -> str:
        return f"Analyzer of {self._fit.data}"

    def in_kpi(self) -> Self:
        """An analyzer that answers in units of the KPI, and not in the revenue that they bring.

        Example:
            ```python
            analyzer.in_kpi().contribution()
            ```
        """
        analyzer = copy.copy(self)
        analyzer._sample = in_kpi_units(self._sample)
        analyzer._planner = Planner(analyzer._sample)
        return analyzer

    # What media returned.

    @checked_keywords
    def incremental_outcome(
        self,
        *,
        channels: Names = None,
        groups: Groups = EMPTY,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
        by: Names = None,
    ) -> Estimate:
        """The outcome that would be lost without each channel.

        Args:
            channels: One channel or a list. Left out, all of them.
            groups: Channels to read as one, such as `{"digital": ["search", "social"]}`.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.
            by: A split: `geo`, or one of `period`, `month`, `quarter` and `year`, or a list of
                both.

        Example:
            ```python
            analyzer.incremental_outcome(start="2022-07-01")
            ```
        """
        chosen = Selection(self._sample.data, channels, geos, start, end, by, groups)
        return returns.incremental_outcome(self._sample, chosen)

    @checked_keywords
    def roi(
        self,
        *,
        channels: Names = None,
        groups: Groups = EMPTY,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
        by: Names = None,
    ) -> Estimate:
        """Each paid channel's incremental outcome, per unit of spend.

        Its `evidence` says what that rests on: a lift `test`, `history`, or only the `prior`.

        Args:
            channels: One channel or a list. Left out, all of them.
            groups: Channels to read as one, such as `{"digital": ["search", "social"]}`.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.
            by: A split: `geo`, or one of `period`, `month`, `quarter` and `year`, or a list of
                both.

        Example:
            ```python
            analyzer.roi(channels="tv", by="quarter").summary()
            ```
        """
        chosen = Selection(self._sample.data, channels, geos, start, end, by, groups)
        return returns.roi(self._sample, chosen)

    @checked_keywords
    def marginal_roi(
        self,
        *,
        channels: Names = None,
        groups: Groups = EMPTY,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
        by: Names = None,
    ) -> Estimate:
        """The outcome of 1% more spend, per unit of the extra. Compare this when moving money.

        Args:
            channels: One channel or a list. Left out, all of them.
            groups: Channels to read as one, such as `{"digital": ["search", "social"]}`.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.
            by: A split: `geo`, or one of `period`, `month`, `quarter` and `year`, or a list of
                both.

        Example:
            ```python
            analyzer.marginal_roi().summary()
            ```
        """
        chosen = Selection(self._sample.data, channels, geos, start, end, by, groups)
        return returns.marginal_roi(self._sample, chosen)

    @checked_keywords
    def roi_over_time(
        self,
        every: Literal["month", "quarter", "year"] = "quarter",
        *,
        channels: Names = None,
        groups: Groups = EMPTY,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
    ) -> Estimate:
        """The ROI of each month's, quarter's or year's spend. It is NaN where there was none.

        Args:
            every: `month`, `quarter` or `year`.
            channels: One channel or a list. Left out, all of them.
            groups: Channels to read as one, such as `{"digital": ["search", "social"]}`.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.

        Example:
            ```python
            analyzer.roi_over_time("year").chart()
            ```
        """
        require_known("`every`", [every], ["month", "quarter", "year"])
        return self.roi(channels=channels, groups=groups, geos=geos, start=start, end=end, by=every)

    @checked_keywords
    def cost_per_kpi(
        self,
        *,
        channels: Names = None,
        groups: Groups = EMPTY,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
        by: Names = None,
    ) -> Estimate:
        """Spend per incremental unit of the KPI. It is skewed, so read its median.

        Args:
            channels: One channel or a list. Left out, all of them.
            groups: Channels to read as one, such as `{"digital": ["search", "social"]}`.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.
            by: A split: `geo`, or one of `period`, `month`, `quarter` and `year`, or a list of
                both.

        Example:
            ```python
            analyzer.cost_per_kpi().summary()["median"]
            ```
        """
        chosen = Selection(self._sample.data, channels, geos, start, end, by, groups)
        return returns.cost_per_kpi(self._sample, chosen)

    @checked_keywords
    def effectiveness(
        self,
        *,
        channels: Names = None,
        groups: Groups = EMPTY,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
        by: Names = None,
    ) -> Estimate:
        """The incremental outcome per unit of exposure, or of reach times frequency.

        Args:
            channels: One channel or a list. Left out, all of them.
            groups: Channels to read as one, such as `{"digital": ["search", "social"]}`.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.
            by: A split: `geo`, or one of `period`, `month`, `quarter` and `year`, or a list of
                both.

        Example:
            ```python
            analyzer.effectiveness()
            ```
        """
        chosen = Selection(self._sample.data, channels, geos, start, end, by, groups)
        return returns.effectiveness(self._sample, chosen)

    @checked_keywords
    def spend_and_outcome(
        self,
        *,
        channels: Names = None,
        groups: Groups = EMPTY,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
    ) -> Estimate:
        """Each paid channel's share of their incremental outcome, beside its share of spend.

        Args:
            channels: One channel or a list. Left out, all of them.
            groups: Channels to read as one, such as `{"digital": ["search", "social"]}`.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.

        Example:
            ```python
            analyzer.spend_and_outcome().chart()
            ```
        """
        chosen = Selection(self._sample.data, channels, geos, start, end, groups=groups)
        return returns.spend_and_outcome(self._sample, chosen)

    # Where the outcome came from.

    @checked_keywords
    def contribution(
        self,
        *,
        channels: Names = None,
        groups: Groups = EMPTY,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
        by: Names = None,
    ) -> Estimate:
        """The outcome by channel, treatment and baseline. The rows sum to the prediction.

        Args:
            channels: One channel or a list. Left out, all of them.
            groups: Channels to read as one, such as `{"digital": ["search", "social"]}`.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.
            by: A split: `geo`, or one of `period`, `month`, `quarter` and `year`, or a list of
                both.

        Example:
            ```python
            analyzer.contribution(by="quarter").chart()
            ```
        """
        chosen = Selection(self._sample.data, channels, geos, start, end, by, groups)
        return contributions.contribution(self._sample, chosen)

    @checked_keywords
    def baseline(
        self,
        *,
        channels: Names = None,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
        by: Names = None,
    ) -> Estimate:
        """The baseline by its sources: controls, events, peaks, the season, and level and trend.

        Args:
            channels: The rows to keep, such as a control or `season`. Left out, all of them.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.
            by: A split: `geo`, or one of `period`, `month`, `quarter` and `year`, or a list of
                both.

        Example:
            ```python
            analyzer.baseline(by="year")
            ```
        """
        chosen = Selection(self._sample.data, channels, geos, start, end, by)
        return contributions.baseline(self._sample, chosen)

    @checked_keywords
    def change(self, before: Period, after: Period, geos: Names = None) -> Estimate:
        """The change in the outcome between two periods, split by cause.

        Args:
            before: The `(start, end)` of the earlier period.
            after: The same for the later one.
            geos: One geo or a list. Left out, all of them.

        Example:
            ```python
            analyzer.change(("2022-01-03", "2022-03-28"), ("2022-04-04", "2022-06-27"))
            ```
        """
        return contributions.change(self._sample, before, after, geos)

    # Curves.

    @checked_keywords
    def response_curves(
        self,
        multipliers: Sequence[float] = curves.MULTIPLIERS,
        channels: Names = None,
        groups: Groups | None = None,
        *,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
        by: Names = None,
    ) -> Estimate:
        """The incremental outcome if a paid channel's spend were multiplied, as it was flighted.

        Args:
            multipliers: Multiples of the selected spend. Left out, they run from 0 to 2.
            channels: One channel or a list. Left out, all of them.
            groups: Channels to read as one, such as `{"digital": ["search", "social"]}`.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.
            by: `geo`, for a curve in each geo.

        Example:
            ```python
            analyzer.response_curves([0, 0.5, 1, 2]).chart()
            ```
        """
        chosen = Selection(self._sample.data, channels, geos, start, end, by, groups or {})
        return curves.response_curves(self._sample, multipliers, chosen)

    @checked_keywords
    def carryover(self, channels: Names = None) -> Estimate:
        """Adstock: the share of a period's media that is at work in it, and in each later period.

        Args:
            channels: One channel or a list. Left out, all of them.

        Example:
            ```python
            analyzer.carryover("tv").chart()
            ```
        """
        return curves.carryover(self._sample, channels)

    @checked_keywords
    def saturation(self, channels: Names = None) -> Estimate:
        """The share of its ceiling that a channel reaches, up to the highest level that it ran at.

        The level is steady spend a period, or exposure for an organic channel, or frequency.

        Args:
            channels: One channel or a list. Left out, all of them.

        Example:
            ```python
            analyzer.saturation().chart()
            ```
        """
        return curves.saturation(self._sample, channels)

    @checked_keywords
    def optimal_frequency(
        self, *, channels: Names = None, geos: Names = None, start: Date = None, end: Date = None
    ) -> Estimate:
        """ROI if the same impressions and spend went out at one frequency, for each frequency.

        Args:
            channels: One channel or a list. Left out, all of them.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.

        Example:
            ```python
            if data.frequency_channels:
                analyzer.optimal_frequency().chart()
            ```
        """
        chosen = Selection(self._sample.data, channels, geos, start, end)
        return curves.optimal_frequency(self._sample, chosen)

    # Prediction, and how well the model fits.

    @checked_keywords
    def predict(
        self,
        plan: Source | Data | None = None,
        usual: bool = False,
        *,
        extrapolate: bool = False,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
        by: Names = ("period", "geo"),
    ) -> Estimate:
        """The outcome, noise included, in a plan's periods or else in the table's.

        Args:
            plan: A table with the fitted one's columns, whose dates start inside that or straight
                after it.
            usual: Whether the columns that the plan lacks take their usual values.
            extrapolate: Whether to accept values far outside the fitted table's.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.
            by: A split: `geo`, or one of `period`, `month`, `quarter` and `year`, or a list of
                both. `None` gives one total.

        Example:
            ```python
            analyzer.predict(market.table.tail(8).assign(tv=0))
            ```
        """
        chosen = Selection(self._sample.data, geos=geos, start=start, end=end, by=by)
        return predictions.predict(self._sample, chosen, plan, usual, extrapolate)

    @checked_keywords
    def residuals(
        self, *, geos: Names = None, start: Date = None, end: Date = None, by: Names = "period"
    ) -> Estimate:
        """The outcome less its prediction.

        Args:
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.
            by: A split: `geo`, or one of `period`, `month`, `quarter` and `year`, or a list of
                both.

        Example:
            ```python
            analyzer.residuals().chart()
            ```
        """
        chosen = Selection(self._sample.data, geos=geos, start=start, end=end, by=by)
        return predictions.residuals(self._sample, chosen)

    @checked_keywords
    def accuracy(self, table: Source | Data | None = None, national: bool = False) -> pd.DataFrame:
        """How well the KPI is predicted: in training, where held out, or in a table's new periods.

        Args:
            table: A table that runs past the fitted one, whose new periods are scored.
            national: Whether each date's geos are summed first.

        Returns:
            R squared, MAPE, wMAPE, the coverage and width of 90% intervals, and the mean log
            density. MAPE leaves out cells whose KPI is zero, and `mape_cells` counts the rest.

        Example:
            ```python
            analyzer.accuracy()
            ```
        """
        return accuracy.accuracy(self._sample, table, national)

    def predictive_checks(self) -> Estimate:
        """Traits of the KPI and its residuals, beside the same in data that the model simulates.

        `p_value` is the share of simulations at least as high. Near 0 or 1, the model misses it.

        Example:
            ```python
            analyzer.predictive_checks()
            ```
        """
        return accuracy.predictive_checks(self._sample)

    def loo(self) -> LeaveOneOut:
        """Leave-one-out cross-validation, by Pareto-smoothed importance sampling.

        Example:
            ```python
            analyzer.loo().summary()
            ```
        """
        return accuracy.loo(self._sample)

    def to_arviz(self) -> Any:
        """The draws, predictions and log likelihood, for ArviZ's plots and LOO.

        The KPI is by `cell`, and the draws are thinned if it is large. Install `arviz` first.

        Example:
            ```python
            analyzer.to_arviz()
            ```
        """
        statistics = self._fit.statistics if isinstance(self._fit, Fit) else None
        return accuracy.to_arviz(self._sample, statistics)

    # What went into the fit beside the table.

    def priors(self) -> Priors:
        """Every prior in force, with its source, beside the posterior of the same quantity.

        Example:
            ```python
            analyzer.priors().chart("tv")
            ```
        """
        return evidence.priors(self._sample, with_posteriors=isinstance(self._fit, Fit))

    def experiments(self) -> Estimate:
        """Each lift test's ROI as it was reported, beside the model's for the same quantity.

        Example:
            ```python
            if fit.spec.experiments:
                analyzer.experiments().chart()
            ```
        """
        return evidence.experiments(self._sample)

    def chance_of_effect(self) -> Estimate:
        """The probability that each channel's ROI is over a fiftieth of the typical one.

        It has a row for each paid channel with the default prior, since others rule out no effect.

        Example:
            ```python
            analyzer.chance_of_effect().summary()
            ```
        """
        return evidence.chance_of_effect(self._sample)

    def follows_demand(self) -> Estimate:
        """The probability that each channel's spend follows demand, so that history overstates it.

        It has a row for each untested channel whose history is in doubt. Every other answer already
        allows for that doubt.

        Example:
            ```python
            analyzer.follows_demand().summary()
            ```
        """
        return evidence.follows_demand(self._sample)

    def history_bias(self) -> Estimate:
        """For each tested channel, the ROI that history shows but that its spend did not cause.

        Example:
            ```python
            if fit.spec.experiments:
                analyzer.history_bias()
            ```
        """
        return evidence.history_bias(self._sample)

    @checked_keywords
    def roi_with_and_without_tests(
        self,
        *,
        channels: Names = None,
        groups: Groups = EMPTY,
        geos: Names = None,
        start: Date = None,
        end: Date = None,
    ) -> Estimate:
        """ROI from this fit, and from a second fit that leaves out every lift test.

        Args:
            channels: One channel or a list. Left out, all of them.
            groups: Channels to read as one, such as `{"digital": ["search", "social"]}`.
            geos: One geo or a list. Left out, all of them.
            start: The first date. Left out, the table's first.
            end: The last date. Left out, the table's last.

        Example:
            ```python
            if fit.spec.experiments:
                analyzer.roi_with_and_without_tests().chart()
            ```
        """
        if not isinstance(self._fit, Fit):
            raise InputError("This compares two fits. Give the analyzer a fit, not prior draws.")
        chosen = Selection(self._sample.data, channels, geos, start, end, groups=groups)
        return evidence.roi_with_and_without_tests(self._sample, self._fit.run, chosen)

    def convergence(self) -> Convergence:
        """R-hat and bulk ESS for each parameter that has a prior.

        Example:
            ```python
            analyzer.convergence().summary()
            ```
        """
        return evidence.convergence(self._sample)

    # Money not yet spent.

    @checked_keywords
    def optimize(
        self,
        *,
        budget: float | None = None,
        margin: float | None = None,
        target_roi: float | None = None,
        target_marginal_roi: float | None = None,
        target_outcome: float | None = None,
        worst: float | None = None,
        bounds: GivenBounds = EMPTY,
        fixed: str | Sequence[str] = (),
        free: str | Sequence[str] = (),
        groups: Mapping[str, Mapping[str, Any]] = EMPTY,
        geo_bounds: GivenBounds = EMPTY,
        by_geo: bool = False,
        start: Date = None,
        end: Date = None,
        flighting: Source | None = None,
        extrapolate: bool = False,
        prices: Mapping[str, float] = EMPTY,
        frequency: Literal["recorded", "best"] = "recorded",
        plans: Mapping[str, Mapping[str, float]] = EMPTY,
        force: bool = False,
    ) -> Allocation:
        """The spend that best meets a goal. Give at most one of the first five keywords.

        Args:
            budget: The total to spend. With no goal, it is the current total.
            margin: Seek the most profit, where this is the share of revenue kept or, for a count
                with no revenue, the profit per unit.
            target_roi: Seek the largest budget that holds this ROI.
            target_marginal_roi: Seek the largest budget that holds this marginal ROI.
            target_outcome: Seek the least spend that brings this incremental outcome.
            worst: Count the mean of this worst share of the draws, and not that of all.
            bounds: One bound for all channels, or bounds by name. A bound is a fraction such as 0.3
                (the default), `{down, up}`, or money as `{at_least, at_most}`.
            fixed: Channels that keep their current spend.
            free: Channels that may move although their ROI is only the default prior, or `"*"`
                for all. Otherwise such a channel keeps its share, unless `bounds` names it.
            groups: Bounds on sums, such as `{"digital": {"channels": ["search"], "at_most": 5e6}}`.
            geo_bounds: Bounds on each geo's total, written like `bounds`.
            by_geo: Whether money moves between geos too. Otherwise each channel keeps its mix of
                geos.
            start: The window's first date. Left out, the table's first.
            end: The window's last date, which may be after the table's.
            flighting: A table of the current plan's spend, whose dates are the default window.
            extrapolate: Whether to accept a `flighting` far outside the fitted table's values.
            prices: By channel, what media costs in the window, as a multiple of usual.
            frequency: `best` moves channels with reach and frequency to their best one.
            plans: Plans of your own to compare, each with its spend by channel.
            force: Whether to use a fit that failed its health checks.

        Example:
            ```python
            plan = analyzer.optimize(bounds={"tv": 0.5})
            plan.summary()  # the spend
            plan.plans()  # the gain, and its probability
            ```
        """
        return self._planner.optimize(_request(locals()))

    @checked_keywords
    def compare_plans(
        self,
        plans: Mapping[str, Mapping[str, float]],
        *,
        by_geo: bool = False,
        start: Date = None,
        end: Date = None,
        flighting: Source | None = None,
        extrapolate: bool = False,
        prices: Mapping[str, float] = EMPTY,
        frequency: Literal["recorded", "best"] = "recorded",
        force: bool = False,
    ) -> Estimate:
        """The gain of each of your own plans over the current one, without optimising.

        Args:
            plans: By name, each with its spend by channel. Channels that it leaves out stay.
            by_geo: Whether money moves between geos too. Otherwise each channel keeps its mix of
                geos.
            start: The window's first date. Left out, the table's first.
            end: The window's last date, which may be after the table's.
            flighting: A table of the current plan's spend, whose dates are the default window.
            extrapolate: Whether to accept a `flighting` far outside the fitted table's values.
            prices: By channel, what media costs in the window, as a multiple of usual.
            frequency: `best` moves channels with reach and frequency to their best one.
            force: Whether to use a fit that failed its health checks.

        Example:
            ```python
            analyzer.compare_plans({"no tv": {"tv": 0}})
            ```
        """
        return self._planner.compare_plans(_request(locals()))

    @checked_keywords
    def next_tests(
        self,
        candidates: Candidates = None,
        *,
        budget: float | None = None,
        margin: float | None = None,
        target_roi: float | None = None,
        target_marginal_roi: float | None = None,
        target_outcome: float | None = None,
        worst: float | None = None,
        bounds: GivenBounds = EMPTY,
        fixed: str | Sequence[str] = (),
        groups: Mapping[str, Mapping[str, Any]] = EMPTY,
        geo_bounds: GivenBounds = EMPTY,
        by_geo: bool = False,
        start: Date = None,
        end: Date = None,
        flighting: Source | None = None,
        extrapolate: bool = False,
        prices: Mapping[str, float] = EMPTY,
        frequency: Literal["recorded", "best"] = "recorded",
        force: bool = False,
    ) -> Estimate:
        """Lift tests, ranked by how much better a budget decision would be after each.

        The keywords describe that decision, as for `optimize`. By default it is next year's budget.

        Args:
            candidates: Tests to rank, each with a `channel` and `periods`, and optionally a
                `multiplier` of spend, `geos` and an `se`. Left out, each channel goes dark or
                doubles.
            budget: The total to spend. With no goal, it is the current total.
            margin: Seek the most profit, where this is the share of revenue kept or, for a count
                with no revenue, the profit per unit.
            target_roi: Seek the largest budget that holds this ROI.
            target_marginal_roi: Seek the largest budget that holds this marginal ROI.
            target_outcome: Seek the least spend that brings this incremental outcome.
            worst: Count the mean of this worst share of the draws, and not that of all.
            bounds: One bound for all channels, or bounds by name. A bound is a fraction such as 0.3
                (the default), `{down, up}`, or money as `{at_least, at_most}`.
            fixed: Channels that keep their current spend.
            groups: Bounds on sums, such as `{"digital": {"channels": ["search"], "at_most": 5e6}}`.
            geo_bounds: Bounds on each geo's total, written like `bounds`.
            by_geo: Whether money moves between geos too. Otherwise each channel keeps its mix of
                geos.
            start: The window's first date. Left out, the table's first.
            end: The window's last date, which may be after the table's.
            flighting: A table of the current plan's spend, whose dates are the default window.
            extrapolate: Whether to accept a `flighting` far outside the fitted table's values.
            prices: By channel, what media costs in the window, as a multiple of usual.
            frequency: `best` moves channels with reach and frequency to their best one.
            force: Whether to use a fit that failed its health checks.

        Example:
            ```python
            analyzer.next_tests([{"channel": "search", "periods": 6, "multiplier": 0}])
            ```
        """
        return self._planner.next_tests(candidates, _request(locals()))


def _request(arguments: Mapping[str, Any]) -> Request:
    return Request(**{name: arguments[name] for name in Request.model_fields if name in arguments})
