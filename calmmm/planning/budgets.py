"""Questions about money not yet spent."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from calmmm.analysis.estimates import Estimate, require_fitted_units
from calmmm.errors import InputError, listed
from calmmm.model.evaluation.sample import Sample
from calmmm.planning.allocation import Allocation, compare
from calmmm.planning.holding import explain, held_channels, holding
from calmmm.planning.limits import total_range
from calmmm.planning.next_tests import Candidates, rank_tests
from calmmm.planning.outcomes import Outcomes
from calmmm.planning.request import GOALS, Request
from calmmm.planning.search import Search
from calmmm.planning.window import Scope, find_window


@dataclass
class Planner:
    """It keeps the outcomes of the last window, so that a further scenario is quick."""

    sample: Sample
    kept: Outcomes | None = None

    def optimize(self, request: Request) -> Allocation:
        started = time.perf_counter()
        self._require_health(request)
        outcomes = self._outcomes(request)
        held = held_channels(self.sample, request)
        with holding(request, held) as request:
            spend, evaluation = Search(outcomes, request).run()
        seconds = time.perf_counter() - started
        window = outcomes.window
        value = getattr(request, request.goal)
        goal = GOALS[request.goal].format(unit=window.table.outcome_unit, value=value)
        title = f"{goal}, from {window.dates[0]:%Y-%m-%d} to {window.dates[-1]:%Y-%m-%d}"
        health = self.sample.health
        allocation = Allocation(title, health, outcomes, request, spend, evaluation, seconds, held)
        return replace(allocation, notes=list(_notes(allocation)))

    def compare_plans(self, request: Request) -> Estimate:
        if not request.plans:
            raise InputError("Name at least one plan.")
        self._require_health(request)
        outcomes = self._outcomes(request)
        return replace(compare(outcomes, request, {}), notes=outcomes.window.assumptions())

    def next_tests(self, candidates: Candidates, request: Request) -> Estimate:
        require_fitted_units(self.sample)
        self._require_health(request)
        return rank_tests(self.sample, candidates, request)

    def _require_health(self, request: Request) -> None:
        refusal = request.refusal(self.sample.health)
        if refusal:
            raise InputError(refusal)

    def _outcomes(self, request: Request) -> Outcomes:
        scope = Scope(**{name: getattr(request, name) for name in Scope.model_fields})
        if self.kept is None or not _is_same(scope, self.kept.window.scope):
            window = find_window(self.sample.data, scope, self.sample.lags)
            self.kept = Outcomes(self.sample, window)
        return self.kept


def _is_same(scope: Scope, earlier: Scope) -> bool:
    """A table of flighting may have changed since, so it is never the same."""
    return scope.flighting is None and earlier.flighting is None and scope == earlier


def _notes(allocation: Allocation) -> Iterator[str]:
    window = allocation.window
    request = allocation.request
    table = allocation.by_channel()
    if allocation.held:
        yield explain(allocation.held)
    yield from window.assumptions()
    if request.worst:
        yield f"The outcome that counts is the mean of the worst {request.worst:.0%} of draws."
    for name, frequency in allocation.outcomes.best_frequency.items():
        yield f"{name} moves to a frequency of {frequency:.2g}, and the gain includes that."
    beyond = table.index[table["beyond_observed"]].tolist()
    if beyond:
        geos = " in some geos" if window.by_geo else ""
        yield (
            f"Spend on {listed(beyond)} is beyond the observed range{geos}, where a curve's shape "
            "is only assumed."
        )
    limits = total_range(request.region(window)) if request.goal != "budget" else ()
    if np.isclose(allocation.spend.sum(), limits, 1e-6).any():
        yield "The bounds set this total, not the goal. Loosen them to see how far it would go."
