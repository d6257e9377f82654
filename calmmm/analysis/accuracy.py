"""How well the model predicts the cells that it saw, and those held out from it."""

import math

import numpy as np
import pandas as pd
from scipy import special, stats

from calmmm.analysis.effects import linear_predictor
from calmmm.analysis.estimates import LEVEL
from calmmm.design.scales import cell_mask
from calmmm.draws import Sample

# Enough for these averages over many cells, and few enough to hold every cell's draws at once.
DRAWS = 400


def accuracy(sample: Sample) -> pd.DataFrame:
    data, spec = sample.data, sample.spec
    sizes = sample.draws.sizes
    draws = sample.draws.thin(draw=math.ceil(sizes["chain"] * sizes["draw"] / DRAWS))
    linear = np.concatenate(linear_predictor(sample, draws))
    noise = np.concatenate(draws["noise"].to_numpy())[:, None]
    if spec.likelihood == "student_t":
        freedom = (
            draws["stated"].sel(prior="degrees_of_freedom[noise]").to_numpy().reshape(-1, 1, 1)
        )
        predictive = stats.t(freedom, linear, noise)
    else:
        predictive = stats.norm(linear, noise)

    is_log = spec.outcome == "log"
    to_kpi = np.exp if is_log else np.asarray
    left_out, held_out = cell_mask(data, spec.leave_out), cell_mask(data, spec.holdout)
    actual = np.where(left_out, np.nan, data["kpi"])
    with np.errstate(divide="ignore", invalid="ignore"):  # A KPI of zero has no log or percentage.
        linked = np.log(actual) if is_log else actual
        error = actual - to_kpi(linear).mean(axis=0)
        percentage = np.abs(error / actual)
    tails = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
    lower, upper = to_kpi(np.quantile(predictive.rvs(random_state=0), tails, axis=0))
    density = (
        special.logsumexp(predictive.logpdf(linked), axis=0, b=1 / len(linear)) - is_log * linked
    )

    groups = {"training": ~held_out & ~left_out, "held out": held_out & ~left_out}
    rows = {
        name: {
            "cells": cells.sum(),
            "r_squared": 1 - np.mean(error[cells] ** 2) / actual[cells].var(),
            "mape": percentage[cells].mean(),
            "wmape": np.abs(error[cells]).sum() / np.abs(actual[cells]).sum(),
            "coverage": ((lower <= actual) & (actual <= upper))[cells].mean(),
            "interval_width": (upper - lower)[cells].mean(),
            "log_density": density[cells].mean(),
        }
        for name, cells in groups.items()
        if cells.any()
    }
    return pd.DataFrame.from_dict(rows, orient="index")
