"""Studies that score predictions: of later periods, and of rival models."""

import datetime
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from calmmm.analysis.charts import rows
from calmmm.analysis.charts.theme import Chart, Look
from calmmm.analysis.estimates import LEVEL
from calmmm.data.dataset import Data
from calmmm.data.gaps import require_enough_dates
from calmmm.errors import InputError, located
from calmmm.inference.results import Fit, as_sample
from calmmm.inference.settings import Device
from calmmm.spec.model_spec import ModelSpec
from calmmm.studies.mapping import Cases, Cluster, Runner, map_fits
from calmmm.studies.study import BASE, Study
from calmmm.support.validation import checked_keywords
from calmmm.workflow.backtest import score_forecast


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Study):
    """A backtest. It is a `Study` whose summary holds its scores.

    Example:
        ```python
        cm.studies.cross_validate(fit, folds=1, horizon=4).stability()
        ```
    """

    def summary(self, level: float = LEVEL) -> pd.DataFrame:
        """By fold: how well it predicted the periods after it. See `stability` for ROI."""
        scores = {name: o.kept for name, o in self.outcomes.items() if o.kept is not None}
        return self.verdicts()[["passed"]].drop(BASE).join(pd.DataFrame(scores).T)


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(Study):
    """Rival models. It is a `Study` whose summary and chart rank them.

    Example:
        ```python
        cm.studies.compare_models({"ours": (data, cm.ModelSpec())}).chart()
        ```
    """

    def summary(self, level: float = LEVEL) -> pd.DataFrame:
        """Best first. `behind` is the loss of `elpd` against the best model that passed."""
        table = self.verdicts()[["passed"]]
        scored = {name: o.kept for name, o in self.outcomes.items() if o.kept is not None}
        if not scored:
            return table
        # Only cells that every model saw can be compared.
        density = pd.DataFrame({name: cells for name, (cells, _) in scored.items()}).dropna()
        table = table.assign(elpd=density.sum()).sort_values(["passed", "elpd"], ascending=False)
        losses = density.rsub(density[table.index[0]], axis="index")
        return table.assign(
            behind=losses.sum(),
            se=losses.std() * np.sqrt(len(losses)),
            unreliable_cells=pd.Series({name: count for name, (_, count) in scored.items()}),
        )

    def chart(self, level: float = LEVEL) -> Chart:
        table = self._marked(self.summary().reindex(columns=["passed", "behind", "se"]))
        look = Look(self.title, self.health, level)
        return rows.losses(table.rename(columns={"fit": "label"}), look)


@checked_keywords
def cross_validate(
    fit: Fit,
    folds: int = 4,
    horizon: int | None = None,
    *,
    client: Cluster = None,
    seed: int | None = None,
    chains: int | None = None,
    draws: int | None = None,
    device: Device = "auto",
) -> CrossValidation:
    """Backtest: fit up to each of several dates, and predict the periods after it.

    Each fold has only the lift tests that had ended by then.

    Args:
        fit: The fit whose table and spec are used.
        folds: How many earlier dates to fit up to.
        horizon: How many periods each fold predicts. Left out, a quarter of a year.
        client: A Dask `Client`, or the address of its scheduler. Left out, the fits run here, in
            turn.
        seed: As for `fit`. Left out, it is the fit's own.
        chains: As for `fit`. Left out, it is the fit's own.
        draws: As for `fit`.
        device: As for `fit`.

    Example:
        ```python
        cm.studies.cross_validate(fit, folds=1, horizon=4).summary()
        ```
    """
    horizon = fit.data.calendar.year // 4 if horizon is None else horizon
    if min(folds, horizon) < 1:
        raise InputError("`folds` and `horizon` must each be at least 1.")
    with located(f"Use fewer `folds` or a shorter `horizon` than {folds} x {horizon}"):
        return backtest(fit, folds, horizon, Runner(client, seed, chains, draws, device))


def backtest(fit: Fit, folds: int, horizon: int, runner: Runner) -> CrossValidation:
    data = fit.data
    cases = {}
    for length in range(len(data.dates) - folds * horizon, len(data.dates), horizon):
        early = _first_periods(data, length)
        last_day = data.calendar.start(np.array(length)).item() - datetime.timedelta(1)
        cases[f"up to {early.dates[-1]:%Y-%m-%d}"] = early, _known_by(fit.spec, early, last_day)
    score = partial(score_forecast, later=data, spec=fit.spec, periods=horizon)
    title = f"Fits up to earlier dates, each predicting {horizon} {data.calendar.period}s"
    return CrossValidation.of(title, map_fits(cases, runner, fit, keep=score), fit)


@checked_keywords
def compare_models(
    cases: Cases,
    *,
    client: Cluster = None,
    seed: int | None = None,
    chains: int | None = None,
    draws: int | None = None,
    device: Device = "auto",
) -> ModelComparison:
    """Rank models of one KPI by leave-one-out cross-validation.

    Args:
        cases: By name, a `(data, spec)` pair.
        client: A Dask `Client`, or the address of its scheduler. Left out, the fits run here, in
            turn.
        seed: As for `fit`. Left out, it is 0.
        chains: As for `fit`. Left out, it is 4.
        draws: As for `fit`.
        device: As for `fit`.

    Example:
        ```python
        specs = {"ours": cm.ModelSpec(), "no season": cm.ModelSpec(seasonality=0)}
        cm.studies.compare_models({name: (data, spec) for name, spec in specs.items()})
        ```
    """
    kpis = {name: data.arrays["kpi"] for name, (data, _) in cases.items()}
    for (_, earlier), (name, kpi) in pairwise(kpis.items()):
        if not kpi.equals(earlier):
            raise InputError(f"{name!r} has another KPI, dates or geos. Give every model the same.")
    note = "A model that predicts better need not have truer ROI: only a lift test can show that."
    runner = Runner(client, seed, chains, draws, device)
    outcomes = map_fits(cases, runner, keep=cell_scores)
    return ModelComparison.of("Models by how well they predict each cell", outcomes, None, note)


def cell_scores(fit: Fit) -> tuple[pd.Series, int]:
    """Each cell's log density, and in how many cells it is unreliable."""
    from calmmm.analysis import accuracy

    # An `Analyzer` would warn of this fit's checks, as though they were those of the user's own.
    loo = accuracy.loo(as_sample(fit))
    return loo.pointwise["log_density"].to_series(), int(loo.summary()["unreliable_cells"])


def _first_periods(data: Data, length: int) -> Data:
    require_enough_dates(max(length, 0))
    arrays = data.arrays.isel(date=slice(length))
    labels = {"exposure": "channel", "treatments": "treatment", "controls": "control"}
    for name, label in labels.items():
        still = (arrays[name] == arrays[name].isel(date=0)).all(["date", "geo"])
        if still.any():
            subject = arrays[label][still][0].item()
            raise InputError(f"{subject!r} never changes in the first {length} periods.")
    # The fold's last period is whole, however low it is.
    ends = [f"{data.dates[row]:%Y-%m-%d}" for row in (0, length - 1)]
    columns = data.columns.replace(accept=data.columns.accept | {"partial_period": ends})
    return replace(data, columns=columns, arrays=arrays)


def _known_by(spec: ModelSpec, data: Data, day: datetime.date) -> ModelSpec:
    """Without what lies after the shortened table, whose last period ends on `day`."""
    later = [name for name, (_, end) in spec.roi_calibration_period.items() if end > day]
    unseen = [name for name, days in spec.events.items() if min(d.start for d in days) > day]
    last = data.dates[-1].date()
    ended = [test for test in spec.experiments if test.last_day <= day]
    return (
        spec.without_priors(later)
        .with_experiments(ended)
        .replace(
            events={name: days for name, days in spec.events.items() if name not in unseen},
            effect_priors={n: prior for n, prior in spec.effect_priors.items() if n not in unseen},
            leave_out=[cells for cells in spec.leave_out if cells.start <= last],
            holdout=[cells for cells in spec.holdout if cells.start <= last],
        )
    )
