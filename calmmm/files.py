"""Changing files so that neither a kill nor a full disk leaves one half-written."""

import ctypes
import os
import sys
import uuid
from contextlib import suppress
from pathlib import Path

_CURRENT_FOLDER, _EXCHANGE = -100, 2


def write_whole(path: Path, content: bytes | memoryview) -> None:
    """Replace `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".writing-{uuid.uuid4().hex}")
    try:
        partial.write_bytes(content)
        flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Force a file onto the disk. Some file systems only report a full disk here."""
    with path.open("r+b") as file:
        os.fsync(file)


def exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, if the system and the file system can."""
    one, other = os.fsencode(first), os.fsencode(second)
    with suppress(AttributeError):  # Python has no call for this, and old C libraries lack it too.
        if sys.platform == "linux":
            swap = ctypes.CDLL(None).renameat2
            return swap(_CURRENT_FOLDER, one, _CURRENT_FOLDER, other, _EXCHANGE) == 0
        if sys.platform == "darwin":
            return ctypes.CDLL(None).renamex_np(one, other, _EXCHANGE) == 0
    return False
