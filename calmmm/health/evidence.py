"""Whether the lift tests, the priors and the table agree."""

import numpy as np

from calmmm.draws import Sample
from calmmm.health.verdict import Check, judge

# In standard errors. Chance passes it once in about a hundred tests.
CONTRADICTION = 2.5
NEGATIVE_BASELINE = 0.2


def check_experiments(sample: Sample) -> list[Check]:
    checks = []
    for name in sample.terms["experiment"].to_numpy():
        test, predicted = (
            sample.terms.sel(experiment=name),
            sample.draws["test_roi"].sel(experiment=name),
        )
        roi, se, mean = test["roi"].item(), test["se_used"].item(), predicted.mean().item()
        # The posterior has already moved toward the test, so less of a gap is to be expected.
        gap = abs(roi - mean) / np.sqrt(max(se**2 - predicted.var().item(), se**2 / 4))
        advice = (
            f"The test found an ROI of {roi:.3g} ± {se:.2g}, but with the other tests, priors and "
            f"data the model gives {mean:.3g}. Check the test's entry, or raise its `se_factor`."
        )
        checks.append(judge(f"experiment[{name}]", gap, gap <= CONTRADICTION, "warn", advice))
        if age := test["age"].item():
            advice = (
                "The table lacks some of the test's dates. There it was placed on average "
                f"spend, and its SE is taken as {se:.2g}, not {test['se'].item():.2g}."
            )
            checks.append(judge(f"experiment_age[{name}]", age, False, "warn", advice))
    return checks


def check_biases(sample: Sample) -> list[Check]:
    checks = []
    for bias in sample.bias.transpose("channel", ...):
        channel = bias["channel"].item()
        lower, median, upper = np.quantile(bias, [0.025, 0.5, 0.975])
        advice = (
            f"History contradicts the test of {channel}: sales move with its spend by an ROI of "
            f"{median:+.3g} beyond what the test supports. The test has been believed. Add a "
            "control for what drives this budget, and doubt untested channels that are set alike."
        )
        checks.append(
            judge(f"history_bias[{channel}]", median, lower <= 0 <= upper, "warn", advice)
        )
    return checks


def check_prior_baseline(sample: Sample) -> Check:
    """Whether the priors let media claim more than the whole outcome."""
    shares = sample.draws["incremental_outcome"] / np.abs(sample.data.outcome).sum()
    chance = (shares.sum("channel") > 1).mean().item()
    largest = shares.mean(["chain", "draw"]).idxmax().item()
    advice = (
        f"In {chance:.0%} of prior draws media drives more than the whole outcome, which leaves a "
        f"negative baseline. Lower or narrow the prior of {largest}."
    )
    return judge("prior_negative_baseline", chance, chance <= NEGATIVE_BASELINE, "warn", advice)
