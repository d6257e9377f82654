"""The default prior on ROI, which admits no effect and learns its scale from all channels.

    ROI[channel] = typical ROI x relative[channel]

So a business whose ROIs are near 0.3, or near 50, is served as well as one near 2.
"""

import numpy as np

from calmmm.components.context import Table
from calmmm.components.parameters import Assumption, Parameter, default
from calmmm.components.transform import ALL_CHANNELS
from calmmm.priors import Prior

TYPICAL_ROI = "typical_roi"
# Each part is a weight, a median, and the standard deviation of the logarithm.
SPIKE = 0.1, 0.004, 1.2  # No effect.
BRIDGE = 0.06, 0.2, 1.1  # NUTS could not cross a gap between the spike and the slab.
SLAB = 0.76, 1, 0.6
TAIL = 0.08, 1, 1.4
PARTS = np.array([SPIKE, BRIDGE, SLAB, TAIL])
RELATIVE = Parameter(
    default("LogNormalMixture", *PARTS.ravel()), "ROI over the typical", scale=TYPICAL_ROI
)
# Below this multiple of the typical ROI, a channel does nothing to speak of.
NO_EFFECT = 0.02

# A business is as likely to be near the usual ROI as to be anywhere within a factor of ten or so.
USUAL_ROI = 1.7
OVER_THE_USUAL = default("LogNormalMixture", 0.5, 1, 0.45, 0.5, 1, 1.5)
SD_OF_THE_TYPICAL = 1  # Of its logarithm under that prior, roughly.
# Spend may be an index, or far more than revenue. Then the shares of the outcome that paid media
# might drive say more than the usual ROI does.
USUAL_SHARES = 0.02, 0.4
SHARE_OF_A_COUNT = 0.3


def before_the_typical_is_known(relative: Prior) -> Prior:
    """Roughly the prior on an ROI over the typical one's median. It only guides the sampler."""
    weights, medians, sds = np.reshape(relative.parameters, (-1, 3)).T
    parts = np.column_stack([weights, medians, np.hypot(sds, SD_OF_THE_TYPICAL)])
    return default("LogNormalMixture", *parts.ravel())


def typical_roi(table: Table) -> Assumption:
    data = table.data
    # At this ROI, paid media would drive the whole outcome.
    most = np.sum(table.scales.level * data["revenue_per_kpi"] * data.started) / data["spend"].sum()
    shares = np.multiply(USUAL_SHARES, most)
    usual = np.clip(USUAL_ROI, *shares) if data.has_revenue else SHARE_OF_A_COUNT * most
    prior = OVER_THE_USUAL.scaled(usual).bounded(at_most=most)
    return Assumption(TYPICAL_ROI, ALL_CHANNELS, Parameter(prior, "typical ROI"))
