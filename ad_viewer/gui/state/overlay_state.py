"""What is drawn over the scan."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.sections import HEAT_OPACITY, HEAT_THRESHOLD
from ad_viewer.gui.state.analysis_state import AnalysisState

if TYPE_CHECKING:
    from ad_viewer.analysis.heatmap import Heatmap


class OverlayState(QObject):
    heatmap_changed = Signal()
    style_changed = Signal()

    def __init__(self, analysis: AnalysisState) -> None:
        super().__init__(analysis)
        self._analysis = analysis
        self.heatmap: Heatmap | None = None
        self.member: str | None = None  # None: all members, fused
        self.visible = True
        self.opacity = HEAT_OPACITY
        self.threshold = HEAT_THRESHOLD
        self.template = False
        self._chosen_class: str | None = None  # None: whichever the answer is
        self._drawn: tuple[object, ...] | None = None
        analysis.changed.connect(self._refresh)

    @property
    def class_name(self) -> str | None:
        result = self._analysis.scored
        return self._chosen_class or (result.label if result else None)

    def set_class(self, name: str) -> None:
        self._chosen_class = name
        self._refresh()

    def set_member(self, name: str | None) -> None:
        self.member = name
        self._refresh()

    def set_style(self, **style: object) -> None:
        for name, value in style.items():
            setattr(self, name, value)
        self.style_changed.emit()

    def _refresh(self) -> None:
        result = self._analysis.scored
        if result is None:
            self._chosen_class = self.member = None
        # A change of age, or of fusion with the same answer, leaves the heatmap as it is.
        wanted = (result.selection, self.class_name, self.member) if result else None
        if wanted != self._drawn:
            self._drawn = wanted
            self.heatmap = result.heatmap(self.class_name, self.member) if result else None
            self.heatmap_changed.emit()
