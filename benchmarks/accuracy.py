"""ROI error and coverage on markets with a known truth, beside Meridian's two settings.

Meridian's fits take hours, and `--alone` leaves them out.
"""

import sys

import numpy as np
import pandas as pd
from markets import mmm_framework, simulated, write_config
from tools import run

import calmmm as cm
from calmmm.inference.results import as_sample

# Enough for a median and a 90% interval, at a third of the time.
SHORT = ("--chains=2", "--draws=500")
MERIDIAN = {"meridian": SHORT, "meridian, automatic knots": (*SHORT, "--automatic-knots")}


def score(draws, truth):
    lower, median, upper = np.quantile(draws, [0.05, 0.5, 0.95], axis=(0, 1))
    covered = (lower <= truth) & (truth <= upper)
    return {"log_error": np.abs(np.log(median / truth)).mean(), "coverage": covered.mean()}


def main():
    groups = {kind: simulated("held_out", kind) for kind in ("national", "geo")}
    peers = {} if "--alone" in sys.argv else MERIDIAN
    rows = []
    for group, markets in {**groups, "mmm_framework": mmm_framework()}.items():
        for name, table, columns, truth in markets:
            config = write_config(name, table, columns)
            runs = {tool: run("meridian", config, *flags) for tool, flags in peers.items()}
            draws = {tool: result["roi"] for tool, result in runs.items() if result}
            draws["calmmm"] = as_sample(cm.fit(cm.read_data(table, **columns))).roi.to_numpy()
            if runs.get("meridian, automatic knots"):
                draws["calmmm, where automatic knots ran"] = draws["calmmm"]
            rows += [{"group": group, "tool": t, **score(d, truth)} for t, d in draws.items()]
    by_tool = pd.DataFrame(rows).groupby(["group", "tool"], sort=False)
    print(by_tool.mean().assign(markets=by_tool.size()).round(3).to_string())


if __name__ == "__main__":
    main()
