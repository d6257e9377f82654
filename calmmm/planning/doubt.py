"""Draws widened by the doubt that history is confounded.

A fit trusts history for an untested channel. Once the channel is tested, the model lets history be
biased in both the level and the bend of its curve. These draws stand for that belief, before the
test's result is known.
"""

from dataclasses import replace

import numpy as np
import xarray as xr
from scipy import stats

from calmmm.analysis.returns import Returns
from calmmm.design.building import build_design
from calmmm.design.regressors import bias_prior
from calmmm.design.strengths import default_roi_prior
from calmmm.results import CheckedSample

SHAPES = ("half_saturation", "slope")
GRID = np.linspace(-3.5, 3.5, 141)


def with_doubt(fit: CheckedSample, channels: list[str]) -> CheckedSample:
    if not channels:
        return fit
    random, shape = np.random.default_rng(0), fit.draws["stated"].shape[:2]
    draws = fit.draws.drop_vars("incremental_outcome", errors="ignore").copy(deep=True)
    free = set(channels) - set(fit.spec.first_cost_priors)
    for assumption in build_design(fit.data, fit.spec).assumptions:
        if assumption.parameter in SHAPES and assumption.subject in free:
            values = assumption.convert(assumption.prior.at_scores(random.normal(size=shape)))
            draws[assumption.parameter].loc[:, :, assumption.subject] = values
    seen, reshaped = (Returns(each).roi().draws for each in (fit, replace(fit, draws=draws.copy())))
    factor = xr.ones_like(draws["coefficient"][..., 0], float).reset_coords(drop=True)
    for name in channels:
        causal = _causal_roi(fit, seen.sel(channel=name), random)
        factor.loc[:, :, name] = causal / reshaped.sel(channel=name).to_numpy()
    return replace(fit, draws=draws.assign(coefficient=draws["coefficient"] * factor))


def _causal_roi(fit: CheckedSample, roi: xr.DataArray, random: np.random.Generator) -> np.ndarray:
    """A draw of the true ROI for each draw of what history shows, which is that plus a bias."""
    seen, name = roi.to_numpy(), roi["channel"].item()
    prior = fit.spec.roi_priors.get(name, default_roi_prior(fit.data))
    grid, (freedom, _, scale) = prior.at_scores(GRID), bias_prior(fit.data).parameters[:3]
    weights = stats.norm.pdf(GRID) * stats.t.pdf((seen[..., None] - grid) / scale, freedom)
    cumulative = weights.cumsum(axis=-1) / weights.sum(axis=-1, keepdims=True)
    return grid[(cumulative < random.random((*seen.shape, 1))).sum(axis=-1)]
