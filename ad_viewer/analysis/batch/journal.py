"""What an output folder remembers: every result that was ever finished in it.

Each scan has one latest result. One that is replaced moves, with its files, to `earlier/`, and
comes back if the same scan is asked for under the same settings again.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path, PureWindowsPath

from ad_viewer import __version__
from ad_viewer.analysis.batch.content import Content, read_content
from ad_viewer.analysis.batch.outputs import OUTPUTS
from ad_viewer.analysis.batch.task import Outcome, Task, Traits
from ad_viewer.analysis.exports import Record
from ad_viewer.imaging.formats.sources import JOURNAL, OUTPUT_MARKER
from ad_viewer.runtime.files import write_text

EARLIER = "earlier"
EVALUATION = "evaluation"
FORMAT = 3  # raise it when a record comes to hold something else: older ones are then redone


class OutputError(Exception):
    """The output folder cannot be used. The message says why."""


@dataclass(frozen=True, eq=False)
class Line:
    """One result in the journal. The defaults are what format 1, which had none of them, means."""

    source: str
    key: str  # the task's settings
    record: Record
    format: int = 1
    release: str = "0.1.0"
    content: Content | None = None  # without it, the result is kept but never reused
    traits: Traits | None = None
    outputs: list[str] = field(default_factory=list)  # asked for, whether or not they applied

    @classmethod
    def parse(cls, text: str) -> "Line":
        fields = json.loads(text)
        if fields.get("format", 1) > FORMAT:
            raise OutputError("A newer AD Viewer wrote this output folder. Choose another.")
        for name, kind in (("content", Content), ("traits", Traits)):
            fields[name] = kind(**fields[name]) if fields.get(name) else None
        if not {"scan", "status", "warnings"} <= fields["record"].keys():
            raise ValueError("not a record")
        if "format" not in fields:
            fields["record"] |= _files_of_format_1(fields["record"])
        return cls(**fields)

    def dumps(self) -> str:
        return json.dumps(vars(self), default=asdict) + "\n"

    @property
    def failed(self) -> bool:
        return bool(self.record["status"] == "failed")

    def stands_for(self, key: str, content: Content | None) -> bool:
        same = self.content and content and self.content.digest == content.digest
        return bool(same) and (self.format, self.key) == (FORMAT, key)


def _files_of_format_1(record: Record) -> dict[str, str]:
    """Its files shared one stem, and a record named only those of the last run."""
    for kind, output in OUTPUTS.items():
        if record.get(kind):
            stem = PureWindowsPath(record[kind]).name.removesuffix(output.ending)
            return {other: stem + each.ending for other, each in OUTPUTS.items()}
    return {}


class Journal:
    """One line for each finished scan, on disk before anybody hears of it."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._file = out / JOURNAL
        self._lines: dict[str, list[Line]] = {}  # by source, the latest last
        self.newly_replaced = 0
        self._file.touch()
        with self._file.open(encoding="ascii", errors="replace") as lines:
            for text in lines:
                with suppress(ValueError, KeyError, TypeError, AttributeError):  # cut by a kill
                    self._add(Line.parse(text))
        self.save()

    def save(self) -> None:
        write_text(self._file, "".join(x.dumps() for each in self._lines.values() for x in each))

    def recall(self, task: Task, label: str | None) -> Outcome | None:
        """The result of this very scan under these settings, if all its wanted files are there."""
        lines, key = self._lines.get(task.source, []), task.settings
        candidates = [line for line in lines if line.key == key and line.content]
        content = read_content(task.source, candidates[-1].content) if candidates else None
        line = next((line for line in candidates if line.stands_for(key, content)), None)
        if line is None or not task.outputs <= set(line.outputs):
            return None
        record = self.located(line)
        if any(line.record.get(kind) and not record[kind] for kind in task.outputs):
            return None
        record = line.record | {"scan": task.name, "true_label": label}
        previous = self._standing(task.source)
        line = self._add(replace(line, record=record, content=content))
        self._arrange(task.source, previous)
        return Outcome(self.located(line), content, line.traits)

    def remember(self, task: Task, outcome: Outcome) -> Outcome:
        """Returns the outcome with the files that other runs made of the same result."""
        record, outputs = outcome.record, set(task.outputs)
        for line in self._lines.get(task.source, ()):
            if line.stands_for(task.settings, outcome.content):
                files = {kind: line.record[kind] for kind in OUTPUTS if line.record.get(kind)}
                record = record | {k: file for k, file in files.items() if not record.get(k)}
                outputs.update(line.outputs)
        previous = self._standing(task.source)
        made = outcome.content, outcome.traits, sorted(outputs)
        line = self._add(Line(task.source, task.settings, record, FORMAT, __version__, *made))
        with self._file.open("a", encoding="ascii") as file:
            file.write(line.dumps())
            file.flush()
            os.fsync(file.fileno())
        self._arrange(task.source, previous)
        return replace(outcome, record=self.located(line))

    def latest(self) -> list[Line]:
        return [lines[-1] for lines in self._lines.values()]

    def replaced(self) -> list[Line]:
        return [line for lines in self._lines.values() for line in lines[:-1]]

    def located(self, line: Line) -> Record:
        """The record, with the paths that its files have now: the folder may have been moved."""
        found = {
            kind: next((str(path) for path in places if path.exists()), None)
            for kind, places in self._places(line).items()
        }
        return line.record | found

    def _add(self, line: Line) -> Line:
        """A failure is only a row: it is never reused, and the next outcome takes its place."""
        others = self._lines.get(line.source, ())
        kept = [x for x in others if not (x.failed or x.stands_for(line.key, line.content))]
        if line.format == 1:  # which appended a scan's result again when it added a file
            kept = [x for x in kept if x.format > 1]
        self._lines[line.source] = [*kept, line]
        return line

    def _places(self, line: Line) -> dict[str, tuple[Path, Path]]:
        """Where each of its files belongs while it is the latest, and afterwards."""
        names = {  # PureWindowsPath splits at either slash, so a folder can change systems
            kind: Path(output.folder, PureWindowsPath(line.record[kind]).name)
            for kind, output in OUTPUTS.items()
            if line.record.get(kind)
        }
        return {kind: (self._out / x, self._out / EARLIER / x) for kind, x in names.items()}

    def _standing(self, source: str) -> Line | None:
        """The last result that is no failure."""
        return next((x for x in reversed(self._lines.get(source, ())) if not x.failed), None)

    def _arrange(self, source: str, previous: Line | None) -> None:
        """Leave only the files of a scan's latest result in the main folders."""
        *before, latest = self._lines[source]
        if previous and latest.failed:
            content = read_content(source, previous.content)
            if content is None or previous.stands_for(previous.key, content):
                return  # out of reach, or the machine's fault: nothing says the result is wrong
        if previous in before:
            self.newly_replaced += 1
            with suppress(PermissionError):
                shelve_evaluation(self._out)
        for line in before:
            for current, earlier in self._places(line).values():
                _move(current, earlier)
        for current, earlier in self._places(latest).values():
            _move(earlier, current)


def _move(file: Path, to: Path) -> None:
    if file.exists() and not to.exists():
        _make_folder(to.parent)
        with suppress(PermissionError):  # it is open in a viewer; the next run tries again
            file.rename(to)


def _make_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / OUTPUT_MARKER).touch()


def shelve_evaluation(out: Path) -> None:
    """Move an evaluation that no longer describes the folder's results to `earlier/`."""
    if (out / EVALUATION / "metrics.json").exists():
        (out / EARLIER).mkdir(exist_ok=True)
        places = (out / EARLIER / f"{EVALUATION}-{number}" for number in count(1))
        (out / EVALUATION).rename(next(place for place in places if not place.exists()))


@contextmanager
def open_journal(out: Path, outputs: frozenset[str]) -> Iterator[Journal]:
    """Take an output folder for one batch, and clear away what a killed one left half written."""
    from filelock import FileLock, Timeout

    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".journal.lock", blocking=False):
            for kind in outputs:
                _make_folder(folder := out / OUTPUTS[kind].folder)
                for scratch in folder.glob(".*.part.*"):
                    (shutil.rmtree if scratch.is_dir() else Path.unlink)(scratch)
            yield Journal(out)
    except Timeout as error:
        raise OutputError(f"Another batch is writing to {out}.") from error
    except OSError as error:
        raise OutputError(f"Cannot write to {error.filename or out}: {error.strerror}.") from error
