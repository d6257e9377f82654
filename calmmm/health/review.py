"""Every check apart from whether the chains converged. A new one is a function of a sample."""

from calmmm.draws import Sample
from calmmm.health.evidence import check_biases, check_experiments
from calmmm.health.inspection import inspect_data
from calmmm.health.plausibility import check_channels
from calmmm.health.residuals import check_residuals
from calmmm.health.verdict import Check

CHECKS = (inspect_data, check_experiments, check_biases, check_channels, check_residuals)


def review(sample: Sample) -> list[Check]:
    return [check for run in CHECKS for check in run(sample)]
