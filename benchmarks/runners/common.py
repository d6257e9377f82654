"""What every runner shares. Each runs in its tool's own environment."""

import argparse
import resource
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

parser = argparse.ArgumentParser()
parser.add_argument("config", type=Path)
parser.add_argument("result", type=Path)
parser.add_argument("--chains", type=int, default=4)
parser.add_argument("--draws", type=int, default=1000)
parser.add_argument("--automatic-knots", action="store_true", help="Meridian only")
parser.add_argument("--optimize", action="store_true", help="time the optimiser, not the fit")
parser.add_argument("--season", action="store_true", help="PyMC-Marketing only")
parser.add_argument("--weekly", action="store_true", help="save weekly contributions too")
OPTIONS = parser.parse_args()
CONFIG, RESULT, CHAINS, DRAWS = OPTIONS.config, OPTIONS.result, OPTIONS.chains, OPTIONS.draws
PEER_WARMUP, SEED = 700, 1


def read_case():
    """The config's `data` block, with every channel in its long form, and its table."""
    columns = yaml.safe_load(CONFIG.read_text())["data"]
    columns["channels"] = {
        name: {"spend": channel, "exposure": channel} if isinstance(channel, str) else channel
        for name, channel in columns["channels"].items()
    }
    return columns, pd.read_csv(CONFIG.parent / columns["path"])


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def record(roi, seconds, gigabytes, weekly=None):
    """Save ROI draws (chain, draw, channel), so that one ESS estimator scores every tool.

    `weekly` gives contributions by chain, draw, date, geo and channel, with geos in sorted order.
    """
    more = {"weekly": np.asarray(weekly())} if OPTIONS.weekly else {}
    np.savez(RESULT, roi=np.asarray(roi), seconds=seconds, gigabytes=gigabytes, **more)
