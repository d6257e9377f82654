"""Spend that follows demand: sales would have come with it, whether or not it worked.

History cannot tell that from an effect. So NUTS samples the ROI that history shows, and then each
draw takes one of two views:

    history is right:    ROI = the ROI shown
    it is overstated:    ROI follows the default prior, cut off at the ROI shown

Every ROI here is relative to the typical one.
"""

from dataclasses import replace

import numpy as np
from scipy import stats

from calmmm.components.parameters import Parameter, default
from calmmm.components.roi_prior import PARTS, RELATIVE
from calmmm.support.tensors import Array

# The ROI that history shows where it is overstated: its median, and the sd of its logarithm.
OVERSTATED = 3, 0.9

# The chance of that before the size of the ROI is known, if `follows_demand` says so.
DECLARED_CHANCE = 0.8
# Demand lifts sales at once, while advertising lingers. So the chance runs between these two as the
# share of the effect that comes at once, raised to a power, goes from 0 to 1.
LEAST_CHANCE = 0.01
GREATEST_CHANCE = 0.9
PROMPTNESS_POWER = 5
MEAN_CHANCE = 0.06  # Of that rule, under the default prior on carryover.
BLIND_CHANCE = 0.15  # Where the model cannot show whether an effect lingers.
# Spend tracks demand only roughly, so demand that biases it also leaves noise. Swings in sales that
# are this many times the noise are therefore seldom all bias.
SWING_OVER_NOISE = 3
# Demand goes on while a channel is dark. So an ROI is seldom all bias if its dark spells alone
# would put it this many standard errors from zero.
DARK_ERRORS = 1.5


def shown_roi(chance: float) -> Parameter:
    """The prior on the ROI that history shows, which has this chance of being overstated."""
    if not chance:
        return RELATIVE
    parts = np.vstack([PARTS * [1 - chance, 1, 1], [chance, *OVERSTATED]])
    prior = default("LogNormalMixture", *parts.ravel())
    return replace(RELATIVE, prior=prior, quantity="ROI in history, over the typical")


def chance_from_promptness(share_at_once: np.ndarray) -> np.ndarray:
    return LEAST_CHANCE + (GREATEST_CHANCE - LEAST_CHANCE) * share_at_once**PROMPTNESS_POWER


def firmness(swing_over_noise: Array, dark_errors: Array) -> Array:
    """How unlikely it is that all of an ROI is bias, as a normal score."""
    return np.hypot(swing_over_noise / SWING_OVER_NOISE, dark_errors / DARK_ERRORS)


def draw_causal_share(
    shown: np.ndarray, chance: np.ndarray | float, firm: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """For each draw of the ROI `shown`: the part that spend caused. It is 1 if history is right."""
    weights, medians, sds = PARTS.T
    if_right = stats.lognorm(sds, scale=medians)
    median, sd = OVERSTATED
    if_overstated = stats.lognorm(sd, scale=median)

    below = if_right.cdf(shown[..., None]) @ weights
    causal = RELATIVE.prior.quantile(below * random.random(shown.shape))
    share = (causal / shown).clip(max=1)
    room = np.exp(-np.square((1 - share) * firm) / 2)
    overstated = chance * if_overstated.pdf(shown) * room
    right = (1 - chance) * (if_right.pdf(shown[..., None]) @ weights)
    return np.where(random.random(shown.shape) * (overstated + right) < overstated, share, 1)
