"""The area of each hippocampus, and of the fluid round it, on coronal slices.

A reference picture of the medial temporal lobe is bent smoothly on to the scan's. Its outlines
then say where to count, and the scan's own intensities say what is counted.
"""

from functools import cache

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import ATLAS_GRID, plane_levels
from ad_viewer.runtime.files import RESOURCES

REFERENCE_FILE = RESOURCES / "hippocampus.npy"  # (level, SIDE, SIDE): a mean of older adults

_CORONAL = plane_levels(ATLAS_GRID, "coronal")
BODY_LEVELS = tuple(_CORONAL[90:100])
HEAD_LEVEL = _CORONAL[109]
LEVELS = (*BODY_LEVELS, HEAD_LEVEL)
PIXEL_AREA = float(ATLAS_GRID.spacing[0] * ATLAS_GRID.spacing[2])

# Patches, in voxels of ATLAS_GRID. The right one is mirrored, so that lateral comes first in both.
SIDE = 48
_LEFT, _RIGHT = np.arange(36, 36 + SIDE), np.arange(141, 141 - SIDE, -1)
CENTRES = (float(_LEFT.mean()), float(_RIGHT.mean()))
_BOTTOMS = (*(round(40 - 0.55 * step) for step in range(len(BODY_LEVELS))), 29)
# The hippocampus in a patch: an ellipse's centre and radii, tilted up towards the midline.
_BODY, _HEAD, _TILT = ((22.5, 25.5), (8.5, 5.5)), ((27.0, 27.0), (11.0, 7.0)), 0.25
STIFFNESS = (8,) * 5 + (5,) * 6  # the Gaussian sigma of each step, coarse to fine
FLUID, _WHITE = 0.25, 0.97  # intensities of pure voxels, with the white level at 1
_DARKEST_GREY = 0.6
_GREY_BAND = 0.06  # either side of the scan's own grey level


def patches(plane: Array, level: int) -> Array:
    """(side, SIDE, SIDE), left then right, of a plane with white at 1. `level` indexes LEVELS."""
    rows = plane[:, _BOTTOMS[level] : _BOTTOMS[level] + SIDE]
    return _blur(np.minimum([rows[_LEFT], rows[_RIGHT]], 1).astype(np.float32), 0.6)


def areas(images: Array, levels: list[int], grey: float) -> Array:
    """(level, side, 2) in mm², hippocampus then fluid, for (level, side, SIDE, SIDE) patches.

    `grey` is the intensity of the scan's grey matter, which differs between scanners.
    """
    reference = _reference()[levels][:, None]
    field = np.zeros((2, *images.shape), np.float32)
    for sigma in STIFFNESS:
        field = bend(field, warp(without_fluid(images), field), reference, sigma)
    warped = warp(images, field)
    (a, b), (c, d) = (np.gradient(part, axis=(2, 3)) for part in field)
    true_area = PIXEL_AREA * ((1 + a) * (1 + d) - b * c).clip(min=0)

    def outlines(shift: tuple[int, int], grown: float) -> Array:
        shapes = [_HEAD if LEVELS[level] == HEAD_LEVEL else _BODY for level in levels]
        return np.array([_ellipse(np.add(c, shift), np.add(r, grown)) for c, r in shapes])[:, None]

    knots = (FLUID, grey - _GREY_BAND, grey + _GREY_BAND, _WHITE)
    hippocampus = np.interp(warped, knots, (0, 1, 1, 0)) * outlines((0, 0), 0)
    fluid = np.interp(warped, knots, (1, 0, 0, 0)) * outlines((-2, 1), 2)  # with the temporal horn
    return np.stack([(part * true_area).sum(axis=(2, 3)) for part in (hippocampus, fluid)], axis=-1)


def without_fluid(images: Array) -> Array:
    """What is bent: the white matter's outline. Matching the fluid too would squash a young
    hippocampus, to make room for a temporal horn that it does not have."""
    return np.maximum(images, _DARKEST_GREY)


def warp(images: Array, field: Array) -> Array:
    """Each of (..., SIDE, SIDE) images, read at its pixels plus `field` (2, ..., SIDE, SIDE)."""
    across, up = (
        np.indices((SIDE, SIDE), np.float32)[:, None] + field.reshape(2, -1, SIDE, SIDE)
    ).clip(0, SIDE - 1)
    across += SIDE * np.arange(len(across))[:, None, None]  # the images side by side, as one
    strip = images.reshape(-1, SIDE)
    return ndimage.map_coordinates(strip, [across, up], order=1, mode="nearest").reshape(
        images.shape
    )


def bend(field: Array, warped: Array, reference: Array, sigma: float) -> Array:
    """One step of smoothed optical flow towards the reference."""
    slopes = np.array(np.gradient(reference, axis=(-2, -1)))
    step = _blur((reference - warped) * slopes, sigma) / (_blur(slopes**2, sigma) + 3e-4)
    return _blur(field + 0.7 * step, 0.8)


def _blur(images: Array, sigma: float) -> Array:
    return _gaussian(sigma) @ images @ _gaussian(sigma).T


@cache
def _gaussian(sigma: float) -> Array:
    return ndimage.gaussian_filter1d(np.eye(SIDE, dtype=np.float32), sigma, axis=0, mode="nearest")


def _ellipse(centre: Array, radii: Array) -> Array:
    across, up = np.indices((SIDE, SIDE)) - centre[:, None, None]
    cos, sin = np.cos(_TILT), np.sin(_TILT)
    return np.hypot((across * cos + up * sin) / radii[0], (up * cos - across * sin) / radii[1]) < 1


@cache
def _reference() -> Array:
    return np.load(REFERENCE_FILE).astype(np.float32)
