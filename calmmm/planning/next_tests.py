"""What each candidate lift test is expected to add to the next budget decision."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from calmmm.analysis import returns
from calmmm.analysis.charts import rows
from calmmm.analysis.estimates import BRIEF, LEVEL, Estimate, interval, with_facts
from calmmm.analysis.selection import Selection
from calmmm.data.timeline import later_dates
from calmmm.errors import InputError
from calmmm.model.evaluation.sample import SAMPLE, Sample, affordable
from calmmm.planning.candidates import Candidate, SimulatedTest, simulate_tests, usual_candidates
from calmmm.planning.outcomes import NODES, Outcomes
from calmmm.planning.request import Request
from calmmm.planning.search import Search, Surrogate
from calmmm.planning.window import find_window

DRAWS = 1000
RESULTS = 200
REACTIONS = 11
# A result is never matched more closely than this share of the draws' spread, or few would match.
NARROWEST = 0.05
Candidates = Sequence[Candidate | Mapping[str, Any]] | None


def rank_tests(fit: Sample, tests: Candidates, request: Request) -> Estimate:
    data = fit.data
    if request.plans:
        raise InputError("A ranking of tests does not compare named plans. Remove `plans`.")
    tests = usual_candidates(data) if tests is None else tests
    if request.start is None and request.end is None and request.flighting is None:
        start, end = later_dates(data, data.calendar.year)[[0, -1]]
        request = request.replace(start=start, end=end)
    # Few enough that the decision's curves hold them all.
    amounts = len(data.paid_channels) * (len(data.geos) if request.by_geo else 1)
    sample = fit.thin(min(DRAWS, affordable(2 * amounts * len(NODES))))
    simulated = simulate_tests(sample, [Candidate(**dict(test)) for test in tests])
    decision = Decision(sample, request)
    gains, facts = zip(*map(decision.appraise, simulated), strict=True)
    table = pd.DataFrame(facts).set_index("name")
    draws = with_facts(np.transpose(gains)[None], table)
    dates = decision.window.dates
    notes = [f"The decision is the budget from {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}."]
    notes.append(decision.valuation)
    title = "What each test would add to the next budget"
    columns = (*BRIEF, *table.columns)
    draws = draws.sortby(-draws.mean(SAMPLE))
    return Estimate(title, fit.health, draws, columns, rows.bars, data.channels, notes=notes)


class Decision:
    """A budget decision, and the plans to which it would move on news of each channel."""

    def __init__(self, sample: Sample, request: Request) -> None:
        self.window = find_window(sample.data, request, sample.lags)
        self.search = Search(Outcomes(sample, self.window, sample.count), request)
        self.spend, evaluation = self.search.run()
        self.price = request.price or 0
        if request.margin:
            self.worth = request.margin
            self.valuation = "Values and costs are profit."
        elif sample.data.has_revenue:
            self.worth = 1.0
            self.valuation = "Values and costs count revenue in full."
        else:
            self.worth = self.spend.sum() / evaluation.outcome.mean()
            self.valuation = f"A unit of the KPI is valued at the {self.worth:.3g} that it costs."
        self._roi = returns.roi(sample, Selection(sample.data)).draws
        self._payoffs: dict[str, np.ndarray] = {}

    def appraise(self, test: SimulatedTest) -> tuple[np.ndarray, dict]:
        """The expected gain after each of many possible results, and facts about the test."""
        measured = test.roi
        candidate = test.candidate
        roi = self._roi.sel(channel=candidate.channel).to_numpy().ravel()
        se = max(test.se, NARROWEST * np.subtract(*np.quantile(measured, [0.84, 0.16])) / 2)
        possible = measured + se * np.random.default_rng(0).normal(size=(20, len(measured)))
        results = np.quantile(possible, (np.arange(RESULTS) + 0.5) / RESULTS)
        weights = special.softmax(-(((results[:, None] - measured) / se) ** 2) / 2, axis=1)
        expected = _utilities(self.payoffs(candidate.channel), weights, self.search.request.worst)
        gains = expected.max(axis=1) - expected[:, expected.mean(axis=0).argmax()]
        outcome_change = measured.mean() * test.spend_change
        return self.worth * gains, {
            "name": test.name,
            "cost": test.spend_change - self.worth * outcome_change,
            "spend_change": test.spend_change,
            "se": test.se,
            "roi_width_before": _widths(roi, np.ones((1, len(roi))))[0],
            "roi_width_after": _widths(roi, weights).mean(),
            "channel": candidate.channel,
            "geos": "+".join(candidate.geos),
            "periods": candidate.periods,
            "multiplier": candidate.multiplier,
        }

    def payoffs(self, channel: str) -> np.ndarray:
        """By draw and plan. Each plan is the best for one view of how good the channel is."""
        if channel not in self._payoffs:
            window = self.window
            curves = self.search.outcomes.curves
            region = self.search.region
            region = region if self.price else region.at_total(self.spend.sum())
            is_own = window.labels.get_level_values("channel") == channel
            slope = curves.parts(window.unit_spend, 1)[:, is_own].mean(axis=1)
            views = np.array_split(np.eye(curves.draws)[slope.argsort()], REACTIONS)
            plans = [
                Surrogate(curves.weighted(view.sum(axis=0))).climb(region, self.spend, self.price)
                for view in views
                if len(view)
            ]
            payoffs = [curves.at(s).outcome - self.price * s.sum() for s in [self.spend, *plans]]
            self._payoffs[channel] = np.transpose(payoffs)
        return self._payoffs[channel]


def _utilities(payoffs: np.ndarray, weights: np.ndarray, worst: float | None) -> np.ndarray:
    """By row of weights and plan: the mean payoff, over all draws or the `worst` share of them."""
    if not worst:
        return weights @ payoffs
    found = []
    for payoff in payoffs.T:
        order = payoff.argsort()
        counted = np.diff(weights[:, order].cumsum(axis=1).clip(max=worst), axis=1, prepend=0)
        found.append(counted @ payoff[order] / worst)
    return np.transpose(found)


def _widths(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the interval under each row of weights."""
    order = values.argsort()
    _, *ends = interval(LEVEL).values()
    cumulative = weights[:, order].cumsum(axis=1) / weights.sum(axis=1, keepdims=True)
    lower, upper = (values[order][(cumulative < end).sum(axis=1)] for end in ends)
    return upper - lower
