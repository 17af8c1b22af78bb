"""Class probabilities as bars."""

from collections.abc import Mapping

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ad_viewer.analysis.report.wording import percent
from ad_viewer.gui.widgets import theme

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _Rows(QWidget):
    """Titled rows, each with a bar beside it."""

    row_height = 24

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._titles: list[str] = []
        self.setFixedHeight(0)

    def _set_rows(self, titles: list[str]) -> None:
        self._titles = titles
        self.setFixedHeight(self.row_height * len(titles))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics = self.fontMetrics()
        widest = max((metrics.horizontalAdvance(title) for title in self._titles), default=0)
        left = min(widest + 2, self.width() // 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row, title in enumerate(self._titles):
                top = row * self.row_height
                painter.setPen(QColor(theme.TEXT))
                title = metrics.elidedText(title, Qt.TextElideMode.ElideRight, left)
                painter.drawText(QRectF(0, top, left, self.row_height), _LEFT, title)
                bar = QRectF(left + 8, top, self.width() - left - 8, self.row_height)
                self._paint_bar(painter, row, bar)

    def _paint_bar(self, painter: QPainter, row: int, box: QRectF) -> None:
        raise NotImplementedError


class ProbabilityBars(_Rows):
    """One bar a class."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.probabilities: dict[str, float] = {}

    def set_probabilities(
        self, probabilities: Mapping[str, float], titles: Mapping[str, str] | None = None
    ) -> None:
        """`probabilities` is in the bundle's class order; `titles` renames classes for display."""
        self.probabilities = dict(probabilities)
        self._set_rows([(titles or {}).get(name, name) for name in probabilities])
        values = zip(self._titles, probabilities.values(), strict=True)
        self.setAccessibleName(", ".join(f"{title} {percent(value)}" for title, value in values))

    def _paint_bar(self, painter: QPainter, row: int, box: QRectF) -> None:
        value = list(self.probabilities.values())[row]
        painter.drawText(box, _RIGHT, percent(value))
        track = box.adjusted(0, 6, -self.fontMetrics().horizontalAdvance(">99% "), -6)
        painter.setPen(Qt.PenStyle.NoPen)
        for share, colour in ((1.0, theme.CONTROL), (value, theme.class_colour(row))):
            painter.setBrush(QColor(colour))
            painter.drawRoundedRect(track.adjusted(0, 0, (share - 1) * track.width(), 0), 3, 3)


class MemberBars(_Rows):
    """One stacked bar a member, in the classes' colours."""

    row_height = 21

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.members: dict[str, Mapping[str, float]] = {}

    def set_members(self, members: Mapping[str, Mapping[str, float]]) -> None:
        self.members = dict(members)
        self._set_rows(list(members))

    def _paint_bar(self, painter: QPainter, row: int, box: QRectF) -> None:
        left = box.left()
        painter.setPen(QColor(theme.BACKGROUND))
        for index, (name, value) in enumerate(list(self.members.values())[row].items()):
            part = QRectF(left, box.top() + 2, value * box.width(), box.height() - 4)
            painter.fillRect(part.adjusted(0, 0, -1, 0), QColor(theme.class_colour(index)))
            for text in (f"{name} {percent(value)}", percent(value)):
                if self.fontMetrics().horizontalAdvance(text) + 4 < part.width():
                    painter.drawText(part, Qt.AlignmentFlag.AlignCenter, text)
                    break
            left = part.right()
