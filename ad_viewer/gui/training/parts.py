"""Small pieces that the training windows share."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QFileDialog,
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


def ask_to_save(parent: QWidget, title: str, name: str, chosen: Callable[[str], object]) -> None:
    suffix = name.rpartition(".")[2]
    dialog = QFileDialog(parent, title, "", f"*.{suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(name)
    dialog.fileSelected.connect(chosen)
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()
