"""Whether the lift tests agree with each other and with the table."""

from collections.abc import Iterator

import numpy as np

from calmmm.draws import Sample
from calmmm.health.verdict import Check, judge

# In standard errors. Chance passes it once in about a hundred tests.
CONTRADICTION = 2.5


def check_experiments(sample: Sample) -> Iterator[Check]:
    for name, test in sample.terms[["roi", "se", "se_used", "age"]].to_dataframe().iterrows():
        predicted = sample.draws["test_roi"].sel(experiment=name).to_numpy()
        roi, se, mean = test["roi"], test["se_used"], predicted.mean()
        # The posterior has already moved toward the test, so less of a gap is to be expected.
        gap = abs(roi - mean) / np.sqrt(max(se**2 - predicted.var(), se**2 / 4))
        advice = (
            f"The test found an ROI of {roi:.3g} ± {se:.2g}, but with the other tests, priors and "
            f"data the model gives {mean:.3g}. Check the test's entry, or raise its `se_factor`."
        )
        yield judge(f"experiment[{name}]", gap, gap <= CONTRADICTION, advice)
        if test["age"]:
            finding = "The table lacks some of the test's dates, where average spend stands in."
            effect = f"Its SE is taken as {se:.2g}, not {test['se']:.2g}."
            yield judge(f"experiment_age[{name}]", test["age"], False, finding, effect)


def check_biases(sample: Sample) -> Iterator[Check]:
    for bias in sample.bias.transpose("channel", ...):
        channel = bias["channel"].item()
        lower, median, upper = np.quantile(bias, [0.025, 0.5, 0.975])
        advice = (
            f"History contradicts the test of {channel}: sales move with its spend by an ROI of "
            f"{median:+.3g} beyond what the test supports. The test has been believed. Add a "
            "control for what drives this budget, and doubt untested channels that are set alike."
        )
        yield judge(f"history_bias[{channel}]", median, lower <= 0 <= upper, advice)
