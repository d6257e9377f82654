"""The real retailer from `init`'s config, on ten seeds: if it converges, and what it claims."""

import warnings

from markets import retailer_config

import calmmm as cm
from calmmm.workflow.config import read_config

warnings.simplefilter("ignore", cm.HealthWarning)
config = read_config(retailer_config())
for seed in range(10):
    fit = cm.fit(config.data, config.spec, seed=seed)
    roi = cm.Analyzer(fit).roi().summary()
    print(
        f"Seed {seed}: {fit.health.verdict}, {fit.run.draws} draws, {fit.run.fit_seconds:.0f} s.",
        f"The largest median ROI is {roi['median'].max():.1f}, of {roi['median'].idxmax()}.",
        flush=True,
    )
print(fit.health, roi.round(2).to_string(), cm.Analyzer(fit).optimize(), sep="\n")
