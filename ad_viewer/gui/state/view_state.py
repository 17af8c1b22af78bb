"""What is being looked at, and how: the scan, the crosshair, the contrast."""

from typing import Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.drawing.sections import Space, auto_window
from ad_viewer.analysis.findings import Tool
from ad_viewer.gui.state.beside.companion import Companion
from ad_viewer.imaging.scan import PLANES, Array, Plane, Scan

Layout = Literal["planes", "single", "pair", "lightbox", "features"]


class ViewState(QObject):
    space_changed = Signal()  # another scan, frame or grid
    cursor_moved = Signal()
    contrast_changed = Signal()
    options_changed = Signal()  # layout, plane, convention or tool
    zoom_reset = Signal()
    jumped = Signal()  # the crosshair was sent to a place, which a zoomed view may not show

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.space: Space | None = None
        self.acquired: Space | None = None
        self.aligned: Space | None = None
        self.cursor = np.zeros(3)  # in the scan's world, so it stays put when the grid changes
        self.frame = 0
        self.window = (0.0, 1.0)
        self.explored = False  # once the user has moved, a result must not move the view
        self.layout: Layout = "planes"
        self.plane: Plane = "coronal"  # the one that keys, the lightbox and a single view act on
        self.large_plane: Plane = "coronal"  # until a model says otherwise: it shows the hippocampi
        self.radiological = True
        self.crosshair = True
        self.tool: Tool | None = None  # what a drag measures; without one it moves the crosshair
        self.companion: Companion | None = None
        self.flickered = False  # the scan and its companion have changed places

    @property
    def scan(self) -> Scan | None:
        return self.space.scan if self.space else None

    @property
    def is_aligned(self) -> bool:
        return self.space is not None and self.space is self.aligned

    @property
    def shows_slices(self) -> bool:
        """Whether the layout has views that can be measured on."""
        return self.layout in ("planes", "single", "pair")

    @property
    def only_plane(self) -> Plane | None:
        """The plane of a scan that is one slice."""
        flat = [plane for plane in PLANES if self.space and self.space.count(plane) == 1]
        return flat[-1] if flat else None

    def show_scan(self, scan: Scan | None) -> None:
        self.space = self.acquired = Space.acquired(scan) if scan else None
        self.aligned, self.frame, self.explored = None, 0, False
        self.companion, self.flickered, self.tool = None, False, None
        self.layout = "planes" if self.layout == "pair" else self.layout
        if self.space:
            self.cursor = self.space.to_world(np.floor(self.space.centre))
            self.window = auto_window(self.space.scan)
            self.plane = self.only_plane or self.large_plane
        self.zoom_reset.emit()
        self.space_changed.emit()
        self.options_changed.emit()

    def offer_alignment(self, aligned: Space | None) -> None:
        self.space = self.acquired if self.is_aligned else self.space
        self.aligned = aligned
        self.space_changed.emit()

    def set_aligned(self, wanted: bool) -> None:
        self._set_space(self.aligned if wanted and self.aligned else self.acquired)

    def _set_space(self, space: Space | None) -> None:
        if space is not self.space:
            self.space = space
            self.space_changed.emit()

    def set_companion(self, companion: Companion | None) -> None:
        """Another series brings its own slices along, and the scan is cut to match them."""
        if self.companion and self.space is self.companion.slices:
            self.space = self.aligned or self.acquired
        self.companion, self.flickered = companion, False
        if companion is None and self.layout == "pair":
            self.layout = "planes"
        self.space_changed.emit()
        self.options_changed.emit()

    def show_pair(self, companion: Companion | None = None) -> None:
        if companion and companion is not self.companion:
            self.set_companion(companion)
        if self.companion:
            self.explored = True
            self._set_space(self.companion.slices or self.space)
            self.set_options(layout="pair", plane=self.companion.plane or self.plane)

    def flicker(self) -> None:
        layout = self.layout if self.shows_slices else "single"
        self.set_options(flickered=not self.flickered, layout=layout, tool=None)

    def set_frame(self, frame: int) -> None:
        self.frame = frame
        self.space_changed.emit()

    def set_options(self, **options: object) -> None:
        for name, value in options.items():
            setattr(self, name, value)
        self.plane = self.only_plane or self.plane
        # The lightbox never shows the companion, and a measurement is always of the scan itself.
        self.flickered &= self.shows_slices and not self.tool
        if self.layout != "pair" and self.companion and self.space is self.companion.slices:
            self.set_aligned(True)  # thick slices serve only beside the series that has them
        self.options_changed.emit()

    def index(self, plane: Plane) -> int:
        return int(self.space.nearest_voxel(self.cursor)[PLANES.index(plane)]) if self.space else 0

    def move_to(self, voxel: Array) -> None:
        if self.space:
            self.cursor = self.space.to_world(self.space.nearest_voxel(self.space.to_world(voxel)))
            self.explored = True
            self.cursor_moved.emit()

    def jump_to(self, voxel: Array) -> None:
        self.move_to(voxel)
        self.jumped.emit()

    def go_to_slice(self, plane: Plane, index: int) -> None:
        if self.space:
            voxel = self.space.nearest_voxel(self.cursor)
            voxel[PLANES.index(plane)] = index
            self.move_to(voxel)

    def step(self, slices: int) -> None:
        self.go_to_slice(self.plane, self.index(self.plane) + slices)

    def drag_contrast(self, wider: float, darker: float, on_companion: bool = False) -> None:
        """Both are shares of the present width, so that any range of intensities feels alike."""
        if on_companion and self.companion and self.companion.own_window:
            self.companion.own_window = _dragged(self.companion.own_window, wider, darker)
        else:
            self.window = _dragged(self.window, wider, darker)
        self.contrast_changed.emit()

    def auto_contrast(self) -> None:
        if self.scan:
            self.window = auto_window(self.scan, self.frame)
            if self.companion and self.companion.own_window:
                self.companion.own_window = auto_window(self.companion.scan)
            self.contrast_changed.emit()


def _dragged(window: tuple[float, float], wider: float, darker: float) -> tuple[float, float]:
    low, high = window
    level = (low + high) / 2 + darker * (high - low)
    half = max((high - low) / 2 * float(np.exp(wider)), 1e-6 * abs(level), 1e-30)
    return level - half, level + half
