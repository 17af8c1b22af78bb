"""Runs the batch engine on a thread, and hands its news to the window ten times a second."""

import queue
import threading
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ad_viewer.analysis.batch.engine import Batch, Control, run_batch
from ad_viewer.analysis.batch.journal import OutputError
from ad_viewer.analysis.exports import Record
from ad_viewer.imaging.formats.discovery import find_scans
from ad_viewer.models.manifest import BundleError, verify_bundle
from ad_viewer.runtime.crashes import log_crash
from ad_viewer.runtime.pool import PoolError
from trainer.evaluate.batch_labels import (
    Evaluation,
    evaluate_batch,
    read_labels,
    remarks,
    with_labels,
)

RECORDS_AT_ONCE = 1000  # a rerun brings thousands in a moment


@dataclass(frozen=True)
class BatchChoices:
    folder: Path
    model: Path
    out: Path
    outputs: frozenset[str]
    labels: Path | None
    jobs: int


@dataclass(frozen=True)
class Started:
    batch: Batch
    remarks: list[str]


class Runner(QObject):
    planned = Signal(object)  # Started
    progressed = Signal(object)  # a list of records
    evaluated = Signal(object)  # Evaluation
    ended = Signal(str)  # why it failed; empty if it finished or was cancelled

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.control = Control()
        self._thread: threading.Thread | None = None
        self._news: queue.SimpleQueue[Started | Record | Evaluation | str] = queue.SimpleQueue()
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._deliver)

    @property
    def running(self) -> bool:
        return self._timer.isActive()

    def start(self, choices: BatchChoices) -> None:
        self.control = Control()
        self._thread = threading.Thread(target=self._work, args=(choices,), daemon=True)
        self._thread.start()
        self._timer.start()

    def stop(self) -> None:
        """Cancel, and wait until the workers are gone and the table is written."""
        self.control.cancel()
        if self._thread:
            self._thread.join(timeout=5)  # only a search of a slow disk takes longer

    def _work(self, choices: BatchChoices) -> None:
        failure = ""
        try:
            self._run(choices)
        except (BundleError, OutputError, PoolError, ValueError) as error:
            failure = str(error)
        except Exception as error:
            failure = f"Unexpected {type(error).__name__}: {error}. {log_crash(error)}"
        self._news.put(failure)

    def _run(self, choices: BatchChoices) -> None:
        manifest = verify_bundle(choices.model)
        sources = find_scans([choices.folder])
        if not sources:
            raise ValueError("The folder holds no scans.")
        batch = Batch(
            sources, choices.model, manifest, choices.out, choices.outputs, jobs=choices.jobs
        )
        cohort = read_labels(batch, choices.labels) if choices.labels else None
        if cohort:
            batch = with_labels(batch, cohort)
        self._news.put(Started(batch, remarks(cohort) if cohort else []))
        records = []
        with closing(run_batch(batch, self.control)) as results:
            for record in results:
                records.append(record)
                self._news.put(record)
        if cohort and not self.control.cancelled.is_set():
            self._news.put(evaluate_batch(batch, cohort, records))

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
        elif isinstance(news, Evaluation):
            self.evaluated.emit(news)
        elif isinstance(news, str):
            self._timer.stop()
            self.ended.emit(news)
