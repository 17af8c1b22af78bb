"""The rows behind the table and the contact sheet.

It sorts and filters plain lists itself: Qt's proxy would call back into Python for every
comparison, and take seconds over ten thousand rows.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from ad_viewer.analysis.batch.engine import Batch
from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.report.wording import percent
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import plain_tooltip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROOT = QModelIndex()
STATUS_COLOURS = {"scored": theme.TEXT, "refused": theme.WARNING, "failed": theme.ERROR}
SUBSETS: dict[str, Callable[[Record], bool]] = {
    "All scans": lambda record: True,
    "Scored": lambda record: record["status"] == "scored",
    "Scored, with a warning": lambda record: record["status"] == "scored" and record["warnings"],
    "Refused": lambda record: record["status"] == "refused",
    "Failed": lambda record: record["status"] == "failed",
}


@dataclass(frozen=True, eq=False)
class _Row:
    record: Record
    cells: tuple[Any, ...]  # text, or a probability; None where there is nothing
    text: str  # what the filter searches


class ResultsModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.headings: list[str] = []
        self._rows: list[_Row] = []
        self._shown: list[_Row] = []
        self._titles: dict[str, str] = {}
        self._labelled = False
        self._root = ""
        self._words: list[str] = []
        self._subset = SUBSETS["All scans"]
        self._order = (0, False)

    @property
    def records(self) -> list[Record]:
        return [row.record for row in self._rows]

    def record(self, row: int) -> Record:
        return self._shown[row].record

    def begin(self, batch: Batch, folder: Path) -> None:
        self.beginResetModel()
        self._rows, self._shown = [], []
        self._titles, self._labelled = batch.manifest.class_titles, bool(batch.labels)
        self._root = f"{folder}{os.sep}"
        self.headings = ["Scan", "Status", "Most like", *["Label"] * self._labelled]
        self.headings += [*self._titles.values(), "Quality", "Reason or warnings"]
        self._order = (min(self._order[0], len(self.headings) - 1), self._order[1])
        self.endResetModel()

    def add(self, records: Sequence[Record]) -> None:
        rows = [self._row(record) for record in records]
        self._rows += rows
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
        return 0 if parent.isValid() else len(self.headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        return self.headings[section] if role == Role.DisplayRole and across else None

    def data(self, index: Index, role: int = 0) -> Any:
        row = self._shown[index.row()]
        cell = row.cells[index.column()]
        if role == Role.DisplayRole:
            return percent(cell) if isinstance(cell, float) else cell
        if role == Role.ToolTipRole:
            return plain_tooltip(" \N{EM DASH} ".join(filter(None, (row.cells[0], row.cells[-1]))))
        if role == Role.ForegroundRole and index.column() == 1:
            return QColor(STATUS_COLOURS[cell])
        return None

    def _row(self, record: Record) -> _Row:
        chances = record["probabilities"] or {}
        verdict = (
            "Inconclusive" if record.get("inconclusive") else self._titles.get(record["label"])
        )
        cells = (
            record["scan"].removeprefix(self._root),
            record["status"],
            verdict,
            *[record.get("true_label")] * self._labelled,
            *(chances.get(name) for name in self._titles),
            record["quality"],
            record["reason"] or " ".join(record["warnings"]) or None,
        )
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
