"""`model.nc`: the file that keeps a fit. docs/config.md describes it."""

import hashlib
import io
import os
from pathlib import Path
from typing import Any

import xarray as xr

from calmmm.data.columns import Columns
from calmmm.data.dataset import Data
from calmmm.errors import InputError, located
from calmmm.inference import migrations
from calmmm.model.evaluation.sample import Sample
from calmmm.spec.model_spec import ModelSpec
from calmmm.support.files import write_whole
from calmmm.support.validation import Frozen
from calmmm.support.verdict import Health

FORMAT_VERSION = 5
# From format 3, a file ends with this and the SHA-256 of all before it. HDF5 ignores both.
SEAL = b"calmmm sha256 "
DIGEST_SIZE = 64
DAMAGED = "It is damaged, or was changed after it was saved. Copy it again, or refit."
MODEL_FILE = "model.nc"
LAST_GOOD = "last_good"


class Run(Frozen):
    """How a fit was made. It is also the content of `run.json`.

    Attributes:
        fit_seconds: Building, compiling and sampling in the last process.
        divergences: The number of draws that diverged.
        device: `cpu` or `gpu`.
        resumed_from_block: How many blocks of steps came from a checkpoint.
        warm_started: Whether a previous fit guided the warm-up.
        warmup_gradients: The cost of the warm-up, in gradients.
        seed: The seed of the sampler.
        chains: The number of chains.
        draws: The number of draws in each chain.
        versions: Of calmmm and the libraries that compute.
        data_hash: A hash of the table.
        inputs_hash: A hash of the table, the spec and the sampling settings.

    Example:
        ```python
        fit.run.fit_seconds
        ```
    """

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


def write_fit(
    path: str | os.PathLike[str],
    *,
    data: Data,
    spec: ModelSpec,
    health: Health,
    run: Run,
    terms: xr.Dataset,
    draws: xr.Dataset,
    statistics: xr.Dataset,
    warm_start: xr.Dataset,
) -> None:
    records: dict[str, Frozen] = {"spec": spec, "health": health, "run": run}
    records["columns"] = data.columns
    attributes = {
        "format": "calmmm",
        "format_version": FORMAT_VERSION,
        "period": data.period,
        **{name: record.model_dump_json() for name, record in records.items()},
    }
    groups = {
        "/": xr.Dataset(attrs=attributes),
        "data": data.arrays,
        "terms": terms,
        "posterior": draws,
        "sample_stats": statistics,
        "warm_start": warm_start,
    }
    # By way of memory, because HDF5 does not recover from a full disk.
    content = xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf")
    write_whole(Path(path), content, SEAL, _digest(content))


def read_fit(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The keywords of `write_fit`, from a file in any format, or from an output folder."""
    path = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    with located(path):
        if not path.is_file():
            raise InputError("There is no such file. Give a `model.nc`, or a fit's output folder.")
        # By way of memory, because HDF5 needs locks, which a mounted drive may lack.
        content = path.read_bytes()
        is_sealed = _check_seal(content)
        try:
            with xr.open_datatree(io.BytesIO(content), engine="h5netcdf") as tree:
                return _contents(tree.load(), is_sealed)
        except InputError:
            raise
        except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
            fault = f"This is not a calmmm fit, or it is cut short ({error})."
            raise InputError(f"{fault} Copy or save it again.") from None


def last_good(path: str | os.PathLike[str]) -> Path:
    """An output folder's last good fit, if it has one. Otherwise the path itself."""
    good = Path(path, LAST_GOOD, MODEL_FILE)
    return good if good.is_file() else Path(path)


def _digest(content: bytes | memoryview) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _check_seal(content: bytes) -> bool:
    """Whether there is one. It comes first, since HDF5 may crash or hang on a damaged file."""
    end = len(content) - len(SEAL) - DIGEST_SIZE
    if content[end:-DIGEST_SIZE] != SEAL:
        return False
    if _digest(memoryview(content)[:end]) != content[-DIGEST_SIZE:]:
        raise InputError(DAMAGED)
    return True


def _contents(tree: xr.DataTree, is_sealed: bool) -> dict[str, Any]:
    records = tree.attrs
    if records["format"] != "calmmm":
        raise KeyError("format")
    version = records["format_version"]
    if version > FORMAT_VERSION:
        raise InputError("A newer calmmm wrote this file. Upgrade calmmm to open it.")
    if version not in (1, 2) and not is_sealed:
        raise InputError(DAMAGED)

    groups = {name: group.to_dataset() for name, group in tree.children.items()}
    period = records["period"] if version >= 3 else migrations.period_for_format_3(groups["data"])
    data = Data(Columns.model_validate_json(records["columns"]), groups["data"], period)
    spec = ModelSpec.model_validate_json(records["spec"])
    terms = groups["terms"]
    draws = groups["posterior"]
    if version < 5:
        terms, draws = migrations.groups_for_format_5(terms, draws)
    if version < 4:
        terms = migrations.terms_for_format_4(terms, data, spec)
        terms = migrations.evidence_for_format_4(Sample(data, spec, terms, draws))
    return {
        "data": data,
        "spec": spec,
        "health": Health.model_validate_json(records["health"]),
        "run": Run.model_validate_json(records["run"]),
        "terms": terms,
        "draws": draws,
        "statistics": groups["sample_stats"],
        "warm_start": groups.get("warm_start", xr.Dataset()),
    }
