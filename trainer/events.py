"""events.jsonl: what a run is doing, one JSON object a line, for any process to follow.

Every event has `kind` and `time` (Unix seconds), and by kind:

    started   pid                       each start or resume
    progress  stage, done, total, fraction (of the whole run)
    epoch     member, fold, phase, epoch, loss, validation (None without early stopping)
    problem   message, remedy, fatal
    note      message
    failed    reason
    finished
"""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

EVENTS = "events.jsonl"
Event = dict[str, Any]


class EventLog:
    """Appends whole lines, so that workers can share the file."""

    def __init__(self, folder: Path, listener: Callable[[Event], None] | None = None) -> None:
        self._path = folder / EVENTS
        self._listener = listener

    def emit(self, kind: str, **fields: Any) -> None:
        event = {"kind": kind, "time": round(time.time(), 3), **fields}
        if self._listener:
            self._listener(event)
        with self._path.open("ab", buffering=0) as file:
            file.write(f"{json.dumps(event)}\n".encode())

    def drop_torn_line(self) -> None:
        """A kill or a full disk can leave half a line, which would swallow the next event."""
        if self._path.exists():
            with self._path.open("rb+") as file:
                file.truncate(file.read().rfind(b"\n") + 1)


def read_events(folder: Path, offset: int = 0) -> tuple[list[Event], int]:
    """The whole lines from byte `offset` on, and the offset to continue from."""
    try:
        with (folder / EVENTS).open("rb") as file:
            file.seek(offset)
            *lines, torn = file.read().split(b"\n")
            end = file.tell() - len(torn)
    except FileNotFoundError:
        return [], offset
    events = []
    for line in lines:
        try:
            events.append(json.loads(line))
        except ValueError:  # appends from several machines can interleave on network storage
            continue
    return events, end
