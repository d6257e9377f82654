"""From what each trial found, to a verdict on each channel."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from calmmm.analysis.charts.theme import abbreviate
from calmmm.analysis.estimates import LEVEL, describe
from calmmm.diagnostics.demand import overstated_chances
from calmmm.model.evaluation.sample import SAMPLE, Sample
from calmmm.model.terms import FROM_PRIOR, FROM_TEST

SOUND = "sound"
UNMEASURED = "unmeasured"
DOUBTFUL = "doubtful"
# A placebo has found an effect if this share of its draws is above zero. It is strict, because a
# table has a placebo for each of its channels.
PLACEBO_CHANCE = 0.99
FOLLOWING_CHANCE = 0.2  # Of demand, from which a channel is doubtful.
# An ROI has moved if it leaves the fit's interval, and by more than this share of the fit's median.
LEAST_MOVE = 0.15


def find_moves(base: xr.DataArray, other: xr.DataArray) -> pd.DataFrame:
    """By channel: the other's median ROI, its `change` from the base's, and if it `has_moved`."""
    before = describe(base, LEVEL).to_dataframe()
    median = other.median(SAMPLE).to_series().reindex(before.index)
    change = (median - before["median"]) / before["median"].abs()
    is_outside = (median < before["lower"]) | (median > before["upper"])
    has_moved = is_outside & (change.abs() > LEAST_MOVE)
    return pd.DataFrame({"roi": median, "change": change, "has_moved": has_moved})


def judge_channels(
    sample: Sample, placebos: xr.DataArray, detectable: pd.Series, moves: pd.DataFrame
) -> pd.DataFrame:
    """By paid channel: a `verdict`, and its `reason`. `moves` is by channel and trial."""
    medians = sample.roi.median(SAMPLE).to_series()
    rows = {}
    for channel in sample.data.paid_channels:
        own_moves = moves[moves.index.get_level_values("channel") == channel]
        doubts = list(_doubts(sample, channel, placebos.sel(channel=channel), own_moves))
        evidence = sample.evidence[channel]
        least = detectable[channel]
        if doubts:
            rows[channel] = DOUBTFUL, " ".join(doubts)
        elif evidence == FROM_TEST:
            rows[channel] = SOUND, "A lift test backs it, and no trial moved it."
        elif np.isnan(least) or placebos.sel(channel=channel).isnull().any():
            rows[channel] = UNMEASURED, "A fit that would judge it failed, so nothing is known."
        elif evidence == FROM_PRIOR or medians[channel] < least:
            rows[channel] = UNMEASURED, _too_small(least, medians[channel])
        else:
            rows[channel] = SOUND, "The table can detect an ROI this size, and no trial moved it."
    return pd.DataFrame.from_dict(rows, orient="index", columns=["verdict", "reason"])


def _doubts(
    sample: Sample, channel: str, placebo: xr.DataArray, moves: pd.DataFrame
) -> Iterator[str]:
    # A test shields its channel from whatever fools history.
    if sample.evidence[channel] != FROM_TEST and (placebo > 0).mean() >= PLACEBO_CHANCE:
        yield (
            f"A placebo with its spend from other dates gets an ROI of "
            f"{abbreviate(placebo.median().item())}, so the model credits such spend with sales "
            "that it did not cause."
        )
    following = overstated_chances(sample).get(channel, 0)
    if following >= FOLLOWING_CHANCE:
        yield (
            f"There is a {following:.0%} chance that its spend follows demand, in which case "
            "history gives only a ceiling."
        )
    moved = moves[moves["has_moved"]]
    for trial, roi in zip(moved.index.get_level_values("trial"), moved["roi"], strict=True):
        yield f"In the trial “{trial}”, its ROI is {abbreviate(roi)}, outside the fit's interval."


def _too_small(least: float, roi: float) -> str:
    if np.isinf(least):
        finding = "No effect that was planted in it could be detected."
    elif roi < least:
        finding = f"This table would often miss an ROI under {abbreviate(least)}."
    else:
        finding = "Its ROI is still the prior."
    return f"{finding} Test it, or vary its spend."
