"""Running every trial on a fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from calmmm.analysis import returns
from calmmm.analysis.charts import rows
from calmmm.analysis.estimates import Estimate
from calmmm.analysis.selection import Selection
from calmmm.data.dataset import Data
from calmmm.errors import InputError, listed
from calmmm.inference.results import Fit, as_sample
from calmmm.inference.settings import Device
from calmmm.model.evaluation.sample import SAMPLE
from calmmm.studies.mapping import Cluster, Outcome, Runner
from calmmm.studies.scoring import CrossValidation, backtest
from calmmm.studies.study import BASE, Study
from calmmm.studies.validation.placebos import run_placebos
from calmmm.studies.validation.planting import find_detectable
from calmmm.studies.validation.result import Validation
from calmmm.studies.validation.variants import fitting_as_well, run_noisy, run_rivals
from calmmm.studies.validation.verdicts import SOUND, find_moves, judge_channels
from calmmm.support.validation import checked_keywords
from calmmm.support.verdict import Check, Health, judge

# Enough for a median and the chance of a sign, which is all that a trial is read for.
CHAINS = 2
DRAWS = 400
FOLDS = 2
LONGEST_FOLD = 0.1  # Of the table.
# Errors of neighbouring periods go together, so a sound model's coverage varies widely.
LEAST_COVERAGE = 0.6


@checked_keywords
def validate(
    fit: Fit, *, client: Cluster = None, seed: int | None = None, device: Device = "auto"
) -> Validation:
    """Put a fit to the test on its own table, and give a verdict on each paid channel's ROI.

    The trials are placebo channels, planted effects, backtests, noise in spend, a refresh, and
    rival models. Each is a few short fits.

    Args:
        fit: The fit to test.
        client: A Dask `Client`, or the address of its scheduler. Left out, the fits run here, in
            turn.
        seed: As for `fit`. Left out, it is the fit's own.
        device: As for `fit`.

    Example:
        ```python
        validation = cm.validate(fit)
        validation.summary()
        ```
    """
    sample = as_sample(fit)
    runner = Runner(client, seed, CHAINS, DRAWS, device, is_rough=True)
    noisy = run_noisy(fit, runner)
    placebos = run_placebos(fit, runner)
    detectable = find_detectable(fit, runner)
    rivals = run_rivals(fit, runner)
    backtests, backtest_note = _backtest(fit, runner)

    as_good = fitting_as_well(rivals)
    moves = {
        "noise": _moves(sample.roi, noisy),
        "refresh": _refresh(fit, backtests),
        "rival": _moves(sample.roi, as_good),
    }
    verdicts = judge_channels(sample, placebos, detectable, pd.concat(moves.values()))
    findings = verdicts.assign(
        evidence=sample.evidence,
        detectable_roi=detectable,
        placebo_roi=placebos.median(SAMPLE, skipna=False).to_series(),
        **{f"{kind}_change": _largest(table["change"]) for kind, table in moves.items()},
    )
    findings["reason"] = findings.pop("reason")

    tried = noisy | rivals.outcomes | (backtests.outcomes if backtests else {})
    checks = [
        *fit.health.having("fail"),
        _check_verdicts(verdicts["verdict"]),
        _check_trials(tried),
        *_check_backtests(backtests),
    ]
    placebo_title = "The ROI of each channel's placebo, which in truth has none"
    columns = ("median", "lower", "upper")
    return Validation(
        title="A verdict on each ROI",
        health=Health(checks=checks),
        roi=sample.roi,
        findings=findings.rename_axis("channel"),
        placebos=Estimate(
            placebo_title, fit.health, placebos, columns, rows.about_zero, fit.data.channels
        ),
        variants=Study.of("ROI under changes that should not matter", noisy | as_good, fit),
        backtests=backtests,
        rivals=rivals,
        notes=[backtest_note],
    )


def _horizon(data: Data) -> int:
    """A quarter, unless the table is short."""
    return max(min(data.calendar.year // 4, int(LONGEST_FOLD * len(data.dates))), 1)


def _backtest(fit: Fit, runner: Runner) -> tuple[CrossValidation | None, str]:
    """With a sentence on how it went."""
    horizon = _horizon(fit.data)
    try:
        backtests = backtest(fit, FOLDS, horizon, runner)
    except InputError as error:
        return None, f"There is no backtest or refresh. {error}"
    scores = _mean_scores(backtests)
    if scores.isna().any():
        return backtests, "No backtest could be scored."
    return backtests, (
        f"Forecasts of {horizon} {fit.data.calendar.period}s from earlier dates were off by "
        f"{scores['wmape']:.1%}, and their intervals covered {scores['coverage']:.0%}."
    )


def _mean_scores(backtests: CrossValidation) -> pd.Series:
    table = backtests.summary()
    return table[table["passed"]].reindex(columns=["wmape", "coverage"]).mean()


def _moves(base: xr.DataArray, outcomes: dict[str, Outcome]) -> pd.DataFrame:
    """By trial and channel, for the trials that passed their checks."""
    tables = {
        name: find_moves(base, outcome.roi)
        for name, outcome in outcomes.items()
        if outcome.health.passed and outcome.roi is not None
    }
    index = pd.MultiIndex.from_tuples([], names=["trial", "channel"])
    nothing = pd.DataFrame({"roi": [], "change": [], "has_moved": np.array([], bool)}, index)
    return pd.concat(tables, names=index.names) if tables else nothing


def _refresh(fit: Fit, backtests: CrossValidation | None) -> pd.DataFrame:
    """The last fold's ROI, against what the fit now says of the same dates."""
    sample = as_sample(fit)
    if backtests is None:
        return _moves(sample.roi, {})
    name, outcome = list(backtests.outcomes.items())[-1]
    last_date = fit.data.dates[-1 - _horizon(fit.data)]
    then = returns.roi(sample, Selection(fit.data, end=last_date)).draws
    return _moves(then, {f"the table {name}": outcome})


def _largest(changes: pd.Series) -> pd.Series:
    """By channel: the change that is furthest from zero."""
    return changes.sort_values(key=abs, ascending=False).groupby("channel").first()


def _check_verdicts(verdicts: pd.Series) -> Check:
    unsound = verdicts.index[verdicts != SOUND]
    advice = f"Do not move money on the ROI of {listed(unsound)} without a lift test."
    return judge("unsound_channels", len(unsound), unsound.empty, advice)


def _check_trials(outcomes: dict[str, Outcome]) -> Check:
    failed = [name for name, each in outcomes.items() if name != BASE and not each.health.passed]
    advice = f"These trials failed their own checks, so no verdict uses them: {listed(failed)}."
    return judge("trials", len(failed), not failed, advice)


def _check_backtests(backtests: CrossValidation | None) -> Iterator[Check]:
    coverage = _mean_scores(backtests)["coverage"] if backtests else np.nan
    if not np.isnan(coverage):
        advice = (
            f"In backtests, 90% intervals covered only {coverage:.0%} of what happened, so the "
            "model misses something that moves sales. Add it as a control or an event."
        )
        yield judge("backtest_coverage", coverage, coverage >= LEAST_COVERAGE, advice)
