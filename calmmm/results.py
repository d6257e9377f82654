"""What `fit` and `sample_prior` return."""

import os
from dataclasses import dataclass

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
    seed: int
    chains: int
    draws: int
    versions: dict[str, str]
    data_hash: str


@dataclass(frozen=True, eq=False, repr=False)
class CheckedSample(Sample):
    health: Health

    def __repr__(self) -> str:
        sizes = self.draws.sizes
        return f"{self.health}\n{sizes['chain']} x {sizes['draw']} draws for {self.data}"


@dataclass(frozen=True, eq=False, repr=False)
class Fit(CheckedSample):
    """A posterior. Read `health` first, then give it to an `Analyzer`."""

    statistics: xr.Dataset
    run: Run

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file, from which `load` gives this fit back."""
        arrays = {
            "data": self.data.arrays,
            "terms": self.terms,
            "posterior": self.draws,
            "sample_stats": self.statistics,
        }
        records = {
            "columns": self.data.columns,
            "spec": self.spec,
            "health": self.health,
            "run": self.run,
        }
        storage.write(path, arrays, {name: r.model_dump_json() for name, r in records.items()})


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a fit that `Fit.save` or `calmmm fit` wrote."""
    with storage.read(path) as (arrays, records):
        return Fit(
            data=Data(Columns.model_validate_json(records["columns"]), arrays["data"]),
            spec=ModelSpec.model_validate_json(records["spec"]),
            terms=arrays["terms"],
            draws=arrays["posterior"],
            health=Health.model_validate_json(records["health"]),
            statistics=arrays["sample_stats"],
            run=Run.model_validate_json(records["run"]),
        )
