"""Slabs: a few whole slices of a brain that is in MNI space already, with zeros elsewhere."""

from dataclasses import dataclass

import numpy as np

from ad_viewer.imaging.mni.probes import PROBES, probes
from ad_viewer.imaging.mni.shading import white_level
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Array, Grid

WHOLE = 0.8  # a scan that holds more of the brain than this is registered
FILLED = 0.9  # of a slice's brain


@dataclass(frozen=True, eq=False)
class Slab:
    volume: Volume
    filled: tuple[Array, ...]  # for each axis, which slices are whole; their zeros are data
    white: float
    share: float  # of the brain

    def at(self, points: Array) -> Array:
        """The nearest voxels' values with white matter at 1, and NaN for zeros."""
        values = self.volume.at(points, order=0)
        return np.where(values == 0, np.nan, values / self.white)

    def on(self, grid: Grid) -> Array:
        """Values with white matter at 1, and NaN between the slices. No zero is blurred in."""
        box = self.volume.box_around(grid)
        part = self.volume.cropped(box)
        x, y, z = np.ix_(*(np.arange(side.start, side.stop) for side in box))
        known = (part.values != 0) | self.filled[0][x] | self.filled[1][y] | self.filled[2][z]
        weight = Volume(known.view(np.uint8), part.affine).on(grid, outside=0)
        weight[weight < 0.5] = np.nan
        return part.on(grid, outside=None) / (weight * self.white)


def find_slab(volume: Volume) -> Slab | None:
    """The slab, if the volume is one as it lies. Whether it holds a brain is for the gate."""
    where = probes(PROBES)
    where = where[where.depth > 4]
    values = volume.at(where.points, order=0, outside=0)
    held = values != 0
    if not 0 < held.mean() < WHOLE:
        return None
    indices = np.rint(volume.indices(where.points)).astype(int).T
    filled, stacks = [], []
    for index, size in zip(indices, volume.values.shape, strict=True):
        inside = (index >= 0) & (index < size)
        total = np.bincount(index[inside], minlength=size)
        whole = (np.bincount(index[inside], held[inside], size) >= FILLED * total) & (total > 100)
        filled.append(whole)
        stacks.append(inside & _longest_run(whole)[index.clip(0, size - 1)])
    if np.any(stacks, axis=0)[held].mean() < 0.5:  # a whole brain that lies elsewhere
        return None
    # One stack sets the scale, coronal if there is one. Which other stacks a cohort's scans have
    # can give away their labels, so those must leave no trace in the values.
    sagittal, coronal, axial = stacks
    # A thick axial or sagittal stack also fills a few coronal slices at the brain's poles.
    own = (coronal & ~axial & ~sagittal).sum() > 0.2 * coronal.sum()
    stack = coronal if own else max(axial, sagittal, key=np.sum)
    white = white_level(values[stack], where[stack])
    return Slab(volume, tuple(filled), white, float(held.mean())) if white > 0 else None


def _longest_run(flags: Array) -> Array:
    runs = np.cumsum(~flags)
    return flags & (runs == np.bincount(runs, flags).argmax())
