"""Runs jobs one at a time. The records on disk are the truth, so windows can share them."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from trainer.jobs import process
from trainer.jobs.record import Job, jobs_folder, load_jobs
from trainer.jobs.status import Status, explain

_POLL_MS = 500


class JobQueue(QObject):
    changed = Signal()
    ended = Signal(object)  # the Job, once it has finished or failed

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs: list[Job] = []
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._statuses: dict[str, Status] = {}
        self._timer = QTimer(self, singleShot=True, interval=_POLL_MS)
        self._timer.timeout.connect(self.poll)

    @property
    def running(self) -> Job | None:
        return next((job for job in self.jobs if job.state == "running"), None)

    def status(self, job: Job) -> Status:
        status = self._statuses.setdefault(job.id, Status(Path(job.out)))
        with suppress(OSError):  # its drive is away for now
            status.update()
        return status

    def add(self, name: str, arguments: list[str], out: Path) -> str:
        job = Job(str(time.time_ns()), name, arguments, str(out))
        job.enter("queued")
        self.poll()
        return job.id

    def resume(self, job_id: str) -> None:
        with self._current() as jobs:
            if job_id in jobs and jobs[job_id].state in ("cancelled", "failed"):
                jobs[job_id].enter("queued")
        self.poll()

    def cancel(self, *job_ids: str) -> None:
        with self._current() as jobs:
            for job in (job for job in jobs.values() if job.id in job_ids and job.active):
                if job.state == "running" and (alive := self._process(job)):
                    process.stop(alive)
                if child := self._children.pop(job.id, None):
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(2)
                job.enter("cancelled")
        self.poll()

    def forget(self, job_id: str) -> None:
        """Take a job off the list. Its output folder stays."""
        with self._current() as jobs:
            if (job := jobs.get(job_id)) and not job.active:
                job.record.unlink()
                job.log.unlink(missing_ok=True)
        self.poll()

    def detach(self) -> None:
        """Stop watching; what runs goes on."""
        self._timer.stop()

    def poll(self) -> None:
        self._timer.start()  # first, so that a full disk only delays the next look
        ended = []
        with suppress(OSError), self._current():
            for job in self.jobs:
                if job.state == "running" and not self._process(job):
                    self._settle(job)
                    ended.append(job)
            waiting = [job for job in self.jobs if job.state == "queued"]
            if waiting and not self.running:
                self._start(min(waiting, key=lambda job: job.since))
            if not any(job.active for job in self.jobs):
                self._timer.stop()
        self.changed.emit()
        for job in ended:
            self.ended.emit(job)

    @contextmanager
    def _current(self) -> Iterator[dict[str, Job]]:
        jobs_folder().mkdir(parents=True, exist_ok=True)
        lock = QLockFile(str(jobs_folder() / ".lock"))
        lock.tryLock(1000)  # failing that, the run folder's own lock still stops a second start
        try:
            self.jobs = load_jobs()
            yield {job.id: job for job in self.jobs}
        finally:
            lock.unlock()

    def _process(self, job: Job) -> psutil.Process | None:
        if (child := self._children.get(job.id)) and child.pid == job.pid:
            return psutil.Process(child.pid) if child.poll() is None else None
        return process.find(job.pid, job.arguments)

    def _start(self, job: Job) -> None:
        job.log_start = job.log.stat().st_size if job.log.exists() else 0
        job.enter("running")
        try:
            child = self._children[job.id] = process.start(job.arguments, job.log)
        except OSError as error:
            job.enter("failed", f"Training could not be started: {error.strerror}.")
        else:
            job.pid = child.pid
            job.save()

    def _settle(self, job: Job) -> None:
        child = self._children.pop(job.id, None)
        ending = self.status(job).ending or {}
        if ending.get("time", 0) < job.since:  # an earlier attempt's
            ending = {}
        if ending.get("kind") == "finished":
            job.enter("finished")
        else:
            said, log = ending.get("reason", ""), job.log_tail(job.log_start)
            exit_status = child.returncode if child else None
            job.enter("failed", explain(said, log, exit_status, psutil.boot_time() > job.since))
