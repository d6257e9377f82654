"""What went into a fit beside the table, and whether its chains agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from calmmm.analysis.charts import rows
from calmmm.analysis.charts.theme import Chart, Look
from calmmm.analysis.estimates import (
    LEVEL,
    STATISTICS,
    Estimate,
    Tabular,
    estimate,
    require_fitted_units,
)
from calmmm.analysis.priors import Priors
from calmmm.analysis.returns import roi
from calmmm.analysis.selection import Selection
from calmmm.components.roi_prior import NO_EFFECT
from calmmm.diagnostics.statistics import bulk_ess, r_hat
from calmmm.errors import InputError
from calmmm.inference import fitting
from calmmm.inference.results import as_sample
from calmmm.inference.storage import Run
from calmmm.model.evaluation.sample import SAMPLE, Sample


@dataclass(frozen=True, eq=False, repr=False)
class Convergence(Tabular):
    """Whether the chains agree on each parameter.

    Example:
        ```python
        analyzer.convergence()
        ```
    """

    draws: xr.DataArray
    parameters: Sequence[str]  # Which each prior belongs to.

    def summary(self, level: float = LEVEL) -> pd.DataFrame:
        """A table of R-hat and bulk ESS.

        Args:
            level: Unused, as the table has no interval.

        Example:
            ```python
            analyzer.convergence().summary()
            ```
        """
        found = {"r_hat": r_hat(self.draws), "ess": bulk_ess(self.draws)}
        return xr.Dataset(found).to_dataframe()

    def chart(self) -> Chart:
        """A chart of R-hat for each kind of parameter.

        Example:
            ```python
            analyzer.convergence().chart()
            ```
        """
        table = self.summary().reset_index()
        table["label"] = [name.replace("_", " ") for name in self.parameters]
        return rows.spreads(table, Look(self.title, self.health))


def experiments(sample: Sample) -> Estimate:
    given = sample.terms[["entered_as", "roi", "se"]]
    if not given.sizes["experiment"]:
        raise InputError("This fit has no lift tests. Give them in `ModelSpec.experiments`.")
    draws = sample.draws["test_roi"].assign_coords(given.data_vars).rename(experiment="name")
    columns = ("entered_as", "roi", "se", "mean", "sd", "lower", "upper")
    return estimate(sample, "Lift tests beside the model", draws, columns, rows.tests)


def chance_of_effect(sample: Sample) -> Estimate:
    strengths = map(sample.strength_prior, sample.data.paid_channels)
    relative = {row.subject: row for row in strengths if row.scale}
    if not relative:
        raise InputError(
            "Only the default prior admits that a channel does nothing, and no channel here has "
            "it. Ask `roi().above(...)` instead."
        )
    works = np.stack([sample.causal_strength(name) > NO_EFFECT for name in relative], axis=-1)
    draws = xr.DataArray(works, {"channel": list(relative)}, [*SAMPLE, "channel"])
    before = next(iter(relative.values())).prior.expect(lambda values: values > NO_EFFECT)
    note = f"Before the table was seen, each chance was about {before:.0%}."
    title = "The chance that a channel does anything"
    return estimate(sample, title, draws, ["probability"], rows.chances, note)


def follows_demand(sample: Sample) -> Estimate:
    if not sample.doubted_channels:
        raise InputError(
            "No channel's history is in doubt here: each runs in flights, or has a test, a prior "
            "of its own or `follows_demand: false`. For those with a test, ask `history_bias()`."
        )
    title = "The chance that spend follows demand, so that history overstates it"
    return estimate(sample, title, sample.is_overstated, ["probability"], rows.chances)


def history_bias(sample: Sample) -> Estimate:
    if not sample.bias.size:
        raise InputError("Only a lift test can reveal a bias, and this fit has none.")
    title = "Bias of history, in units of ROI"
    return estimate(sample, title, sample.bias, STATISTICS, rows.intervals)


def roi_with_and_without_tests(sample: Sample, run: Run, chosen: Selection) -> Estimate:
    require_fitted_units(sample)
    spec = sample.spec
    untested = spec.without_priors(spec.measured_channels).with_experiments(())
    if untested == spec:
        raise InputError("This fit has no lift tests to leave out.")
    bare = as_sample(fitting.fit(sample.data, untested, seed=run.seed, chains=run.chains))
    results = {"with tests": roi(sample, chosen), "without tests": roi(bare, chosen)}
    both = [result.draws.drop_vars("evidence") for result in results.values()]
    draws = xr.concat(both, "evidence", join="inner")
    draws = draws.assign_coords(evidence=list(results)).transpose(*SAMPLE, "channel", "evidence")
    health = sample.health if bare.health.passed else bare.health
    return replace(results["with tests"], health=health, draws=draws, columns=STATISTICS, notes=())


def priors(sample: Sample, with_posteriors: bool) -> Priors:
    notes = []
    if sample.in_kpi:
        notes.append("Each is in the unit that it was stated in, so ROI is in revenue.")
    if not with_posteriors:
        return Priors("Priors", sample.health, sample.terms, notes=notes)
    stated = sample.draws["stated"]
    return Priors("Priors and posteriors", sample.health, sample.terms, stated, notes=notes)


def convergence(sample: Sample) -> Convergence:
    parameters = [prior.parameter for prior in sample.priors]
    return Convergence("Convergence", sample.health, sample.draws["stated"], parameters)
