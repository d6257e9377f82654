"""The `model.nc` container: groups of arrays and JSON records, with no pickle or code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr

from calmmm.errors import InputError, located

FORMAT_VERSION = 1


def write(
    path: str | os.PathLike[str], arrays: dict[str, xr.Dataset], records: dict[str, str]
) -> None:
    """Replace `path` in one step, so that a failed write leaves any earlier file whole."""
    root = xr.Dataset(attrs={"format": "calmmm", "format_version": FORMAT_VERSION, **records})
    tree = xr.DataTree.from_dict({"/": root, **arrays})
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
        tree.to_netcdf(Path(folder, "model.nc"), engine="h5netcdf")
        Path(folder, "model.nc").replace(target)


@contextmanager
def read(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, xr.Dataset], dict]]:
    """The groups and records. A fault met while the caller reads them is reported likewise."""
    with located(os.fspath(path)):
        if not Path(path).is_file():
            raise InputError("There is no such file. Give the path of a `model.nc`.")
        try:
            with xr.open_datatree(path, engine="h5netcdf") as tree:
                tree.load()
            if tree.attrs["format_version"] > FORMAT_VERSION:
                raise InputError("A newer calmmm wrote this file. Upgrade calmmm to open it.")
            yield {name: group.to_dataset() for name, group in tree.children.items()}, tree.attrs
        except InputError:
            raise
        except (OSError, KeyError, ValueError) as error:
            raise InputError(
                f"This is not a calmmm fit, or it is cut short ({error}). Copy or save it again."
            ) from None
