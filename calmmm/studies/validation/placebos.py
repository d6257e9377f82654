"""Placebo channels: spend that was never made, in which a sound model finds no effect."""

from dataclasses import replace

import numpy as np
import xarray as xr

from calmmm import priors
from calmmm.data.columns import Channel
from calmmm.data.dataset import Data
from calmmm.diagnostics.convergence import more_draws_would_help
from calmmm.inference.results import Fit
from calmmm.inference.settings import FIRST_DRAWS
from calmmm.model.evaluation.sample import SAMPLE
from calmmm.studies.mapping import Runner, map_fits

PLACEBO = "calmmm placebo"
# An open prior's standard deviation is the ROI at which a channel drives this share of the outcome.
OPEN_SHARE = 0.1
# A placebo may have a quick effect of one sign or a slow one of the other, and chains seldom cross
# between the two. If they disagree, they are run again for this many times as long.
LONGER = 4


def open_prior(data: Data, channel: str, least_sd: float = 0) -> priors.Prior:
    """A wide prior on ROI that takes no side on its sign, so that the table alone decides that."""
    spend = data["spend"][:, data.channels.index(channel)].sum()
    return priors.normal(0, max(OPEN_SHARE * data.gross_outcome / spend, least_sd))


def run_placebos(fit: Fit, runner: Runner) -> xr.DataArray:
    """By paid channel: draws of its placebo's ROI. They are NaN where that fit failed."""
    cases = {}
    for channel in fit.data.paid_channels:
        roi_priors = fit.spec.roi_priors | {PLACEBO: open_prior(fit.data, channel)}
        spec = fit.spec.replace(roi_priors=roi_priors)
        if spec.follows_demand:  # Or else `*` would give the placebo a bias to hide behind.
            spec = spec.replace(follows_demand=spec.follows_demand | {PLACEBO: False})
        cases[f"placebo of {channel}"] = with_placebo(fit.data, channel), spec
    settings = runner.sampling(fit)
    count = settings.draws or FIRST_DRAWS
    outcomes = map_fits(cases, runner, fit)
    unsettled = {
        name: cases[name] for name in cases if more_draws_would_help(outcomes[name].health.checks)
    }
    if unsettled:
        outcomes |= map_fits(unsettled, runner._replace(draws=LONGER * count), fit)

    shape = settings.chains, count, len(cases)
    draws = xr.DataArray(
        np.full(shape, np.nan), {"channel": fit.data.paid_channels}, [*SAMPLE, "channel"]
    )
    for place, outcome in enumerate(outcomes.values()):
        if outcome.health.passed and outcome.roi is not None:
            roi = outcome.roi.sel(channel=PLACEBO)
            draws[..., place] = roi.thin(draw=roi.sizes["draw"] // count).to_numpy()
    return draws


def with_placebo(data: Data, channel: str) -> Data:
    """With one more channel, which repeats this one's spend from a year before.

    So it has the real one's season, which is what most often passes for an effect. The first year
    takes the spend of the last, and a table too short for that is turned by half its length.
    """
    periods = len(data.dates)
    year = data.calendar.year
    shift = year if periods >= 1.5 * year else periods // 2
    twin = data.arrays.sel(channel=[channel]).assign_coords(channel=[PLACEBO])
    twin = twin[[name for name, array in twin.items() if "channel" in array.dims]]
    twin = twin.map(xr.zeros_like).assign(spend=twin["spend"].roll(date=shift))
    twin["exposure"] = twin["spend"]
    for name in list(twin):
        if str(name).endswith("frequency"):
            twin[name] = twin[name] + 1
    joined = xr.concat([data.arrays[list(twin)], twin], "channel")
    arrays = data.arrays.drop_dims("channel").merge(joined, compat="override")
    channels = data.columns.channels | {PLACEBO: Channel(spend=PLACEBO)}
    return replace(data, columns=data.columns.replace(channels=channels), arrays=arrays)
