"""Run a plain function over many items: in this process, on local cores, or on a Dask cluster.

Each slot of an executor, be it a local thread or a thread of a Dask worker, drives a warm child
process of its own. So crashes, time limits and thread limits work alike in both.
"""

import os
import pickle
import queue
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from ad_viewer.runtime.child import TaskFailure, Worker, guarded
from ad_viewer.runtime.devices import cpu_forced

__all__ = ["Pool", "PoolError", "TaskFailure", "open_pool", "usable_cores"]

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CONNECT_SECONDS = 10

# The state of the process that hosts the slots.
_workers: dict[int, tuple[str, Worker]] = {}  # by thread: the pool it last served, and its child
_closed_pools: set[str] = set()
_lock = threading.Lock()


class PoolError(Exception):
    """The cluster cannot be used. The message says why."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pool:
    """Runs on this machine's cores."""

    def __init__(self, jobs: int) -> None:
        self._id = uuid.uuid4().hex
        self._jobs = min(jobs, usable_cores())
        self._in_process = jobs == 1
        self._cpu_only = cpu_forced()  # sent along: a cluster has settings of its own
        self._threads = ThreadPoolExecutor(self._jobs)

    def run(
        self,
        function: Callable[[Item], Outcome],
        items: Iterable[Item],
        timeout: float | None = None,
        cancelled: threading.Event | None = None,
    ) -> Iterator[tuple[int, Outcome | TaskFailure]]:
        """Yield (index, outcome) as calls finish, taking an item only when a slot is free.

        `function` must be importable by name. `timeout` is in seconds for one call. Setting
        `cancelled` ends the iteration, and closing the pool then stops the calls under way.
        """
        numbered = enumerate(items)
        if self._in_process and timeout is None:
            yield from ((index, guarded(function, item)) for index, item in numbered)
            return
        running: dict[Any, int] = {}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        while not (cancelled and cancelled.is_set()):
            while len(running) < self._slots() and (entry := next(numbered, None)):
                future = self._submit(pickle.dumps((function, entry[1])), timeout)
                running[future] = entry[0]
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=0.2)
            except queue.Empty:
                continue
            yield running.pop(future), self._outcome(future)

    def close(self) -> None:
        _stop_workers(self._id)
        self._threads.shutdown()

    def _slots(self) -> int:
        return self._jobs

    def _submit(self, request: bytes, timeout: float | None) -> Any:
        return self._threads.submit(_call, self._id, request, timeout, self._jobs, self._cpu_only)

    def _outcome(self, future: Any) -> Any:
        return pickle.loads(future.result())


class _ClusterPool(Pool):
    def __init__(self, scheduler: str) -> None:
        super().__init__(1)
        self._in_process = False
        try:
            from distributed import Client
        except ImportError as error:
            raise PoolError('A scheduler needs Dask: pip install "dask[distributed]"') from error
        try:
            self._client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PoolError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error

    def close(self) -> None:
        with suppress(OSError):  # the scheduler may be gone
            if self._client.status == "running":
                self._client.run(_stop_workers, self._id, on_error="ignore")
        self._client.close()

    def _slots(self) -> int:
        """Twice the cluster's threads: no worker idles, and an adaptive cluster sees demand."""
        with self._connection():
            return max(2 * sum(self._client.nthreads().values()), 4)

    def _submit(self, request: bytes, timeout: float | None) -> Any:
        with self._connection():
            return self._client.submit(
                _call_on_cluster, self._id, request, timeout, self._cpu_only, pure=False
            )

    def _outcome(self, future: Any) -> Any:
        from distributed import KilledWorker

        with self._connection():
            try:
                return super()._outcome(future)
            except KilledWorker:
                return TaskFailure("Every cluster worker that took it on was lost.")
            except (ImportError, RuntimeError) as error:  # the call's own errors never get here
                raise PoolError(f"The cluster cannot run AD Viewer: {error}") from error

    @contextmanager
    def _connection(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                raise ConnectionError("the connection is closed")
            yield
        except (OSError, CancelledError) as error:
            raise PoolError(f"Lost the Dask scheduler: {error}") from error


@contextmanager
def open_pool(jobs: int = 1, scheduler: str | None = None) -> Iterator[Pool]:
    """At most `jobs` workers, sharing the cores between them, or the cluster at `scheduler`."""
    pool = _ClusterPool(scheduler) if scheduler else Pool(jobs)
    try:
        yield pool
    finally:
        pool.close()


def _call(pool: str, request: bytes, timeout: float | None, sharing: int, cpu_only: bool) -> bytes:
    slot = threading.get_ident()
    with _lock:
        if pool in _closed_pools:
            raise CancelledError
        _, worker = _workers.get(slot, (None, None))
        if not (worker and worker.alive):
            worker = Worker(usable_cores() // sharing, cpu_only)
        _workers[slot] = pool, worker
    return worker.call(request, timeout)


def _call_on_cluster(pool: str, request: bytes, timeout: float | None, cpu_only: bool) -> bytes:
    from distributed import get_worker

    return _call(pool, request, timeout, get_worker().state.nthreads, cpu_only)


def _stop_workers(pool: str) -> None:
    with _lock:
        _closed_pools.add(pool)
        for slot in [slot for slot, (owner, _) in _workers.items() if owner == pool]:
            _workers.pop(slot)[1].stop()
