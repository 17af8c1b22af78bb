"""What is being looked at, and how: the scan, the crosshair, the contrast."""

from typing import Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.sections import Space, auto_window
from ad_viewer.imaging.scan import PLANES, Array, Plane, Scan

Layout = Literal["planes", "single", "lightbox", "features"]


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
        self.measuring = False

    @property
    def scan(self) -> Scan | None:
        return self.space.scan if self.space else None

    @property
    def is_aligned(self) -> bool:
        return self.space is not None and self.space is self.aligned

    @property
    def only_plane(self) -> Plane | None:
        """The plane of a scan that is one slice."""
        flat = [plane for plane in PLANES if self.space and self.space.count(plane) == 1]
        return flat[-1] if flat else None

    def show_scan(self, scan: Scan | None) -> None:
        self.space = self.acquired = Space.acquired(scan) if scan else None
        self.aligned, self.frame, self.explored = None, 0, False
        if self.space:
            self.cursor = self.space.to_world(np.floor(self.space.centre))
            self.window = auto_window(self.space.scan)
            self.plane = self.only_plane or self.large_plane
        self.zoom_reset.emit()
        self.space_changed.emit()
        self.options_changed.emit()

    def offer_alignment(self, aligned: Space | None) -> None:
        self.space, self.aligned = self.acquired, aligned
        self.space_changed.emit()

    def set_aligned(self, wanted: bool) -> None:
        space = self.aligned if wanted and self.aligned else self.acquired
        if space is not self.space:
            self.space = space
            self.space_changed.emit()

    def set_frame(self, frame: int) -> None:
        self.frame = frame
        self.space_changed.emit()

    def set_options(self, **options: object) -> None:
        for name, value in options.items():
            setattr(self, name, value)
        self.plane = self.only_plane or self.plane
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

    def drag_contrast(self, wider: float, darker: float) -> None:
        """Both are shares of the present width, so that any range of intensities feels alike."""
        low, high = self.window
        level = (low + high) / 2 + darker * (high - low)
        half = max((high - low) / 2 * float(np.exp(wider)), 1e-6 * abs(level), 1e-30)
        self.window = (level - half, level + half)
        self.contrast_changed.emit()

    def auto_contrast(self) -> None:
        if self.scan:
            self.window = auto_window(self.scan, self.frame)
            self.contrast_changed.emit()
