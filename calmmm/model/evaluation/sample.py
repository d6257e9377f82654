"""Draws of a model's parameters, with all that is needed to read them."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from calmmm.components.baseline import Baseline
from calmmm.components.link import Link
from calmmm.components.noise import Noise
from calmmm.components.regression import HistoryBias
from calmmm.components.transform import ALL_CHANNELS
from calmmm.data.dataset import Data
from calmmm.data.days import Occasions
from calmmm.data.names import split_names
from calmmm.model.frame import ModelFrame
from calmmm.model.outcome import Curve
from calmmm.model.terms import OCCASIONS, STRENGTH, RecordedPrior, recorded_priors
from calmmm.spec.model_spec import ModelSpec
from calmmm.support.verdict import Health

SAMPLE = ["chain", "draw"]
# A result holds at most this many numbers, unless that would leave it too few draws.
RESULT_VALUES = 5_000_000
FEWEST_DRAWS = 250
UNCHECKED = Health(checks=())


def affordable(values: int) -> int:
    """How many draws a result can hold that has this many values for each."""
    return max(RESULT_VALUES // values, FEWEST_DRAWS)


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Draws from a prior or a posterior. docs/config.md describes `terms` and `draws`."""

    data: Data
    spec: ModelSpec
    terms: xr.Dataset
    draws: xr.Dataset
    health: Health = UNCHECKED
    in_kpi: bool = False  # Whether outcomes, which were fitted in revenue, are now in the KPI.
    usual: Data | None = None
    """Where `data` holds a plan or a forecast: the media as recorded and then as usual."""

    # The model that the draws are of.

    @cached_property
    def frame(self) -> ModelFrame:
        return ModelFrame(self.data, self.spec)

    @cached_property
    def lags(self) -> int:
        return self.terms["lags"].item()

    @cached_property
    def curves(self) -> tuple[Curve, ...]:
        return tuple(map(Curve.from_json, self.terms["curve"].to_numpy()))

    @cached_property
    def link(self) -> Link:
        return Link.restore(json.loads(self.terms["link"].item()))

    @cached_property
    def noise(self) -> Noise:
        return Noise.restore(json.loads(self.terms["noise"].item()))

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline.restore(json.loads(self.terms["baseline"].item()))

    @cached_property
    def occasions(self) -> Occasions:
        return OCCASIONS.validate_json(self.terms["occasions"].item())

    @cached_property
    def priors(self) -> list[RecordedPrior]:
        return recorded_priors(self.terms)

    def prior_on(self, parameter: str, subject: str) -> RecordedPrior | None:
        found = (row for row in self.priors if (row.parameter, row.subject) == (parameter, subject))
        return next(found, None)

    def strength_prior(self, channel: str) -> RecordedPrior:
        prior = self.prior_on(STRENGTH, channel)
        assert prior is not None
        return prior

    @property
    def worth(self) -> np.ndarray:
        """By date and geo: the outcome that one small unit of effect adds."""
        return self.data["revenue_per_kpi"] * self.link.kpi_per_effect(self.data["kpi"])

    @property
    def untested_channels(self) -> list[str]:
        """The paid channels whose ROI no lift test informs."""
        paid = self.data.paid_channels
        tested = set(self.spec.measured_channels)
        for test in self.spec.experiments:
            tested.update(split_names("channel", test.channel, paid))
        return [name for name in paid if name not in tested]

    @property
    def doubted_channels(self) -> list[str]:
        """The untested ones whose history is split into an effect and the demand it followed."""
        chances = self.terms["chance_of_following"].to_series()
        return chances.index[chances > 0].tolist()

    @property
    def evidence(self) -> pd.Series:
        """By channel: what its ROI rests on."""
        return self.terms["evidence"].to_series()

    # The draws themselves.

    @property
    def count(self) -> int:
        return self.draws.sizes["chain"] * self.draws.sizes["draw"]

    @property
    def flat(self) -> dict[str, np.ndarray]:
        """Each variable with the draw first. `number` counts draws through the chains."""
        flat = {
            str(name): array.to_numpy().reshape(self.count, *array.shape[2:])
            for name, array in self.draws.items()
        }
        return flat | {"number": np.arange(self.count)}

    def by_chain(self, flat: np.ndarray) -> np.ndarray:
        return flat.reshape(self.draws.sizes["chain"], -1, *flat.shape[1:])

    def thin(self, draws: int) -> Self:
        """At least this many evenly spaced draws, or all if there are too few."""
        return replace(self, draws=self.draws.thin(draw=max(self.count // draws, 1)))

    def draws_within(self, cells: float, fewest: int) -> int:
        """How many draws hold this many cells of media between them."""
        return max(int(cells / self.data["spend"].size), fewest)

    def stated(self, prior: RecordedPrior) -> np.ndarray:
        """By chain and draw: the quantity that a prior is on, in its own unit."""
        return self.draws["stated"].to_numpy()[..., prior.position]

    def scale_of(self, prior: RecordedPrior) -> RecordedPrior | None:
        """Any parameter of all channels that the prior's quantity is a multiple of."""
        return self.prior_on(prior.scale, ALL_CHANNELS)

    def causal_strength(self, channel: str) -> np.ndarray:
        """By chain and draw: the quantity under a channel's prior, less what demand brought."""
        share = self.draws["causal_share"].sel(channel=channel).to_numpy()
        return self.stated(self.strength_prior(channel)) * share

    @property
    def is_overstated(self) -> xr.DataArray:
        """By doubted channel: whether a draw takes history to overstate its effect."""
        return self.draws["causal_share"].sel(channel=self.doubted_channels) < 1

    @property
    def roi(self) -> xr.DataArray:
        """Over the whole table, by paid channel."""
        spend = self.data.arrays["spend"].sum(["date", "geo"]).sel(channel=self.data.paid_channels)
        return self.draws["incremental_outcome"] / spend

    @property
    def bias(self) -> xr.DataArray:
        """By channel that has such a term: the ROI that history shows but spend did not cause."""
        priors = [row for row in self.priors if row.node == HistoryBias.name]
        stated = self.draws["stated"].isel(prior=[row.position for row in priors])
        channels = [row.of_channel for row in priors]
        bias = stated.rename(prior="channel").assign_coords(channel=channels)
        return bias * self.terms["kpi_per_revenue"] if self.in_kpi else bias
