"""Running independent jobs here, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    as_completed,
)
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from bayesmeta.core.errors import InputError
from bayesmeta.core.progress import listening, track
from bayesmeta.core.sampling import require_integer
from bayesmeta.core.sources import neighbours

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")
MAX_JOBS = 256
CONNECT_SECONDS = 10
MAX_SENT_BYTES = 2**28  # that wait for a worker
DIED = "a worker died, perhaps out of memory"

_pickling = threading.Lock()  # cloudpickle has one registry of modules for all threads


class Spread(NamedTuple):
    """Where the runs of one problem go. Without an executor, to the devices of this process."""

    executor: Executor | None


_spread: ContextVar[Spread | None] = ContextVar("spread", default=None)
_in_worker = ContextVar("in_worker", default=False)


@contextmanager
def spreading(executor: Executor | None) -> Iterator[None]:
    """Let the runs of a problem be spread, unless this is itself one job among many."""
    if not (executor is None or isinstance(executor, Executor)):
        raise InputError(f"executor: expected one of concurrent.futures, got {executor!r}")
    token = _spread.set(None if _in_worker.get() else Spread(executor))
    try:
        yield
    finally:
        _spread.reset(token)


def current_spread() -> Spread | None:
    return _spread.get()


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[Executor | None]:
    """The executor for `--jobs` or `--scheduler`; None means this process."""
    require_integer("--jobs", jobs, 1, MAX_JOBS)
    if scheduler is None and jobs == 1:
        yield None
    elif scheduler is None:
        with _local_processes(jobs) as pool:
            yield pool
    elif jobs > 1:
        raise InputError("--jobs and --scheduler: give one or the other")
    else:
        with _connect(scheduler) as client:
            yield client.get_executor(pure=False)


@contextmanager
def _local_processes(count: int) -> Iterator[Executor]:
    """Workers that end when this process does, however it ends, or when it gives up the work."""
    context = multiprocessing.get_context("spawn")  # JAX's threads do not survive a fork
    workers_end, our_end = context.Pipe(duplex=False)
    with workers_end, our_end, ProcessPoolExecutor(count, context, _watch, (workers_end,)) as pool:
        try:
            yield pool
        except BaseException:
            our_end.close()
            raise


def _watch(lifeline: Connection) -> None:
    """In a worker: exit as soon as the pipe's other end is closed. Nothing is ever sent on it."""

    def wait_and_exit() -> None:
        try:
            lifeline.poll(None)
        finally:
            os._exit(1)

    threading.Thread(target=wait_and_exit, daemon=True).start()


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: cannot reach {address}: {error}") from None


def run_jobs(
    jobs: Sequence[Callable[[], T]],
    executor: Executor | None,
    label: str,
    lost: Callable[[str], T] | None = None,
) -> Iterator[tuple[int, T]]:
    """The index and result of each job, as soon as it is done. A job whose worker dies for good
    gives `lost(reason)`, or else stops the rest."""
    if executor is None:
        for index, job in enumerate(track(jobs, label)):
            yield index, job()
        return
    in_threads = isinstance(executor, ThreadPoolExecutor)
    sent = jobs if in_threads else [partial(_run_pickled, job) for job in pickled(jobs)]
    futures: dict[Future[Any], int] = {
        executor.submit(partial(_as_worker, job)): i for i, job in enumerate(sent)
    }
    try:
        for future in track(as_completed(futures), label, len(jobs)):
            error = future.exception()
            if _is_death(error):
                if lost is None:
                    raise InputError(DIED) from error
                yield futures[future], lost(DIED)
            else:
                result = future.result()
                yield futures[future], result if in_threads else pickle.loads(result)
    finally:
        for future in futures:
            future.cancel()


def results_of(jobs: Sequence[Callable[[], T]], executor: Executor | None, label: str) -> list[T]:
    """In the order of the jobs."""
    done = dict(run_jobs(jobs, executor, label))
    return [done[index] for index in range(len(jobs))]


@dataclass(frozen=True)
class Sent(Generic[T]):
    future: Future[Any]
    size: int  # in bytes


def in_order(sending: Iterable[Sent[T]], most: int = 2 * MAX_JOBS) -> Iterator[T]:
    """The results of jobs that are submitted as `sending` is read, which is only so far ahead."""
    waiting: deque[Sent[T]] = deque()

    def is_full() -> bool:
        size = sum(job.size for job in waiting)
        return len(waiting) >= most or (len(waiting) > 2 and size > MAX_SENT_BYTES)

    try:
        for job in sending:
            waiting.append(job)
            while waiting and (waiting[0].future.done() or is_full()):
                yield waiting.popleft().future.result()
        while waiting:
            yield waiting.popleft().future.result()
    except Exception as error:
        if _is_death(error):
            raise InputError(DIED) from error
        raise
    finally:
        for job in waiting:
            job.future.cancel()


def _is_death(error: BaseException | None) -> bool:
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"


def _as_worker(job: Callable[[], T]) -> T:
    token = _in_worker.set(True)
    try:
        return job()
    finally:
        _in_worker.reset(token)


def pickled(jobs: Sequence[Callable[..., object]]) -> list[bytes]:
    """Jobs hold a user's lambdas, and code from beside the user's files, which no worker could
    import. Both are sent whole."""
    import cloudpickle

    with _pickling:
        registered = cloudpickle.list_registry_pickle_by_value()
        added = [module for module in neighbours() if module.__name__ not in registered]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            return [cloudpickle.dumps(job) for job in jobs]
        except (pickle.PicklingError, TypeError) as error:
            cause = f"a claim or a program cannot be sent to another process: {error}"
            raise InputError(cause, cure="run it in one process") from error
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


def _run_pickled(job: bytes) -> bytes:
    import cloudpickle

    with listening(lambda label, done, total: None):
        return cloudpickle.dumps(pickle.loads(job)())
