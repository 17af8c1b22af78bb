"""The engine that runs a batch's scans, skipping those that its output folder remembers."""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from ad_viewer.analysis.batch.journal import open_journal
from ad_viewer.analysis.batch.listing import Listing
from ad_viewer.analysis.batch.options import ScanOptions
from ad_viewer.analysis.batch.task import Outcome, Task, analyze_task
from ad_viewer.analysis.exports import Record, to_json
from ad_viewer.analysis.result import Result
from ad_viewer.models.manifest import Manifest
from ad_viewer.runtime.pool import Pool, TaskFailure, open_pool

TIMEOUT_SECONDS = 300.0


@dataclass(frozen=True)
class Batch:
    sources: Sequence[str]
    model: Path
    manifest: Manifest
    out: Path | None = None
    outputs: frozenset[str] = frozenset()  # keys of OUTPUTS
    options: ScanOptions = field(default_factory=ScanOptions)
    own_options: Mapping[str, ScanOptions] = field(default_factory=dict)  # by source; these win
    labels: Mapping[str, str] = field(default_factory=dict)  # by source
    # By source. These two go into rows and never into the journal; identities only if asked for.
    subjects: Mapping[str, str] = field(default_factory=dict, repr=False)
    identities: Mapping[str, Record] = field(default_factory=dict, repr=False)
    volumes: bool = True  # an evaluation alone needs none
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


class BatchRun:
    """One run of a batch. Given a `pool`, it uses that one instead of starting its own."""

    def __init__(
        self, batch: Batch, control: Control | None = None, pool: Pool | None = None
    ) -> None:
        self.batch = batch
        self.outcomes: dict[str, Outcome] = {}  # by source, so far
        self.table: Path | None = None  # where the rows went, once it has ended
        self.replaced = 0  # results that moved to `earlier/`
        self._control, self._pool = control or Control(), pool

    def records(self) -> Generator[Record, None, None]:
        """A record a scan: first those done before, marked "reused", then each as it finishes.

        Raises OutputError or PoolError. The fault of a scan is never raised: it is the scan's row.
        """
        batch = self.batch
        tasks = map(self._task, batch.sources)
        if not batch.out:
            with closing(self._analyse(deque(tasks))) as outcomes:
                yield from (self._done(task, outcome, False) for task, outcome in outcomes)
            return
        with ExitStack() as stack:
            out = batch.out.absolute()
            journal = stack.enter_context(open_journal(out, batch.outputs))
            listing = Listing(out, journal, batch.manifest)

            @stack.callback
            def finish() -> None:
                listing.write()
                self.table, self.replaced = listing.path, journal.newly_replaced

            waiting, reused = deque[Task](), []
            for task in tasks:
                if self._control.cancelled.is_set():
                    break
                if outcome := journal.recall(task, batch.labels.get(task.name)):
                    listing.in_this_run[task.source] = self._cells(task)
                    reused.append(self._done(task, outcome, True))
                else:
                    waiting.append(task)
            if reused:
                journal.save()
            if waiting:
                listing.write()
            yield from reused
            for task, outcome in stack.enter_context(closing(self._analyse(waiting))):
                outcome = journal.remember(task, outcome)
                listing.in_this_run[task.source] = self._cells(task)
                listing.refresh()
                yield self._done(task, outcome, False)

    def _task(self, name: str) -> Task:
        batch = self.batch
        options = batch.own_options.get(name, batch.options)
        return Task(
            name,
            str(Path(name).absolute()),
            batch.model.absolute(),
            batch.manifest.identity,
            replace(options, fusion=options.fusion or batch.manifest.default_fusion),
            batch.out.absolute() if batch.out else None,
            batch.outputs,
            batch.volumes,
        )

    def _cells(self, task: Task) -> Record:
        subject = self.batch.subjects.get(task.name)
        return self.batch.identities.get(task.name, {}) | ({"subject": subject} if subject else {})

    def _done(self, task: Task, outcome: Outcome, reused: bool) -> Record:
        self.outcomes[task.name] = outcome
        return outcome.record | self._cells(task) | {"reused": reused}

    def _analyse(self, waiting: deque[Task]) -> Generator[tuple[Task, Outcome], None, None]:
        batch, control = self.batch, self._control

        def until_paused(started: list[Task]) -> Iterator[Task]:
            while waiting and control.unpaused.is_set():
                started.append(waiting.popleft())
                yield started[-1]

        if not waiting or control.cancelled.is_set():
            return
        jobs = min(batch.jobs, len(waiting))
        with nullcontext(self._pool) if self._pool else open_pool(jobs, batch.scheduler) as pool:
            while waiting and control.unpaused.wait() and not control.cancelled.is_set():
                started: list[Task] = []
                tasks = until_paused(started)
                for index, done in pool.run(analyze_task, tasks, batch.timeout, control.cancelled):
                    task = started[index]
                    if isinstance(done, TaskFailure):
                        failed = Result.failed(task.name, done.reason, batch.manifest)
                        done = Outcome(to_json(failed))
                    label = {"true_label": batch.labels.get(task.name)}
                    yield task, replace(done, record=done.record | label)
