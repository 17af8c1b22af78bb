"""The join before any work: each scan's row, or why it has none."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtWidgets import QHeaderView, QTableView

from ad_viewer.gui.widgets.controls import plain_tooltip
from ad_viewer.gui.widgets.table import ROOT, Index, show_as_rows
from trainer.cohort.labelling import Cohort, Entry

_SCAN_PIXELS = 190  # at least; the other columns scroll
_CELLS: dict[str, Callable[[Entry], str]] = {
    "Scan": lambda entry: entry.name,
    "Row": lambda entry: entry.place.rpartition("_")[2].replace("line ", ""),
    "Visit": lambda entry: entry.session,
    "Gap, days": lambda entry: "" if entry.gap is None else f"{entry.gap:+}" if entry.gap else "0",
    "Label": lambda entry: entry.label,
    "Age": lambda entry: "" if entry.age is None else f"{round(entry.age, 1):g}",
    "Site": lambda entry: entry.site,
    "Scanner": lambda entry: entry.scanner,
    "Split": lambda entry: entry.split,
}
_HINTS = {
    "Row": "The line of the table",
    "Gap, days": "From the row's visit to the scan; negative where the scan came first",
}


class _Texts(QAbstractTableModel):
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.headings)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        text = self.rows[index.row()][index.column()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return text and plain_tooltip(text)
        return text if role == Qt.ItemDataRole.DisplayRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.headings):
            return None
        if role == Qt.ItemDataRole.ToolTipRole:
            return _HINTS.get(self.headings[section])
        return self.headings[section] if role == Qt.ItemDataRole.DisplayRole else None


class Preview(QTableView):
    """Only the rows in sight are drawn, so a cohort's size costs nothing."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.texts = _Texts(self)
        self.setModel(self.texts)
        self.setAccessibleName(name)
        show_as_rows(self, padding=8)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        header = self.horizontalHeader()
        header.setResizeContentsPrecision(50)
        header.setStretchLastSection(True)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)

    def show_joined(self, cohort: Cohort, hidden: bool) -> None:
        """A column that is empty throughout is not shown. Paths and dates may name a patient."""
        columns = {title: list(map(cell, cohort.entries)) for title, cell in _CELLS.items()}
        if hidden:
            columns |= {"Scan": _numbered(len(cohort.entries)), "Row": [], "Visit": []}
        self._show({title: cells for title, cells in columns.items() if any(cells)})

    def show_left_out(self, cohort: Cohort, hidden: bool) -> None:
        names = [exclusion.name for exclusion in cohort.exclusions]
        reasons = [exclusion.reason for exclusion in cohort.exclusions]
        if hidden:
            names, reasons = _numbered(len(names)), [text.partition(":")[0] for text in reasons]
        self._show({"Scan": names, "Why it is left out": reasons})

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._fit()

    def _show(self, columns: dict[str, list[str]]) -> None:
        self.texts.beginResetModel()
        self.texts.headings = list(columns)
        self.texts.rows = list(zip(*columns.values(), strict=True))
        self.texts.endResetModel()
        self._fit()

    def _fit(self) -> None:
        """The scans' names take what room the other columns leave."""
        header = self.horizontalHeader()
        widths = [
            max(self.sizeHintForColumn(column), header.sectionSizeHint(column)) + 6
            for column in range(len(self.texts.headings))
        ]
        if widths:
            widths[0] = min(widths[0], max(self.viewport().width() - sum(widths[1:]), _SCAN_PIXELS))
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width)


def _numbered(count: int) -> list[str]:
    return [f"Scan {number}" for number in range(1, count + 1)]
