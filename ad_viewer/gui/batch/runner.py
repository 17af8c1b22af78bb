"""Runs the batch engine on a thread, and hands its news to the window ten times a second."""

import queue
import threading
from contextlib import closing

from PySide6.QtCore import QObject, QTimer, Signal

from ad_viewer.analysis.batch.engine import Control
from ad_viewer.analysis.batch.job import Finished, Order, Started, carry_out, plan
from ad_viewer.analysis.batch.journal import OutputError
from ad_viewer.analysis.exports import Record
from ad_viewer.models.manifest import BundleError
from ad_viewer.runtime.crashes import log_crash
from ad_viewer.runtime.pool import PoolError

RECORDS_AT_ONCE = 1000  # a rerun brings thousands in a moment


class Runner(QObject):
    planned = Signal(object)  # Started
    progressed = Signal(object)  # a list of records
    finished = Signal(object)  # Finished
    ended = Signal(str)  # why it failed; empty if it finished or was cancelled

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.control = Control()
        self._thread: threading.Thread | None = None
        self._news: queue.SimpleQueue[Started | Record | Finished | str] = queue.SimpleQueue()
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._deliver)

    @property
    def running(self) -> bool:
        return self._timer.isActive()

    def start(self, order: Order) -> None:
        self.control = Control()
        self._thread = threading.Thread(target=self._work, args=(order,), daemon=True)
        self._thread.start()
        self._timer.start()

    def stop(self) -> None:
        """Cancel, and wait until the workers are gone and the table is written."""
        self.control.cancel()
        if self._thread:
            self._thread.join(timeout=5)  # only a search of a slow disk takes longer

    def _work(self, order: Order) -> None:
        failure = ""
        try:
            self._news.put(started := plan(order))
            with closing(carry_out(order, started.batch, self.control)) as news:
                for item in news:
                    self._news.put(item)
        except (BundleError, OutputError, PoolError, ValueError) as error:
            failure = str(error)
        except Exception as error:
            failure = f"Unexpected {type(error).__name__}: {error}. {log_crash(error)}"
        self._news.put(failure)

    def _deliver(self) -> None:
        records: list[Record] = []
        news = None
        while len(records) < RECORDS_AT_ONCE and not self._news.empty():
            if not isinstance(news := self._news.get(), dict):
                break
            records.append(news)
        if records:
            self.progressed.emit(records)
        if isinstance(news, Started):
            self.planned.emit(news)
        elif isinstance(news, Finished):
            self.finished.emit(news)
        elif isinstance(news, str):
            self._timer.stop()
            self.ended.emit(news)
