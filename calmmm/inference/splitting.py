"""Splitting what history shows of each channel into its effect, and the demand that it followed.

The likelihood sees only their sum, so the split is drawn after sampling and costs NUTS nothing.
"""

from dataclasses import replace

import numpy as np
import xarray as xr

from calmmm.components import demand
from calmmm.model.design.following import dark_cells, shows_delay
from calmmm.model.evaluation.rescaling import Rescaling
from calmmm.model.evaluation.responses import lag_weights
from calmmm.model.evaluation.sample import SAMPLE, Sample


def with_causal_effects(sample: Sample, seed: int) -> Sample:
    """From draws of what history shows, to draws of what spend caused."""
    if not sample.doubted_channels:
        return sample
    share = _causal_shares(sample, np.random.default_rng([seed, 2]))
    scaled = {name: sample.draws[name] * share for name in ("coefficient", "incremental_outcome")}
    causal = replace(sample, draws=sample.draws.assign(scaled | {"causal_share": share}))
    if sample.link.effects_add:
        return causal
    outcome = share.copy(data=_incremental_outcome(causal))
    return replace(causal, draws=causal.draws.assign(incremental_outcome=outcome))


def _causal_shares(sample: Sample, random: np.random.Generator) -> xr.DataArray:
    data = sample.data
    at_once = lag_weights(sample, data.calendar.week).sum("lag")
    firmness = _firmness(sample)
    shares = xr.ones_like(sample.draws["causal_share"])
    for name in sample.doubted_channels:
        chance = sample.terms["chance_of_following"].sel(channel=name).to_numpy()
        is_declared = sample.spec.setting("follows_demand", name)
        if shows_delay(data, sample.curves[data.channels.index(name)]) and not is_declared:
            chance = demand.chance_from_promptness(at_once.sel(channel=name).to_numpy())
        shown = sample.stated(sample.strength_prior(name))
        firm = firmness.sel(channel=name).to_numpy()
        shares.loc[:, :, name] = demand.draw_causal_share(shown, chance, firm, random)
    return shares


def _firmness(sample: Sample) -> xr.DataArray:
    """By paid channel. It is that of an average geo, as the geos may share their spend's timing."""
    spend = sample.data.arrays["spend"]
    worth = xr.DataArray(sample.worth.mean(axis=0), dims="geo")
    # What the geos share is noise here too, since hidden demand is often national.
    shared = _step_variance(sample.draws["trend"]) * sample.terms["kpi_scale"] ** 2
    precision = 1 / (worth**2 * (sample.draws["noise"] ** 2 + shared))

    def over_noise(squared_spend: xr.DataArray) -> xr.DataArray:
        return sample.roi * np.sqrt(xr.dot(squared_spend, precision) / len(sample.data.geos))

    is_dark = spend.copy(data=dark_cells(sample.data))
    spells = (is_dark.astype(int).diff("date") > 0).sum("date")
    # Each spell is one comparison of two noisy periods: one dark, and one at the usual spend.
    switching = spells / 2 * spend.where(~is_dark).mean("date").fillna(0) ** 2
    firmness = demand.firmness(over_noise(_step_variance(spend)), over_noise(switching))
    return firmness.transpose(*SAMPLE, "channel")


def _step_variance(series: xr.DataArray) -> xr.DataArray:
    """The variance of independent values whose steps are as large. A slow trend adds nothing."""
    return series.diff("date").var("date") / 2


def _incremental_outcome(sample: Sample) -> np.ndarray:
    whole_table = Rescaling(sample, np.ones(len(sample.data.dates), bool))
    outcomes = whole_table.outcomes(np.reshape([0, 1], (2, 1, 1)), lambda cells: cells.sum(-1))
    return outcomes[:, :, 1] - outcomes[:, :, 0]
