"""Every check on what a converged fit says."""

from calmmm.draws import Sample
from calmmm.health.evidence import check_biases, check_experiments
from calmmm.health.verdict import Check


def review(sample: Sample) -> list[Check]:
    return [*check_experiments(sample), *check_biases(sample)]
