"""Every check on what a fit says, as opposed to whether its chains converged."""

from calmmm.draws import Sample
from calmmm.health.evidence import check_biases, check_experiments
from calmmm.health.plausibility import check_channels
from calmmm.health.residuals import check_residuals
from calmmm.health.verdict import Check

CHECKS = (check_experiments, check_biases, check_channels, check_residuals)


def review(sample: Sample) -> list[Check]:
    return [check for run in CHECKS for check in run(sample)]
