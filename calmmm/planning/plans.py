"""The analyzer's questions about money not yet spent."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from calmmm.analysis.estimates import Estimate
from calmmm.analysis.questions import Questions
from calmmm.analysis.selection import Names
from calmmm.data.messages import listed
from calmmm.errors import InputError
from calmmm.planning.allocation import Allocation, compare
from calmmm.planning.candidates import Candidate
from calmmm.planning.limits import total_range
from calmmm.planning.next_tests import rank_tests
from calmmm.planning.outcomes import Outcomes
from calmmm.planning.request import Request
from calmmm.planning.search import Search
from calmmm.planning.window import Scope, find_window

GOALS = {
    "budget": "The most {unit} for the budget",
    "margin": "The most profit at a margin of {value:g}",
    "target_roi": "The largest budget with an ROI of {value:g}",
    "target_marginal_roi": "The largest budget with a marginal ROI of {value:g}",
    "target_outcome": "The least spend that brings {value:,.0f} in {unit}",
}


class Plans(Questions):
    def optimize(self, **request: Any) -> Allocation:
        """The spend that best meets a goal. The keywords are the fields of `Request`."""
        started, asked = time.perf_counter(), self._accept(request)
        search = Search(self._outcomes(asked), asked)
        spend, evaluation = search.run()
        window, seconds = search.outcomes.window, time.perf_counter() - started
        goal = GOALS[asked.goal].format(
            unit=window.table.outcome_unit, value=getattr(asked, asked.goal)
        )
        title = f"{goal}, from {window.dates[0]:%Y-%m-%d} to {window.dates[-1]:%Y-%m-%d}"
        allocation = Allocation(title, self.fit.health, search, spend, evaluation, seconds)
        return replace(allocation, notes=_notes(allocation))

    def compare_plans(self, plans: Mapping[str, Mapping[str, float]], **scope: Any) -> Estimate:
        """The gain of each named plan, which gives spend by channel, over the current plan."""
        if not plans:
            raise InputError("Name at least one plan.")
        asked = self._accept({"plans": plans, **scope})
        outcomes = self._outcomes(asked)
        return replace(compare(outcomes, asked, {}), notes=outcomes.window.assumptions())

    def next_tests(
        self,
        candidates: Sequence[Candidate | Mapping[str, Any]] | None = None,
        doubted: Names = None,
        **request: Any,
    ) -> Estimate:
        """Lift tests, ranked by what they would add to the decision that `request` describes.

        History is doubted for the `doubted` channels, which by default are the untested ones.
        """
        self._require_fitted_units()
        return rank_tests(self.fit, candidates, doubted, self._accept(request))

    def _accept(self, keywords: dict[str, Any]) -> Request:
        request = Request(**keywords)
        if not (self.fit.health.passed or request.force):
            raise InputError(
                "This fit failed its health checks, so a plan from it cannot be trusted. Mend the "
                "fit, or insist with `force=True` or `--force`."
            )
        return request

    def _outcomes(self, request: Request) -> Outcomes:
        """Those of the last window are kept, so that a further scenario is quick."""
        scope = Scope(**{name: getattr(request, name) for name in Scope.model_fields})
        kept = self._kept
        # A table of flighting may have changed since.
        scopes = [scope, *(outcomes.window.scope for outcomes in kept)]
        if not kept or any(s.flighting is not None for s in scopes) or scopes[0] != scopes[1]:
            kept[:] = [
                Outcomes(self.fit, find_window(self.fit.data, scope, self.fit.terms["lags"].item()))
            ]
        return kept[0]

    @cached_property
    def _kept(self) -> list[Outcomes]:
        return []


def _notes(allocation: Allocation) -> list[str]:
    search, table = allocation.search, allocation.by_channel()
    window, request = search.outcomes.window, search.request
    notes = window.assumptions()
    if request.worst:
        notes.append(
            f"The outcome that counts is the mean of the worst {request.worst:.0%} of draws."
        )
    for name, frequency in search.outcomes.best_frequency.items():
        notes.append(f"{name} moves to a frequency of {frequency:.2g}, and the gain includes that.")
    if beyond := table.index[table["beyond_observed"]].tolist():
        where = " in some geos" * window.by_geo
        notes.append(
            f"Spend on {listed(beyond)} is beyond the observed range{where}, where a curve's "
            "shape is only assumed."
        )
    if (
        request.goal != "budget"
        and np.isclose(allocation.spend.sum(), total_range(search.region), 1e-6).any()
    ):
        notes.append(
            "The bounds set this total, not the goal. Loosen them to see how far it would go."
        )
    return notes
