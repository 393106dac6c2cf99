"""Calls of one function on many chunks: here, on every device, or by the workers of an executor.

A chunk is the same wherever it runs, and results come in order, so they do not depend on where.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, lru_cache, partial
from itertools import cycle
from typing import Generic, TypeVar

import jax

from bayesmeta.core import parallel
from bayesmeta.samplers.precision import precision

Result = TypeVar("Result")
KEPT_FUNCTIONS = 8  # in a worker, with their compiled programs


class Spreadable(Generic[Result]):
    """A function that is pickled once, and that a worker unpickles and compiles once."""

    def __init__(self, function: Callable[..., Result]) -> None:
        self._function = function

    def map(self, calls: Iterable[tuple], count: int) -> Iterator[Result]:
        """Its result for each of `count` tuples of arguments, which are made only as needed."""
        spread = parallel.current_spread() if count > 1 else None
        if spread and spread.executor:
            return self._by_workers(calls, spread.executor)
        if spread and jax.local_device_count() > 1 and jax.config.jax_default_device is None:  # pyright: ignore[reportAttributeAccessIssue]
            return self._on_devices(calls)
        return (self._function(*arguments) for arguments in calls)

    def _by_workers(self, calls: Iterable[tuple], executor: Executor) -> Iterator[Result]:
        def send(arguments: tuple) -> parallel.Sent[Result]:
            if isinstance(executor, ThreadPoolExecutor):
                future = executor.submit(_call, self._function, arguments)
                return parallel.Sent(future, _bytes_in(arguments))
            pickled = pickle.dumps(arguments)
            return parallel.Sent(
                executor.submit(partial(_call_pickled, self._pickled, pickled)),
                len(self._pickled) + len(pickled),
            )

        return parallel.in_order(map(send, calls))

    def _on_devices(self, calls: Iterable[tuple]) -> Iterator[Result]:
        with ExitStack() as stack:
            threads = [(x, stack.enter_context(ThreadPoolExecutor(1))) for x in jax.local_devices()]
            sent = (
                parallel.Sent(thread.submit(_call, self._function, call, device), _bytes_in(call))
                for call, (device, thread) in zip(calls, cycle(threads))
            )
            yield from parallel.in_order(sent, most=2 * len(threads))

    @cached_property
    def _pickled(self) -> bytes:
        return parallel.pickled([self._function])[0]


def _bytes_in(arguments: tuple) -> int:
    return sum(getattr(leaf, "nbytes", 0) for leaf in jax.tree.leaves(arguments))


def _call(function: Callable[..., Result], arguments: tuple, device: object = None) -> Result:
    """In a thread, which inherits none of JAX's settings."""
    with precision(), jax.default_device(device):
        return function(*arguments)


def _call_pickled(function: bytes, arguments: bytes) -> object:
    with precision():  # outside it, a JAX array would be unpickled to 32 bits
        return _unpickled(function)(*pickle.loads(arguments))


_unpickled = lru_cache(KEPT_FUNCTIONS)(pickle.loads)
