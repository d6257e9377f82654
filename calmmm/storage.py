"""The `model.nc` container: groups of arrays and JSON records, with no pickle or code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xarray as xr

from calmmm.errors import InputError, located
from calmmm.files import write_whole

FORMAT_VERSION = 2
MODEL_FILE, LAST_GOOD = "model.nc", "last_good"


def write(
    path: str | os.PathLike[str], arrays: dict[str, xr.Dataset], records: dict[str, str]
) -> None:
    """Replace `path` in one step, so that a failed write leaves any earlier file whole."""
    root = xr.Dataset(attrs={"format": "calmmm", "format_version": FORMAT_VERSION, **records})
    tree = xr.DataTree.from_dict({"/": root, **arrays})
    # By way of memory, because HDF5 does not recover from a full disk.
    write_whole(Path(path), tree.to_netcdf(engine="h5netcdf"))


def last_good_or_latest(path: str | os.PathLike[str]) -> Path:
    """For an output folder that has one, its last good fit. Any other path as it is."""
    good = Path(path, LAST_GOOD, MODEL_FILE)
    return good if good.is_file() else Path(path)


@contextmanager
def read(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, xr.Dataset], dict]]:
    """The groups and records. A fault met while the caller reads them is reported likewise."""
    path = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    with located(path):
        if not path.is_file():
            raise InputError("There is no such file. Give a `model.nc`, or a fit's output folder.")
        try:
            with xr.open_datatree(path, engine="h5netcdf") as tree:
                tree.load()
            if tree.attrs["format"] != "calmmm":
                raise KeyError("format")
            if tree.attrs["format_version"] > FORMAT_VERSION:
                raise InputError("A newer calmmm wrote this file. Upgrade calmmm to open it.")
            yield {name: group.to_dataset() for name, group in tree.children.items()}, tree.attrs
        except InputError:
            raise
        except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"This is not a calmmm fit, or it is cut short ({error}). Copy or save it again."
            ) from None
