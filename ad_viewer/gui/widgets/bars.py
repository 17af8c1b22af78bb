"""Class probabilities as bars."""

from collections.abc import Mapping
from itertools import zip_longest

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from ad_viewer.analysis.report.wording import percent
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import plain_label, show_text

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _Rows(QWidget):
    """Titled rows, each with a bar beside it."""

    row_height = 24

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._titles: list[str] = []
        self.in_line_with: list[str] = []  # other titles, whose bars start where these do
        self.setFixedHeight(0)

    def _set_rows(self, titles: list[str]) -> None:
        self._titles = titles
        self.setFixedHeight(self.row_height * len(titles))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics = self.fontMetrics()
        widest = max(map(metrics.horizontalAdvance, self._titles + self.in_line_with), default=0)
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


class MemberBars(QWidget):
    """Each member's bar, over what it looks at."""

    def __init__(self) -> None:
        super().__init__()
        self.members: dict[str, Mapping[str, float]] = {}
        self._bars: list[_StackedBar] = []
        self.notes: list[QLabel] = []
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(1)

    def set_members(
        self, members: Mapping[str, Mapping[str, float]], notes: Mapping[str, str]
    ) -> None:
        self.members, names = dict(members), list(members)
        while len(self._bars) < len(names):
            self._bars.append(_StackedBar())
            self.notes.append(plain_label(role="small"))
            self._column.addWidget(self._bars[-1])
            self._column.addWidget(self.notes[-1])
        for bar, note, name in zip_longest(self._bars, self.notes, names):
            bar.setVisible(name is not None)
            show_text(note, notes.get(name, ""))
            if name is not None:
                bar.in_line_with = names
                bar.set_member(name, members[name])


class _StackedBar(_Rows):
    """One member's probabilities, in the classes' colours."""

    row_height = 21

    def __init__(self) -> None:
        super().__init__()
        self._probabilities: Mapping[str, float] = {}

    def set_member(self, name: str, probabilities: Mapping[str, float]) -> None:
        self._probabilities = probabilities
        self._set_rows([name])

    def _paint_bar(self, painter: QPainter, row: int, box: QRectF) -> None:
        left = box.left()
        painter.setPen(QColor(theme.BACKGROUND))
        for index, (name, value) in enumerate(self._probabilities.items()):
            part = QRectF(left, box.top() + 2, value * box.width(), box.height() - 4)
            painter.fillRect(part.adjusted(0, 0, -1, 0), QColor(theme.class_colour(index)))
            for text in (f"{name} {percent(value)}", percent(value)):
                if self.fontMetrics().horizontalAdvance(text) + 4 < part.width():
                    painter.drawText(part, Qt.AlignmentFlag.AlignCenter, text)
                    break
            left = part.right()
