"""A ruler or an angle while it is being drawn."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.findings import Measurement, Point, Tool
from ad_viewer.gui.state.view_state import ViewState
from ad_viewer.imaging.scan import Plane

# What to do next, by the number of points that are set.
_STEPS: dict[Tool, tuple[str, ...]] = {
    "ruler": ("Drag from one end to the other.",) * 2,
    "angle": ("Click the end of one arm.", "Click the vertex.", "Click the end of the other arm."),
    "evans": (
        *("Scroll to where the frontal horns are widest, and drag across them.",) * 2,
        *("Now drag across the inside of the skull, where it is widest on this slice.",) * 2,
    ),
    "callosal": (
        "On the slice through the posterior commissure, click the roof of one lateral ventricle.",
        "Click the vertex, under the middle of the corpus callosum.",
        "Click the roof of the other ventricle.",
    ),
}


class Drawing(QObject):
    changed = Signal()
    finished = Signal(object)  # a Measurement

    def __init__(self, view: ViewState) -> None:
        super().__init__(view)
        self._view = view
        self.draft: Measurement | None = None  # its last point follows the mouse
        for signal in (view.space_changed, view.cursor_moved, view.options_changed):
            signal.connect(self._drop)

    @property
    def hint(self) -> str:
        tool, done = self._view.tool, len(self.draft.points) - 1 if self.draft else 0
        return f"{_STEPS[tool][done]} Esc ends." if tool else ""

    def set_point(self, plane: Plane, point: Point) -> None:
        tool, scan = self._view.tool, self._view.scan
        if not (tool and scan):
            return
        before = self.draft.points[:-1] if self.draft and self.draft.plane == plane else ()
        if before and before[-1] == point:
            return  # a double click would make a line of no length
        made = Measurement(tool, plane, (*before, point), self._view.is_aligned, scan.unit)
        self.draft = None if made.complete else replace(made, points=(*made.points, point))
        self.changed.emit()
        if made.complete:
            self.finished.emit(made)
            if tool in ("evans", "callosal"):  # one of these is all that a scan needs
                self._view.set_options(tool=None)

    def hover(self, plane: Plane, point: Point) -> None:
        if self.draft and self.draft.plane == plane:
            self.draft = replace(self.draft, points=(*self.draft.points[:-1], point))
            self.changed.emit()

    def _drop(self) -> None:
        self.draft = None
        self.changed.emit()
