"""What is drawn over the scan."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.drawing.outlining import AnatomyStyle, code_colours
from ad_viewer.analysis.drawing.sections import HEAT_OPACITY, HEAT_THRESHOLD
from ad_viewer.gui.state.analysis_state import AnalysisState

if TYPE_CHECKING:
    from ad_viewer.analysis.drawing.heatmap import Heatmap
    from ad_viewer.analysis.visits.change import LossMap
    from ad_viewer.anatomy.label_map import LabelMap
    from ad_viewer.imaging.scan import Array

_NEXT_STYLE: dict[AnatomyStyle, AnatomyStyle] = {"none": "outlines", "outlines": "fills"}


class OverlayState(QObject):
    heatmap_changed = Signal()
    labels_changed = Signal()
    standings_changed = Signal()  # perhaps: they follow the age and sex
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
        self.loss: LossMap | None = None  # since the earlier visit
        self.loss_wanted = False
        self.labels: LabelMap | None = None
        self.anatomy: AnatomyStyle = "none"
        self.structure: str | None = None  # the key of the standing that the user picked
        self._chosen_class: str | None = None  # None: disease, whatever the answer is
        self._drawn: tuple[object, ...] | None = None
        analysis.changed.connect(self._refresh)

    @property
    def class_name(self) -> str | None:
        result = self._analysis.scored
        return self._chosen_class or (result.heat_class if result else None)

    @property
    def filled(self) -> bool:
        """Fills take the heat's place: two washes of colour could not be told apart."""
        return self.labels is not None and self.anatomy in ("fills", "percentiles")

    @property
    def heat_shown(self) -> bool:
        return self.visible and not self.filled and not self.loss_shown

    @property
    def loss_shown(self) -> bool:
        return self.loss is not None and self.loss_wanted and not self.filled

    @property
    def label_colours(self) -> "Array":
        standings = self._analysis.result.standings if self._analysis.result else ()
        chosen = [n for each in standings if each.key == self.structure for n in each.numbers]
        return code_colours(self.anatomy, standings, chosen)

    def show_heat(self, shown: bool) -> None:
        self._wash(shown, visible=shown, loss_wanted=self.loss_wanted and not shown)

    def show_loss(self, shown: bool) -> None:
        """The heat stays off afterwards, so that two visits can be seen plain."""
        self._wash(shown, visible=False, loss_wanted=shown)

    def set_loss(self, loss: "LossMap | None") -> None:
        self.set_style(loss=loss, loss_wanted=False)

    def _wash(self, shown: bool, **style: bool) -> None:
        self.set_style(**style, anatomy="outlines" if shown and self.filled else self.anatomy)

    def show_anatomy(self, style: AnatomyStyle) -> None:
        self.set_style(anatomy=style)

    def next_anatomy(self) -> None:
        """Outlines, fills, nothing, and round again."""
        self.show_anatomy(_NEXT_STYLE.get(self.anatomy, "none"))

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
        self.standings_changed.emit()
        if self._analysis.labels is not self.labels:
            self.labels, self.structure = self._analysis.labels, None
            self.labels_changed.emit()
            self.style_changed.emit()
        result = self._analysis.scored
        if result is None:
            self._chosen_class = self.member = None
        # A change of age or sex leaves the heatmap as it is.
        wanted = (result.selection, result.fusion, self.class_name, self.member) if result else None
        if wanted != self._drawn:
            self._drawn = wanted
            self.heatmap = result.heatmap(self.class_name, self.member) if result else None
            self.heatmap_changed.emit()
