"""Every check on a fit and its table, apart from whether its chains converged."""

from calmmm.draws import Sample
from calmmm.health.evidence import check_biases, check_experiments
from calmmm.health.inspection import inspect_data
from calmmm.health.plausibility import check_channels
from calmmm.health.residuals import check_residuals
from calmmm.health.verdict import Check

CHECKS = (check_experiments, check_biases, check_channels, check_residuals)


def review(sample: Sample) -> list[Check]:
    of_fit = (check for run in CHECKS for check in run(sample))
    return [*inspect_data(sample.data, sample.spec), *of_fit]
