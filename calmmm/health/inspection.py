"""Whether a table can answer the question, before any fit."""

import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd

from calmmm.data.dataset import Data, place
from calmmm.data.messages import listed
from calmmm.design.building import build_design
from calmmm.design.regressors import event_days
from calmmm.design.scales import hidden_cells
from calmmm.health.verdict import Check, Health, judge
from calmmm.spec import ModelSpec

CELLS_PER_EFFECT = 10
FEWEST_ACTIVE_PERIODS = 4
LEAST_VARIATION = 0.1
MOST_CORRELATION = 0.9
MOST_EXPLAINED = 0.9  # A variance inflation factor of 10.
MOST_SEASONAL = 0.8
MOST_COMMON = 0.99
OUTLYING_DEVIATIONS = 8
OUTLYING_RATIO = 10
MOST_UNMATCHED = 0.01
MOST_MISSING = 0.1
TEST = "Vary the budget, or run a lift test."


def check_data(data: Data, spec: ModelSpec | None = None) -> Health:
    """Validate a spec against a table, and inspect the table. Nothing is fitted."""
    spec = spec or ModelSpec()
    build_design(data, spec)
    return Health(checks=inspect_data(data, spec))


def inspect_data(data: Data, spec: ModelSpec) -> list[Check]:
    seen = ~hidden_cells(data, spec)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        # Where a channel never ran, its statistics are NaN, which no threshold flags.
        media = _Movements(data, seen)
        return [
            _check_size(data, seen),
            *_check_activity(data, seen),
            *media.checks(),
            _check_kpi_outliers(data, spec, seen),
            _check_zero_kpi(data, seen),
            _flag(
                "missing_kpi",
                pd.Series(data.unobserved.mean(axis=0), data.geos),
                MOST_MISSING,
                ".0%",
                "Many dates have no KPI in {}, so the results there are partly estimates of what "
                "would have been. Check the geo's spelling, or list it in `without_geos`.",
            ),
            *_check_media_outliers(data),
            *_check_exposure(data),
        ]


def _flag(name: str, scores: pd.Series, most: float, form: str, advice: str) -> Check:
    """Warn of whatever scores above `most`, the worst first. `advice` holds `{}` for them."""
    over = scores[scores > most].sort_values(ascending=False)
    culprits = listed(f"{subject} ({score:{form}})" for subject, score in over.items())
    return judge(name, scores.astype(float).max(), over.empty, "warn", advice.format(culprits))


def _check_size(data: Data, seen: np.ndarray) -> Check:
    effects = len(data.channels) + len(data["control"]) + len(data["treatment"])
    # Each geo's own level takes one cell.
    ratio = (seen.sum() - len(data.geos)) / effects
    days = seen.any(axis=1).sum() * data.calendar.days
    advice = (
        f"There are {seen.sum()} cells with a KPI, over {days:.0f} days, for {effects} channels "
        f"and controls. Aim for {CELLS_PER_EFFECT} for each and a full year: add dates or geos, "
        "merge small channels, or drop controls."
    )
    sound = ratio >= CELLS_PER_EFFECT and days >= 364
    return judge("data_size", ratio, sound, "fail" if ratio < 1 else "warn", advice)


def _check_activity(data: Data, seen: np.ndarray) -> list[Check]:
    ran = ((data["exposure"] > 0) & seen[:, None]).any(axis=2).sum(axis=0)
    periods = pd.Series(ran, data.channels)
    unseen = periods.index[periods == 0]
    never = (
        f"No spend in the training rows for {listed(unseen)}, so the table says nothing of the "
        "effect. Narrow `holdout` or `leave_out`, or give a lift test or a prior."
    )
    rare = periods[periods.between(1, FEWEST_ACTIVE_PERIODS - 1)]
    seldom = (
        f"Only {rare.max()} training period(s) or fewer have spend on {listed(rare.index)}, and "
        "whatever else happened then will pass for its effect. Merge it, or give it a prior."
    )
    return [
        judge("no_training_spend", len(unseen), unseen.empty, "warn", never),
        judge("rare_spend", periods.min(), rare.empty, "warn", seldom),
    ]


class _Movements:
    """How media moves about each geo's own mean, which is what a fit learns from."""

    def __init__(self, data: Data, seen: np.ndarray) -> None:
        self.data, self.seen = data, seen
        self.media = self._centered(data["exposure"] / self._usual(data["exposure"]))

    def checks(self) -> list[Check]:
        names = self.data.channels
        controls = self.data.variables
        controls = self._centered(controls / self._usual(controls))
        correlation = np.corrcoef(self.media.T).reshape(len(names), -1)
        pairs = {
            f"{names[first]} and {names[second]}": abs(correlation[first, second])
            for first, second in zip(*np.triu_indices(len(names), 1), strict=True)
        }
        return [
            self._check_variation(),
            _flag(
                "channels_move_together",
                pd.Series(pairs, dtype=float),
                MOST_CORRELATION,
                ".2f",
                "These are so correlated that the table cannot tell their effects apart: {}. "
                "Merge them, vary one alone, or run a lift test.",
            ),
            _flag(
                "spend_follows_others",
                self._explained(controls, with_other_channels=True),
                MOST_EXPLAINED,
                ".0%",
                "The other channels and the controls explain nearly all the changes in {}, which "
                f"leaves little to learn from. {TEST}",
            ),
            _flag(
                "spend_follows_season",
                self._explained(self._calendar(), with_other_channels=False),
                MOST_SEASONAL,
                ".0%",
                "The trend and the season explain most of the changes in {}, so the effect is "
                f"hard to tell from the baseline. {TEST}",
            ),
            _flag(
                "national_channel",
                self._common_to_geos(),
                MOST_COMMON,
                ".0%",
                "These move alike in every geo, so the trend can explain them just as well: {}. "
                "With a knot for each period nothing is left to learn from. Vary them by geo, or "
                "give a lift test or a prior.",
            ),
        ]

    def _usual(self, values: np.ndarray) -> np.ndarray:
        """By variable and geo, so that a large geo counts no more than a small one."""
        usual = np.abs(values).mean(axis=0, where=self.seen[:, None])
        return np.where(usual > 0, usual, 1)

    def _centered(self, values: np.ndarray) -> np.ndarray:
        """From (date, variable, geo) to (training cell, variable)."""
        centered = values - values.mean(axis=0, where=self.seen[:, None])
        return centered.swapaxes(1, 2)[self.seen]

    def _check_variation(self) -> Check:
        exposure = self.data["exposure"] * self.data["frequency"]
        spread, mean = (f(exposure, axis=0, where=self.seen[:, None]) for f in (np.std, np.mean))
        variation = pd.Series(spread.sum(axis=1) / mean.sum(axis=1), self.data.channels)
        flat = variation[variation < LEAST_VARIATION]
        advice = (
            f"Spend barely varies over time for {listed(f'{n} ({v:.0%})' for n, v in flat.items())}"
            f", so its effect looks like baseline and its ROI rests on the prior. {TEST}"
        )
        return judge("spend_variation", variation.min(), flat.empty, "warn", advice)

    def _common_to_geos(self) -> pd.Series:
        """The share of each channel's variance that lies in its mean over geos."""
        if self.data.is_national:
            return pd.Series(dtype=float)
        relative = self.data["exposure"] / self._usual(self.data["exposure"])
        share = relative.mean(axis=2).var(axis=0) / relative.var(axis=0).mean(axis=1)
        return pd.Series(share, self.data.channels)

    def _calendar(self) -> np.ndarray:
        years = np.arange(len(self.data.dates)) * self.data.calendar.days / 365.25
        angles = 2 * np.pi * np.outer(years, [1, 2, 3] if years[-1] > 0.9 else [])
        basis = np.column_stack([years, years**2, np.sin(angles), np.cos(angles)])
        return self._centered(basis[..., None].repeat(len(self.data.geos), axis=2))

    def _explained(self, basis: np.ndarray, with_other_channels: bool) -> pd.Series:
        """Each channel's adjusted R squared."""
        count, both = len(self.data.channels), np.hstack([self.media, basis])
        products, freedom = both.T @ both, len(both) - len(self.data.geos)
        scores = {}
        for channel, name in enumerate(self.data.channels):
            by = np.setdiff1d(
                np.arange(0 if with_other_channels else count, len(products)), channel
            )
            inner, shared = products[np.ix_(by, by)], products[by, channel]
            left = (
                1
                - shared
                @ np.linalg.pinv(inner, hermitian=True)
                @ shared
                / products[channel, channel]
            )
            scores[name] = 1 - left * freedom / (freedom - len(by)) if freedom > len(by) else np.nan
        return pd.Series(scores)


def _places(data: Data, cells: Iterable[np.ndarray]) -> list[str]:
    return [place(data.dates[period], data.geos[geo]) for period, geo in cells]


def _check_kpi_outliers(data: Data, spec: ModelSpec, seen: np.ndarray) -> Check:
    kpi = pd.DataFrame(np.where(seen, data["kpi"], np.nan))
    residual = (kpi - kpi.rolling(5, center=True, min_periods=1).median()).abs()
    # A robust sd of the steps between periods, floored for a KPI of small counts.
    noise = np.maximum(1.48 * kpi.diff().abs().median(), kpi.diff().abs().mean() / 2) / np.sqrt(2)
    others = data.variables
    explained = (np.abs(others - others.mean(axis=0)) > 3 * others.std(axis=0) + 1e-9).any(axis=1)
    explained |= event_days(data, sum(spec.events.values(), ())) > 0
    scores = np.nan_to_num((residual / noise).to_numpy() * ~explained)
    cells = sorted(np.argwhere(scores > OUTLYING_DEVIATIONS), key=lambda cell: -scores[*cell])
    advice = (
        f"{data.columns.kpi} is far from its neighbours {listed(_places(data, cells), 3)}. Correct "
        "any error, name a real cause under `events`, or put the dates in `leave_out`."
    )
    return judge("kpi_outliers", scores.max(), not cells, "warn", advice)


def _check_zero_kpi(data: Data, seen: np.ndarray) -> Check:
    """Zeros at either end usually stand for a geo that was not trading, or for no data yet."""
    idle = (data["kpi"] == 0) | ~seen
    ends = (np.minimum.accumulate(idle) | np.minimum.accumulate(idle[::-1])[::-1]) & seen
    cells = np.argwhere(ends & ~(idle & seen & ~ends).any(axis=0))
    advice = (
        f"{data.columns.kpi} is zero only at an end of the table, {listed(_places(data, cells), 3)}"
        ". If there was no data or no trade, leave those cells blank, with `missing_kpi: skip`."
    )
    return judge("zero_kpi", len(cells), not len(cells), "warn", advice)


def _check_media_outliers(data: Data) -> list[Check]:
    spend = np.where(data["spend"] > 0, data["spend"], np.nan)
    exposure = data["exposure"] * data["frequency"]
    cost = spend / np.where(exposure > 0, exposure, np.nan)
    # A trickle of spend at an odd price does no harm.
    usual = np.maximum(spend, exposure * _quantile(cost, 0.5))
    price = np.where(usual > _quantile(spend, 0.5) / 2, cost / _quantile(cost, 0.5), np.nan)
    return [
        _flag(
            "spend_outliers",
            _worst(data, spend / _quantile(spend, 0.9)),
            OUTLYING_RATIO,
            ".0f",
            "Spend is many times that of the channel's busy periods: {}. Check for a slip of unit "
            "or decimal mark, or for an invoice that belongs to several periods.",
        ),
        _flag(
            "unit_cost_outliers",
            _worst(data, np.maximum(price, 1 / price)),
            OUTLYING_RATIO,
            ".0f",
            "The cost of exposure is many times above or below the usual: {}. Check both columns, "
            "or model the channel on its spend alone.",
        ),
    ]


def _quantile(values: np.ndarray, level: float) -> np.ndarray:
    """Over dates, ignoring NaN. Sorting is far quicker than `nanquantile` for many geos."""
    rank = (level * (np.isfinite(values).sum(axis=0, keepdims=True) - 1)).clip(min=0).astype(int)
    return np.take_along_axis(np.sort(values, axis=0), rank, axis=0)


def _worst(data: Data, ratios: np.ndarray) -> pd.Series:
    """Each channel's largest ratio, labelled with its place."""
    flat = np.nan_to_num(ratios).swapaxes(0, 1).reshape(len(data.channels), -1)
    places = _places(data, np.transpose(np.divmod(flat.argmax(axis=1), len(data.geos))))
    return pd.Series(flat.max(axis=1), map(" ".join, zip(data.channels, places, strict=True)))


def _check_exposure(data: Data) -> list[Check]:
    def share(values: np.ndarray, other: np.ndarray) -> pd.Series:
        unmatched = values.sum(axis=(0, 2), where=other == 0) / values.sum(axis=(0, 2))
        return pd.Series(unmatched, data.channels)[data.paid_channels]

    return [
        _flag(
            "spend_without_exposure",
            share(data["spend"], data["exposure"]),
            MOST_UNMATCHED,
            ".0%",
            "Part of the spend has no exposure, so it counts as wasted: {}. Fill in the exposure, "
            "or model the channel on its spend alone.",
        ),
        _flag(
            "exposure_without_spend",
            share(data["exposure"], data["spend"]),
            MOST_UNMATCHED,
            ".0%",
            "Part of the exposure has no spend, which raises the ROI: {}. Fill in the spend, or "
            "move free exposure to an organic channel.",
        ),
    ]
