"""The structures that the model saw, with their heat."""

from PySide6.QtWidgets import QVBoxLayout

from ad_viewer.analysis.drawing.regions import (
    REGIONS_NOTE,
    RegionHeat,
    region_headings,
    region_heats,
    region_row,
)
from ad_viewer.analysis.report.volume_wording import MEASURING, no_volumes
from ad_viewer.analysis.report.wording import evidence_for
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.controls import plain_label, show_text
from ad_viewer.gui.widgets.lazy_panel import Panel
from ad_viewer.gui.widgets.table import TextTable

_HINT = "Regions are the scan's own outlines. Click one to go to its hottest spot."


class RegionsPart(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session.overlay.heatmap_changed, session.analysis.changed)
        self._session = session
        self.regions: list[RegionHeat] = []
        self.title = plain_label(role="heading")
        self.note = plain_label(role="muted")
        self.table = TextTable(("Region",))
        self.table.setMinimumHeight(190)
        self.table.cellClicked.connect(self._jump)
        self.table.cellActivated.connect(self._jump)
        column = QVBoxLayout(self)
        column.addWidget(self.title)
        column.addWidget(self.table, 1000)
        column.addWidget(self.note)
        column.addStretch(1)

    def refresh(self) -> None:
        result, overlay = self._session.analysis.scored, self._session.overlay
        if not (result and overlay.heatmap):
            return
        lead = "Evidence" if overlay.heatmap.has_evidence else "No evidence"
        self.title.setText(
            f"{lead} {evidence_for(overlay.heatmap)}, from {overlay.member or 'all members'}"
        )
        if why := no_volumes(result):
            why = f"Regions need the scan's own outlines, and it has none. {why}"
        waiting = self._session.analysis.measuring
        show_text(self.note, MEASURING if waiting else why or f"{REGIONS_NOTE} {_HINT}")
        self.table.setVisible(not why)
        self.regions = region_heats(result, overlay.heatmap)
        self.table.set_headings(region_headings(result))
        self.table.set_rows([region_row(region, result) for region in self.regions])

    def _jump(self, row: int, column: int) -> None:
        result, view, region = self._session.analysis.scored, self._session.view, self.regions[row]
        if result and view.aligned:
            side = region_headings(result)[column]
            if side not in region.spots:
                side = max(region.heat, key=region.heat.__getitem__)
            view.set_aligned(True)
            view.jump_to(view.aligned.to_voxel(region.spots[side]))
