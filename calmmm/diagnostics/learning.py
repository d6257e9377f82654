"""What a fit has learned of each channel's size, and so what its ROI rests on."""

import numpy as np
import xarray as xr
from scipy import special

from calmmm.components.roi_prior import RELATIVE
from calmmm.model.evaluation.sample import Sample
from calmmm.model.terms import FROM_HISTORY, FROM_PRIOR, FROM_TEST
from calmmm.priors import Prior
from calmmm.priors.prior import TABLE_SCORES

# The share of probability that must have moved between the prior's fifths.
LEAST_LEARNED = 0.125


def with_evidence(posterior: Sample) -> xr.Dataset:
    """Its terms, with each channel's `evidence`, and whether plans hold it where it is."""
    spec = posterior.spec
    evidence = find_evidence(posterior, LEAST_LEARNED)
    # A prior that the user stated, or chose with a preset, is a belief that they may act on.
    is_default = [not (spec.preset or spec.strength_prior(n)) for n in posterior.data.channels]
    is_held = (evidence == FROM_PRIOR) & is_default
    return posterior.terms.assign(evidence=("channel", evidence), is_held=("channel", is_held))


def find_evidence(posterior: Sample, least_learned: float) -> np.ndarray:
    """By channel. A test that is too wide to teach anything does not count."""
    tested = set(posterior.data.paid_channels) - set(posterior.untested_channels)

    def evidence(channel: str) -> str:
        if posterior.strength_prior(channel).prior.measurements:
            return FROM_TEST
        if _learned(posterior, channel) < least_learned:
            return FROM_PRIOR
        return FROM_TEST if channel in tested else FROM_HISTORY

    return np.array([evidence(channel) for channel in posterior.data.channels], str)


def _learned(posterior: Sample, channel: str) -> float:
    """Of the channel's own size: what it only borrows from the others does not count."""
    strength = posterior.strength_prior(channel)
    # Where history is doubted, the recorded prior is on what it shows and not on the effect.
    prior = RELATIVE.prior if channel in posterior.doubted_channels else strength.prior
    scores = _scores(prior, posterior.causal_strength(channel))
    if scale := posterior.scale_of(strength):
        # The table fixes their product, so this one is judged at a given value of the other.
        typical = _scores(scale.prior, posterior.stated(scale))
        typical -= typical.mean()
        scores -= typical * (scores @ typical) / max(typical @ typical, 1e-12)
    fifths = np.searchsorted(special.ndtri([0.2, 0.4, 0.6, 0.8]), scores)
    return np.abs(np.bincount(fifths, minlength=5) / len(scores) - 0.2).sum() / 2


def _scores(prior: Prior, draws: np.ndarray) -> np.ndarray:
    """The draws as normal scores of their prior."""
    return np.interp(draws.ravel(), prior.at_scores(TABLE_SCORES), TABLE_SCORES)
