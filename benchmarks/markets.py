"""The markets of the accuracy study. Defaults are chosen on `tuning` and reported on `held_out`."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import yaml
from tools import RESULTS, SHARED

import calmmm as cm

FIRST_SEED = {"tuning": 100, "held_out": 1000}
COUNTS = {"national": 20, "geo": 8}


def simulated(suite, kind, count=None):
    """(name, table, columns, true ROI) for markets that differ in every hardship."""
    first = FIRST_SEED[suite] + (500 if kind == "geo" else 0)
    for seed in range(first, first + (count or COUNTS[kind])):
        random = np.random.default_rng([seed, 2])
        market = cm.simulate(
            seed=seed,
            geos=1 if kind == "national" else 10,
            periods=156 if kind == "national" else 104,
            trend=random.uniform(0.03, 0.15),
            season=random.uniform(0.03, 0.15),
            noise=random.uniform(0.015, 0.04) * (1 if kind == "national" else 1.5),
            autocorrelation=random.uniform(0, 0.6),
            following=random.uniform(0.2, 1),
            correlation=random.uniform(0, 0.5),
            outliers=0.03 * (random.random() < 0.25),
            level_shifts=int(random.random() < 0.25),
            hidden_demand=0.02 * (random.random() < 0.25),
        )
        yield f"{kind}_{seed}", market.table, market.columns, market.true_roi


def mmm_framework():
    """A geo market from someone else's generator."""
    folder = SHARED / "data" / "mmm_framework"
    table = pd.read_csv(folder / "geo_mff.csv").pivot(
        index=["Period", "Geography"], columns="VariableName", values="VariableValue"
    )
    truth = pd.Series(json.loads((folder / "geo_truth.json").read_text())["true_roas"])
    columns = {
        "date": "Period",
        "geo": "Geography",
        "population": "population",
        "kpi": "Sales",
        "kpi_type": "revenue",
        "channels": {name: name for name in truth.index},
        "controls": ["Price"],
    }
    # Meridian needs a population, so every tool gets each geo's mean sales as one.
    table["population"] = table["Sales"].groupby("Geography").transform("mean")
    yield "mmm_framework", table.reset_index(), columns, truth


def retailer_config():
    """What `calmmm init` writes for the one real retailer."""
    RESULTS.mkdir(exist_ok=True)
    table = SHARED / "data" / "mmm_stan" / "data.csv"
    config = RESULTS / "starter.yaml"
    config.write_bytes(subprocess.check_output([sys.executable, "-m", "calmmm", "init", table]))
    return config


def write_config(name, table, columns):
    RESULTS.mkdir(exist_ok=True)
    table.to_csv(RESULTS / f"{name}.csv", index=False)
    config = RESULTS / f"{name}.yaml"
    config.write_text(yaml.safe_dump({"data": {"path": f"{name}.csv", **columns}}, sort_keys=False))
    return config
