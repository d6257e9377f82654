"""calmmm and its peers on tables that others made, scored in one way.

Name some tables to run only those. The retailer's truth is unknown, so it shows its largest ROI.
"""

import sys

import arviz_stats
import numpy as np
import pandas as pd
import yaml
from accuracy import SHORT, score
from markets import retailer_config, write_config
from tools import SHARED, run

DATA = SHARED / "data"


def pymc_labs(name):
    """The table, its columns, the true ROI, and true contributions by date, geo and channel."""
    table = pd.read_csv(DATA / "pymc_labs" / f"{name}.csv")
    channels = list(table.filter(regex="^x"))
    columns = {
        "date": "date",
        "kpi": "y",
        "kpi_type": "revenue",
        "channels": {name: name for name in channels},
        "controls": list(table.filter(regex="^c")),
    }
    if table["geo"].nunique() > 1:
        # Meridian needs a population, so every tool gets each geo's mean sales as one.
        table["population"] = table.groupby("geo")["y"].transform("mean")
        columns |= {"geo": "geo", "population": "population"}
    else:
        del table["geo"]
    truth = pd.read_csv(DATA / "pymc_labs" / f"{name}_truth.csv", index_col=["date", "geo"])
    truth = truth.rename(columns=lambda column: column.removeprefix("contribution_"))[channels]
    weekly = truth.sort_index().to_xarray().to_dataarray("channel").transpose(..., "channel")
    return table, columns, (truth.sum() / table[channels].sum()).to_numpy(), weekly.to_numpy()


def amss(_):
    channels = {"tv": "tv.spend", "search": "search.spend"}
    columns = {"date": "date", "kpi": "revenue", "kpi_type": "revenue", "channels": channels}
    return pd.read_csv(DATA / "amss" / "weekly.csv"), columns, np.array([3.49, 1.57]), None


def retailer(_):
    """With the columns that `calmmm init` chooses."""
    columns = yaml.safe_load(retailer_config().read_text())["data"]
    return pd.read_csv(columns.pop("path")), columns, None, None


def contribution_error(weekly, truth):
    """The RMSE over weeks as a share of the true mean, averaged over draws, geos and channels."""
    return np.mean(np.sqrt(np.square(weekly - truth).mean(axis=2)) / truth.mean(axis=0))


def scores(result, true_roi, true_weekly):
    roi = result["roi"]
    row = {"r_hat": arviz_stats.rhat(roi, chain_axis=0, draw_axis=1).max()}
    row["largest_roi"] = np.median(roi, axis=(0, 1)).max()
    if true_roi is not None:
        row |= score(roi, true_roi)
    if true_weekly is not None:
        row["contribution_error"] = contribution_error(result["weekly"], true_weekly)
    return row


TABLES = {"amss": amss, "small": pymc_labs, "growing": pymc_labs, "medium": pymc_labs}
TABLES["retailer"] = retailer


def main():
    for name in sys.argv[1:] or TABLES:
        table, columns, true_roi, true_weekly = TABLES[name](name)
        config = write_config(name, table, columns)
        # Automatic knots are Meridian's best, but by geo they run out of memory.
        knots = [] if "geo" in columns else ["--automatic-knots"]
        tools = {"calmmm": [], "pymc_marketing": [*SHORT, "--season"], "meridian": [*SHORT, *knots]}
        weekly = [] if true_weekly is None else ["--weekly"]
        results = {tool: run(tool, config, *flags, *weekly) for tool, flags in tools.items()}
        rows = {t: scores(each, true_roi, true_weekly) for t, each in results.items() if each}
        print(name, pd.DataFrame(rows).T.round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
