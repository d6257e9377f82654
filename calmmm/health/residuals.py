"""Whether the model describes the KPI."""

import numpy as np

from calmmm.data.dataset import place
from calmmm.design.scales import held_out_cells, hidden_cells
from calmmm.draws import Sample
from calmmm.evaluation.batches import average, gather, thin
from calmmm.evaluation.patterns import LARGEST, PATTERNS, RUNS, YEARLY, patterns
from calmmm.evaluation.predictor import Predictor
from calmmm.health.evidence import NEGATIVE_BASELINE
from calmmm.health.verdict import Check, judge

DRAWS = 200
SURELY_NEGATIVE = 0.8
LEAST_EXPLAINED = 0.1
# How many times larger than in training the error in held-out cells may be.
HELD_OUT_ERROR = 4
# A pattern is reported if it is both larger than this and beyond chance.
LEAST_CORRELATION, LEAST_OUTLIER, BEYOND_CHANCE = 0.2, 1.5, 0.99


def check_residuals(sample: Sample) -> list[Check]:
    sample = thin(sample, DRAWS)
    predictor, seen = Predictor(sample), ~hidden_cells(sample.data, sample.spec)
    error = sample.data["kpi"] - average(sample, predictor.expect)
    return [
        *_negative_baseline(sample, predictor),
        _poor_fit(sample, error, seen),
        *_held_out(sample, error, seen),
        *_patterns(sample, error * seen),
    ]


def _negative_baseline(sample: Sample, predictor: Predictor) -> list[Check]:
    """A net KPI may rightly be negative without media, and a log outcome cannot be."""
    data = sample.data
    if predictor.is_log or data["kpi"].min() < 0:
        return []
    worth = data["revenue_per_kpi"]
    predicted = gather(sample, lambda batch: np.sum(predictor.expect(batch) * worth, axis=(1, 2)))
    media = sample.draws["incremental_outcome"]
    chance = (media.sum("channel") > predicted).mean().item()
    advice = (
        f"In {chance:.0%} of draws media drives more than the whole outcome, so sales would be "
        f"negative without it. {media.mean(['chain', 'draw']).idxmax().item()} claims the most. "
        "Give it a lift test or a lower prior, or add a control for what its budget follows."
    )
    sound = chance < NEGATIVE_BASELINE
    return [
        judge(
            "negative_baseline",
            chance,
            sound,
            "fail" if chance > SURELY_NEGATIVE else "warn",
            advice,
        )
    ]


def _poor_fit(sample: Sample, error: np.ndarray, seen: np.ndarray) -> Check:
    kpi = sample.data["kpi"]
    # Within geos, since telling a large geo from a small one is no feat.
    explained = 1 - np.sum(error**2, where=seen) / (kpi.var(0, where=seen) @ seen.sum(axis=0))
    advice = (
        f"The model explains {max(explained, 0):.0%} of the KPI's movement over time. Check the "
        "KPI for errors, and add controls or events for whatever else moves it."
    )
    return judge("poor_fit", explained, explained >= LEAST_EXPLAINED, "warn", advice)


def _held_out(sample: Sample, error: np.ndarray, seen: np.ndarray) -> list[Check]:
    scored = held_out_cells(sample.data, sample.spec)
    if not scored.any():
        return []
    ratio = np.mean(np.abs(error / np.abs(error).mean(axis=0, where=seen)), where=scored)
    advice = (
        f"Errors in the held-out cells are {ratio:.1f} times those in training. Something changed "
        "there that the model lacks: add a control for it, and doubt forecasts until then."
    )
    return [judge("held_out_error", ratio, ratio <= HELD_OUT_ERROR, "warn", advice)]


def _patterns(sample: Sample, error: np.ndarray) -> list[Check]:
    data = sample.data
    found = gather(sample, patterns(sample)).reshape(-1, 2, len(PATTERNS))
    noise = sample.draws["noise"].mean(["chain", "draw"]).to_numpy()
    size = np.abs(error / noise) / (
        data["kpi"].clip(min=1e-9) if sample.spec.outcome == "log" else 1
    )
    period, geo = np.unravel_index(size.argmax(), size.shape)
    remedies = {
        RUNS: "Residuals run on from one period to the next, so intervals are too narrow. Add a "
        "control for what drifts, or use the default baseline and likelihood, which allow for it.",
        YEARLY: "Residuals repeat from year to year, and media may be credited with the season. "
        "Add `events` for the holidays, or raise `seasonality`.",
        LARGEST: f"The KPI {place(data.dates[period], data.geos[geo])} is far from the model. "
        "Correct it, or explain it with `events`, or put it in `leave_out`. If there are many "
        "such dates, use `likelihood: student_t`.",
    }
    names = {
        RUNS: "residuals_run_on",
        YEARLY: "residuals_repeat_yearly",
        LARGEST: "residual_outlier",
    }
    checks = []
    for pattern, advice in remedies.items():
        observed, simulated = found[..., PATTERNS.index(pattern)].T
        is_large = (
            observed.mean() > LEAST_OUTLIER * np.median(simulated)
            if pattern == LARGEST
            else observed.mean() > simulated.mean() + LEAST_CORRELATION
        )
        sound = not (is_large and np.mean(observed > simulated) >= BEYOND_CHANCE)
        checks.append(judge(names[pattern], observed.mean(), sound, "warn", advice))
    return checks
