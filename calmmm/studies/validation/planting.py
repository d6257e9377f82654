"""Planted effects: the smallest ROI that a table could detect in each channel.

The table's own effects are taken out of its KPI, and known ones are put in. All channels are
planted at once, and each one's ROI is bisected on its own, so a few fits serve any number.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

from calmmm.data.dataset import Data
from calmmm.inference.results import Fit, as_sample
from calmmm.model.evaluation.batches import average
from calmmm.model.evaluation.predictor import Predictor
from calmmm.model.evaluation.sample import SAMPLE
from calmmm.spec.model_spec import ModelSpec
from calmmm.studies.mapping import Runner, map_fits
from calmmm.studies.validation.placebos import open_prior

# An ROI is detectable if its 90% interval would lie above zero in 80% of tables like this one.
# Taking out the table's effects also takes out its luck, which leaves the median such table.
DETECTED = special.ndtr(special.ndtri(0.95) + special.ndtri(0.8))
# The search is between these multiples of the spread of each ROI, and ends within 7% of the answer.
BRACKET = 1 / 4, 16
ROUNDS = 5
DRAWS_FOR_A_MEAN = 200


def find_detectable(fit: Fit, runner: Runner) -> pd.Series:
    """By paid channel. It is infinite if none was detected, and NaN if a fit could not be made."""
    data = fit.data
    spec = _open_spec(fit)

    def refit(name: str, table: Data, base: Fit) -> Fit | None:
        return map_fits({name: (table, spec)}, runner, base, keep=lambda whole: whole)[name].kept

    unknown = pd.Series(np.nan, data.paid_channels)
    alone = refit("the table alone", data, fit)
    if alone is None:
        return unknown
    plant = _planter(fit, alone)
    spread = stats.iqr(as_sample(alone).roi, axis=(0, 1), scale="normal")
    missed, found = np.outer(BRACKET, spread)
    ever_found = np.zeros(len(spread), bool)
    for number in range(1, ROUNDS + 1):
        roi = np.sqrt(missed * found)
        planted = refit(f"planted effects {number}", plant(roi), alone if alone.warm_start else fit)
        if planted is None:
            return unknown
        is_found = (as_sample(planted).roi > 0).mean(SAMPLE).to_numpy() >= DETECTED
        found = np.where(is_found, roi, found)
        missed = np.where(is_found, missed, roi)
        ever_found |= is_found
    return pd.Series(np.where(ever_found, np.sqrt(missed * found), np.inf), data.paid_channels)


def _open_spec(fit: Fit) -> ModelSpec:
    """With no test, prior or doubt to say how large an effect is."""
    data = fit.data
    fitted = abs(as_sample(fit).roi.median(SAMPLE)).to_series()
    spec = fit.spec.without_priors(data.paid_channels).with_experiments(())
    roi_priors = {name: open_prior(data, name, fitted[name]) for name in data.paid_channels}
    return spec.replace(roi_priors=roi_priors, follows_demand={}, first_cost_priors={})


def _planter(fit: Fit, alone: Fit) -> Callable[[np.ndarray], Data]:
    """From an ROI for each paid channel, to a table in which those are true."""
    data = fit.data
    sample = as_sample(fit)
    without_media = sample.link.from_kpi(data["kpi"]) - _mean_effects(alone).sum(axis=1)
    # Each effect keeps the carryover and the curve that the fit found.
    shapes = _mean_effects(fit)
    outcomes = np.einsum("tcg,tg->c", shapes, sample.worth)
    at_roi_of_1 = shapes * (data["spend"][:, data.is_paid].sum(axis=(0, 2)) / outcomes)[:, None]
    return partial(_planted, data, sample.link.to_kpi, without_media, at_roi_of_1)


def _planted(
    data: Data, to_kpi: Callable, baseline: np.ndarray, at_roi_of_1: np.ndarray, roi: np.ndarray
) -> Data:
    kpi = to_kpi(baseline + roi @ at_roi_of_1)
    # A cell that the link does not admit is one that the fit leaves out.
    return data.with_values(kpi=np.where(np.isfinite(kpi), kpi, data["kpi"]))


def _mean_effects(fit: Fit) -> np.ndarray:
    """By date, paid channel and geo."""
    sample = as_sample(fit).thin(DRAWS_FOR_A_MEAN)
    predictor = Predictor(sample)
    return average(sample, lambda batch: predictor.effects(batch)[0])[:, fit.data.is_paid]
