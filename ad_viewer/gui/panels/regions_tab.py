"""The atlas regions that the model saw, with their heat."""

from PySide6.QtWidgets import QVBoxLayout

from ad_viewer.analysis.regions import (
    REGIONS_NOTE,
    RegionHeat,
    region_headings,
    region_heats,
    region_row,
)
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.controls import plain_label
from ad_viewer.gui.widgets.lazy_panel import Panel
from ad_viewer.gui.widgets.table import TextTable

_HINT = "Regions come from a template and are approximate. Click one to go to its hottest spot."


class RegionsTab(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session.overlay.heatmap_changed)
        self._session = session
        self.regions: list[RegionHeat] = []
        self.title = plain_label(role="heading")
        self.table = TextTable(("Region",))
        self.table.cellClicked.connect(self._jump)
        self.table.cellActivated.connect(self._jump)
        column = QVBoxLayout(self)
        column.addWidget(self.title)
        column.addWidget(self.table, 1)
        column.addWidget(plain_label(f"{REGIONS_NOTE} {_HINT}", "muted"))

    def refresh(self) -> None:
        result, overlay = self._session.analysis.scored, self._session.overlay
        if not (result and overlay.heatmap):
            return
        lead = "Evidence" if overlay.heatmap.has_evidence else "No evidence"
        self.title.setText(
            f"{lead} for {overlay.class_name}, from {overlay.member or 'all networks'}"
        )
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
            view.move_to(view.aligned.to_voxel(region.spots[side]))
