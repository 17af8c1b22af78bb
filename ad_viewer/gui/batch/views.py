"""The two ways to look through a batch's rows: a table, and a contact sheet of alignments."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap
from PySide6.QtWidgets import (
    QFrame,
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from ad_viewer.analysis.batch.thumbnail import SIDE
from ad_viewer.gui.batch.results_model import STATUS_COLOURS, ResultsModel
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.table import Eliding, Index, show_as_rows

MARGIN = 5


class ResultsTable(QTableView):
    def __init__(self, rows: ResultsModel) -> None:
        super().__init__()
        self._rows = rows
        self.setModel(rows)
        show_as_rows(self, padding=8)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setAlternatingRowColors(True)
        # From the left, so that the file's name stays.
        self.setItemDelegateForColumn(0, Eliding(self, Qt.TextElideMode.ElideLeft))
        self.horizontalHeader().setStretchLastSection(True)
        self.setSortingEnabled(True)
        self.sortByColumn(0, Qt.SortOrder.AscendingOrder)

    def fit_columns(self) -> None:
        """From the headings alone: measuring cells would cost more with every row."""
        width = self.fontMetrics().horizontalAdvance
        for index, column in enumerate(self._rows.columns[:-1]):
            self.showColumn(index)  # a hidden one would keep its old width
            texts = [column.widest, *column.heading.splitlines()]
            self.setColumnWidth(index, max(map(width, texts)) + 16)
        self.hide_empty_columns()

    def hide_empty_columns(self) -> None:
        for index, column in enumerate(self._rows.columns):
            self.setColumnHidden(index, column.optional and index not in self._rows.filled)


class ContactSheet(QListView):
    """Loads only the pictures in sight."""

    def __init__(self, rows: ResultsModel) -> None:
        super().__init__()
        self.setModel(rows)
        self.setItemDelegate(_TileDelegate(self, rows))
        self.setFlow(self.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(self.ResizeMode.Adjust)
        self.setLayoutMode(self.LayoutMode.Batched)
        self.setBatchSize(1000)
        self.setUniformItemSizes(True)
        self.setFrameShape(QFrame.Shape.NoFrame)


class _TileDelegate(QStyledItemDelegate):
    def __init__(self, parent: ContactSheet, rows: ResultsModel) -> None:
        super().__init__(parent)
        self._rows = rows

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(3 * SIDE + 2 * MARGIN, SIDE + option.fontMetrics.height() + 3 * MARGIN)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        record = self._rows.record(index.row())
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(theme.SELECTED))
        picture = QRect(option.rect.x() + MARGIN, option.rect.y() + MARGIN, 3 * SIDE, SIDE)
        painter.fillRect(picture, QColor(theme.CANVAS))
        painter.setPen(QColor(theme.MUTED))
        if record.get("alignment"):
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(picture, QPixmap(record["alignment"]))
        else:
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            text = record["reason"] or "No alignment to show."
            painter.drawText(picture.adjusted(MARGIN, 0, -MARGIN, 0), flags, text)

        metrics = option.fontMetrics
        caption = QRect(picture.x(), picture.bottom() + MARGIN, picture.width(), metrics.height())
        scored = record["status"] == "scored"
        grade = f"Quality {record['quality']}" if scored and record["quality"] else record["status"]
        doubtful = scored and record["quality"] == "B"
        painter.setPen(QColor(theme.WARNING if doubtful else STATUS_COLOURS[record["status"]]))
        painter.drawText(caption, Qt.AlignmentFlag.AlignRight, grade)
        room = caption.width() - metrics.horizontalAdvance(grade) - 2 * MARGIN
        name = metrics.elidedText(index.data(), Qt.TextElideMode.ElideLeft, room)
        painter.setPen(QColor(theme.TEXT))
        painter.drawText(caption, Qt.AlignmentFlag.AlignLeft, name)
        painter.restore()
