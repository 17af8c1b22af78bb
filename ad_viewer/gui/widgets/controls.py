"""Small makers of the widgets that every window uses."""

import html
from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QMargins, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QComboBox, QLabel, QMessageBox, QPushButton, QWidget

from ad_viewer.gui.widgets import theme


def draw_text(
    painter: QPainter, box: QRectF, align: Qt.AlignmentFlag, text: str, colour: str
) -> None:
    """With a shadow, to stay legible over bright tissue."""
    for offset, pen in ((1, theme.CANVAS), (0, colour)):
        painter.setPen(QColor(pen))
        painter.drawText(box.translated(offset, offset), align, text)


def plain_label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    """A label that never reads its text as markup.

    Roles: title, headline, doubt, heading, strong, muted, small, chosen, good, warning, error.
    """
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(wrap)
    label.setProperty("role", role)
    return label


def set_role(widget: QWidget, role: str) -> None:
    """Restyle a widget that may already be showing."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def show_text(label: QLabel, text: str) -> None:
    """A label without text takes no room."""
    label.setText(text)
    label.setVisible(bool(text))


def button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    """Roles: primary, link, grade."""
    made = QPushButton(text)
    made.setProperty("role", role)
    made.clicked.connect(lambda: on_click())
    return made


def fill_combo(combo: QComboBox, titles: Mapping[Any, str], current: object) -> None:
    """Offer `titles`, each with its key as the item's data."""
    offered = {combo.itemData(row): combo.itemText(row) for row in range(combo.count())}
    if list(offered.items()) != list(titles.items()):  # refilling would disturb an open list
        combo.clear()
        combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        for key, title in titles.items():
            combo.addItem(title, key)
    combo.setCurrentIndex(list(titles).index(current))


def fit_screen(window: QWidget, width: int, height: int) -> None:
    """Leave room for the frame, whose size is unknown until the window shows."""
    room = window.screen().availableSize().shrunkBy(QMargins(4, 36, 4, 4))
    window.resize(room.boundedTo(QSize(width, height)))


def plain_tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so a user's text has to be escaped."""
    return f"<qt>{html.escape(text)}</qt>"


def show_error(parent: QWidget, title: str, text: str) -> QMessageBox:
    """Open a message over `parent` without blocking the caller."""
    box = QMessageBox(QMessageBox.Icon.Warning, title, "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
    return box


def question(parent: QWidget, text: str) -> QMessageBox:
    """With Cancel as its default. The caller adds the other answers, and opens it."""
    box = QMessageBox(QMessageBox.Icon.Question, "AD Viewer", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.finished.connect(box.deleteLater)
    return box


def confirm(
    parent: QWidget, text: str, verb: str, then: Callable[[], object], details: str = ""
) -> None:
    box = question(parent, text)
    box.setIcon(QMessageBox.Icon.Warning)
    box.setInformativeText(details)
    box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole).clicked.connect(lambda: then())
    box.open()
