"""The window's side of the warm analysis process."""

import multiprocessing
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from PySide6.QtCore import QObject, Qt, Signal

from ad_viewer.gui.worker_loop import Failure, Open, Request, serve


@dataclass(frozen=True)
class _Running:
    process: BaseProcess
    connection: Connection
    reader: threading.Thread


class Worker(QObject):
    """Sends requests, and passes on only the replies about the newest scan."""

    replied = Signal(object)  # a Result, FeatureMaps or a Failure
    _received = Signal(object)
    _ended = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: _Running | None = None
        self._ticket = 0
        self._received.connect(self._pass_on, Qt.ConnectionType.QueuedConnection)
        self._ended.connect(self._report_end, Qt.ConnectionType.QueuedConnection)

    @property
    def pid(self) -> int | None:
        return self._running.process.pid if self._running else None

    def send(self, request: Request) -> None:
        if isinstance(request, Open):
            self._ticket += 1
            if not (self._running and self._running.process.is_alive()):
                self.stop()
                self._start()
        if self._running:
            with suppress(OSError):  # it has just died, which the reader reports
                self._running.connection.send((self._ticket, request))

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            running.process.kill()  # it holds nothing that needs saving
            running.process.join()
            running.reader.join()
            running.connection.close()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would inherit Qt's threads
        ours, theirs = context.Pipe()
        process = context.Process(target=serve, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        reader = threading.Thread(target=self._read, args=(ours,), daemon=True)
        self._running = _Running(process, ours, reader)
        reader.start()

    def _read(self, connection: Connection) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._received.emit(connection.recv())
        self._ended.emit(connection)

    def _pass_on(self, message: tuple[int, object]) -> None:
        ticket, reply = message
        if ticket == self._ticket and self._running:
            self.replied.emit(reply)

    def _report_end(self, connection: Connection) -> None:
        if self._running and self._running.connection is connection:
            self.stop()
            self.replied.emit(Failure("The analysis process stopped unexpectedly."))
