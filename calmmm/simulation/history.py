"""A market's baseline sales and the budgets that went with them."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from calmmm.data.calendar import PERIOD_DAYS
from calmmm.simulation.scenario import Scenario


class History(NamedTuple):
    """By period and geo. All are relative to a level of about 1."""

    baseline: np.ndarray
    price: np.ndarray
    budgets: np.ndarray
    """By channel as well, last."""


def draw_history(scenario: Scenario, size: np.ndarray, random: np.random.Generator) -> History:
    """`size` is each geo's, relative to their mean."""
    periods, geos, channels = scenario.periods, scenario.geos, scenario.channels
    weeks = PERIOD_DAYS[scenario.period] / 7
    years = np.arange(periods) * weeks / 52.18

    def wander(correlation: float, *shape: int) -> np.ndarray:
        """Autoregressive, with unit variance."""
        steps = random.normal(size=(periods + 200, *shape)) * np.sqrt(1 - correlation**2)
        return signal.lfilter([1], [1, -correlation], steps, axis=0)[200:]

    trend = _standard(ndimage.gaussian_filter1d(random.normal(size=periods).cumsum(), 6 / weeks))
    wave, peak = (np.cos(2 * np.pi * (years - random.random())) for _ in range(2))
    season = _standard(wave + random.uniform(0, 3) * np.exp(12 * (peak - 1)))
    known = scenario.trend * trend + scenario.season * season
    demand = np.sqrt(0.5) * (wander(0.5**weeks, 1) + wander(0.5**weeks, geos))

    price = 1 + 0.05 * wander(0.8**weeks, 1) + 0.02 * wander(0.8**weeks, geos)
    noise = scenario.noise * wander(scenario.autocorrelation, geos) / size**0.4
    if geos > 1:
        noise += scenario.noise / 2 * wander(scenario.autocorrelation, 1)
    noise += (
        6
        * scenario.noise
        * random.normal(size=(periods, 1))
        * (random.random((periods, 1)) < scenario.outliers)
    )
    for _ in range(scenario.level_shifts):
        noise[random.integers(periods // 5, periods * 4 // 5) :] += random.normal(0, 0.1)
    if scenario.period == "day":
        noise += random.normal(0, 0.08, 7)[np.arange(periods) % 7, None]
    baseline = np.exp(known[:, None] + scenario.hidden_demand * demand + noise) * price**-0.8

    common, own = wander(0.5**weeks, 1, 1), wander(0.5**weeks, 1, channels)
    swings = 0.35 * (
        np.sqrt(scenario.correlation) * common + np.sqrt(1 - scenario.correlation) * own
    )
    if geos > 1:
        swings = (
            swings
            + 0.25 * wander(0.5**weeks, geos, channels)
            + random.normal(0, 0.25, (geos, channels))
        )
    if scenario.hidden_demand:
        swings[..., 0] = 0.5 * swings[..., 0] + 0.3 * demand
    swings += scenario.following * random.uniform(1, 4, channels) * known[:, None, None]
    bursts = wander(0.7**weeks, 1, channels)
    dark = (bursts < np.median(bursts, axis=0)) & (random.random(channels) < scenario.flighted)
    dark[..., 0] = False
    budgets = np.exp(swings) * ~dark
    return History(baseline, price, budgets / budgets.mean(axis=(0, 1)))


def _standard(series: np.ndarray) -> np.ndarray:
    return (series - series.mean()) / series.std()
