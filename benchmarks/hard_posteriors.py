"""Whether default settings converge on awkward tables, and say so when they do not."""

import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

import calmmm as cm

warnings.simplefilter("ignore", cm.HealthWarning)
CONVERGENCE = [
    "roi_r_hat",
    "roi_bulk_ess",
    "roi_tail_ess",
    "parameter_r_hat",
    "divergences",
    "stuck_chains",
]


def collinear(seed, random):
    market = cm.simulate(seed=seed, noise=random.uniform(0.01, 0.04))
    spend = market.spend.copy()
    spend[..., 3] = spend[..., 1] * random.lognormal(0, random.choice([0.002, 0.02, 0.1]), (156, 1))
    return replace(market, spend=spend).data


def five_active_periods(seed, random):
    market = cm.simulate(seed=seed, flighted=0)
    spend = market.spend.copy()
    spend[random.permutation(156)[5:], :, 1] = 0
    return replace(market, spend=spend).data


def one_giant_geo(seed, random):
    market = cm.simulate(seed=seed, geos=5, periods=104)
    table = market.table
    table.loc[table["geo"] == "geo_01", ["population", "revenue", *market.channels]] *= 1000
    return cm.read_data(table, **market.columns)


def extreme_kpi(seed, random):
    """In turn: near 1e10, near 1e-6, centred on zero, and small counts with many zeros."""
    market = cm.simulate(seed=seed)
    share = market.table["revenue"] / market.table["revenue"].mean()
    kpi = [1e10 * share, 1e-6 * share, share - 1, random.poisson(share)][seed % 4]
    return cm.read_data(market.table.assign(revenue=kpi), **market.columns | {"kpi_type": "count"})


def two_years_of_months(seed, random):
    return cm.simulate(
        seed=seed, periods=24, period="month", noise=random.uniform(0.005, 0.04)
    ).data


KINDS = [collinear, five_active_periods, one_giant_geo, extreme_kpi, two_years_of_months]
first, count = map(int, sys.argv[1:] or [4000, 20])
rows = []
for kind in KINDS:
    for seed in range(first, first + count):
        fit = cm.fit(kind(seed, np.random.default_rng(seed)))
        status = fit.health.summary()["status"][CONVERGENCE]
        rows.append(
            {
                "kind": kind.__name__,
                "converged": (status == "pass").all(),
                "finite": np.isfinite(cm.Analyzer(fit).roi().draws).all().item(),
                "seconds": fit.run.fit_seconds,
            }
        )
        failed = list(status.index[status != "pass"])
        print(
            kind.__name__, seed, f"{fit.run.fit_seconds:.0f} s", fit.run.draws, *failed, flush=True
        )
totals = {"converged": "sum", "finite": "sum", "seconds": "max"}
print(pd.DataFrame(rows).groupby("kind", sort=False).agg(totals).round())
