"""Whether the lift tests agree with each other and with the table."""

from collections.abc import Iterator

import numpy as np

from calmmm.data.names import split_names
from calmmm.model.evaluation.sample import Sample
from calmmm.support.verdict import Check, judge

# In standard errors. Chance passes it once in about a hundred tests.
CONTRADICTION = 2.5
FOLLOWED = 1  # Within this many, the model agrees with a test.


def check_experiments(sample: Sample) -> Iterator[Check]:
    for name, test in sample.terms[["roi", "se", "se_used", "age"]].to_dataframe().iterrows():
        predicted = sample.draws["test_roi"].sel(experiment=name).to_numpy()
        roi = test["roi"]
        se = test["se_used"]
        mean = predicted.mean()
        # The posterior has already moved toward the test, so less of a gap is to be expected.
        gap = abs(roi - mean) / np.sqrt(max(se**2 - predicted.var(), se**2 / 4))
        advice = (
            f"The test found an ROI of {roi:.3g} ± {se:.2g}, but with the other tests, priors and "
            f"data the model gives {mean:.3g}. Check the test's entry, or raise its `se_factor`."
        )
        yield judge(f"experiment[{name}]", gap, gap <= CONTRADICTION, advice)
        if test["age"]:
            finding = (
                "Some of the test's dates are outside those fitted. Average spend stands in for "
                "any that the file lacks."
            )
            effect = f"Its SE is taken as {se:.2g}, not {test['se']:.2g}."
            yield judge(f"experiment_age[{name}]", test["age"], False, finding, effect)


def check_biases(sample: Sample) -> Iterator[Check]:
    for bias in sample.bias.transpose("channel", ...):
        channel = bias["channel"].item()
        if channel in sample.untested_channels:
            continue
        lower, median, upper = np.quantile(bias, [0.025, 0.5, 0.975])
        result, se, fitted = max(_results(sample, channel), key=lambda r: abs(r[0] - r[2]) / r[1])
        gap = abs(result - fitted) / se
        found = f"It found {result:.3g} ± {se:.2g}, and the model gives {fitted:.3g}"
        if gap <= FOLLOWED:
            winner = f"{found}, so the test has been believed."
        else:
            winner = f"{found}, so the test has been overruled, at least in part."
        advice = (
            f"History contradicts the test of {channel}: sales move with its spend by an ROI of "
            f"{median:+.3g} beyond what the model credits to it. {winner} Add a control for what "
            "drives this budget, and doubt untested channels that are set alike."
        )
        # Among several tests, one may be overruled by the others, which has a check of its own.
        overruled = gap > CONTRADICTION and channel in sample.spec.measured_channels
        yield judge(
            f"history_bias[{channel}]", median, lower <= 0 <= upper and not overruled, advice
        )


def _results(sample: Sample, channel: str) -> Iterator[tuple[float, float, float]]:
    """For each test of a channel: its result, its SE, and the model's mean of the same."""
    for index, test in enumerate(sample.spec.experiments):
        if channel in split_names("channel", test.channel, sample.data.paid_channels):
            roi, se = (sample.terms[name][index].item() for name in ("roi", "se_used"))
            yield roi, se, sample.draws["test_roi"][..., index].mean().item()
    if channel in sample.spec.measured_channels:
        strength = sample.strength_prior(channel)
        yield strength.prior.mean(), strength.prior.stddev(), sample.stated(strength).mean()
