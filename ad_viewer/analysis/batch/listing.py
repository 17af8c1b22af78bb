"""The CSV files of an output folder. Only one that we wrote, and nobody changed, is overwritten."""

import csv
import hashlib
import json
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ad_viewer import __version__
from ad_viewer.analysis.batch.journal import EARLIER, FORMAT, Journal, Line
from ad_viewer.analysis.batch.outputs import OUTPUTS
from ad_viewer.analysis.batch.table import export_table, table_row
from ad_viewer.analysis.exports import Record
from ad_viewer.models.manifest import Manifest
from ad_viewer.runtime.files import write_text
from ad_viewer.runtime.spreadsheet import as_text

RESULTS = "results.csv"
_WRITTEN = ".tables.json"  # each table's checksums, as we wrote it
_SMALL = 100  # rows: up to here, the table is written after every scan
_SPARE_NAMES = 50


class Listing:
    """results.csv has each scan's latest result; earlier/results.csv, those that were replaced."""

    def __init__(self, out: Path, journal: Journal, manifest: Manifest) -> None:
        self.path = out / RESULTS  # or the name that had to be taken instead
        self.in_this_run: dict[str, Record] = {}  # by source: its cells that are not journalled
        self._out, self._journal, self._manifest = out, journal, manifest
        self._due = 0.0
        self._written: dict[str, list[str]] = {}
        with suppress(OSError, ValueError, TypeError):
            self._written = dict(json.loads((out / _WRITTEN).read_bytes()))
        if not self._written:
            with suppress(OSError, ValueError, csv.Error):
                self._adopt_format_1()

    def refresh(self) -> None:
        """Write, unless that would take more than a twentieth of the batch's time."""
        if len(self.in_this_run) <= _SMALL or time.monotonic() > self._due:
            self.write()

    def write(self) -> None:
        started = time.monotonic()
        self.path = self._write(self._out / RESULTS, list(map(self._row, self._journal.latest())))
        if replaced := self._journal.replaced():
            rows = [self._row(line, "Replaced by a later run.") for line in replaced]
            self._write(self._out / EARLIER / RESULTS, rows)
        self._due = time.monotonic() + 20 * (time.monotonic() - started)

    def _row(self, line: Line, note: str = "") -> Record:
        record = self._journal.located(line)
        if not note and line.source in self.in_this_run:
            return record | self.in_this_run[line.source]
        notes = [note or "Not checked in the latest run."]
        if (line.format, line.release) != (FORMAT, __version__):
            notes.append(f"Made by an earlier AD Viewer ({line.release}).")
        if record["model"] != self._manifest.identity:
            notes.append("Made by another model.")
        # A relative name was relative to the folder in which that run was started.
        same_place = str(Path(record["scan"]).absolute()) == line.source
        return record | {
            "earlier": " ".join(notes),
            "scan": record["scan"] if same_place else line.source,
        }

    def _write(self, first: Path, rows: list[Record]) -> Path:
        """Under the first name that is free or ours, and that no spreadsheet holds open."""
        draft = first.with_name(".draft.csv")
        export_table(draft, self._manifest, sorted(rows, key=lambda record: record["scan"]))
        checksum, names = _checksum(draft), _names(first)
        try:
            for path in names:
                with suppress(PermissionError, IsADirectoryError):
                    before = [_checksum(path)] if path.exists() else []
                    if set(before) <= set(self._written.get(self._key(path), ())):
                        self._note(path, [*before, checksum])  # either, if a kill comes between
                        draft.replace(path)
                        self._remove_spares(names)
                        return path
        finally:
            draft.unlink(missing_ok=True)
        raise PermissionError(0, "every name for the table is taken", str(first))

    def _remove_spares(self, paths: Iterator[Path]) -> None:
        """What we wrote while the table was held open is now out of date."""
        for path in paths:
            if ours := self._written.get(self._key(path)):
                with suppress(OSError):
                    if _checksum(path) in ours:
                        path.unlink()

    def _key(self, path: Path) -> str:
        return path.relative_to(self._out).as_posix()

    def _note(self, path: Path, checksums: list[str]) -> None:
        self._written[self._key(path)] = checksums
        write_text(self._out / _WRITTEN, json.dumps(self._written))

    def _adopt_format_1(self) -> None:
        """Format 1 kept no checksum, so its table is compared with its journal. A copy is kept."""
        known = [table_row(line.record) for line in self._journal.latest() if line.format == 1]
        if not known:
            return
        with self.path.open(encoding="utf-8", newline="") as file:
            table = csv.DictReader(file)
            rows, columns = list(table), list(table.fieldnames or ())
        unjournalled = {"scan", "true_label", *OUTPUTS}
        compared = [name for name in columns if name not in unjournalled]
        expected = {tuple(_cell(row.get(name)) for name in compared) for row in known}
        # It did not journal a scan that crashed its worker.
        found = {tuple(row[n] for n in compared) for row in rows if row.get("status") != "failed"}
        if columns[:1] + columns[-2:] == ["scan", "heatmap", "report"] and found <= expected:
            (self._out / EARLIER).mkdir(exist_ok=True)
            shutil.copy2(self.path, self._out / EARLIER / "results-0.1.0.csv")
            self._note(self.path, [_checksum(self.path)])


def _cell(value: object) -> str:
    return as_text(value) if isinstance(value, str) else "" if value is None else str(value)


def _names(first: Path) -> Iterator[Path]:
    yield first
    yield from (first.with_stem(f"{first.stem}-{n}") for n in range(2, _SPARE_NAMES))


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
