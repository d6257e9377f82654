"""A simulation after Jin, Wang, Sun, Chan and Koehler (2017), with two years of data and sixty.

The parameters are those reported for the paper's simulation. The media series are our own.
"""

import warnings

import numpy as np
import pandas as pd
from scipy import signal

import calmmm as cm

warnings.simplefilter("ignore", cm.HealthWarning)
TRUTH = pd.DataFrame(
    {
        "decay": [0.6, 0.8, 0.8],
        "peak": [5, 3, 4],
        "half_saturation": 0.2,
        "slope": [1, 2, 2],
        "coefficient": [0.8, 0.6, 0.3],
    },
    index=pd.Index(["a", "b", "c"], name="channel"),
)


def curve(media, values):
    rising = media ** values["slope"]
    return values["coefficient"] * rising / (rising + values["half_saturation"] ** values["slope"])


for years in (2, 60):
    random, weeks = np.random.default_rng(0), 52 * years
    table = pd.DataFrame({"date": pd.date_range("1960-01-04", periods=weeks, freq="W-MON")})
    table["price"] = signal.lfilter([0.1], [1, -0.7], random.normal(size=weeks))
    table["sales"] = 4 - 0.5 * table["price"] + random.normal(0, 0.05, weeks)
    for name, truth in TRUTH.iterrows():
        media = np.exp(signal.lfilter([0.7], [1, -0.7], random.normal(size=weeks)))
        media = media.clip(max=np.quantile(media, 0.97))
        table[name] = (media - media.min()) / np.ptp(media)
        weights = truth["decay"] ** ((np.arange(13) - truth["peak"]) ** 2)
        table["sales"] += curve(signal.lfilter(weights / weights.sum(), 1, table[name]), truth)
    channels = {name: name for name in TRUTH.index}
    data = cm.read_data(
        table, date="date", kpi="sales", kpi_type="revenue", channels=channels, controls=["price"]
    )
    fit = cm.fit(data, cm.ModelSpec(preset="jin"))
    draws = fit.draws[list(TRUTH)].squeeze("geo", drop=True)
    for level in (0.1, 0.2, 0.5):
        draws[f"curve at {level}"] = curve(level, draws)
    expected = TRUTH.assign(**{f"curve at {x}": curve(x, TRUTH) for x in (0.1, 0.2, 0.5)})
    found = (
        draws.quantile([0.5, 0.05, 0.95], ["chain", "draw"])
        .to_dataframe()
        .stack()
        .unstack("quantile")
    )
    print(f"{years} years, {fit.run.fit_seconds:.0f} s. {fit.health.verdict}")
    print(found.assign(truth=expected.stack()).round(2).to_string())
