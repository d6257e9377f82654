"""calmmm on one case."""

from common import CHAINS, CONFIG, DRAWS, SEED, peak_gigabytes, record

import calmmm as cm
from calmmm.config import read_config

config = read_config(CONFIG)
fit = cm.fit(config.data, config.spec, seed=SEED, chains=CHAINS, draws=DRAWS)
record(cm.Analyzer(fit).roi().draws, fit.run.fit_seconds, peak_gigabytes())
