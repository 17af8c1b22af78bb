"""The look that all tables share, and a read-only table of text."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QFrame,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
)

from ad_viewer.gui.widgets.controls import plain_tooltip

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()


def show_as_rows(table: QTableView, padding: int = 10) -> None:
    """Single lines without a grid, chosen whole. `padding` is in pixels."""
    table.setSelectionBehavior(table.SelectionBehavior.SelectRows)
    table.setFrameShape(QFrame.Shape.NoFrame)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + padding)
    header = table.horizontalHeader()
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    header.setHighlightSections(False)


class Eliding(QStyledItemDelegate):
    """Shortens one column's text at another place than the rest."""

    def __init__(self, table: QTableView, where: Qt.TextElideMode) -> None:
        super().__init__(table)
        self._where = where

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.textElideMode = self._where


class TextTable(QTableWidget):
    def __init__(self, headings: Sequence[str], stretch: int = 0) -> None:
        super().__init__()
        self.set_headings(headings)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        show_as_rows(self)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setStyleSheet("QTableView::item { padding-right: 4px; }")
        header = self.horizontalHeader()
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
