"""Where a scan has no data: past its field of view, cut away, or stripped with the skull."""

from functools import cache

import numpy as np
from scipy import ndimage

from ad_viewer.anatomy.structures import NUMBERS
from ad_viewer.imaging.mni.probes import probes
from ad_viewer.imaging.mni.template import stored_map
from ad_viewer.imaging.resampling import Volume, transform
from ad_viewer.imaging.scan import Array

_FLAT = 2e-3  # of white matter: no acquired image is as even as this from voxel to voxel
_SURELY_BRAIN_MM = 8  # below the template's surface, however shrunken or tightly stripped


class Extent:
    """Judged on every second voxel of a scan in MNI space, with white matter at 1."""

    def __init__(self, scan: Volume, labels: Array) -> None:
        values = scan.values[::2, ::2, ::2]
        self._labels = labels[::2, ::2, ::2]
        self._volume = Volume(values, scan.affine @ np.diag([2, 2, 2, 1]))
        self._unseen = np.isnan(values)
        # A mask may have left any constant, not only zero.
        others = scan.values[1::2, ::2, ::2], scan.values[::2, 1::2, 1::2]
        flat = np.all([np.abs(other - values) < _FLAT for other in others], axis=0)
        self._blank = ndimage.binary_opening(flat | self._unseen)
        inside = self._labels > 0
        skull = ndimage.binary_dilation(inside, iterations=3) & ~inside & ~self._unseen
        self.has_skull = bool(skull.any() and self._blank[skull].mean() < 0.25)

    def cut_areas(self) -> Array:
        """By label number: about how many square centimetres border on what is missing."""
        missing = self._unseen | self._beyond_cuts()
        if self.has_skull and self._blank.any():
            depth = stored_map("from_edge").at(self._points(self._blank), order=0, outside=0)
            missing[self._blank] |= depth > _SURELY_BRAIN_MM / 2
        touching = self._labels[ndimage.binary_dilation(missing, iterations=2)]
        return np.bincount(touching, minlength=NUMBERS) * self._volume.grid.spacing[0] ** 2 / 100

    def _points(self, where: Array) -> Array:
        return transform(self._volume.affine, np.argwhere(where).astype(np.float32))

    def _beyond_cuts(self) -> Array:
        """A stripped brain is blank all round. But only a cut leaves it short of any brain's reach:
        sulci, however wide, lie within its hull.
        """
        beyond = np.zeros_like(self._blank)
        held = ~self._blank
        surface = self._points(held & ~ndimage.binary_erosion(held))[::2]
        directions, least = _least_reach()
        reach = (surface @ directions.T).max(axis=0, initial=-1e3)
        if (short := reach < least).any():
            points = self._points(self._blank)
            beyond[self._blank] = (points @ directions[short].T > reach[short]).any(axis=1)
        return beyond


@cache
def _least_reach() -> tuple[Array, Array]:
    """Directions spread over a sphere, and how far along each every whole brain extends."""
    steps = np.arange(200) + 0.5
    up, turn = 1 - steps / 100, np.pi * (1 + 5**0.5) * steps
    ring = np.sqrt(1 - up**2)
    directions = np.column_stack([ring * np.cos(turn), ring * np.sin(turn), up]).astype("f")
    where = probes(10_000)
    return directions, (where.points[where.depth > _SURELY_BRAIN_MM] @ directions.T).max(axis=0)
