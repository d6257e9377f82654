"""ROI and plans on markets that are built to mislead, under the defaults and under a plain model.

Name some traps to run only those.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import calmmm as cm

warnings.simplefilter("ignore", cm.HealthWarning)
SEEDS = range(9000, 9030)
CHANNELS = 5
EVERY = list(range(CHANNELS))
# The keywords of `simulate`, and the channels that each misleads about.
TRAPS = {
    "none": ({}, EVERY),
    "no_effect": ({"useless": 1}, [-1]),
    "peaks": ({"peaks": 0.6}, [-1]),
    "high_roi": ({"roi_scale": 6}, EVERY),
    "low_roi": ({"roi_scale": 0.2}, EVERY),
    "hidden_demand": ({"hidden_demand": 0.04}, [0]),
}
SPECS = {
    "default": cm.ModelSpec(),
    "plain": cm.ModelSpec(
        outcome="additive", peaks=False, roi_priors={"*": {"mean": 1.83, "sd": 2.05}}
    ),
}
NO_EFFECT = 0.05


def score(market, spec, trapped):
    fit = cm.fit(market.data, spec, chains=2, draws=500)
    analyzer = cm.Analyzer(fit)
    roi = analyzer.roi().summary().assign(truth=market.true_roi)
    truth = roi["truth"].clip(lower=NO_EFFECT)
    errors = np.abs(np.log(roi["median"] / truth))
    is_covered = (roi["lower"] <= truth) & (roi["truth"] <= roi["upper"])
    plan = analyzer.optimize(force=True)
    planned = market.spend * plan.spend / market.spend.sum(axis=(0, 1))
    gain = (market.effect(planned) - market.effect(market.spend)).sum() / market.spend.sum()
    is_sure = plan.probability_of_gain >= 0.9
    return {
        "log_error": errors.iloc[trapped].mean(),
        # What a trap for the last channel costs is seen against that channel's own error.
        "last_channel": errors.iloc[-1],
        "coverage": is_covered.iloc[trapped].mean(),
        "true_gain": gain,
        "sure_plans": is_sure,
        "sure_and_gained": is_sure and gain > 0,
    }


def main():
    for trap in sys.argv[1:] or TRAPS:
        keywords, trapped = TRAPS[trap]
        markets = [cm.simulate(seed=seed, channels=CHANNELS, **keywords) for seed in SEEDS]
        means = {
            name: pd.DataFrame([score(market, spec, trapped) for market in markets]).mean()
            for name, spec in SPECS.items()
        }
        print(trap, pd.DataFrame(means).T.round(4).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
