"""A child process that runs one call at a time, so that a crash or a hang costs only that call.

It is a plain subprocess on pipes: Dask's workers may not start `multiprocessing` children.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, NoReturn

from ad_viewer.runtime.devices import DEVICE_VARIABLE
from ad_viewer.runtime.launch import self_command

THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS")


@dataclass(frozen=True)
class TaskFailure:
    """Stands for the result of a call that raised, crashed its worker or ran out of time."""

    reason: str
    trace: str = field(default="", repr=False, compare=False)


def guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        return TaskFailure(f"{type(error).__name__}: {error}", traceback.format_exc())


class Worker:
    def __init__(self, threads: int, cpu_only: bool = False) -> None:
        if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
            threads = min(threads, int(limit))
        settings = dict.fromkeys(THREAD_LIMITS, str(max(threads, 1)))
        if cpu_only:
            settings[DEVICE_VARIABLE] = "cpu"
        self._process = subprocess.Popen(
            [*self_command(), "--worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._overdue = False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, request: bytes, timeout: float | None) -> bytes:
        """Run a pickled (function, item) and return the pickled outcome."""
        timer = threading.Timer(timeout or threading.TIMEOUT_MAX, self._expire)
        timer.daemon = True
        timer.start()
        try:
            _send(self._requests, (sys.path, request))
            return pickle.load(self._replies)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.stop()
            if self._overdue:
                return pickle.dumps(TaskFailure(f"It took over {timeout:g} s and was stopped."))
            code = self._process.returncode
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            return pickle.dumps(TaskFailure(f"The worker process crashed ({cause})."))
        finally:
            timer.cancel()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._replies.close()
        with suppress(OSError):  # closing flushes, and nobody reads any more
            self._requests.close()

    def _expire(self) -> None:
        self._overdue = True
        self._process.kill()


def serve() -> NoReturn:
    """The child's side. It ends when the parent's end of the pipe closes, even amid a call."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1):  # what a library prints must not get between the replies
        os.dup2(nowhere, stream)
    waiting: queue.SimpleQueue[tuple[list[str], bytes]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        sys.path[:], request = waiting.get()
        reply = guarded(_answer, request)
        _send(replies, pickle.dumps(reply) if isinstance(reply, TaskFailure) else reply)


def _answer(request: bytes) -> bytes:
    function, item = pickle.loads(request)
    return pickle.dumps(function(item))


def _send(stream: IO[bytes], message: object) -> None:
    pickle.dump(message, stream)
    stream.flush()
