"""Small pieces that the training windows share."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QFileDialog,
    QMessageBox,
    QWidget,
)


class WizardPage(QWidget):
    """A step of the wizard."""

    changed = Signal()
    title = ""
    intro = ""

    @property
    def complete(self) -> bool:
        return True

    def enter(self) -> None:
        """Catch up with the pages before it."""


def question(parent: QWidget, text: str) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Question, "AD Viewer", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.finished.connect(box.deleteLater)
    return box


def confirm(parent: QWidget, text: str, verb: str, then: Callable[[], object]) -> None:
    box = question(parent, text)
    box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole).clicked.connect(lambda: then())
    box.open()


def ask_to_save(parent: QWidget, title: str, name: str, chosen: Callable[[str], object]) -> None:
    suffix = name.rpartition(".")[2]
    dialog = QFileDialog(parent, title, "", f"*.{suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(name)
    dialog.fileSelected.connect(chosen)
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()
