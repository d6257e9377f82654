"""What calmmm raises, warns of and logs."""

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

logger = logging.getLogger("calmmm")
note = logger.warning


class InputError(ValueError):
    """A table, spec or file that cannot be used. The message names the place and the remedy."""


class HealthWarning(UserWarning):
    """A health check failed, or found something to look at."""


def require_known(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    """Refuse the first of `names` that is not in `known`, suggesting what was meant."""
    choices = list(known)
    for name in names:
        if name in choices:
            continue
        by_case = {choice.casefold(): choice for choice in choices}
        if nearest := difflib.get_close_matches(str(name).casefold(), by_case, n=1):
            remedy = f"Did you mean {by_case[nearest[0]]!r}?"
        elif choices:
            remedy = f"Use one of: {listed(map(repr, choices), 20)}."
        else:
            remedy = "There are none to choose from: remove it."
        raise InputError(f"Unknown {kind} {name!r}. {remedy}")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any input error raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def listed(items: Iterable[object], most: int = 5) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if texts[most:] else "")


def require_package(name: str, purpose: str) -> None:
    if find_spec(name) is None:
        raise InputError(f"{purpose} needs another package. Run `pip install {name}`.")
