"""What an output folder remembers, so that a batch that is run again skips what is done."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ad_viewer.analysis.batch.task import OUTPUTS, Task
from ad_viewer.analysis.exports import Record
from ad_viewer.imaging.formats.discovery import OUTPUT_MARKER
from ad_viewer.runtime.files import write_text

JOURNAL = ".journal.jsonl"


class OutputError(Exception):
    """The output folder cannot be used. The message says why."""


class Journal:
    """One line for each finished scan, on disk before anybody hears of it."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._file = out / JOURNAL
        self._lines: dict[str, str] = {}  # by source; parsed on demand, which keeps them small
        self._file.touch()
        with self._file.open(encoding="ascii", errors="replace") as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError):  # a kill may cut a line short
                    self._lines[json.loads(line)["source"]] = line.strip()
        write_text(self._file, "".join(f"{line}\n" for line in self._lines.values()))

    def recall(self, task: Task, key: str) -> Record | None:
        """The earlier record, if nothing changed and its files are still there.

        The files of an outdated one are removed, lest they be taken for current.
        """
        if task.source not in self._lines:
            return None
        entry = json.loads(self._lines.pop(task.source))
        record = entry["record"]
        files = {  # by name alone, so that the folder can be moved
            kind: self._out / folder / Path(record[kind]).name
            for kind, (folder, _) in OUTPUTS.items()
            if record.get(kind)
        }
        if entry["key"] != key:
            for file in files.values():
                file.unlink(missing_ok=True)
            return None
        possible = {"scored": OUTPUTS, "refused": ["report"], "failed": []}[record["status"]]
        needed = task.outputs.intersection(possible) | ({"alignment"} & files.keys())
        if not all(kind in files and files[kind].is_file() for kind in needed):
            return None
        present = {kind: str(file) if file.is_file() else None for kind, file in files.items()}
        return record | present | {"scan": task.name}

    def remember(self, task: Task, key: str, record: Record) -> None:
        with self._file.open("a", encoding="ascii") as file:
            file.write(json.dumps({"source": task.source, "key": key, "record": record}) + "\n")
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def open_journal(out: Path, outputs: frozenset[str]) -> Iterator[Journal]:
    """Take an output folder for one batch, and clear away what a killed one left half written."""
    from filelock import FileLock, Timeout

    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".journal.lock", blocking=False):
            for kind in outputs | {"alignment"}:
                folder = out / OUTPUTS[kind][0]
                folder.mkdir(exist_ok=True)
                (folder / OUTPUT_MARKER).touch()
                for scratch in folder.glob(".*.part.*"):
                    scratch.unlink()
            yield Journal(out)
    except Timeout as error:
        raise OutputError(f"Another batch is writing to {out}.") from error
    except OSError as error:
        raise OutputError(f"Cannot write to {error.filename or out}: {error.strerror}.") from error
