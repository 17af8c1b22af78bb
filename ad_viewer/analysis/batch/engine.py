"""The engine behind `--analyze` and the batch dialog."""

import hashlib
import os
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from ad_viewer import __version__
from ad_viewer.analysis.batch.journal import open_journal
from ad_viewer.analysis.batch.table import export_table, table_columns, table_row
from ad_viewer.analysis.batch.task import Task, analyze_task
from ad_viewer.analysis.exports import Record, to_json
from ad_viewer.analysis.result import Result
from ad_viewer.imaging.formats.sources import split_source, stamps
from ad_viewer.models.manifest import Manifest
from ad_viewer.runtime.pool import TaskFailure, open_pool
from ad_viewer.runtime.spreadsheet import append_csv

RESULTS = "results.csv"
DEFAULT_OUT = Path("ad-viewer-results")
TIMEOUT_SECONDS = 300.0


@dataclass(frozen=True)
class Batch:
    sources: Sequence[str]
    model: Path
    manifest: Manifest
    out: Path | None = None
    outputs: frozenset[str] = frozenset()  # "heatmap", "report"
    slices: str | None = None
    fusion: str | None = None
    age: float | None = None
    ages: Mapping[str, float] = field(default_factory=dict)  # by source; these come before `age`
    labels: Mapping[str, str] = field(default_factory=dict)  # by source
    jobs: int = 1
    scheduler: str | None = None
    timeout: float | None = TIMEOUT_SECONDS  # a scan; with None, one job runs in this process


class Control:
    """Steers a running batch from another thread. A pause lets the scans under way finish."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self.unpaused = threading.Event()
        self.unpaused.set()

    def cancel(self) -> None:
        self.cancelled.set()
        self.unpaused.set()


class Pace:
    """Time left, from the latest scans. The first does not count: it pays for starting up."""

    def __init__(self) -> None:
        self._finishes: deque[float] = deque(maxlen=50)

    def tick(self) -> None:
        self._finishes.append(time.monotonic())

    def time_left(self, remaining: int) -> str:
        if len(self._finishes) < 3 or not remaining:
            return ""
        seconds = (self._finishes[-1] - self._finishes[0]) / (len(self._finishes) - 1) * remaining
        if seconds < 90:
            return f"about {max(5, 5 * round(seconds / 5))} s left"
        hours, minutes = divmod(round(seconds / 60), 60)
        return f"about {hours} h {minutes} min left" if hours else f"about {minutes} min left"


def tally(counts: Mapping[str, int]) -> str:
    """How many records have each status, in words."""
    return ", ".join(f"{counts.get(name, 0):,} {name}" for name in ("scored", "refused", "failed"))


def run_batch(batch: Batch, control: Control | None = None) -> Generator[Record, None, None]:
    """Yield a record a scan: first those done before, marked "reused", then each as it finishes.

    Raises OutputError or PoolError. The fault of a scan is never raised: it is the scan's row.
    """
    control = control or Control()
    with ExitStack() as stack:
        journal = table = None
        if batch.out:
            journal = stack.enter_context(open_journal(batch.out.absolute(), batch.outputs))
            table = _Table(batch.out / RESULTS, batch.manifest)
        waiting, reused = deque[tuple[Task, str]](), []
        for name in batch.sources:
            if control.cancelled.is_set():
                return
            task = _task(batch, name)
            key = _key(task) if journal else ""
            if journal and (record := journal.recall(task, key)):
                reused.append(record | {"true_label": batch.labels.get(name), "reused": True})
            else:
                waiting.append((task, key))
        if table:
            table.records += reused
            table.rewrite()
            stack.callback(table.rewrite)
        yield from reused
        for task, key, outcome in _run(batch, waiting, control):
            if isinstance(outcome, TaskFailure):  # not remembered: the fault may be the machine's
                outcome = to_json(Result.failed(task.name, outcome.reason, batch.manifest))
            elif journal:
                journal.remember(task, key, outcome)
            record = outcome | {"true_label": batch.labels.get(task.name), "reused": False}
            if table:
                table.add(record)
            yield record


def _run(
    batch: Batch, waiting: deque[tuple[Task, str]], control: Control
) -> Iterator[tuple[Task, str, Record | TaskFailure]]:
    def until_paused(started: list[tuple[Task, str]]) -> Iterator[Task]:
        while waiting and control.unpaused.is_set():
            started.append(waiting.popleft())
            yield started[-1][0]

    if not waiting:
        return
    with open_pool(min(batch.jobs, len(waiting)), batch.scheduler) as pool:
        while waiting and control.unpaused.wait() and not control.cancelled.is_set():
            started: list[tuple[Task, str]] = []
            tasks = until_paused(started)
            for index, outcome in pool.run(analyze_task, tasks, batch.timeout, control.cancelled):
                yield *started[index], outcome


class _Table:
    """results.csv: it grows as scans finish, and ends sorted by scan."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.records: list[Record] = []
        self._path, self._manifest = path, manifest
        self._columns: list[str] = []

    def add(self, record: Record) -> None:
        self.records.append(record)
        if set(table_columns(self._manifest, [record])) <= set(self._columns):
            append_csv(self._path, self._columns, [table_row(record)])
        else:
            self.rewrite()

    def rewrite(self) -> None:
        self.records.sort(key=lambda record: record["scan"])
        self._columns = table_columns(self._manifest, self.records)
        export_table(self._path, self._manifest, self.records)


def _task(batch: Batch, name: str) -> Task:
    return Task(
        name,
        str(Path(name).absolute()),
        batch.model.absolute(),
        batch.manifest.identity,
        batch.slices,
        batch.fusion or batch.manifest.default_fusion,
        batch.ages.get(name, batch.age),
        batch.out.absolute() if batch.out else None,
        batch.outputs,
    )


def _key(task: Task) -> str:
    """Changes with the scan's files, the model, the settings or the app's version."""
    try:
        path = split_source(task.source)[0]
        files: object = stamps(path), os.access(path, os.R_OK)
    except OSError:
        files = None
    facts = files, task.identity, task.slices, task.fusion, task.age, __version__
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
