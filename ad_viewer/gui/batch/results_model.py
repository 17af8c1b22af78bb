"""The rows behind the table and the contact sheet.

It sorts and filters plain lists itself: Qt's proxy would call back into Python for every
comparison, and take seconds over ten thousand rows.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt
from PySide6.QtGui import QColor

from ad_viewer.analysis.batch.engine import Batch
from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.report.wording import percent
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import plain_tooltip
from ad_viewer.gui.widgets.table import ROOT, Index

Role = Qt.ItemDataRole
STATUS_COLOURS = {"scored": theme.TEXT, "refused": theme.WARNING, "failed": theme.ERROR}
SUBSETS: dict[str, Callable[[Record], bool]] = {
    "All scans": lambda record: True,
    "Scored": lambda record: record["status"] == "scored",
    "Scored, with a warning": lambda record: record["status"] == "scored" and record["warnings"],
    "With an abnormal volume": lambda record: any(
        x["abnormal"] for x in record["measures"].values()
    ),
    "Refused": lambda record: record["status"] == "refused",
    "Failed": lambda record: record["status"] == "failed",
}


@dataclass(frozen=True)
class Column:
    heading: str
    cell: Callable[[Record], Any]  # what it is sorted by; None where there is nothing
    widest: str = ""  # the text that must fit
    shown: Callable[[Any], str] = str
    colour: Callable[[Record], str | None] = lambda record: None
    optional: bool = False  # hidden while no row fills it


def _columns(batch: Batch, root: str, hidden: bool) -> list[Column]:
    numbers = {source: number for number, source in enumerate(batch.sources, start=1)}
    classes = batch.manifest.classes

    def scan(record: Record) -> str:
        if hidden:  # a path may hold a name
            return f"Scan {numbers[record['scan']]:0{len(str(len(numbers)))}}"
        return str(record["scan"].removeprefix(root))

    def who(heading: str, name: str, widest: str) -> Column:
        return Column(heading, lambda r: None if hidden else r.get(name), widest, optional=True)

    def verdict(record: Record) -> str | None:
        return "Inconclusive" if record.get("inconclusive") else record["label"]

    def chance(name: str) -> Column:
        return Column(name, lambda r: (r["probabilities"] or {}).get(name), ">99%", percent)

    def key(heading: str, name: str, widest: str) -> Column:
        return Column(heading, lambda record: record.get(name), widest, optional=True)

    longest = max(["Inconclusive", *classes], key=len)
    return [
        Column("Scan", scan, "m" * 11),
        who("Patient", "patient_name", "m" * 9),
        who("ID", "patient_id", "0" * 10),
        key("Study", "study_date", "0000-00-00"),
        Column("Series", lambda record: _series(record, hidden), "m" * 8, optional=True),
        Column(
            "Status", lambda r: r["status"], "refused", colour=lambda r: STATUS_COLOURS[r["status"]]
        ),
        Column("Most like", verdict, longest),
        *[Column("Label", lambda record: record.get("true_label"))] * bool(batch.labels),
        *map(chance, classes),
        *(column for side in ("left", "right", "both") for column in _hippocampus(side)),
        Column("Quality", lambda record: record["quality"]),
        Column("Reason, findings and warnings", _remarks),
    ]


def _hippocampus(side: str) -> list[Column]:
    def part(name: str) -> Callable[[Record], Any]:
        return lambda record: record["measures"].get(f"hippocampus_{side}", {}).get(name)

    def colour(record: Record) -> str | None:
        return theme.WARNING if part("abnormal")(record) else None

    title = "Mean" if side == "both" else side.title()
    return [
        Column(f"{title} hippo-\ncampus, mL", part("value"), "", "{:.2f}".format, colour, True),
        Column(f"{title}\npercentile", part("percentile"), "", str, colour, True),
    ]


def _series(record: Record, hidden: bool) -> str | None:
    """A row does not know its patient, so nothing can tell whether the description names them."""
    parts = record["series_number"], None if hidden else record["series_description"]
    return " ".join(str(part) for part in parts if part is not None) or None


def _remarks(record: Record) -> str | None:
    parts = record["reason"], *record["warnings"], record["findings"], record["measures_note"]
    return " ".join(dict.fromkeys(filter(None, parts))) or None


@dataclass(frozen=True, eq=False)
class _Row:
    record: Record
    cells: tuple[Any, ...]
    text: str  # what the filter searches


class ResultsModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: list[Column] = []
        self.filled: set[int] = set()  # the columns in which some row has a cell
        self._rows: list[_Row] = []
        self._shown: list[_Row] = []
        self._words: list[str] = []
        self._subset = SUBSETS["All scans"]
        self._order = (0, False)
        self._hidden = False
        self._source: tuple[Batch, Path] | None = None  # with the folder that holds its scans

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    @property
    def records(self) -> list[Record]:
        return [row.record for row in self._rows]

    def record(self, row: int) -> Record:
        return self._shown[row].record

    def remarks(self, row: int) -> str:
        return self._shown[row].cells[-1] or ""

    def begin(self, batch: Batch, folder: Path) -> None:
        self.beginResetModel()
        self._rows, self._shown = [], []
        self._source = batch, folder
        self.columns, self.filled = _columns(batch, f"{folder}{os.sep}", self._hidden), set()
        self._order = (min(self._order[0], len(self.headings) - 1), self._order[1])
        self.endResetModel()

    def hide_identity(self, hidden: bool) -> None:
        self._hidden = hidden
        if self._source:
            records = self.records
            self.begin(*self._source)
            self.add(records)

    def add(self, records: Sequence[Record]) -> None:
        rows = [self._row(record) for record in records]
        self._rows += rows
        self.filled |= {n for row in rows for n, cell in enumerate(row.cells) if cell is not None}
        if rows := list(filter(self._passes, rows)):
            self.beginInsertRows(ROOT, len(self._shown), len(self._shown) + len(rows) - 1)
            self._shown += rows
            self.endInsertRows()
            self._rearrange()

    def set_filter(self, text: str, subset: str) -> None:
        self._words, self._subset = text.casefold().split(), SUBSETS[subset]
        self.beginResetModel()
        self._shown = self._sorted(list(filter(self._passes, self._rows)))
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._order = (max(column, 0), order == Qt.SortOrder.DescendingOrder)
        self._rearrange()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._shown)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        return self.headings[section] if role == Role.DisplayRole and across else None

    def data(self, index: Index, role: int = 0) -> Any:
        row = self._shown[index.row()]
        cell, column = row.cells[index.column()], self.columns[index.column()]
        if role == Role.DisplayRole:
            return None if cell is None else column.shown(cell)
        if role == Role.ToolTipRole:
            return plain_tooltip(" \N{EM DASH} ".join(filter(None, (row.cells[0], row.cells[-1]))))
        if role == Role.ForegroundRole and (colour := column.colour(row.record)):
            return QColor(colour)
        return None

    def _row(self, record: Record) -> _Row:
        cells = tuple(column.cell(record) for column in self.columns)
        return _Row(record, cells, " ".join(c for c in cells if isinstance(c, str)).casefold())

    def _passes(self, row: _Row) -> bool:
        return bool(self._subset(row.record)) and all(word in row.text for word in self._words)

    def _sorted(self, rows: list[_Row]) -> list[_Row]:
        """Empty cells go last in either direction."""
        column, descending = self._order
        filled = [row for row in rows if row.cells[column] is not None]
        filled.sort(key=lambda row: row.cells[column], reverse=descending)
        return filled + [row for row in rows if row.cells[column] is None]

    def _rearrange(self) -> None:
        """Sort, with the selection following its rows."""
        self.layoutAboutToBeChanged.emit()
        before, self._shown = self._shown, self._sorted(self._shown)
        if held := self.persistentIndexList():
            place = {row: number for number, row in enumerate(self._shown)}
            moved = [self.index(place[before[index.row()]], index.column()) for index in held]
            self.changePersistentIndexList(held, moved)
        self.layoutChanged.emit()
