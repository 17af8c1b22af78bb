"""Anatomical measures: medial temporal atrophy, and the size of the lateral ventricles.

They are taken after alignment, which scales every head to the template's size, on ten coronal
levels through the hippocampal body (y = -30 to -21 mm).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ad_viewer.imaging import hippocampus
from ad_viewer.imaging.hippocampus import BODY_LEVELS, LEVELS, PIXEL_AREA
from ad_viewer.imaging.prepare import Prepared
from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.slices import COVERED_SHARE, brain_mask, level_pixels
from ad_viewer.imaging.slicing.tiles import Patch
from ad_viewer.imaging.slicing.tissue import tissue_levels, white_level
from ad_viewer.imaging.slicing.views import ATLAS_GRID, Level

Side = Literal["left", "right", "both"]

MIDLINE = 88.5  # positions here are voxels of ATLAS_GRID
_VENTRICLE_HEIGHT, _VENTRICLE_RADII = 97, (32, 17)
_USUAL_BODY, _USUAL_HEAD = -8.7, -9.1  # older adults' mean atrophy scores, before centring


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


class Anatomy:
    """One scan's measures. There are none without all ten levels."""

    def __init__(self, planes: dict[Level, Array]) -> None:
        """`planes` have white matter at 1."""
        self.planes = planes if planes.keys() >= set(BODY_LEVELS) else {}

    @classmethod
    def of(cls, prepared: Prepared) -> "Anatomy":
        planes = {}
        for level in LEVELS:
            plane, mask = (
                level_pixels(prepared, ATLAS_GRID, level),
                brain_mask(ATLAS_GRID, level, 3),
            )
            if np.isfinite(plane[mask]).mean() >= COVERED_SHARE:
                plane = np.nan_to_num(plane)
                planes[level] = plane / white_level(plane[mask])
        return cls(planes)

    def patches(self) -> Array:
        return np.array([hippocampus.patches(p, LEVELS.index(x)) for x, p in self.planes.items()])

    @cached_property
    def areas(self) -> dict[Level, Array]:
        """For each level, (side, 2) in mm²: the hippocampus, then the fluid round it."""
        if not self.planes:
            return {}
        found = hippocampus.areas(
            self.patches(), [LEVELS.index(x) for x in self.planes], self._grey
        )
        return dict(zip(self.planes, found, strict=True))

    def measures(self) -> dict[str, float]:
        """Values by `Measure.key`."""
        if not self.planes:
            return {}
        tissue, fluid = np.mean([self.areas[level] for level in BODY_LEVELS], axis=0).T
        by_side = {
            "medial_temporal": 100 * fluid / np.maximum(tissue + fluid, 1),
            "ventricle": self._ventricles(),
        }
        return {
            f"{name}_{side}": max(round(float(value), 2), 0.1)
            for name, pair in by_side.items()
            for side, value in zip(_SIDES, (*pair, pair.mean()), strict=True)
        }

    def atrophy(self, patch: Patch) -> float:
        """A score that rises as the hippocampus in a patch shrinks; NaN where it is not measured.

        It is near 0 for the usual older adult. The hippocampus varies far less than the fluid
        round it, so its log counts for more.
        """
        if patch.level not in self.areas:
            return np.nan
        tissue, fluid = self.areas[patch.level].T
        by_side = np.log(fluid + 3) - 2.5 * np.log(np.maximum(tissue, 20))
        by_side -= _USUAL_BODY if patch.level in BODY_LEVELS else _USUAL_HEAD
        shown = [abs(patch.centre[0] - x) < patch.size[0] / 2 for x in hippocampus.CENTRES]
        return float(by_side[shown].mean()) if any(shown) else np.nan

    @cached_property
    def _grey(self) -> float:
        brain = [self.planes[x][brain_mask(ATLAS_GRID, x, 3)] for x in BODY_LEVELS]
        return float(np.clip(tissue_levels(np.concatenate(brain))[1], 0.45, 0.85))

    def _ventricles(self) -> Array:
        planes = np.array([self.planes[level] for level in BODY_LEVELS])
        fluid = np.interp(planes, (hippocampus.FLUID, self._grey), (1, 0)).mean(axis=0)
        across, up = np.indices(fluid.shape) - np.array([MIDLINE, _VENTRICLE_HEIGHT])[:, None, None]
        inside = np.hypot(across / _VENTRICLE_RADII[0], up / _VENTRICLE_RADII[1]) < 1
        # Clear of the fissure between the hemispheres.
        return PIXEL_AREA * np.array([fluid[inside & (s * across > 2)].sum() for s in (-1, 1)])
