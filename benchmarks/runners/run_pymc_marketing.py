"""PyMC-Marketing with nutpie on one national case: default priors, Meridian's curve shapes."""

import time

import pandas as pd
from common import CHAINS, DRAWS, PEER_WARMUP, SEED, peak_gigabytes, read_case, record
from pymc_marketing.mmm import MMM, GeometricAdstock, MichaelisMentenSaturation

columns, table = read_case()
date = columns["date"]
table[date] = pd.to_datetime(table[date])
media = [c.get("exposure", c.get("spend")) for c in columns["channels"].values()]
paid = [index for index, c in enumerate(columns["channels"].values()) if "spend" in c]
controls = columns.get("controls", []) + columns.get("treatments", [])

started = time.perf_counter()
model = MMM(
    date_column=date,
    channel_columns=media,
    control_columns=controls,
    target_column=columns["kpi"],
    adstock=GeometricAdstock(l_max=9),
    saturation=MichaelisMentenSaturation(),
)
model.fit(
    table[[date, *media, *controls]],
    table[columns["kpi"]],
    nuts_sampler="nutpie",
    chains=CHAINS,
    cores=2,
    draws=DRAWS,
    tune=PEER_WARMUP,
    random_seed=SEED,
    progressbar=False,
)
seconds, gigabytes = time.perf_counter() - started, peak_gigabytes()

# ESS does not change with scale, so each channel's total contribution stands in for its ROI.
totals = model.idata.posterior["channel_contribution"].sum("date").sel(channel=media)
record(totals.transpose("chain", "draw", "channel").values[..., paid], seconds, gigabytes)
