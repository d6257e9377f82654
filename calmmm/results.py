"""What `fit` and `sample_prior` return."""

import html
import os
from dataclasses import dataclass, field

import xarray as xr

from calmmm import storage
from calmmm.data.columns import Columns
from calmmm.data.dataset import Data
from calmmm.draws import Sample
from calmmm.health.verdict import Health
from calmmm.spec import ModelSpec
from calmmm.validation import Frozen


class Run(Frozen):
    """How a fit was made: the content of `run.json`."""

    fit_seconds: float
    divergences: int
    device: str
    resumed_from_block: int = 0
    warm_started: bool = False
    warmup_gradients: int | None = None
    seed: int
    chains: int
    draws: int
    versions: dict[str, str]
    data_hash: str
    inputs_hash: str | None = None
    """Of the data, the spec and the sampling settings."""


@dataclass(frozen=True, eq=False, repr=False)
class CheckedSample(Sample):
    health: Health

    def __repr__(self) -> str:
        sizes = self.draws.sizes
        return f"{self.health}\n{sizes['chain']} x {sizes['draw']} draws for {self.data}"

    def _repr_html_(self) -> str:
        verdict, *details = map(html.escape, repr(self).splitlines())
        checks = self.health.summary()[["status", "value"]]
        table = checks.to_html(float_format="{:,.3f}".format, na_rep="")
        return (
            f"<p><b>{verdict}</b><br>{'<br>'.join(details)}</p>"
            f"<details><summary>Every check</summary>{table}</details>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Fit(CheckedSample):
    """A posterior. Read `health` first, then give it to an `Analyzer`."""

    statistics: xr.Dataset
    run: Run
    warm_start: xr.Dataset = field(default_factory=xr.Dataset)
    """What the sampler tells a refit. Empty if the chains did not converge."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file, from which `load` gives this fit back."""
        arrays = {
            "data": self.data.arrays,
            "terms": self.terms,
            "posterior": self.draws,
            "sample_stats": self.statistics,
            "warm_start": self.warm_start,
        }
        records = {
            "columns": self.data.columns,
            "spec": self.spec,
            "health": self.health,
            "run": self.run,
        }
        storage.write(path, arrays, {name: r.model_dump_json() for name, r in records.items()})


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a fit that `Fit.save` wrote, or the latest in a folder that `calmmm fit` wrote."""
    with storage.read(path) as (arrays, records):
        return Fit(
            data=Data(Columns.model_validate_json(records["columns"]), arrays["data"]),
            spec=ModelSpec.model_validate_json(records["spec"]),
            terms=arrays["terms"],
            draws=arrays["posterior"],
            health=Health.model_validate_json(records["health"]),
            statistics=arrays["sample_stats"],
            run=Run.model_validate_json(records["run"]),
            warm_start=arrays.get("warm_start", xr.Dataset()),
        )
