"""Lift tests that could start when the table ends, and what each would measure."""

import math
from dataclasses import replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import pydantic
from pydantic import Field

from calmmm.data.dataset import Data
from calmmm.design.scales import effect_base, geo_mask
from calmmm.draws import Sample
from calmmm.errors import InputError, located, require_known
from calmmm.evaluation.batches import gather
from calmmm.evaluation.forecast import with_expected_kpi
from calmmm.evaluation.predictor import Predictor
from calmmm.evaluation.rescaling import Rescaling
from calmmm.evaluation.timeline import continue_table, last_year, usual_price, year_length
from calmmm.priors import Positive
from calmmm.validation import Frozen

USUAL_DAYS, USUAL_MULTIPLIERS = (28, 56), (0, 2)
# Sales are counted for this long after the spend returns to normal.
TAIL_DAYS = 14


class Candidate(Frozen):
    channel: str
    periods: int = Field(ge=1)
    multiplier: float = Field(0, ge=0, le=10)
    """Of the usual spend: 0 goes dark, and more than 1 heavies up."""
    geos: tuple[str, ...] = ()
    se: Positive | None = None
    """Of its ROI, for a study whose precision does not come from the table's sales."""

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if self.multiplier == 1:
            raise InputError(
                "A `multiplier` of 1 changes nothing. Use 0 to go dark, or 2 to double."
            )
        return self


class Rehearsal(NamedTuple):
    candidate: Candidate
    name: str
    spend_change: float
    roi: np.ndarray
    """By draw: what the test would measure, without error."""
    se: float


def usual_candidates(data: Data) -> list[Candidate]:
    """For each paid channel, in every second geo by size, so that the rest are a fair control."""
    by_size = np.array(data.geos)[np.argsort(-np.abs(data["kpi"]).sum(axis=0))]
    lengths = dict.fromkeys(math.ceil(days / data.calendar.days) for days in USUAL_DAYS)
    return [
        Candidate(channel=name, periods=periods, multiplier=multiplier, geos=sorted(by_size[1::2]))
        for name, periods, multiplier in product(data.paid_channels, lengths, USUAL_MULTIPLIERS)
    ]


def rehearse(sample: Sample, candidates: list[Candidate]) -> list[Rehearsal]:
    data, usual = sample.data, _usual_spend(sample.data)
    if not candidates:
        raise InputError("Give at least one candidate, or leave the argument out.")
    for number, candidate in enumerate(candidates, 1):
        with located(f"Candidate {number}"):
            require_known("paid channel", [candidate.channel], data.paid_channels)
            treated = geo_mask(data.geos, candidate.geos)
            if not usual[data.channels.index(candidate.channel)] @ treated:
                raise InputError("The channel never ran in these geos. Choose others.")
            if candidate.periods > year_length(data):
                raise InputError("A test may run for up to a year. Lower `periods`.")
    rehearsals = [
        rehearsal
        for periods in dict.fromkeys(candidate.periods for candidate in candidates)
        for rehearsal in _of_one_length(sample, [c for c in candidates if c.periods == periods])
    ]
    names = [rehearsal.name for rehearsal in rehearsals]
    return [
        r._replace(name=f"{r.name} ({names[: index + 1].count(r.name)})")
        if names.count(r.name) > 1
        else r
        for index, r in enumerate(rehearsals)
    ]


def _of_one_length(sample: Sample, candidates: list[Candidate]) -> list[Rehearsal]:
    data, periods, known = sample.data, candidates[0].periods, len(sample.data.dates)
    table = continue_table(data, known + periods + round(TAIL_DAYS / data.calendar.days))
    running = np.isin(range(len(table.dates)), range(known, known + periods))
    usual, arrays = _usual_spend(data), table.arrays.copy(deep=True)
    is_paid = data.is_paid
    arrays["exposure"].to_numpy()[np.ix_(running, is_paid)] = (usual / usual_price(data))[is_paid]
    future = with_expected_kpi(sample, replace(table, arrays=arrays))
    predictor, rescaling = Predictor(future), Rescaling(future, running)
    worth = (table["revenue_per_kpi"] * effect_base(future.data, sample.spec))[known:]
    # By draw and geo: how far the outcome strays in the counted periods, for no known reason.
    strays = gather(
        future,
        lambda b: np.sum(
            (predictor.shared(b, ("trend",)) + predictor.noise(b))[:, known:] * worth, axis=1
        ),
    )
    size = (worth * sample.terms["kpi_scale"].to_numpy()).sum(axis=0)
    multipliers = np.unique([1, *(candidate.multiplier for candidate in candidates)])
    outcomes = rescaling.outcomes(multipliers[:, None, None], np.asarray)
    changes = dict(zip(multipliers, np.moveaxis(outcomes, 2, 0), strict=True))

    def run(candidate: Candidate) -> Rehearsal:
        channel, treated = (
            data.channels.index(candidate.channel),
            geo_mask(data.geos, candidate.geos),
        )
        spend = (candidate.multiplier - 1) * periods * usual[channel] @ treated
        lift = (changes[candidate.multiplier] - changes[1])[:, :, channel] @ treated
        # The other geos, scaled up to the treated ones, cancel whatever moves them all.
        control = ~treated * (size @ treated) / (size @ ~treated or np.inf)
        se = candidate.se or np.std(strays @ (treated - control)) / abs(spend)
        action = "dark" if candidate.multiplier == 0 else f"x{candidate.multiplier:g}"
        name = (
            f"{candidate.channel} {action}, {periods} {data.calendar.period}{'s' * (periods > 1)}"
        )
        return Rehearsal(candidate, name, spend, lift.ravel() / spend, float(se))

    return list(map(run, candidates))


def _usual_spend(data: Data) -> np.ndarray:
    """By channel and geo: the mean of the periods in which it ran, in the last year if it did."""
    spend = data["spend"]
    recent = np.zeros((len(spend), 1, 1), bool)
    recent[last_year(data)] = True
    counted = (spend > 0) & (recent | ~(spend * recent).any(axis=0))
    return np.sum(spend * counted, axis=0) / counted.sum(axis=0).clip(min=1)
