"""Atrophy of known size, put into a real scan. It shares no code with the measurement.

A shape is a field of shifts: the new scan shows at x what the old one showed at x + shift. The
true change is counted by carrying the structure's own mask through that same field.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from ad_viewer.anatomy.structures import STRUCTURES
from ad_viewer.imaging.scan import Array, Scan

TISSUE = [each.number for each in STRUCTURES if not each.tissue.fluid]
Shape = Callable[[Array, Array, Array], Array]  # mask, labels, voxel size -> (3, x, y, z) mm


def _from_centre(mask: Array, mm: Array) -> Array:
    offsets = np.indices(mask.shape, np.float32).T - np.float32(ndimage.center_of_mass(mask))
    return (offsets * mm).T


def _fading(mask: Array, mm: Array, reach: float) -> Array:
    """1 in the mask, and 0 from `reach` millimetres outside it."""
    outside = ndimage.distance_transform_edt(~mask, mm).astype(np.float32)
    return (1 + np.cos(np.pi * np.minimum(outside / reach, 1))) / 2


def _smooth(mask: Array, mm: Array, sigma: float) -> Array:
    return ndimage.gaussian_filter(mask.astype(np.float32), sigma / mm)


def gaussian(mask: Array, labels: Array, mm: Array) -> Array:
    """A shrink towards the centre that fades as a Gaussian of 12 mm."""
    away = _from_centre(mask, mm)
    return away * np.exp(-np.square(away).sum(axis=0) / (2 * 12**2))


def radial(mask: Array, labels: Array, mm: Array) -> Array:
    """An even shrink towards the centre, which fades over 8 mm outside the structure."""
    return _from_centre(mask, mm) * _fading(mask, mm, 8)


def surface(mask: Array, labels: Array, mm: Array) -> Array:
    """The surface alone moves, along its normal."""
    return -10 * np.array(np.gradient(_smooth(mask, mm, 2), *mm))


def into_fluid(mask: Array, labels: Array, mm: Array) -> Array:
    """As in life: the tissue shrinks evenly, and the fluid nearest to it takes the room."""
    fluid = (labels > 0) & ~np.isin(labels, TISSUE)
    taker = fluid * _fading(mask, mm, 8)
    source = _smooth(mask - taker * (mask.sum() / taker.sum()), mm, 0.8)
    waves = [2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in mask.shape]
    squares = sum(np.ix_(*(w / d**2 for w, d in zip(waves, mm, strict=True))))
    squares[0, 0, 0] = np.inf
    potential = fft.idctn(fft.dctn(source) / squares.astype(np.float32))
    return -np.array(np.gradient(potential, *mm)) * _fading(
        mask, mm, 30 if mask.mean() < 0.1 else 12
    )


def within_skull(mask: Array, labels: Array, mm: Array) -> Array:
    """The whole brain is scaled, and the skull stays where it is."""
    return _from_centre(mask, mm) * _fading(_smooth(mask, mm, 2) > 0.4, mm, 4)


def changed(
    scan: Scan, labels: Array, numbers: list[int], shape: Shape, percent: float, order: int = 3
) -> tuple[Scan, Callable[[list[int]], float]]:
    """The scan with these labels changed by `percent` of their volume, and the true change of any.

    `labels` lie on the scan's grid.
    """
    mm = scan.grid.spacing.astype(np.float32)
    (tight,) = ndimage.find_objects(np.isin(labels, numbers).astype(np.uint8))
    margins = np.ceil(36 / mm).astype(int)
    box = tuple(slice(max(s.start - m, 0), s.stop + m) for s, m in zip(tight, margins, strict=True))
    mask = np.isin(labels[box], numbers)
    shift = (shape(mask, labels[box], mm).T / mm).T.astype(np.float32)
    voxels = np.indices(mask.shape, np.float32)

    def change_of(inside: Array, strength: float) -> float:
        near = ndimage.maximum_filter(inside, 9)
        where = voxels[:, near] + np.float32(strength) * shift[:, near]
        carried = ndimage.map_coordinates(inside.astype(np.float32), where, order=1, mode="nearest")
        return float(100 * (carried.sum(dtype=float) / inside.sum() - 1))

    strength = -percent / 300
    for _ in range(3):
        strength *= percent / change_of(mask, strength)
    values = scan.volume.astype(np.float32)
    where = voxels + np.float32(strength) * shift
    moved = ndimage.map_coordinates(values[box], where, order=order, mode="nearest")
    stripped = ndimage.map_coordinates(values[box] != 0, where, order=0, mode="nearest")
    values[box] = np.maximum(moved, 0) * stripped

    def truth(others: list[int]) -> float:
        share = np.isin(labels[box], others).sum() / np.isin(labels, others).sum()
        return share and share * change_of(np.isin(labels[box], others), strength)

    return replace(scan, voxels=values[..., None]), truth
