"""A fit's output folder: one run at a time writes there, and only whole runs appear.

Nothing here needs a link, so the folder can be copied, zipped or put on a mounted drive.
"""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import IO

from calmmm.errors import InputError, logger
from calmmm.files import exchange, flush, write_whole
from calmmm.results import LAST_GOOD

WORK, MANIFEST, RUN = ".calmmm", "manifest.calmmm.json", "run.json"
# Where two folders cannot be swapped, the last good one has this name for an instant.
OUTGOING = f"{LAST_GOOD}.outgoing"
# What calmmm wrote before it kept a manifest.
UNLISTED = (
    *("model.nc", "health.json", RUN, "roi.csv", "marginal_roi.csv", "contribution.csv"),
    *("priors.csv", "experiments.csv", "history_bias.csv"),
)


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    token: str

    @property
    def work(self) -> Path:
        return self.path / WORK

    @property
    def checkpoint(self) -> Path:
        return self.work / "checkpoint"

    @contextmanager
    def publishing(self, good: bool, inputs: Sequence[Path] = ()) -> Iterator[Path]:
        """An empty folder to write in. Its files then go here and, if `good`, to `last_good` too.

        All that takes space is done before anything is moved.
        """
        staging = self.work / f"staging-{self.token}"
        latest, incoming, last_good = staging / "latest", staging / LAST_GOOD, self.path / LAST_GOOD
        latest.mkdir(parents=True)
        try:
            yield latest
            manifest = {file.name: _hash(file) for file in sorted(latest.iterdir())}
            targets = {(self.path / name).resolve() for name in manifest}
            for clash in targets.intersection(map(Path.resolve, inputs)):
                raise InputError(f"A result would overwrite {clash}. Choose another `--out`.")
            (latest / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
            if good:
                _copy_with_others(latest, last_good, incoming)
            for file in (*latest.iterdir(), *(incoming / name for name in manifest if good)):
                flush(file)
            self._require_owner()
            if good:
                _swap(incoming, last_good)
            _move_in(latest, self.path)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        shutil.rmtree(self.checkpoint, ignore_errors=True)

    def _require_owner(self) -> None:
        if (self.work / "owner").read_text() != self.token:
            raise InputError(f"A later run has taken over {self.path}, so this one has stopped.")


@contextmanager
def claim(path: Path) -> Iterator[OutputFolder]:
    """Take the folder for this run, and tidy up after any run that was killed."""
    if (path / LAST_GOOD).is_symlink() or os.path.ismount(path / LAST_GOOD):
        raise InputError(
            f"{path / LAST_GOOD} is a link or a mount, so it cannot be replaced in one step. "
            f"Link or mount {path} instead."
        )
    folder = OutputFolder(path, uuid.uuid4().hex)
    folder.work.mkdir(parents=True, exist_ok=True)
    with (folder.work / "lock").open("a") as lock:
        _lock(lock, path)
        # For file systems without locks: of two runs, only the later may publish.
        write_whole(folder.work / "owner", folder.token.encode())
        if (path / OUTGOING).exists() and not (path / LAST_GOOD).exists():
            (path / OUTGOING).rename(path / LAST_GOOD)
        for leftover in (path / OUTGOING, *folder.work.glob("staging-*")):
            shutil.rmtree(leftover, ignore_errors=True)
        yield folder


def _lock(file: IO, path: Path) -> None:
    """The system frees this lock when the process ends. A marker file would outlive a kill."""
    try:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        remedy = "Wait for it, or choose another `--out`."
        raise InputError(f"Another run is writing to {path}. {remedy}") from None
    except (ImportError, OSError):
        logger.debug("%s cannot be locked.", path)


def _copy_with_others(latest: Path, last_good: Path, incoming: Path) -> None:
    """Build the next `last_good`: this run's files, and any that a user keeps in this one."""
    incoming.mkdir()
    if last_good.exists():
        own = [MANIFEST, *_own_files(last_good)]
        shutil.copytree(
            last_good,
            incoming,
            symlinks=True,
            ignore=lambda folder, _: own if Path(folder) == last_good else [],
            dirs_exist_ok=True,
        )
    for file in latest.iterdir():
        _set_aside(incoming / file.name)
        shutil.copyfile(file, incoming / file.name)


def _swap(incoming: Path, last_good: Path) -> None:
    """Leaves the old folder in the staging area."""
    if not last_good.exists():
        incoming.rename(last_good)
    elif not exchange(incoming, last_good):
        outgoing = last_good.rename(last_good.with_name(OUTGOING))
        try:
            incoming.rename(last_good)
        finally:
            outgoing.rename(incoming if last_good.exists() else last_good)


def _move_in(latest: Path, folder: Path) -> None:
    """The old run leaves before the new one comes. `run.json` is there only with a whole run."""
    own = _own_files(folder)
    if not (folder / MANIFEST).exists():
        write_whole(folder / MANIFEST, json.dumps({n: _hash(folder / n) for n in own}).encode())
    for name in sorted(own, key=lambda name: name != RUN):
        (folder / name).unlink()
    (latest / MANIFEST).replace(folder / MANIFEST)
    for file in sorted(latest.iterdir(), key=lambda file: file.name == RUN):
        _set_aside(folder / file.name)
        file.rename(folder / file.name)


def _own_files(folder: Path) -> list[str]:
    """Those that a fit wrote here, and that nobody has changed since."""
    present = [file for file in folder.iterdir() if file.is_file()]
    with suppress(OSError, ValueError, TypeError):
        if (folder / MANIFEST).exists():
            listed = json.loads((folder / MANIFEST).read_text())
            return [f.name for f in present if f.name in listed and listed[f.name] == _hash(f)]
        if "data_hash" in json.loads((folder / RUN).read_text()):
            return [file.name for file in present if file.name in UNLISTED]
    return []


def _set_aside(path: Path) -> None:
    """Free a name that a file of the user's has."""
    if path.exists() or path.is_symlink():
        names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        logger.warning("No fit wrote %s as it stood. It is kept as %s.", path.name, kept.name)


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
