"""How long `validate` takes beside one cold fit, each in a new process, on a national table."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from markets import retailer_config, write_config

import calmmm as cm


def seconds(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "calmmm", *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


market = cm.simulate(seed=9000, channels=5)
CONFIGS = {
    "simulated": lambda: write_config("validation", market.table, market.columns),
    "retailer": retailer_config,
}
for name in sys.argv[1:] or CONFIGS:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        fitting = seconds("fit", CONFIGS[name](), "--out", folder / "fit")
        validating = seconds("validate", folder / "fit", "--out", folder / "validation")
        sampling = cm.load(folder / "fit").run.fit_seconds
        print(
            f"{name}: validate {validating:.0f} s, which is {validating / fitting:.1f} times the "
            f"fit command and {validating / sampling:.1f} times its `fit_seconds`"
        )
        print(pd.read_csv(folder / "validation" / "validation.csv").round(2).to_string())
