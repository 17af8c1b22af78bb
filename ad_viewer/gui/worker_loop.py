"""The analysis worker's side of the pipe. It runs in its own process, and never touches Qt."""

import os
import signal
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array

if TYPE_CHECKING:
    from ad_viewer.analysis.analyzer import Analyzer, Case
    from ad_viewer.analysis.result import Result
    from ad_viewer.imaging.views import Level

_IDLE_STEP = 4  # levels computed between two looks at the queue


@dataclass(frozen=True)
class Open:
    """Forget the last scan and analyse this one. Without a source, only load the model."""

    model: Path
    source: str | None


@dataclass(frozen=True)
class Compute:
    levels: tuple["Level", ...]


@dataclass(frozen=True)
class Inspect:
    member: str
    level: "Level"


@dataclass(frozen=True, eq=False)
class FeatureMaps:
    request: Inspect
    layers: list[tuple[str, Array]]


@dataclass(frozen=True)
class Failure:
    reason: str


Request = Open | Compute | Inspect


def serve(connection: Connection) -> None:
    """Answer `(ticket, request)` with `(ticket, reply)` for as long as the window lives."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a terminal is for the window
    inbox: SimpleQueue[tuple[int, Request]] = SimpleQueue()
    threading.Thread(target=_listen, args=(connection, inbox), daemon=True).start()
    bench, ticket = _Bench(), 0
    waiting: dict[type, Request] = {}
    while True:
        while not inbox.empty() or not (waiting or bench.spare_levels):
            ticket, request = inbox.get()
            if isinstance(request, Open):
                waiting.clear()
            waiting[type(request)] = request  # of each kind, the newest wins
        try:
            reply = bench.answer(waiting.pop(next(iter(waiting)))) if waiting else bench.idle()
        except Exception as error:  # the window says why, and the worker stays warm
            bench.spare_levels = []
            reply = Failure(str(error) or type(error).__name__)
        if reply is not None:
            with suppress(OSError):  # the window is gone, and `_listen` ends this process
                connection.send((ticket, reply))


def _listen(connection: Connection, inbox: "SimpleQueue[tuple[int, Request]]") -> None:
    """The pipe closes however the window ends; the worker then goes at once, even in mid-scan."""
    try:
        while True:
            inbox.put(connection.recv())
    finally:
        os._exit(0)


class _Bench:
    """The loaded model and the open scan."""

    def __init__(self) -> None:
        self._loaded: tuple[tuple[Path, str], Analyzer] | None = None
        self._case: Case | None = None
        self.spare_levels: list[Level] = []  # computed while idle, so choosing them is instant

    def answer(self, request: Request) -> "Result | FeatureMaps | None":
        if isinstance(request, Open):
            return self._open(request)
        if self._case is None:
            return None
        if isinstance(request, Compute):
            return self._case.result(request.levels)
        return FeatureMaps(request, self._case.feature_maps(request.member, request.level))

    def idle(self) -> "Result | None":
        step, self.spare_levels = self.spare_levels[:_IDLE_STEP], self.spare_levels[_IDLE_STEP:]
        result = self._case.result(step) if self._case else None
        return None if self.spare_levels else result

    def _open(self, request: Open) -> "Result | None":
        self._case, self.spare_levels = None, []
        analyzer = self._analyzer(request.model)
        if request.source is None:
            return None
        self._case = analyzer.open(request.source, read_scan(request.source))
        result = self._case.result()
        if result.status == "scored":
            self.spare_levels = list(result.missing(result.covered))
        return result

    def _analyzer(self, model: Path) -> "Analyzer":
        from ad_viewer.analysis.analyzer import Analyzer
        from ad_viewer.models.manifest import read_manifest

        key = model, read_manifest(model).identity  # a folder can be trained into again
        if self._loaded is None or self._loaded[0] != key:
            self._loaded = key, Analyzer(model)
        return self._loaded[1]
