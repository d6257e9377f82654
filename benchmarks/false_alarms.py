"""How often the checks before a fit stop a sound table, and how often they catch a planted slip.

Give the first seed and the number of markets. The thresholds were set on seeds from 0.
"""

import logging
import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import calmmm as cm

SLIPS = ["unit_change", "partial_period", "commission", "copies_kpi"]


def as_simulated(market, random):
    return market


def fast_growth(market, random):
    """Sales and budgets grow 5 to 50 times over the table."""
    growth = np.geomspace(1, random.uniform(5, 50), len(market.spend))[:, None]
    table = market.table
    grown = ["revenue", *market.channels]
    table[grown] = table[grown].mul((growth + 0 * market.baseline).ravel(), axis="index")
    return table


def launch(market, random):
    """A channel starts part of the way through, and ramps up from 2% over a few periods."""
    start, ramp = random.integers(len(market.spend) - 6), random.integers(1, 6)
    factor = np.concatenate([np.zeros(start), np.geomspace(0.02, 1, ramp), np.ones(999)])
    return _rescaled(market, factor[: len(market.spend)])


def tenfold_rise(market, random):
    start = random.integers(4, len(market.spend) - 1)
    return _rescaled(market, np.where(np.arange(len(market.spend)) < start, 1, 10))


def _rescaled(market, factor):
    spend = market.spend.copy()
    spend[..., 0] *= factor[:, None]
    return replace(market, spend=spend)


def draw_market(seed, random):
    period, periods = [("week", 156), ("week", 104), ("week", 60), ("day", 365), ("month", 36)][
        random.choice(5, p=[0.35, 0.3, 0.1, 0.1, 0.15])
    ]
    return cm.simulate(
        seed=seed,
        geos=random.choice([1, 1, 3, 10]),
        period=period,
        periods=periods,
        channels=random.integers(1, 7),
        trend=random.uniform(0.03, 0.15),
        season=random.uniform(0.03, 0.15),
        noise=random.uniform(0.01, 0.05),
        autocorrelation=random.uniform(0, 0.6),
        following=random.uniform(0.2, 1),
        outliers=0.03 * (random.random() < 0.25),
        level_shifts=int(random.random() < 0.25),
        hidden_demand=0.05 * (random.random() < 0.25),
    )


def planted(market, random):
    """(What was planted, the check that should catch it, the table, any further keywords)."""
    table, channels = market.table, market.columns["channels"]
    period = table["date"].factorize()[0]
    later = period >= random.integers(6, period.max() - 4)
    for column in ("search", "revenue", "price"):
        for factor in (100, 1e-3, 1e6):
            changed = table.assign(**{column: table[column].mask(later, table[column] * factor)})
            yield f"{column} times {factor:g}", "unit_change", changed, {}
    for days in (1, 3, 5, 6):
        kpi = table["revenue"].mask(period == period.max(), table["revenue"] * days / 7)
        yield f"{days} sevenths of a period", "partial_period", table.assign(revenue=kpi), {}
    for noise in (0.005, 0.02, 0.04):
        share = table.assign(x=0.07 * table["revenue"] * random.lognormal(0, noise, len(table)))
        more = {"channels": channels | {"x": "x"}}
        yield f"commission, noise {noise:.1%}", "commission", share, more
        yield f"copy, noise {noise:.1%}", "copies_kpi", share, {"controls": ["price", "x"]}


def stops(table, columns):
    try:
        status = cm.check_data(cm.read_data(table, **columns)).summary()["status"]
    except cm.InputError as error:
        return [str(error)]
    return [name for name in SLIPS if status[name] == "fail"]


if __name__ == "__main__":
    logging.disable()
    first, count = map(int, sys.argv[1:] or [10_000, 1000])
    kinds, alarms, caught = [as_simulated, fast_growth, launch, tenfold_rise], [], []
    for seed in range(first, first + count):
        random = np.random.default_rng([seed, 3])
        market, kind = draw_market(seed, random), kinds[seed % len(kinds)]
        sound = kind(market, random)
        found = stops(sound if isinstance(sound, pd.DataFrame) else sound.table, market.columns)
        alarms.append({"kind": kind.__name__, "stopped": bool(found)})
        if found:
            print(seed, kind.__name__, market.scenario.period, *found, flush=True)
        for slip, check, table, more in planted(market, random) if seed % 10 == 0 else ():
            caught.append({"slip": slip, "caught": check in stops(table, market.columns | more)})
    print(pd.DataFrame(alarms).groupby("kind", sort=False)["stopped"].agg(["sum", "count"]))
    print(pd.DataFrame(caught).groupby("slip", sort=False)["caught"].mean().round(2))
