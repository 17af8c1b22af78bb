"""A training job's record on disk, from which any later launch can pick it up."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from platformdirs import user_state_path

from ad_viewer.runtime.files import write_text

State = Literal["queued", "running", "cancelled", "failed", "finished"]
_LOG_TAIL_BYTES = 30_000


def jobs_folder() -> Path:
    return user_state_path("ad-viewer", appauthor=False) / "jobs"


@dataclass
class Job:
    id: str
    name: str
    arguments: list[str]  # for `ad-viewer`
    out: str
    state: State = "queued"
    since: float = 0.0  # when it was last queued or started
    pid: int = 0
    log_start: int = 0  # where the latest attempt's output begins
    reason: str = ""  # why it failed, in plain words

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def record(self) -> Path:
        return jobs_folder() / f"{self.id}.json"

    @property
    def log(self) -> Path:
        return jobs_folder() / f"{self.id}.log"

    def log_tail(self, start: int = 0) -> str:
        with suppress(FileNotFoundError), self.log.open("rb") as file:
            file.seek(max(start, self.log.stat().st_size - _LOG_TAIL_BYTES))
            return file.read().decode(errors="replace")
        return ""

    def enter(self, state: State, reason: str = "") -> None:
        self.state, self.reason = state, reason
        if self.active:
            self.since = time.time()
        self.save()

    def save(self) -> None:
        write_text(self.record, json.dumps(asdict(self), indent=1))


def load_jobs() -> list[Job]:
    """Oldest first. A damaged record, or a newer version's, hides only its own job."""
    jobs = []
    for record in sorted(jobs_folder().glob("[!.]*.json")):
        with suppress(OSError, ValueError, TypeError):
            jobs.append(Job(**json.loads(record.read_bytes())))
    return jobs
