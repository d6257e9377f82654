"""What calmmm raises and warns of."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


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
            more = ", ..." if len(choices) > 20 else "."
            remedy = f"Use one of: {', '.join(map(repr, choices[:20]))}{more}"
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
