"""Progress of long work. The library only announces it, and shows it if the user asks."""

import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from bayesmeta.core.errors import InputError

T = TypeVar("T")
Listener = Callable[[str, int, int], None]  # a label, the steps done, and the steps in all
LIVE_SECONDS, QUIET_SECONDS = 0.5, 10  # between lines, where they can be redrawn and where not
USUAL_STEP = 1.8  # the longest, over the mean
ERASE = "\r\033[K"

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


def on_request(progress: bool) -> AbstractContextManager[None]:
    """The scope for the `progress` argument of a public function."""
    if not isinstance(progress, bool):
        raise InputError(f"progress: expected True or False, got {progress!r}")
    return showing(_to_standard_error) if progress else nullcontext()


def _to_standard_error(text: str) -> None:
    if sys.stderr is not None:
        sys.stderr.write(text)
        sys.stderr.flush()


@contextmanager
def showing(write: Callable[[str], None]) -> Iterator[None]:
    """Show the loops that are running, and their time left, once the work proves to be long."""
    running: dict[str, _RunningLoop] = {}
    live = sys.stderr is not None and sys.stderr.isatty()
    shown, last = False, time.monotonic()

    def announce(label: str, done: int, total: int) -> None:
        nonlocal shown, last
        now = time.monotonic()
        if done >= total:
            running.pop(label, None)
        elif done and label in running:
            running[label].advance(done, now)
        else:
            running[label] = _RunningLoop(label, total, now)
        if running and now - last >= (LIVE_SECONDS if live else QUIET_SECONDS):
            line = " › ".join(map(str, running.values()))
            write(ERASE + line[: shutil.get_terminal_size().columns - 1] if live else f"{line}\n")
            shown, last = True, now

    try:
        with listening(announce):
            yield
    finally:
        if live and shown:
            write(ERASE)


class _RunningLoop:
    """A loop's first step compiles, so it is timed on the later ones."""

    def __init__(self, label: str, total: int, now: float) -> None:
        self._label, self._total, self._done, self._last = label, total, 0, now
        self._spent = self._longest = 0.0

    def advance(self, done: int, now: float) -> None:
        if done > 1:
            self._spent += now - self._last
            self._longest = max(self._longest, now - self._last)
        self._done, self._last = done, now

    def __str__(self) -> str:
        text = f"{self._label} {self._done}/{self._total}"
        if self._done < 3:
            return text
        mean = self._spent / (self._done - 1)
        if self._longest > max(USUAL_STEP * mean, self._spent / 5):  # unlike steps foretell nothing
            return text
        left = mean * (self._total - self._done)
        return f"{text}, {_duration(left)} left" if left >= 1 else text


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
