"""How far ROI moves when a prior is changed, or a piece of evidence is left out."""

import math
from collections.abc import Sequence

import numpy as np

from calmmm.analysis.contributions import Period
from calmmm.components.roi_prior import RELATIVE
from calmmm.diagnostics.demand import likely_overstated
from calmmm.errors import InputError, located, require_known
from calmmm.inference.results import Fit, as_sample
from calmmm.inference.settings import Device
from calmmm.model import terms
from calmmm.priors import Prior
from calmmm.spec.model_spec import ModelSpec
from calmmm.studies.mapping import Cluster, Runner, map_fits
from calmmm.studies.study import Study
from calmmm.support.validation import checked_keywords


@checked_keywords
def prior_sensitivity(
    fit: Fit,
    factors: Sequence[float] = (0.5, 2),
    channels: Sequence[str] = (),
    *,
    client: Cluster = None,
    seed: int | None = None,
    chains: int | None = None,
    draws: int | None = None,
    device: Device = "auto",
) -> Study:
    """Refit with the prior on one paid channel's size at a time multiplied by each factor.

    Args:
        fit: The fit to vary.
        factors: The multiples of the prior. Its relative width stays.
        channels: The channels whose prior is varied. Left out, all the paid ones.
        client: A Dask `Client`, or the address of its scheduler. Left out, the fits run here, in
            turn.
        seed: As for `fit`. Left out, it is the fit's own.
        chains: As for `fit`. Left out, it is the fit's own.
        draws: As for `fit`.
        device: As for `fit`.

    Example:
        ```python
        cm.studies.prior_sensitivity(fit, factors=[2], channels=["tv"]).summary()
        ```
    """
    require_known("paid channel", channels, fit.data.paid_channels)
    if not all(0 < factor < math.inf for factor in factors):
        raise InputError("Each of `factors` must be above zero, such as 0.5 or 2.")
    specs = {}
    notes = []
    likely_following = likely_overstated(as_sample(fit))
    for channel in channels or fit.data.paid_channels:
        found = _strength_prior(fit, channel)
        if not found:
            notes.append(f"The prior of {channel} is set by its lift tests, so it was not varied.")
            continue
        quantity, prior = found
        # A prior of one's own ends the doubt about history, unless that is declared.
        spec = fit.spec
        if channel in likely_following:
            spec = spec.replace(follows_demand=spec.follows_demand | {channel: True})
        for factor in factors:
            priors = fit.spec.priors_on(quantity) | {channel: prior.scaled(factor)}
            name = f"{channel}: {quantity} prior x {factor:g}"
            specs[name] = spec.replace(**{f"{quantity}_priors": priors})
    if notes and not specs:
        raise InputError(f"{' '.join(notes)} Study leaving out each test instead.")
    runner = Runner(client, seed, chains, draws, device)
    return _vary("ROI under other priors", fit, specs, runner, *notes)


@checked_keywords
def period_sensitivity(
    fit: Fit,
    periods: int | Sequence[Period] = 4,
    *,
    client: Cluster = None,
    seed: int | None = None,
    chains: int | None = None,
    draws: int | None = None,
    device: Device = "auto",
) -> Study:
    """Refit with the KPI hidden in each of several stretches of dates.

    Args:
        fit: The fit to vary.
        periods: A number of equal stretches, or a list of `(start, end)`.
        client: A Dask `Client`, or the address of its scheduler. Left out, the fits run here, in
            turn.
        seed: As for `fit`. Left out, it is the fit's own.
        chains: As for `fit`. Left out, it is the fit's own.
        draws: As for `fit`.
        device: As for `fit`.

    Example:
        ```python
        cm.studies.period_sensitivity(fit, [("2022-03-01", "2022-03-31")]).stability()
        ```
    """
    dates = fit.data.dates
    if isinstance(periods, int):
        if not 2 <= periods <= len(dates):
            raise InputError(f"`periods` must be from 2 to {len(dates)}, or a list of date ranges.")
        periods = [(days[0], days[-1]) for days in np.array_split(dates.date, periods)]
    specs = {}
    for window in periods:
        with located("periods"):
            spec = fit.spec.replace(leave_out=[*fit.spec.leave_out, window])
            start = spec.leave_out[-1].start
            end = spec.leave_out[-1].end
            fit.data.window(start, end)
        specs[f"without {start} to {end}"] = spec
    runner = Runner(client, seed, chains, draws, device)
    return _vary("ROI without each period's KPI", fit, specs, runner)


@checked_keywords
def lift_test_sensitivity(
    fit: Fit,
    *,
    client: Cluster = None,
    seed: int | None = None,
    chains: int | None = None,
    draws: int | None = None,
    device: Device = "auto",
) -> Study:
    """Refit without each lift test, and without each prior that came from one.

    Args:
        fit: The fit to vary.
        client: A Dask `Client`, or the address of its scheduler. Left out, the fits run here, in
            turn.
        seed: As for `fit`. Left out, it is the fit's own.
        chains: As for `fit`. Left out, it is the fit's own.
        draws: As for `fit`.
        device: As for `fit`.

    Example:
        ```python
        if fit.spec.experiments:
            cm.studies.lift_test_sensitivity(fit).chart()
        ```
    """
    tests = fit.spec.experiments
    specs = {
        f"without {name}": fit.spec.with_experiments(tests[:index] + tests[index + 1 :])
        for index, name in enumerate(fit.terms["experiment"].to_numpy())
    }
    for channel in fit.spec.measured_channels:
        specs[f"without the prior of {channel}"] = fit.spec.without_priors([channel])
    if not specs:
        raise InputError("This fit has no lift tests to leave out.")
    runner = Runner(client, seed, chains, draws, device)
    return _vary("ROI without each lift test", fit, specs, runner)


def _vary(title: str, fit: Fit, specs: dict[str, ModelSpec], runner: Runner, *notes: str) -> Study:
    cases = {name: (fit.data, spec) for name, spec in specs.items()}
    return Study.of(title, map_fits(cases, runner, fit), fit, *notes)


def _strength_prior(fit: Fit, channel: str) -> tuple[str, Prior] | None:
    """The user's or the default, with its quantity. None if it is on a test's own ROI."""
    stated = fit.spec.strength_prior(channel)
    if stated:
        return stated
    sample = as_sample(fit)
    default = sample.strength_prior(channel)
    prior = default.prior
    if typical := sample.scale_of(default):
        prior = RELATIVE.prior.scaled(float(np.median(sample.stated(typical))))
    # A default is on ROI or on the coefficient, whose nodes are named as the spec's fields are.
    return None if default.node == terms.ROI_IN_TEST else (default.node, prior)
