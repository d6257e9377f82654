"""Whether what a fit says of each channel can be believed, and whether the data said it."""

from itertools import combinations

import numpy as np
from scipy import stats

from calmmm.design.terms import recorded_priors
from calmmm.draws import Sample
from calmmm.health.verdict import Check, judge
from calmmm.priors import Prior

PLAUSIBLE_ROI = 0.05, 20
PRIOR_TAIL = 0.005
# The share of probability that must have moved between the prior's fifths.
LEAST_LEARNED = 0.15
INSEPARABLE = -0.6


def check_channels(sample: Sample) -> list[Check]:
    priors, stated = recorded_priors(sample.terms), sample.draws["stated"]
    # By channel: the prior that sets its size, and the draws of that quantity.
    labels = {name: f"strength[{name}]" for name in sample.data.channels}
    strengths = {
        n: (priors[at], stated.sel(prior=at).to_numpy().ravel()) for n, at in labels.items()
    }
    return [
        *([_implausible_roi(sample)] if sample.data.has_revenue else []),
        _against_prior(strengths),
        _still_prior(strengths),
        _inseparable(sample),
    ]


def _implausible_roi(sample: Sample) -> Check:
    medians, (least, most) = sample.roi.median(["chain", "draw"]).to_series(), PLAUSIBLE_ROI
    odd = medians[~medians.between(least, most)]
    advice = (
        f"An ROI outside {least} to {most} is rare: "
        f"{', '.join(f'{name} has {roi:.3g}' for name, roi in odd.items())}. Check that spend and "
        "revenue are in the same unit. If they are, test the channel before moving money."
    )
    return judge("implausible_roi", len(odd), odd.empty, "warn", advice)


def _against_prior(strengths: dict[str, tuple[Prior, np.ndarray]]) -> Check:
    names = [
        name
        for name, (prior, draws) in strengths.items()
        if not prior.quantile(PRIOR_TAIL) <= np.median(draws) <= prior.quantile(1 - PRIOR_TAIL)
    ]
    advice = (
        f"The data pulled {', '.join(names)} outside the middle {1 - 2 * PRIOR_TAIL:.0%} of the "
        "prior, so the answer is a compromise that neither supports. Check the prior's unit, and "
        "look for a missing control."
    )
    return judge("prior_conflict", len(names), not names, "warn", advice)


def _still_prior(strengths: dict[str, tuple[Prior, np.ndarray]]) -> Check:
    def learned(prior: Prior, draws: np.ndarray) -> float:
        fifths = np.searchsorted(prior.quantile([0.2, 0.4, 0.6, 0.8]), draws)
        return np.abs(np.bincount(fifths, minlength=5) / len(draws) - 0.2).sum() / 2

    # A prior that came from a lift test is evidence in itself.
    names = [
        name
        for name, (prior, draws) in strengths.items()
        if not prior.measurements and learned(prior, draws) < LEAST_LEARNED
    ]
    advice = (
        f"The data says almost nothing about {', '.join(names)}: the answer is still the prior. "
        "Do not move money on it. Run a lift test, or vary the spend more."
    )
    return judge("roi_is_prior", len(names), not names, "warn", advice)


def _inseparable(sample: Sample) -> Check:
    channels = sample.data.channels
    outcomes = sample.draws["incremental_outcome"].to_numpy().reshape(-1, len(channels))
    with np.errstate(all="ignore"):  # Chains that never move are reported elsewhere.
        correlation = np.atleast_2d(np.corrcoef(stats.rankdata(outcomes, axis=0).T))
    pairs = [
        f"{channels[first]} from {channels[second]}"
        for first, second in combinations(range(len(channels)), 2)
        if correlation[first, second] < INSEPARABLE
    ]
    advice = (
        f"The data cannot separate {'; '.join(pairs)}: it knows their sum better than their split. "
        "Read them together with `groups`, and test one before moving money between them."
    )
    return judge("inseparable_channels", correlation.min(), not pairs, "warn", advice)
