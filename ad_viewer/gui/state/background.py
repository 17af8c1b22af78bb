"""Slow calls, made off the window's thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal


class Background(QObject):
    """Runs calls one after another, and hands each outcome back on the window's thread."""

    _finished = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1)
        self._awaited: dict[Future[Any], tuple[Callable[..., object], Callable[..., object]]] = {}
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._awaited)

    def run(
        self,
        call: Callable[[], Any],
        done: Callable[[Any], object],
        failed: Callable[[BaseException], object],
    ) -> None:
        future = self._thread.submit(call)
        self._awaited[future] = done, failed
        future.add_done_callback(self._announce)

    def forget(self) -> None:
        """Drop the calls that wait, and the outcome of the one that runs."""
        awaited, self._awaited = self._awaited, {}
        for future in awaited:
            future.cancel()

    def abandon(self) -> None:
        """As `forget`, and later calls do not wait for the one that runs."""
        if self.busy:
            self.forget()
            self._thread.shutdown(wait=False)
            self._thread = ThreadPoolExecutor(1)

    def stop(self) -> None:
        """For calls that only read, and so need not finish."""
        self.abandon()
        self.close()

    def close(self) -> None:
        """Let the calls finish, so that no file is left half written."""
        self._awaited = {}
        self._thread.shutdown()

    def _announce(self, future: Future[Any]) -> None:
        if future in self._awaited:  # an abandoned call can outlive this object
            self._finished.emit(future)

    def _deliver(self, future: Future[Any]) -> None:
        if future not in self._awaited:
            return
        done, failed = self._awaited.pop(future)
        if error := future.exception():
            failed(error)
        else:
            done(future.result())
