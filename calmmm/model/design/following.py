"""Which channels may follow demand, before anything is known of their effects."""

import numpy as np
from scipy import ndimage

from calmmm.components.demand import BLIND_CHANCE, DECLARED_CHANCE, MEAN_CHANCE
from calmmm.data.dataset import Data
from calmmm.model.outcome import Curve
from calmmm.spec.model_spec import ModelSpec

# A channel runs in flights if this share of its periods is dark: under that part of its mean spend.
FLIGHTED = 1 / 3
DARK = 0.1


def chance_of_following(data: Data, spec: ModelSpec, channel: str, curve: Curve) -> float:
    """Flights are booked ahead, so they can hardly follow demand."""
    declared = spec.setting("follows_demand", channel)
    if declared is not None:
        return DECLARED_CHANCE if declared else 0
    place = data.channels.index(channel)
    spend = data["spend"][:, place]
    # Between its launch and its end. Each geo counts by its spend.
    is_running = np.maximum.accumulate(spend > 0) & np.maximum.accumulate(spend[::-1] > 0)[::-1]
    is_dark = dark_cells(data)[:, place]
    dark_share = np.average(is_dark, weights=is_running * spend.sum(axis=0))
    if dark_share >= FLIGHTED:
        return 0
    return MEAN_CHANCE if shows_delay(data, curve) else BLIND_CHANCE


def shows_delay(data: Data, curve: Curve) -> bool:
    """Whether a fit can tell an effect that comes within the week from one that lingers."""
    return data.calendar.days <= 7 and curve.lags > 1 and not curve.carryover.does_nothing


def dark_cells(data: Data) -> np.ndarray:
    """By date, channel and geo. In a daily table, it takes a week off and not just a weekend."""
    spend = data["spend"]
    is_low = spend <= DARK * spend.mean(axis=0)
    return ndimage.binary_opening(is_low, np.ones((data.calendar.week, 1, 1)))
