"""Whether the model describes the KPI."""

from collections.abc import Iterator

import numpy as np

from calmmm.data.dataset import place
from calmmm.diagnostics.plausibility import NEGATIVE_BASELINE
from calmmm.model.evaluation.batches import gather
from calmmm.model.evaluation.predictor import Predictor
from calmmm.model.evaluation.sample import SAMPLE, Sample
from calmmm.model.evaluation.scores import LARGEST, PATTERNS, RUNS, YEARLY, measure_patterns
from calmmm.support.verdict import Check, Status, judge

DRAWS = 200
SURELY_NEGATIVE = 0.8
LEAST_EXPLAINED = 0.1
# How many times larger than in training the error in held-out cells may be.
HELD_OUT_ERROR = 4
# A pattern is reported if it is both larger than this and beyond chance.
LEAST_CORRELATION = 0.2
LEAST_OUTLIER = 1.5
BEYOND_CHANCE = 0.99


def check_residuals(sample: Sample) -> Iterator[Check]:
    sample = sample.thin(DRAWS)
    expected = gather(sample, Predictor(sample).expect)
    error = sample.data["kpi"] - expected.mean(axis=(0, 1))
    # A net KPI may rightly be negative without media, and a log outcome cannot be.
    if sample.link.effects_add and sample.data["kpi"].min() >= 0:
        yield _negative_baseline(sample, expected)
    yield _poor_fit(sample, error)
    if (held_out := sample.frame.scored & ~sample.frame.seen).any():
        yield _held_out(error / np.abs(error).mean(axis=0, where=sample.frame.seen), held_out)
    yield from _patterns(sample, error * sample.frame.seen)


def _negative_baseline(sample: Sample, expected: np.ndarray) -> Check:
    # As history shows it, or else doubt would hide a fit that is absurd.
    media = sample.draws["incremental_outcome"] / sample.draws["causal_share"]
    chance = (media.sum("channel") > np.tensordot(expected, sample.worth)).mean().item()
    advice = (
        f"In {chance:.0%} of draws media drives more than the whole outcome, so sales would be "
        f"negative without it. {media.mean(SAMPLE).to_series().idxmax()} claims the most. "
        "Give it a lift test or a lower prior, or add a control for what its budget follows."
    )
    status: Status = "fail" if chance > SURELY_NEGATIVE else "warn"
    return judge("negative_baseline", chance, chance < NEGATIVE_BASELINE, advice, otherwise=status)


def _poor_fit(sample: Sample, error: np.ndarray) -> Check:
    kpi = sample.data["kpi"]
    seen = sample.frame.seen
    # Within geos, since telling a large geo from a small one is no feat.
    explained = 1 - np.sum(error**2, where=seen) / (kpi.var(0, where=seen) @ seen.sum(axis=0))
    finding = f"The model explains {max(explained, 0):.0%} of the KPI's movement over time."
    remedy = "Check the KPI for errors, and add controls or events for whatever else moves it."
    return judge("poor_fit", explained, explained >= LEAST_EXPLAINED, finding, remedy)


def _held_out(relative_error: np.ndarray, held_out: np.ndarray) -> Check:
    ratio = np.abs(relative_error).mean(where=held_out).item()
    finding = f"Errors in the held-out cells are {ratio:.1f} times those in training."
    remedy = "Something changed there: add a control for it, and doubt forecasts until then."
    return judge("held_out_error", ratio, ratio <= HELD_OUT_ERROR, finding, remedy)


def _patterns(sample: Sample, error: np.ndarray) -> Iterator[Check]:
    data = sample.data
    found = measure_patterns(sample).reshape(-1, 2, len(PATTERNS))

    def check(name: str, pattern: str, *advice: str) -> Check:
        observed, simulated = found[..., PATTERNS.index(pattern)].T
        correlation = simulated.mean() + LEAST_CORRELATION
        limit = LEAST_OUTLIER * np.median(simulated) if pattern == LARGEST else correlation
        is_real = observed.mean() > limit and np.mean(observed > simulated) >= BEYOND_CHANCE
        return judge(name, observed.mean(), not is_real, *advice)

    finding = "Residuals run on from one period to the next, so intervals are too narrow."
    remedy = "Add a control for what drifts, or use the default baseline and likelihood."
    yield check("residuals_run_on", RUNS, finding, remedy)
    finding = "Residuals repeat from year to year, and media may be credited with the season."
    remedy = "Add `events` for the holidays, or raise `seasonality`."
    yield check("residuals_repeat_yearly", YEARLY, finding, remedy)
    kpi_per_effect = sample.link.kpi_per_effect(data["kpi"]).clip(min=1e-9)
    noise = sample.draws["noise"].mean(SAMPLE).to_numpy() * kpi_per_effect
    period, geo = np.unravel_index(np.abs(error / noise).argmax(), error.shape)
    finding = f"The KPI {place(data.dates[period], data.geos[geo])} is far from the model."
    remedy = "Correct it, or explain it with `events`, or put it in `leave_out`."
    many = "If there are many such dates, use `likelihood: student_t`."
    yield check("residual_outlier", LARGEST, finding, remedy, many)
