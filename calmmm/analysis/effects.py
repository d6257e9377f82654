"""The model's parts for every draw, computed one draw at a time so that memory stays flat."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from calmmm.design.arrays import Array, Plan
from calmmm.design.contrasts import with_history
from calmmm.design.curves import Curve
from calmmm.design.plans import recorded_plan
from calmmm.design.terms import recorded_curves
from calmmm.draws import Sample
from calmmm.model.response import Parameters, respond
from calmmm.runtime import as_tensors, map_draws, over_draws, tf

SERIES = ("trend", "season", "weekday", "knots")


class _Inputs(NamedTuple):
    plan: Plan
    factor: Array
    """By period: multiplies the plan's exposure."""
    worth: Array
    """By date and geo: the value of one unit of the KPI, and zero outside the selection."""
    kpi: Array
    kpi_scale: Array
    regressors: Array
    treatments: Array
    """The regressors, as distances from their `off` level. Zero if they are not treatments."""


@dataclass(frozen=True)
class _Kernels:
    """Functions of one draw. Effects add to the KPI or, under a log outcome, to its log."""

    curves: tuple[Curve, ...]
    lags: int
    log_outcome: bool

    def change(self, inputs: _Inputs, draw: Parameters) -> tf.Tensor:
        plan = inputs.plan._replace(exposure=inputs.plan.exposure * inputs.factor[:, None, None])
        changed = self._media(inputs._replace(plan=plan), draw)
        return self._gain(inputs, changed - self._media(inputs, draw))

    def parts(self, inputs: _Inputs, draw: Parameters) -> dict[str, tf.Tensor]:
        media, treatments = self._media(inputs, draw), draw["effect"] * inputs.treatments
        together = tf.reduce_sum(media, 1, keepdims=True) + tf.reduce_sum(
            treatments, 1, keepdims=True
        )
        linear = self.linear(inputs, draw, media)
        return {
            "media": -self._gain(inputs, -media),
            "treatments": -self._gain(inputs, -treatments),
            "together": -self._gain(inputs, -together)[0],
            "prediction": tf.reduce_sum(
                inputs.worth * (tf.exp(linear) if self.log_outcome else linear)
            ),
        }

    def linear(
        self, inputs: _Inputs, draw: Parameters, media: tf.Tensor | None = None
    ) -> tf.Tensor:
        """The predicted KPI, or its log, by date and geo."""
        media = self._media(inputs, draw) if media is None else media
        shared = (
            tf.add_n([draw[name] for name in SERIES if name in draw])[:, None] * inputs.kpi_scale
        )
        regression = tf.reduce_sum(draw["effect"] * inputs.regressors, 1)
        return draw["intercept"] + shared + regression + tf.reduce_sum(media, 1)

    def _media(self, inputs: _Inputs, draw: Parameters) -> tf.Tensor:
        response = respond(self.curves, self.lags, draw, inputs.plan)
        return response[-inputs.kpi.shape[0] :] * draw["coefficient"]

    def _gain(self, inputs: _Inputs, shifts: tf.Tensor) -> tf.Tensor:
        """The outcome gained by each of several shifts in effect, given by (date, shift, geo)."""
        kpi = (tf.exp(shifts) - 1) * inputs.kpi[:, None] if self.log_outcome else shifts
        return tf.reduce_sum(kpi * inputs.worth[:, None], [0, 2])


def outcome_change(sample: Sample, factor: np.ndarray, worth: np.ndarray) -> xr.DataArray:
    """By channel: the outcome gained if its media in each period is multiplied by `factor`."""
    total = sample.draws["incremental_outcome"]
    if not factor.any() and np.array_equal(worth, sample.data["revenue_per_kpi"]):
        return -total
    return total.copy(data=_run(_Kernels.change, sample, sample.draws, worth, factor))


def outcome_parts(sample: Sample, worth: np.ndarray) -> xr.Dataset:
    """The prediction, and what would be lost without each channel, each treatment, and all."""
    dimensions = {"media": ["channel"], "treatments": ["regressor"]}
    parts = _run(_Kernels.parts, sample, sample.draws, worth, np.ones(len(worth)))
    labelled = {
        name: (["chain", "draw", *dimensions.get(name, [])], a) for name, a in parts.items()
    }
    coords = {name: sample.draws[name] for name in ("chain", "draw", "channel", "regressor")}
    return xr.Dataset(labelled, coords).sel(regressor=list(sample.data.columns.treatments))


def linear_predictor(sample: Sample, draws: xr.Dataset) -> np.ndarray:
    """For some of the draws, by chain, draw, date and geo: the predicted KPI or its log."""
    worth = sample.data["revenue_per_kpi"]
    return _run(_Kernels.linear, sample, draws, worth, np.ones(len(worth)))


def _run(
    kernel: Callable, sample: Sample, draws: xr.Dataset, worth: np.ndarray, factor: np.ndarray
) -> Any:
    data, terms = sample.data, sample.terms
    is_treatment = terms["regressor"].isin(data.columns.treatments)
    inputs = _Inputs(
        plan=recorded_plan(data, terms),
        factor=with_history(data, factor),
        worth=worth,
        kpi=data["kpi"],
        kpi_scale=terms["kpi_scale"].to_numpy(),
        regressors=terms["regressors"].to_numpy(),
        treatments=((terms["regressors"] - terms["off"]) * is_treatment).to_numpy(),
    )
    kernels = _Kernels(recorded_curves(terms), terms["lags"].item(), sample.spec.outcome == "log")
    flat = {name: np.concatenate(draws[name].to_numpy()) for name in draws if name != "kpi"}
    shapes = tuple(array.shape for array in tf.nest.flatten(inputs))
    results = over_draws(partial(_program(kernel, kernels, shapes), as_tensors(inputs)), (flat,))
    batch = draws.sizes["chain"], draws.sizes["draw"]
    return tf.nest.map_structure(lambda array: array.reshape(*batch, *array.shape[1:]), results)


@lru_cache(maxsize=24)
def _program(kernel: Callable, kernels: _Kernels, _shapes: tuple) -> Callable:
    return map_draws(partial(kernel, kernels))
