"""Effective draws a second, beside Meridian and PyMC-Marketing. Run it on an idle machine."""

import pandas as pd
from arviz_stats.base import array_stats
from tools import SHARED, run

rows = []
for config in sorted((SHARED / "cases").glob("*.yaml")):
    peers = ["meridian", *(["pymc_marketing"] if config.stem.startswith("national") else [])]
    for tool in [*peers, "calmmm"]:
        result = run(tool, config)
        ess = array_stats.ess(result["roi"], chain_axis=0, draw_axis=1).min()
        seconds, gigabytes = float(result["seconds"]), float(result["gigabytes"])
        rows.append((config.stem, tool, seconds, gigabytes, ess, ess / seconds))

columns = ["case", "tool", "seconds", "gigabytes", "lowest_roi_ess", "ess_a_second"]
table = pd.DataFrame(rows, columns=columns).set_index(["case", "tool"])
table["calmmm_ahead_by"] = table["ess_a_second"].xs("calmmm", level="tool") / table["ess_a_second"]
print(table.round(2).to_string())

optimizers = {
    tool: float(run(tool, SHARED / "cases" / "geo_media.yaml", "--optimize")["seconds"])
    for tool in ("meridian", "calmmm")
}
print("Seconds to optimise geo_media:", optimizers, optimizers["meridian"] / optimizers["calmmm"])
