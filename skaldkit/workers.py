"""Waiting for work on any executor, or on a Dask cluster, without waiting for ever; and sharing it among cores."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from skaldkit.errors import ClusterError, OptionError

PATIENCE_S = 30  # for a cluster that has no worker; SKALDKIT_WORKER_WAIT_S changes it
_KEPT = "What was finished is kept."


class WorkerDied(ClusterError):
    """Each worker that took one piece of work died of it."""


class Workers:
    """Around a concurrent.futures.Executor or a Dask client."""

    def __init__(self, executor: Any) -> None:
        self._client = executor if hasattr(executor, "get_executor") else None
        self._executor = executor.get_executor(pure=False) if self._client else executor
        self._seen_at = time.monotonic()  # when the cluster last had a worker
        try:
            self._patience_s = float(os.environ.get("SKALDKIT_WORKER_WAIT_S", PATIENCE_S))
        except ValueError as error:
            raise OptionError("SKALDKIT_WORKER_WAIT_S must be a number of seconds.") from error

    def submit(self, *call: Any) -> Future[Any]:
        self._check_scheduler()
        try:
            return self._executor.submit(*call)
        except BrokenExecutor as error:
            raise _broken() from error

    def finished(self, futures: Collection[Future[Any]]) -> set[Future[Any]]:
        """Those that are done within a moment."""
        done = wait(futures, 0.25, FIRST_COMPLETED).done
        if self._client and not done:
            self._check_scheduler()
            if self._client.scheduler_info().get("workers"):
                self._seen_at = time.monotonic()
            elif time.monotonic() - self._seen_at > self._patience_s:
                raise ClusterError(
                    f"The cluster has had no worker for {self._patience_s:g} s. {_KEPT} Start some with "
                    "`dask worker ADDRESS`, or wait longer by setting SKALDKIT_WORKER_WAIT_S."
                )
        return done

    def result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise _broken() from error
        except CancelledError as error:
            raise _closed() from error
        except Exception as error:
            if type(error).__name__ == "KilledWorker":  # Dask's, which need not be installed
                raise WorkerDied(
                    f"The workers kept dying. {_KEPT} Give them more memory, and look at their logs."
                ) from error
            raise

    def _check_scheduler(self) -> None:
        if self._client and self._client.status != "running":
            raise _closed()


def _closed() -> ClusterError:
    return ClusterError(f"The scheduler closed, or cancelled the work. {_KEPT} Start it, and run this again.")


def _broken() -> ClusterError:
    return ClusterError(
        f"A worker died. {_KEPT} It may have run out of memory, or failed to import your code: a process pool "
        "needs that in a module, and a script's work under `if __name__ == '__main__':`. "
        "Run this again with a new executor."
    )


def on_every_core[T](work: Callable[[range], T], count: int, most: int) -> list[T]:
    """`work` on each of some even spans of `range(count)`, of at `most` so many. It has to release the GIL."""
    parts = max(1, -(-count // most))
    spans = [range(count * at // parts, count * (at + 1) // parts) for at in range(parts)]
    try:
        results = _cores().map(work, spans) if parts > 1 else map(work, spans)
    except RuntimeError:  # the main thread has ended, after which no executor takes work
        results = map(work, spans)
    return list(results)


@contextmanager
def aside() -> Iterator[Callable[..., Callable[[], Any]]]:
    """Yields a function that starts a call on another thread, and returns a function that waits for its result."""

    def start[T](work: Callable[..., T], *arguments: object) -> Callable[[], T]:
        try:
            return thread.submit(work, *arguments).result
        except RuntimeError:  # as above
            return partial(work, *arguments)

    with ThreadPoolExecutor(1) as thread:
        yield start


@cache
def _cores() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count())


if hasattr(os, "register_at_fork"):  # threads do not survive it
    os.register_at_fork(after_in_child=_cores.cache_clear)
