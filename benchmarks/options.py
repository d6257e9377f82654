"""What each option costs in effective draws a second, and what the log Student-t model gains."""

import warnings

import numpy as np
import pandas as pd

import calmmm as cm

warnings.simplefilter("ignore", cm.HealthWarning)
LAST_QUARTER = [("2024-10-01", "2024-12-29")]
OPTIONS = {
    "default": {},
    **{form: {"carryover": form} for form in ("geometric", "delayed", "binomial", "weibull")},
    "tanh": {"saturation": "tanh"},
    "saturate first": {"saturate_first": True},
    "student_t": {"likelihood": "student_t"},
    "log": {"outcome": "log"},
    "time varying": {"time_varying": True},
    "knots": {"knots": 12},
    "holdout": {"holdout": LAST_QUARTER},
    "jin": {"preset": "jin"},
}


def costs(geos):
    data, speeds = cm.simulate(seed=7, geos=geos).data, {}
    for name, fields in OPTIONS.items():
        fit = cm.fit(data, cm.ModelSpec(**fields))
        speeds[name] = cm.Analyzer(fit).roi().summary()["ess"].min() / fit.run.fit_seconds
        cost = speeds["default"] / speeds[name]
        print(f"{geos} geos, {name}: {cost:.1f}x the default's cost. {fit.health.verdict}")


def outliers():
    dates = cm.simulate().data.dates
    holdout = [(day, day) for day in dates[np.arange(5, len(dates), 6)]]
    specs = {
        "additive Normal": cm.ModelSpec(holdout=holdout),
        "log Student-t": cm.ModelSpec(holdout=holdout, outcome="log", likelihood="student_t"),
    }
    markets = [
        cm.simulate(seed=seed, outliers=0.08, trend=0.25, autocorrelation=0) for seed in range(6)
    ]
    scores = {
        name: pd.DataFrame(
            cm.Analyzer(cm.fit(m.data, spec)).accuracy().loc["held out"] for m in markets
        ).mean()
        for name, spec in specs.items()
    }
    print(pd.DataFrame(scores).round(3).to_string())


outliers()
for geos in (1, 8):
    costs(geos)
