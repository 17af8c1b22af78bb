"""A second scan, drawn on the voxels of the one on show so that the two move as one."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ad_viewer.analysis.drawing.sections import Space
from ad_viewer.imaging.scan import Array, Plane, Scan

if TYPE_CHECKING:
    from ad_viewer.anatomy.label_map import LabelMap


@dataclass(eq=False)
class Companion:
    scan: Scan
    source: str = field(repr=False)
    titles: tuple[str, str]  # of the open scan and of this one. They name nobody.
    to_scan: Array = field(default_factory=lambda: np.eye(4))  # from the open scan's world
    labels: "LabelMap | None" = None
    # An earlier visit's contrast follows the open scan's, by this gain and offset.
    brightness: tuple[float, float] = (1, 0)
    # Another series has a contrast of its own, and is read on its own slices.
    own_window: tuple[float, float] | None = None
    slices: Space | None = None  # the open scan, cut along them
    plane: Plane | None = None
    _beside: tuple[Space, Space] | None = None

    def window(self, of_open_scan: tuple[float, float]) -> tuple[float, float]:
        (low, high), (gain, offset) = of_open_scan, self.brightness
        return self.own_window or (low * gain + offset, high * gain + offset)

    def beside(self, space: Space) -> Space:
        """The same one each time, since drawn slices are kept by their space."""
        if not self._beside or self._beside[0] is not space:
            self._beside = space, space.showing(self.scan, self.to_scan)
        return self._beside[1]
