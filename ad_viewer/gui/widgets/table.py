"""A read-only table of text."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QHeaderView, QTableWidget, QTableWidgetItem

from ad_viewer.gui.widgets.controls import plain_tooltip


class TextTable(QTableWidget):
    def __init__(self, headings: Sequence[str], stretch: int = 0) -> None:
        super().__init__()
        self.set_headings(headings)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setStyleSheet("QTableView::item { padding-right: 4px; }")
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        if headings:  # Qt 6.8 crashes on a column that is not there
            header.setSectionResizeMode(stretch, QHeaderView.ResizeMode.Stretch)

    def set_headings(self, headings: Sequence[str]) -> None:
        self.setColumnCount(len(headings))
        self.setHorizontalHeaderLabels(list(headings))

    def set_rows(self, rows: Sequence[Sequence[str]]) -> None:
        self.setRowCount(0)
        self.setRowCount(len(rows))
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                self.setItem(row, column, QTableWidgetItem(text))

    def mark_row(self, row: int, colour: str, tooltip: str, bold: bool = False) -> None:
        font = self.font()
        font.setBold(bold)
        for column in range(self.columnCount()):
            if item := self.item(row, column):
                item.setForeground(QColor(colour))
                item.setFont(font)
                item.setToolTip(plain_tooltip(tooltip))
