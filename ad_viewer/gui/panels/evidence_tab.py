"""Where the model's answer comes from: which regions, and which slices."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from ad_viewer.gui.panels.regions_part import RegionsPart
from ad_viewer.gui.panels.slices_part import SlicesPart
from ad_viewer.gui.state.session import Session


class EvidenceTab(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.slices, self.regions = SlicesPart(session), RegionsPart(session)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.slices)
        column.addWidget(self.regions, 1)
