"""Progress of long work. The library only announces it; a command may listen and print."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, int, int], None]  # a label, the steps done, and the steps in all

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda label, done, total: None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, and tell the listener how far the loop has come."""
    announce = _listener.get()
    steps = len(items) if total is None and isinstance(items, Sized) else total or 0
    try:
        for done, item in enumerate(items):
            announce(label, done, steps)
            yield item
    finally:
        announce(label, steps, steps)
