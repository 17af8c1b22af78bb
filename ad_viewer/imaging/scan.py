"""A scan in memory. World space is RAS millimetres: x to the right, y forward, z up."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ad_viewer.imaging.identity import Patient, Study

Array = NDArray[Any]
Plane = Literal["sagittal", "coronal", "axial"]
PLANES: tuple[Plane, ...] = ("sagittal", "coronal", "axial")  # in the order of their normal's axis


class UnreadableScanError(Exception):
    """The file cannot be read as a scan. The message names the cause."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A box of voxels; the 4x4 `affine` maps a voxel index to millimetres."""

    shape: tuple[int, int, int]
    affine: Array

    @property
    def spacing(self) -> Array:
        return np.linalg.norm(self.affine[:3, :3], axis=0)


@dataclass(frozen=True, eq=False)
class Scan:
    """Voxels in the axis order nearest to RAS, whatever order the file had.

    `voxels` is (x, y, z, frame): finite, scaled, in native byte order, float32 or the file's
    own integer type. A picture is (width, height, 1, 1), with y pointing up.
    """

    voxels: Array
    affine: Array  # voxel index -> world
    stored: Grid  # the file's own axis order, for outputs that must overlay it
    sides_known: bool = True  # False where the header cannot tell left from right
    claims_mni: bool = False
    picture: bool = False
    colour: Array | None = None  # (x, y, z, 3) bytes of a colour image; `voxels` is its luminance
    patient: Patient = field(default_factory=Patient)
    study: Study = field(default_factory=Study)
    warnings: tuple[str, ...] = ()
    unscorable: str | None = None  # a fault that only the reader can see, such as missing slices

    @property
    def volume(self) -> Array:
        """The first frame."""
        return self.voxels[..., 0]

    @property
    def frames(self) -> int:
        return self.voxels.shape[3]

    @property
    def grid(self) -> Grid:
        x, y, z = self.voxels.shape[:3]
        return Grid((x, y, z), self.affine)
