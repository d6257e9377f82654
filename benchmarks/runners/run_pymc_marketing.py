"""PyMC-Marketing with nutpie on one case: default priors, Meridian's curve shapes."""

import time

import pandas as pd
from common import CHAINS, DRAWS, OPTIONS, PEER_WARMUP, SEED, peak_gigabytes, read_case, record
from pymc_marketing.mmm import MMM, GeometricAdstock, MichaelisMentenSaturation

columns, table = read_case()
date = columns["date"]
geo = [columns["geo"]] if "geo" in columns else []
table[date] = pd.to_datetime(table[date])
media = [c.get("exposure", c.get("spend")) for c in columns["channels"].values()]
paid = [index for index, c in enumerate(columns["channels"].values()) if "spend" in c]
controls = columns.get("controls", []) + columns.get("treatments", [])

started = time.perf_counter()
model = MMM(
    date_column=date,
    channel_columns=media,
    control_columns=controls or None,
    dims=tuple(geo),
    yearly_seasonality=6 if OPTIONS.season else None,
    target_column=columns["kpi"],
    adstock=GeometricAdstock(l_max=9),
    saturation=MichaelisMentenSaturation(),
)
model.fit(
    table[[date, *geo, *media, *controls]],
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

scaled = model.idata.posterior["channel_contribution"].sel(channel=media).isel(channel=paid)
kpi = scaled * model.idata.constant_data["target_scale"]
kpi = kpi.sortby(geo) if geo else kpi.expand_dims("geo")
weekly = kpi.transpose("chain", "draw", "date", *(geo or ["geo"]), "channel").to_numpy()
# For a count, this is the KPI per unit of spend. ESS does not change with scale.
spend = table[[c["spend"] for c in columns["channels"].values() if "spend" in c]].sum().to_numpy()
record(weekly.sum(axis=(2, 3)) / spend, seconds, gigabytes, lambda: weekly)
