"""The output folder: one run owns it, and only that run may resume in it."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from ad_viewer.models.later_fields import unused_later_fields
from ad_viewer.runtime.files import write_text
from trainer.events import EVENTS, Event, EventLog
from trainer.jobs.stages import RunError

FORMAT = 1
IDENTITY = "run.json"
CONTENTS = "scan contents"  # a part of the identity
DESIGN = "sites or split"  # another
CACHE = "cache"  # prepared slices; kept, so that a corrected or resumed run skips alignment
WORK = "work"  # checkpoints; removed when the run is done
_LOCK = ".lock"


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def settings_dump(settings: BaseModel) -> dict[str, Any]:
    """What of a recipe, or a part of one, enters a digest."""
    return settings.model_dump(mode="json", exclude=unused_later_fields(settings))


class RunFolder:
    def __init__(self, path: Path, log: EventLog) -> None:
        self.path = path
        self.log = log
        self.started = False
        self._identity: dict[str, str] = {}

    def start(self, identity: dict[str, str]) -> None:
        """Raise RunError, before writing anything, if the folder is another run's."""
        self._identity = identity
        if stored := self._stored():
            if stored.get("format") != FORMAT:
                raise RunError(f"{self.path} holds a run of another format. Choose another --out.")
            if changed := [part for part in identity if stored.get(part) != identity[part]]:
                raise self._taken(changed)
        self.log.drop_torn_line()
        self.log.emit("started", pid=os.getpid())
        self.started = True

    def confirm(self, part: str, value: str) -> None:
        """Add a part of the identity that is known only once the scans are read.

        A run that was stored without that part is trusted.
        """
        if self._stored().get(part, value) != value:
            raise self._taken([part])
        self._identity[part] = value

    def commit(self, finished: bool = False) -> None:
        """From here on the folder is this run's alone."""
        fields = {"format": FORMAT, **self._identity, "finished": finished}
        write_text(self.path / IDENTITY, json.dumps(fields, indent=1))

    @property
    def begun_by_first_release(self) -> bool:
        """0.1.0 did not record the design, and a run that it began never does."""
        return bool(stored := self._stored()) and DESIGN not in stored

    @property
    def finished(self) -> bool:
        return bool(self._stored().get("finished"))

    def _taken(self, changed: list[str]) -> RunError:
        return RunError(
            f"{self.path} holds another run (other {' and '.join(changed)}), which is never "
            "overwritten. Choose another --out."
        )

    def _stored(self) -> dict[str, object]:
        path = self.path / IDENTITY
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (ValueError, TypeError) as error:
            raise RunError(f"{path} is damaged. Choose another --out.") from error


def check_own(path: Path) -> None:
    """Raise RunError for a folder with other files than a run's. A missing one passes."""
    names = {item.name for item in path.glob("*") if not item.name.startswith(".")}
    ours = {EVENTS, CACHE} if EVENTS in names else set()  # of a run that stopped at its checks
    if IDENTITY not in names and (foreign := names - ours - {"Thumbs.db", "desktop.ini"}):
        raise RunError(
            f"{path} already holds other files, such as {min(foreign)}. "
            "Choose a new or empty folder for --out."
        )


@contextmanager
def open_run_folder(path: Path, listener: Callable[[Event], None] | None) -> Iterator[RunFolder]:
    """Lock the folder, and record how the run ends."""
    path.mkdir(parents=True, exist_ok=True)
    check_own(path)
    lock = FileLock(path / _LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise RunError(f"Another run is at work in {path}.") from error
    folder = RunFolder(path.absolute(), EventLog(path.absolute(), listener))
    try:
        yield folder
        folder.commit(finished=True)
        folder.log.emit("finished")
    except Exception as error:
        if folder.started:
            with suppress(OSError):  # the disk may be full
                folder.log.emit("failed", reason=str(error) or type(error).__name__)
        raise
    finally:
        lock.release()
