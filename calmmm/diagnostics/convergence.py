"""Whether the draws describe the posterior."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import xarray as xr

from calmmm.diagnostics.statistics import bulk_ess, r_hat, tail_ess
from calmmm.model.evaluation.sample import Sample
from calmmm.support.verdict import Check, Health, judge

ROI_R_HAT = 1.01
PARAMETER_R_HAT = 1.05
LEAST_ESS = 400
DIVERGENT_SHARE = 0.01
# For a short fit that is read only for a median or a sign. Other checks of its chains are dropped.
ROUGH_LIMITS = {"roi_r_hat": 1.1, "divergences": 0.05}
MORE_DRAWS = "Raise `draws`, or leave it out so that sampling runs until it converges."
RAN_OUT = "Sampling stopped at its own limit: set a larger `draws`."
SIMPLIFY = "Or merge channels that move together, or give them priors or lift tests."
_require = partial(judge, otherwise="fail")


def check_convergence(sample: Sample, statistics: xr.Dataset, fixed_draws: bool) -> list[Check]:
    roi = sample.roi
    remedy = f"{MORE_DRAWS if fixed_draws else RAN_OUT} {SIMPLIFY}"
    # In a national table these follow from the stated parameters, but by geo they are more.
    by_geo = [] if sample.data.is_national else ["coefficient", "effect"]
    parameters = [sample.draws[name] for name in ("stated", *by_geo) if sample.draws[name].size]
    return [
        _r_hat("roi_r_hat", [roi.rename("ROI")], ROI_R_HAT, remedy),
        _ess("bulk", bulk_ess(roi), remedy),
        _ess("tail", tail_ess(roi), remedy),
        _r_hat("parameter_r_hat", parameters, PARAMETER_R_HAT, remedy),
        _divergences(statistics),
        _stuck_chains(statistics),
    ]


def more_draws_would_help(checks: Iterable[Check]) -> bool:
    return any(c.status == "fail" and c.name.endswith(("r_hat", "ess")) for c in checks)


def judged_roughly(health: Health) -> Health:
    def still_counts(check: Check) -> bool:
        if check.name in ROUGH_LIMITS:
            return check.value is None or check.value > ROUGH_LIMITS[check.name]
        return not check.name.endswith(("r_hat", "_ess"))

    return Health(checks=list(filter(still_counts, health.checks)))


def _largest(values: xr.DataArray) -> tuple[float, str]:
    """The largest value, or a NaN, and its labels."""
    index = np.unravel_index(np.argmax(values.to_numpy()), values.shape)
    labels = [str(values[name][at].item()) for name, at in zip(values.dims, index, strict=True)]
    return values[index].item(), ", ".join(labels)


def _r_hat(name: str, variables: list[xr.DataArray], limit: float, remedy: str) -> Check:
    found = [(*_largest(r_hat(variable)), variable.name) for variable in variables]
    value, labels, variable = found[np.argmax([value for value, *_ in found])]
    subject = labels if variable == "stated" else f"the {variable} of {labels}"
    advice = f"Chains disagree on {subject}: R-hat is {value:.3f}, above {limit}."
    return _require(name, value, value <= limit, advice, remedy)


def _ess(kind: str, sizes: xr.DataArray, remedy: str) -> Check:
    negated, channel = _largest(-sizes)
    advice = f"The ROI of {channel} has a {kind} ESS of {-negated:.0f}, under {LEAST_ESS}."
    return _require(f"roi_{kind}_ess", -negated, -negated >= LEAST_ESS, advice, remedy)


def _divergences(statistics: xr.Dataset) -> Check:
    share = statistics["diverging"].mean().item()
    finding = f"{share:.1%} of draws diverged, so part of the posterior went unexplored."
    remedy = "Loosen any prior that the data contradicts, and remove controls that copy each other."
    return _require("divergences", share, share <= DIVERGENT_SHARE, finding, remedy)


def _stuck_chains(statistics: xr.Dataset) -> Check:
    moved = (statistics["lp"].diff("draw") != 0).mean("draw")
    stuck = statistics["chain"][moved < 0.5].to_numpy().tolist()
    finding = f"Chains {stuck} stood still for most of their draws."
    remedy = "Try another `seed`. If it recurs, look for a prior or test that the data contradicts."
    return _require("stuck_chains", len(stuck), not stuck, finding, remedy)
