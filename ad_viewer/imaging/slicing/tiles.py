"""Tiles: the square pictures that a network sees, and where on the grid each pixel came from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.slices import Slices
from ad_viewer.imaging.slicing.tissue import tissue_map
from ad_viewer.imaging.slicing.views import MOSAIC_SIDE, Level, View

CONTOUR_THRESHOLD = 0.18


@dataclass(frozen=True, eq=False)
class Patch:
    """A rectangle of one level. In a tile its first axis runs rightwards, its second upwards."""

    level: Level
    centre: tuple[float, float]
    size: tuple[float, float]
    mirror: bool
    mask: Array  # of the whole level: what is not blacked out

    def positions(self, axis: int, fractions: Array) -> Array:
        """Grid coordinates along `axis` for fractions (0 to 1) of the way across or down."""
        return self.centre[axis] + self._direction(axis) * (fractions - 0.5) * self.size[axis]

    def fractions(self, axis: int, positions: Array) -> Array:
        return 0.5 + self._direction(axis) * (positions - self.centre[axis]) / self.size[axis]

    def inside(self, axis: int) -> Array:
        """The grid indices along `axis` whose centres lie in the rectangle."""
        indices = np.arange(self.mask.shape[axis])
        return indices[np.abs(indices - self.centre[axis]) <= self.size[axis] / 2]

    def _direction(self, axis: int) -> int:
        return -1 if axis == 1 or self.mirror else 1


@dataclass(frozen=True, eq=False)
class Tile:
    """One patch, or a mosaic of them in rows of `side`."""

    view: str
    patches: tuple[Patch, ...]
    side: int = 1

    @property
    def levels(self) -> set[Level]:
        return {patch.level for patch in self.patches}


def resampler(positions: Array, length: int, width: float = 1.0) -> Array:
    """A matrix that interpolates linearly at `positions`, averaging over `width` samples.

    Positions beyond the ends take the edge's value.
    """
    distances = np.abs(positions.clip(0, length - 1)[:, None] - np.arange(length))
    weights = np.maximum(0, 1 - distances / max(width, 1.0))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def cut_tiles(
    slices: Slices, view: View, levels: Iterable[Level], margin: int = 0
) -> list[tuple[Tile, Array]]:
    """The view's tiles on those of `levels` that it has, each with its pixels from 0 to 1.

    Training asks for a `margin` of extra pixels all round, to move the tile about in.
    A mosaic is one picture: any of its levels brings all of them.
    """
    asked = set(levels)
    if view.layout == "slices":
        return [
            (Tile(view.name, (patch,)), _render(image, patch, view.pixels, margin))
            for level in slices.slicing.levels_of(view)
            if level in asked
            for image, patch in _frame(slices, view, level)
        ]
    chosen = slices.chosen(view)
    if asked.isdisjoint(chosen):
        return []
    framed = [_frame(slices, view, level)[0] for level in chosen]
    cell = view.pixels // MOSAIC_SIDE
    cells = np.zeros((MOSAIC_SIDE**2, cell, cell), np.float32)
    cells[: len(framed)] = [_render(image, patch, cell, 0) for image, patch in framed]
    mosaic = cells.reshape(MOSAIC_SIDE, MOSAIC_SIDE, cell, cell).swapaxes(1, 2)
    tile = Tile(view.name, tuple(patch for _, patch in framed), MOSAIC_SIDE)
    return [(tile, np.pad(mosaic.reshape(view.pixels, view.pixels), margin))]


def _frame(slices: Slices, view: View, level: Level) -> list[tuple[Array, Patch]]:
    image, mask = slices.normalised(view, level), slices.mask(view, level)
    if view.channel != "intensity":
        image = tissue_map(image, mask, view.channel)
    else:
        image = slices.stretched(view, image)
    image = image.clip(0, 1) * mask
    if view.crops:
        return [(image, Patch(level, c.centre, (c.side,) * 2, c.mirror, mask)) for c in view.crops]
    box = _contour_box(image) if view.contour else [slice(0, side) for side in image.shape]
    u, v = ((part.start + part.stop - 1) / 2 for part in box)
    width, height = (part.stop - part.start for part in box)
    if not view.contour:
        width, height = slices.framed(width, height)
    return [(image, Patch(level, (u, v), (width, height), False, mask))]


def _contour_box(image: Array) -> list[slice]:
    """The extreme points of the largest bright contour."""
    blobs, count = ndimage.label(ndimage.gaussian_filter(image, 1.5) > CONTOUR_THRESHOLD)
    if not count:
        return [slice(0, side) for side in image.shape]
    return list(ndimage.find_objects(blobs)[np.bincount(blobs.ravel())[1:].argmax()])


def _render(image: Array, patch: Patch, pixels: int, margin: int) -> Array:
    fractions = (np.arange(-margin, pixels + margin) + 0.5) / pixels
    across, down = (
        resampler(patch.positions(axis, fractions), image.shape[axis], patch.size[axis] / pixels)
        for axis in (0, 1)
    )
    return down @ image.T.astype(np.float32) @ across.T
