"""Asks which of a folder's scans to open."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from ad_viewer.gui.widgets.controls import plain_label
from ad_viewer.gui.widgets.table import TextTable
from ad_viewer.imaging.formats.opening import Candidate

_T1_NAMES = ("t1", "mpr", "spgr", "bravo")


class SeriesChooser(QDialog):
    chosen = Signal(str)

    def __init__(self, candidates: list[Candidate], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose a scan")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(680, 400)
        self.table = TextTable(("Scan", "Description", "Slices"), stretch=1)
        self.table.set_rows([(one.name, one.description, one.slices) for one in candidates])
        # Only where the highlight starts: whether a scan is a T1 is judged from its voxels.
        likely = (
            row
            for row, one in enumerate(candidates)
            if any(name in one.description.lower() for name in _T1_NAMES)
        )
        self.table.selectRow(next(likely, 0))
        self.table.doubleClicked.connect(self.accept)
        kind = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kind.Open | kind.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: self.chosen.emit(candidates[self.table.currentRow()].source))

        column = QVBoxLayout(self)
        column.addWidget(plain_label(f"This folder holds {len(candidates)} scans."))
        column.addWidget(self.table)
        column.addWidget(self.buttons)
