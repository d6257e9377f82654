"""What a user can set about sampling."""

from pydantic import Field

from calmmm.validation import Frozen


class Sampling(Frozen):
    """The keywords of `fit`, and of a config's `sampling` block."""

    seed: int = Field(0, ge=0, lt=2**63)
    chains: int = Field(4, ge=2, le=256)
    draws: int | None = Field(None, ge=10, le=100_000)
    """For each chain. Left out, sampling goes on until ROI has converged, within a limit."""
