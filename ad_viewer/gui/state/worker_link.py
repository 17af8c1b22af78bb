"""The window's warm analysis process, and the order in which it gets its work."""

import pickle
from functools import partial
from itertools import count
from pathlib import Path
from threading import Thread

from PySide6.QtCore import QObject, QTimer, Signal

from ad_viewer.analysis.requests import Ahead, Aside, Compare, Measure, Open, Request, Spare, answer
from ad_viewer.gui.state.background import Background
from ad_viewer.runtime.child import TaskFailure, Worker
from ad_viewer.runtime.pool import usable_cores

_PATIENCE_SECONDS = 300  # a worker that hangs must not hold up every later scan for good
_WATCH_MS = 500
_CAN_WAIT: dict[type, int] = {Measure: 1, Compare: 2, Ahead: 3, Spare: 4}  # the others go first
_STOPPED = TaskFailure("The analysis process stopped unexpectedly.")


def _ask(process: Worker, request: Request) -> object:
    return pickle.loads(process.call(pickle.dumps((answer, request)), _PATIENCE_SECONDS))


_early: list[tuple[Worker, Thread]] = []


def start_early(model: Path) -> None:
    """Have the first worker load the model while the window's own modules are imported."""
    process = Worker(usable_cores())
    warming = Thread(target=_ask, args=(process, Open(model, None, 0)), daemon=True)
    warming.start()
    _early.append((process, warming))


class WarmWorker(QObject):
    """Of each kind of request the newest wins, and only replies about the newest scan come out."""

    replied = Signal(object)  # a Result, a Visit, FeatureMaps or a TaskFailure
    replied_aside = Signal(object)  # an Aside

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._process: Worker | None = None
        self._calls = Background(self)
        if _early:
            self._process, warming = _early.pop()
            self._calls.run(warming.join, lambda _: self._next(), lambda _: self._next())
        self._waiting: dict[type, Request] = {}
        self._ticket = 0  # counts the scans
        self.readings = count(1)  # numbers for `Open.reading`
        self._watch = QTimer(self, interval=_WATCH_MS)
        self._watch.timeout.connect(self._check_alive)

    @property
    def idle(self) -> bool:
        return not self._calls.busy

    def send(self, request: Request) -> None:
        if isinstance(request, Open):
            self._waiting.clear()
            self._ticket += 1
        self._waiting[type(request)] = request
        self._next()

    def close(self) -> None:
        self._waiting.clear()
        self._stop()
        self._calls.close()

    def _next(self) -> None:
        if self._calls.busy or not self._waiting:
            return
        request = self._waiting.pop(min(self._waiting, key=lambda kind: _CAN_WAIT.get(kind, 0)))
        if isinstance(request, Open) and not (self._process and self._process.alive):
            self._stop()
            self._process = Worker(usable_cores())
        if self._process:
            self._watch.start()
            finish = partial(self._finish, self._ticket)
            call = partial(_ask, self._process, request)
            self._calls.run(call, finish, lambda error: finish(TaskFailure(str(error))))

    def _finish(self, ticket: int, reply: object) -> None:
        if ticket == self._ticket:
            if isinstance(reply, TaskFailure):
                self._waiting.clear()
                self._watch.stop()
            if isinstance(reply, Spare):
                self._waiting[Spare] = reply
            elif isinstance(reply, Aside):
                self.replied_aside.emit(reply)
            elif reply is not None:
                self.replied.emit(reply)
        self._next()

    def _check_alive(self) -> None:
        """A death amid a call ends that call; this notices one between calls."""
        if self.idle and self._process and not self._process.alive:
            self._stop()
            self.replied.emit(_STOPPED)

    def _stop(self) -> None:
        self._watch.stop()
        process, self._process = self._process, None
        if process:
            process.stop()
