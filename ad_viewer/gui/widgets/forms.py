"""Small pieces for pages of controls."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.gui.widgets.controls import button, plain_label


class Chooser(QComboBox):
    """Scrolling the page past it must not relabel a class."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMinimumWidth(60)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def row_of(*widgets: QWidget) -> QHBoxLayout:
    """Side by side, pushed to the left."""
    row = QHBoxLayout()
    row.setSpacing(8)
    for widget in widgets:
        row.addWidget(widget)
    row.addStretch()
    return row


def empty(layout: QLayout) -> None:
    while (item := layout.takeAt(0)) is not None:
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(content)
    return area


def notice(
    text: str, role: str, detail: str = "", action: tuple[str, Callable[[], object]] | None = None
) -> QFrame:
    """A card with a sentence, what to do about it, and perhaps a button that does it."""
    card = QFrame()
    card.setProperty("role", "card")
    words = QVBoxLayout()
    words.setSpacing(2)
    for line, style in ((text, role), (detail, "muted")):
        if line:
            label = plain_label(line, style)
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            label.setMinimumWidth(1)  # a long path must not widen the window
            words.addWidget(label)
    row = QHBoxLayout(card)
    row.addLayout(words, 1)
    if action:
        row.addWidget(button(action[0].replace("&", "&&"), action[1]))
    return card


class Notices(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)

    def show_all(self, notices: Sequence[QWidget]) -> None:
        empty(self._column)
        for card in notices:
            self._column.addWidget(card)
        self._column.addStretch()
