"""Every check apart from whether the chains converged. A new one is a function of a sample."""

from calmmm.diagnostics.demand import check_demand
from calmmm.diagnostics.evidence import check_biases, check_experiments
from calmmm.diagnostics.inspection import inspect_data
from calmmm.diagnostics.plausibility import check_channels
from calmmm.diagnostics.residuals import check_residuals
from calmmm.model.evaluation.sample import Sample
from calmmm.support.verdict import Check

CHECKS = (check_experiments, check_biases, check_demand, check_channels, check_residuals)


def review(sample: Sample) -> list[Check]:
    return inspect_data(sample.frame) + [check for run in CHECKS for check in run(sample)]
