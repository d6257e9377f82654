"""Checkpoints: the outcome of each block, in a file of its own.

A run is a function of its seed and of its blocks' outcomes. To resume is therefore to run again,
reading each outcome where there is a file for it.
"""

import hashlib
import io
import logging
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calmmm.files import write_whole
from calmmm.sampling.block import Step

logger = logging.getLogger("calmmm")


@dataclass
class Journal:
    folder: Path
    target: str
    """Names the density and the code. A file's name is a hash of this and of its block's inputs."""
    replayed: int = 0

    def recall(self, inputs: tuple, compute: Callable[[], Step]) -> Step:
        digest = hashlib.sha256(self.target.encode())
        for array in inputs:
            digest.update(np.asarray(array).tobytes())
        path = self.folder / f"{digest.hexdigest()[:32]}.npz"
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
                trace = Step(**saved)
        except (OSError, EOFError, ValueError, TypeError, zipfile.BadZipFile):
            # Absent, or damaged: each array has a checksum.
            trace, content = compute(), io.BytesIO()
            np.savez(content, **trace._asdict())
            write_whole(path, content.getbuffer())
        else:
            if not self.replayed:
                logger.info("Resuming from the checkpoint in %s", self.folder)
            self.replayed += 1
        return trace
