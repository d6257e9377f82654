"""Draws of a model's parameters, with all that is needed to read them."""

from dataclasses import dataclass

import xarray as xr

from calmmm.data.dataset import Data, make_read_only
from calmmm.design.lift_tests import split_names
from calmmm.design.regressors import BIAS
from calmmm.spec import ModelSpec


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Draws from a prior or a posterior. docs/config.md describes `terms` and `draws`."""

    data: Data
    spec: ModelSpec
    terms: xr.Dataset
    draws: xr.Dataset

    def __post_init__(self) -> None:
        make_read_only(self.terms)
        make_read_only(self.draws)

    @property
    def roi(self) -> xr.DataArray:
        """Over the whole table, by paid channel."""
        spend = self.data.arrays["spend"].sum(["date", "geo"]).sel(channel=self.data.paid_channels)
        return self.draws["incremental_outcome"] / spend

    @property
    def bias(self) -> xr.DataArray:
        """By tested channel: the ROI that history shows but that spend did not cause."""
        tested = [name for name in self.data.channels if BIAS + name in self.terms["regressor"]]
        stated = self.draws["stated"].sel(prior=[f"effect[{BIAS}{name}]" for name in tested])
        return stated.rename(prior="channel").assign_coords(channel=tested)

    @property
    def untested_channels(self) -> list[str]:
        """The paid channels whose ROI no lift test informs."""
        paid, spec = self.data.paid_channels, self.spec
        tested = {n for e in spec.experiments for n in split_names("channel", e.channel, paid)}
        return [name for name in paid if name not in {*tested, *spec.measured_channels}]
