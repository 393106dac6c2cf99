"""The errors that a user can cause, and help for wording them."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A problem, claim or argument that cannot be used. The message names the cause."""


class TooLarge(InputError):
    """A computation whose cost, known beforehand, is past a stated limit."""


def nearest(name: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the closest known one, or all of them."""
    known = list(known)
    close = difflib.get_close_matches(str(name).lower(), known, n=1, cutoff=0.5)
    return f"did you mean '{close[0]}'?" if close else f"expected one of: {', '.join(known)}"


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file or claim, if there is one, before any InputError raised inside."""
    try:
        yield
    except InputError as error:
        if source is not None and not str(error).startswith(f"{source}: "):
            error.args = (f"{source}: {error}",)
        raise
