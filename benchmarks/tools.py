"""Running calmmm or a peer on a config, each in its own environment and process."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[1] / "shared"
RESULTS = HERE / ".results"
PEERS = {
    "meridian": ["google-meridian==2.1.0"],
    # It cannot be imported with ArviZ 1.4.
    "pymc_marketing": [
        "pymc-marketing==1.3.0",
        "nutpie",
        *(f"arviz{part}<1.4" for part in ("", "-base", "-plots", "-stats")),
    ],
}


def interpreter(tool):
    """Peers are installed on first use, with the Python 3.12 that PEER_PYTHON names."""
    if tool not in PEERS:
        return sys.executable
    home = HERE / ".environments" / tool
    python = home / "bin" / "python"
    if not (home / "ready").exists():
        subprocess.run(
            [os.environ.get("PEER_PYTHON", "python3.12"), "-m", "venv", home], check=True
        )
        subprocess.run([python, "-m", "pip", "install", "-q", "pyyaml", *PEERS[tool]], check=True)
        (home / "ready").touch()
    return python


def run(tool, config, *options):
    """ROI draws, seconds and gigabytes, or None if the system killed the run for its memory.

    A peer's outcome is kept, as it takes minutes to make. Delete `.results` to start afresh.
    """
    RESULTS.mkdir(exist_ok=True)
    result = RESULTS / f"{tool}-{config.stem}{''.join(options)}.npz"
    killed = result.with_suffix(".killed")
    if tool not in PEERS or not (result.exists() or killed.exists()):
        command = [interpreter(tool), HERE / "runners" / f"run_{tool}.py", config, result, *options]
        with result.with_suffix(".log").open("w") as log:
            finished = subprocess.run(command, stdout=log, stderr=log, check=False)
        if finished.returncode == -signal.SIGKILL:
            killed.touch()
        else:
            finished.check_returncode()
    return None if killed.exists() else np.load(result)
