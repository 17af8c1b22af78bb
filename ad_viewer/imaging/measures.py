"""Anatomical measures: fluid round the hippocampi, and the size of the lateral ventricles.

They are taken after alignment, which scales every head to the template's size, on ten coronal
levels through the hippocampal body (y = -30 to -21 mm).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.prepare import Prepared
from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slices import COVERED_SHARE, brain_mask, level_grid
from ad_viewer.imaging.tissue import white_level
from ad_viewer.imaging.views import ATLAS_GRID, plane_levels

Side = Literal["left", "right", "both"]

LEVELS = plane_levels(ATLAS_GRID, "coronal")[90:100]
MIDLINE = 88.5  # all positions here are voxels of ATLAS_GRID
HIPPOCAMPUS_OFFSET, HIPPOCAMPUS_RADII = 30, (13, 9)
HIPPOCAMPUS_HEIGHTS = np.linspace(64, 59, len(LEVELS))  # it descends towards the front
VENTRICLE_HEIGHT, VENTRICLE_RADII = 97, (32, 17)
PURE_FLUID, PURE_TISSUE = 0.25, 0.55  # of white matter; between them a voxel is a mixture


@dataclass(frozen=True)
class Measure:
    structure: str
    side: Side
    title: str
    unit: str

    @property
    def key(self) -> str:
        return f"{self.structure}_{self.side}"


_SIDES: tuple[Side, ...] = ("left", "right", "both")  # "both" is their mean
MEASURES = (
    *(Measure("medial_temporal", side, "Medial temporal atrophy", "% fluid") for side in _SIDES),
    *(Measure("ventricle", side, "Lateral ventricle", "mm²") for side in _SIDES),
)


def measure(prepared: Prepared) -> dict[str, float]:
    """Values by `Measure.key`; none unless the scan covers all ten levels."""
    masks = np.stack([brain_mask(ATLAS_GRID, level, 3) for level in LEVELS])
    planes = np.stack([prepared.sample(level_grid(ATLAS_GRID, x))[:, 0] for x in LEVELS])
    if (np.isfinite(planes) & masks).sum() < COVERED_SHARE * masks.sum():
        return {}
    planes = np.nan_to_num(planes)
    planes = ndimage.gaussian_filter(planes / white_level(planes[masks]), (0, 0.7, 0.7))
    fluid = ((PURE_TISSUE - planes) / (PURE_TISSUE - PURE_FLUID)).clip(0, 1)
    pixel_area = ATLAS_GRID.spacing[0] * ATLAS_GRID.spacing[2]
    across = np.arange(ATLAS_GRID.shape[0])[:, None] - MIDLINE
    ventricles = _ellipse(across, np.full(len(LEVELS), VENTRICLE_HEIGHT), VENTRICLE_RADII)
    values = {}
    for side, outwards in (("left", -across), ("right", across)):
        region = _ellipse(outwards - HIPPOCAMPUS_OFFSET, HIPPOCAMPUS_HEIGHTS, HIPPOCAMPUS_RADII)
        values[f"medial_temporal_{side}"] = 100 * fluid[region & masks].mean()
        inside = ventricles & (outwards > 2)  # clear of the fissure between the hemispheres
        values[f"ventricle_{side}"] = fluid[inside].sum() * pixel_area / len(LEVELS)
    for name in ("medial_temporal", "ventricle"):
        values[f"{name}_both"] = (values[f"{name}_left"] + values[f"{name}_right"]) / 2
    return {key: max(round(float(value), 2), 0.1) for key, value in values.items()}


def _ellipse(across: Array, heights: Array, radii: tuple[int, int]) -> Array:
    up = np.arange(ATLAS_GRID.shape[2]) - heights[:, None, None]
    return (across / radii[0]) ** 2 + (up / radii[1]) ** 2 < 1
