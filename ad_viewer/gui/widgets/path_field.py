"""A line for a file or folder, with its Browse button."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QLineEdit, QWidget

from ad_viewer.gui.widgets.controls import button


class PathField(QWidget):
    """Asks for a folder, or for a file where `kinds` gives the dialog's filter."""

    def __init__(self, title: str, hint: str, kinds: str = "") -> None:
        super().__init__()
        self._title, self._kinds = title, kinds
        self.line = QLineEdit(placeholderText=hint, clearButtonEnabled=True)
        self.line.setAccessibleName(title)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.line)
        row.addWidget(button("Browse…", self._browse))

    @property
    def path(self) -> Path | None:
        text = self.line.text().strip().strip('"')  # as Windows copies a path
        return Path(text).expanduser().absolute() if text else None

    def conceal(self, hidden: bool) -> None:
        """A path may name a patient."""
        modes = QLineEdit.EchoMode
        self.line.setEchoMode(modes.Password if hidden else modes.Normal)

    def _browse(self) -> None:
        dialog = QFileDialog(self, self._title, self.line.text(), self._kinds)
        modes = QFileDialog.FileMode
        dialog.setFileMode(modes.ExistingFile if self._kinds else modes.Directory)
        dialog.fileSelected.connect(self.line.setText)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
