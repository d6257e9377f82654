"""The part of a table that a question is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from calmmm.data.dataset import Data
from calmmm.errors import InputError, require_known

Names = str | Sequence[str] | None


class Selecting(TypedDict, total=False):
    channels: Names
    geos: Names
    start: object
    end: object


@dataclass(frozen=True)
class Selection:
    data: Data
    channels: Names = None
    geos: Names = None
    start: object = None
    end: object = None

    @property
    def in_dates(self) -> np.ndarray:
        return self.data.window(self.start, self.end)

    @property
    def in_geos(self) -> np.ndarray:
        return np.isin(self.data.geos, _chosen("geo", self.geos, self.data.geos))

    @property
    def cells(self) -> np.ndarray:
        return np.outer(self.in_dates, self.in_geos)

    def among(self, known: list[str], kind: str = "channel") -> list[str]:
        """The chosen channels, which must be among `known`."""
        return _chosen(kind, self.channels, known)


def _chosen(kind: str, names: Names, known: list[str]) -> list[str]:
    if names is None:
        return known
    listed = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    if not listed:
        raise InputError(f"Name at least one {kind}, or leave the argument out for all of them.")
    require_known(kind, listed, known)
    return listed
