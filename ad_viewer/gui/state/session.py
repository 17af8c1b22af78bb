"""One open scan: ties the view, the analysis and the overlay together. It holds no widget."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.drawing.sections import Space
from ad_viewer.analysis.findings import Findings
from ad_viewer.gui.state.analysis_state import AnalysisState, HeadStart, Preset
from ad_viewer.gui.state.beside.comparison import Comparison
from ad_viewer.gui.state.beside.series import OtherSeries
from ad_viewer.gui.state.captions import file_name
from ad_viewer.gui.state.layers import Layers
from ad_viewer.gui.state.loader import Loaded, Loader
from ad_viewer.gui.state.overlay_state import OverlayState
from ad_viewer.gui.state.reading.drawing import Drawing
from ad_viewer.gui.state.reading.findings_state import FindingsState
from ad_viewer.gui.state.reading.look_ahead import LookAhead
from ad_viewer.gui.state.settings import open_settings
from ad_viewer.gui.state.view_state import ViewState
from ad_viewer.imaging.finding.opening import needs_search
from ad_viewer.imaging.scan import Plane

if TYPE_CHECKING:
    from ad_viewer.anatomy.standings import Standing
    from ad_viewer.imaging.slicing.views import Level

_HIDE_IDENTITY = "view/hide_identity"


@dataclass(frozen=True)
class _Opening:
    source: str
    model: Path
    preset: Preset | None
    analysing: bool  # whether the worker was given it at once
    earlier: str | None = None  # a visit to compare it with
    head_start: HeadStart | None = None


class Session(QObject):
    changed = Signal()  # the source, the model or the state of reading
    opened = Signal()  # another scan is on show
    identity_switched = Signal()
    leaving = Signal()  # the scan on show is about to go

    def __init__(self, model: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.model = model
        self.source: str | None = None  # of the scan on show
        self.from_dicom = False
        self.identity_hidden = bool(open_settings().value(_HIDE_IDENTITY, False, bool))
        self._opening: _Opening | None = None
        self._unreadable: tuple[str, str] | None = None  # a source, and why
        self.view = ViewState(self)
        self.analysis = AnalysisState(self)
        self.overlay = OverlayState(self.analysis)
        self.layers = Layers(self.view, self.overlay)
        self.findings, self.drawing = FindingsState(self), Drawing(self.view)
        self.drawing.finished.connect(self.findings.add_measurement)
        self.comparison = Comparison(self.view, self.analysis, self.overlay)
        self.comparison.is_later.connect(lambda later: self.open(later, earlier=self.source))
        self.series = OtherSeries(self.view)
        self.ahead = LookAhead(self.analysis)
        self.loader = Loader(self, self._show_read, self._give_up)
        self.analysis.changed.connect(self._follow_result)
        self.view.cursor_moved.connect(self.analysis.dismiss_notice)  # it was about that slice

    @property
    def reading(self) -> bool:
        return self.loader.busy

    @property
    def failure(self) -> str:
        """Why the last open failed; empty if it did not."""
        if not self._unreadable:
            return ""
        source, why = self._unreadable
        return f"{'That' if self.identity_hidden else file_name(source)} cannot be opened. {why}"

    def dismiss_failure(self) -> None:
        self._unreadable = None
        self.changed.emit()

    def hide_identity(self, hidden: bool) -> None:
        self.identity_hidden = hidden
        open_settings().setValue(_HIDE_IDENTITY, hidden)
        self.identity_switched.emit()

    def open(
        self,
        source: str,
        preset: Preset | None = None,
        model: Path | None = None,
        earlier: str | None = None,
    ) -> None:
        """A scan on show stays, with its result, until the next one has been read.

        The window and the worker each read a file, so neither waits for the other.
        """
        at_once = self.view.scan is None and not needs_search(source)
        self._opening = opening = _Opening(source, model or self.model, preset, at_once, earlier)
        self._unreadable = None
        if prepared := self.ahead.take(opening.model, source):
            self.loader.abandon()
            self._opening = replace(opening, analysing=False, head_start=prepared[1])
            return self._show_read(prepared[0])
        self.loader.load(source)
        if self.view.scan is None:
            self.analysis.analyse(opening.model, source if at_once else None, preset=preset)
        elif not needs_search(source):
            self._opening = replace(
                opening, head_start=self.analysis.prepare(opening.model, source)
            )
        self.changed.emit()

    def use_model(self, model: Path) -> None:
        self.model = model
        if self._opening:
            self._opening = replace(
                self._opening, model=model, preset=None, analysing=False, head_start=None
            )
        self.analysis.analyse(model, self.source, same_scan=True)
        self.changed.emit()

    def close_scan(self) -> None:
        self.loader.abandon()
        self._leave_scan()
        self.source, self.from_dicom, self._opening, self._unreadable = None, False, None, None
        self.analysis.analyse(self.model, None)
        self.changed.emit()

    def close(self) -> None:
        self.analysis.worker.close()
        for part in (self, self.comparison, self.series, self.ahead):
            part.loader.stop()

    def show_beside(self) -> None:
        """Side by side; once there, on to the other companion if there are two."""
        view, series = self.view, self.series.companion
        to_series = (view.companion is series) != (view.layout == "pair")
        if series and (to_series or not self.comparison.companion):
            view.show_pair(series)
        else:
            self.comparison.show()

    def close_beside(self) -> None:
        series_shown = self.series.companion and self.view.companion is self.series.companion
        (self.series if series_shown else self.comparison).close()
        self.view.set_companion(self.comparison.companion or self.series.companion)

    def on_redraw(self, slot: Callable[[], object]) -> None:
        """Call `slot` whenever a drawn slice goes out of date."""
        view, overlay = self.view, self.overlay
        for signal in (
            *(view.space_changed, view.cursor_moved, view.contrast_changed, view.options_changed),
            *(overlay.heatmap_changed, overlay.style_changed, self.analysis.changed),
        ):
            signal.connect(slot)

    def _leave_scan(self) -> None:
        """Nothing of the last scan may ever meet the next."""
        self.leaving.emit()
        self.comparison.close()
        self.series.close()
        self.findings.show(Findings())
        self.view.show_scan(None)

    def _show_read(self, loaded: Loaded) -> None:
        opening, self._opening = self._opening, None
        assert opening
        self._leave_scan()
        self.source, self.from_dicom, self.model = loaded.source, loaded.from_dicom, opening.model
        if not (opening.analysing and opening.source == self.source):
            self.analysis.analyse(
                self.model, self.source, preset=opening.preset, head_start=opening.head_start
            )
        self.view.show_scan(loaded.scan)
        self._follow_result()
        if opening.earlier:
            self.comparison.start(opening.earlier)
        self.changed.emit()
        self.opened.emit()

    def _give_up(self, why: str) -> None:
        assert self._opening
        self._unreadable = (self._opening.source, why) if why else None
        self._opening = None
        if self.view.scan is None:
            self.analysis.analyse(self.model, None)
        self.changed.emit()

    def _follow_result(self) -> None:
        view, result = self.view, self.analysis.result
        if view.scan is None or (result is None) == (view.aligned is None):
            return
        aligned = Space.aligned(view.scan, result) if result else None
        if aligned is not view.aligned:
            view.explored &= (
                not view.is_aligned
            )  # a retry or another model leads back to its slices
            view.offer_alignment(aligned)
            if (scored := self.analysis.scored) and not view.explored:
                self.go_to_heat()
                if scored.label == scored.manifest.classes[0] and scored.manifest.ordered:
                    self._centre_crosshair()

    def _centre_crosshair(self) -> None:
        """In a scan judged normal, a crosshair on the warmest spot would read as a finding."""
        if space := self.view.space:
            self.view.jump_to(space.slice_centre(self.view.plane, self.view.index(self.view.plane)))

    def go_to_heat(self) -> None:
        """Put the crosshair on the hottest spot, and make its plane the large one."""
        result, heatmap, space = self.analysis.scored, self.overlay.heatmap, self.view.aligned
        if not (result and heatmap and space):
            return
        from ad_viewer.analysis.drawing.regions import hottest_spot

        level, voxel = hottest_spot(space, heatmap, result.selection)
        self.view.set_aligned(True)
        self.view.set_options(plane=level.plane, large_plane=level.plane)
        self.view.jump_to(voxel)

    def go_to_structure(self, standing: "Standing") -> None:
        """Put the crosshair in it, and draw it so that it stands out."""
        overlay, space = self.overlay, self.view.space
        if not (overlay.labels and space):
            return
        style = "outlines" if overlay.anatomy == "none" else overlay.anatomy
        overlay.set_style(structure=standing.key, anatomy=style)
        # The middle of a pair would lie in neither.
        first = list(standing.numbers[:1])
        if first and (point := overlay.labels.heart_of(first)) is not None:
            self.view.jump_to(space.to_voxel(point))

    def go_to_level(self, level: "Level") -> None:
        self.view.set_aligned(True)
        self.view.set_options(plane=level.plane)
        self.view.go_to_slice(level.plane, level.index)

    def level_marks(self, plane: Plane) -> dict[int, bool]:
        """The shown slices on which the model's levels are centred -> whether it is selected."""
        result, selection = self.analysis.scored, set(self.analysis.selection)
        marks: dict[int, bool] = {}
        for level in result.covered if result and self.view.aligned else ():
            if level.plane == plane:
                index = self._slice_of(level)
                marks[index] = marks.get(index, False) or level in selection
        return marks

    def _slice_of(self, level: "Level") -> int:
        space, aligned = self.view.space, self.view.aligned
        if space is None or aligned is None or space is aligned:
            return level.index
        centre = aligned.to_world(aligned.slice_centre(level.plane, level.index))
        return int(space.nearest_voxel(centre)[level.axis])

    def choose_current_slice(self, toggle: bool) -> None:
        """Score the slice on show alone, or add it to the selection or take it out."""
        result, plane = self.analysis.scored, self.view.plane
        if result is None or self.view.aligned is None:
            return
        index = self.view.index(plane)
        if here := {x for x in result.covered if x.plane == plane and self._slice_of(x) == index}:
            now = set(self.analysis.selection)
            self.analysis.select((now - here if here & now else now | here) if toggle else here)
            return
        levels = [x for x in result.covered if x.plane == plane]
        trained = [x for x in result.manifest.slicing.levels if x.plane == plane]
        if any(self._slice_of(level) == index for level in trained):
            notice = "This scan does not cover enough of this level to score it."
        elif trained:
            notice = "The model was not trained on this level, so it cannot score it."
        else:
            notice = f"The model was not trained on {plane} slices."
        at = self.view.aligned.nearest_voxel(self.view.cursor)
        nearest = min(levels or result.covered, key=lambda x: abs(x.index - at[x.axis]))
        self.analysis.tell(notice, nearest)

    def accept_offer(self, add: bool) -> None:
        if level := self.analysis.offer:
            self.analysis.select([level, *(self.analysis.selection if add else ())])
            self.go_to_level(level)
