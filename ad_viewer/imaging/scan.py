"""A scan in memory. World space is RAS millimetres: x to the right, y forward, z up."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ad_viewer.imaging.identity import Patient, Study

Array = NDArray[Any]
Plane = Literal["sagittal", "coronal", "axial"]
PLANES: tuple[Plane, ...] = ("sagittal", "coronal", "axial")  # in the order of their normal's axis
_ENDS = (("L", "R"), ("P", "A"), ("I", "S"))  # of each axis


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
    own integer type.
    """

    picture: ClassVar[bool] = False
    unit: ClassVar[str] = "mm"  # of the world

    voxels: Array
    affine: Array  # voxel index -> world
    stored: Grid  # the file's own axis order, for outputs that must overlay it
    sides_known: bool = True  # False where the header cannot tell left from right
    claims_mni: bool = False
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

    @property
    def size_text(self) -> str:
        spacing = " x ".join(f"{mm:.3g}" for mm in self.grid.spacing)
        return f"{' x '.join(map(str, self.grid.shape))} voxels of {spacing} mm"

    def point_text(self, world: Array) -> str:
        return f"Scanner {', '.join(str(round(value)) for value in world)} mm"

    def plane_title(self, plane: Plane) -> str:
        """Empty where nobody can tell which plane of the head it is."""
        return plane.capitalize()

    def is_mirrored(self, plane: Plane, radiological: bool = True) -> bool:
        """Whether a section's first axis runs from right to left on the page."""
        return radiological or plane == "sagittal"

    def edge_letters(self, plane: Plane, radiological: bool = True) -> tuple[str, str, str, str]:
        """What lies to the left, right, top and bottom of the page; "?" where nobody can tell."""
        across, up = (axis for axis in range(3) if PLANES[axis] != plane)
        left, right = ("?", "?") if across == 0 and not self.sides_known else _ENDS[across]
        if self.is_mirrored(plane, radiological):
            left, right = right, left
        bottom, top = _ENDS[up]
        return left, right, top, bottom

    def shown_range(self, frame: int = 0) -> tuple[float, float]:
        """The darkest and brightest intensity worth telling apart. They may be equal."""
        volume = self.voxels[..., frame]
        sample = volume[tuple(slice(None, None, max(1, n // 48)) for n in volume.shape)]
        # Tissue in the middle of the head sets white: fat would leave the brain dim.
        middle = sample[tuple(slice(n // 4, n - n // 4) for n in sample.shape)]
        low, top = float(np.percentile(sample, 1)), float(sample.max())
        tissue = np.append(middle[middle > sample.mean()], top)
        high = min(top, low + 1.35 * (float(np.percentile(tissue, 88)) - low))
        return (low, high) if high > low else (float(volume.min()), float(volume.max()))

    def preview_slice(self) -> tuple[Plane, int]:
        """One of the fullest slices, since the very middle of a slab may be empty."""
        fullness = (self.volume[::4, :, ::4] > np.mean(self.shown_range()) / 2).sum(axis=(0, 2))
        fullest = np.flatnonzero(fullness >= 0.9 * fullness.max())
        return "coronal", int(fullest[len(fullest) // 2])


@dataclass(frozen=True, eq=False)
class Picture(Scan):
    """A 2D image with no scale and no place in the head, shown as its author made it.

    `voxels` is (width, height, 1, 1), with y pointing up.
    """

    picture: ClassVar[bool] = True
    unit: ClassVar[str] = "px"

    sides_known: bool = False

    @property
    def size_text(self) -> str:
        return f"{self.grid.shape[0]} x {self.grid.shape[1]} pixels"

    def point_text(self, world: Array) -> str:
        column, up, _ = np.clip(np.rint(world), 0, np.array(self.grid.shape) - 1).astype(int)
        return f"Pixel {column}, {self.grid.shape[1] - 1 - up}"

    def plane_title(self, plane: Plane) -> str:
        return ""

    def is_mirrored(self, plane: Plane, radiological: bool = True) -> bool:
        return False

    def edge_letters(self, plane: Plane, radiological: bool = True) -> tuple[str, str, str, str]:
        return "?", "?", "?", "?"

    def shown_range(self, frame: int = 0) -> tuple[float, float]:
        return float(self.volume.min()), float(self.volume.max())

    def preview_slice(self) -> tuple[Plane, int]:
        return "axial", 0
