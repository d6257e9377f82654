"""calmmm on one case."""

from common import CHAINS, CONFIG, DRAWS, OPTIONS, SEED, peak_gigabytes, record

import calmmm as cm
from calmmm.inference.results import as_sample
from calmmm.workflow.config import read_config

config = read_config(CONFIG)
fit = cm.fit(config.data, config.spec, seed=SEED, chains=CHAINS, draws=DRAWS)
seconds = cm.Analyzer(fit).optimize().seconds if OPTIONS.optimize else fit.run.fit_seconds


def weekly():
    # `incremental_outcome` would date an effect by its spend, and not by when it came.
    draws = cm.Analyzer(fit).contribution(by=["period", "geo"]).draws.sel(name=fit.data.channels)
    draws = draws if "geo" in draws.dims else draws.expand_dims("geo")
    return draws.transpose("chain", "draw", "date", "geo", "name")


record(as_sample(fit).roi, seconds, peak_gigabytes(), weekly)
