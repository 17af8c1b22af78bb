"""Whatever lies round the head, made dark, and no signal put at zero.

Other tools shift and standardise intensities and leave any constant outside their mask. Ratio
images, such as MP2RAGE, fill the air with noise as bright as the brain.
"""

from itertools import product

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.resampling import Volume, transform
from ad_viewer.imaging.scan import Array

_CORE_MM = 70  # round the middle of the head: brain, ventricles and the base of the skull
_STRIPPED_ML = 2200  # a head has more tissue than this
_SLIGHT = 0.1  # of the range: noise and ringing reach this far from zero, and are no offset


def on_dark_background(scan: Volume) -> Volume:
    """An ordinary scan comes back as it is."""
    scan = _without_noisy_air(scan)
    constants = _constants(scan.values)
    some = _every(scan, 3)
    held = ~np.isin(some.values, constants)
    core = _core(some, held)
    if len(core) < 100:
        return scan
    floor, bright = np.percentile(core, [0.2, 90])
    slight = _SLIGHT * (bright - floor)
    # A mask leaves no dark voxels either, but it keeps all that is half as bright as white matter.
    least = max(slight, 0.55 * bright) if 0 in constants else slight
    zero = 0.0
    if floor < -slight or np.percentile(some.values[held], 0.02) > least:
        stripped = held.sum() * abs(np.linalg.det(some.affine)) / 1000 < _STRIPPED_ML
        zero = floor - (0.12 if stripped else 0.02) * (bright - floor)  # fluid, or bone and air
        if len(constants) and -1.5 * slight < constants[0] - zero < 0:  # a mask, shifted with it
            zero = float(constants[0])
    foreign = [value for value in constants if abs(value - zero) > slight]
    if not zero and not foreign:
        return scan
    values = scan.values.astype(np.float32) - np.float32(zero)
    for value in foreign or constants[:1]:
        blank = scan.values == value
        if np.array_equal(core, np.rint(core)) and floor < value:  # tissue has that value too
            blank &= ndimage.maximum_filter(ndimage.minimum_filter(blank, 3), 5)
        values[blank] = 0
    return Volume(values, scan.affine)


def _every(scan: Volume, mm: float) -> Volume:
    x, y, z = np.maximum(np.rint(mm / scan.grid.spacing), 1).astype(int)
    return Volume(scan.values[::x, ::y, ::z], scan.affine @ np.diag([x, y, z, 1]))


def _constants(values: Array) -> Array:
    """The values that fill much of the image's faces, the commonest first."""
    faces = [np.moveaxis(values, axis, 0)[[0, -1], ::3, ::3].ravel() for axis in range(3)]
    found, counts = np.unique(np.concatenate(faces), return_counts=True)
    order = np.argsort(-counts)
    return found[order][counts[order] > 0.15 * counts.sum()]


def _core(some: Volume, held: Array) -> Array:
    """The held values near the middle of the bright ones."""
    values = some.values[held].astype(float)
    if not len(values):
        return values
    points = transform(some.affine, np.argwhere(held).astype(np.float32))
    middle = points[values >= np.median(values)].mean(axis=0)
    return values[np.square(points - middle).sum(axis=1) < _CORE_MM**2]


def _roughness(values: Array) -> Array:
    """Noise is rough along every axis, where an edge is smooth along at least one."""
    bends = (ndimage.correlate1d(values, [1, -2, 1], axis, np.float32) for axis in range(3))
    return np.minimum.reduce([ndimage.uniform_filter(np.abs(bend), 3) for bend in bends])


def _cubes(values: Array, fractions: tuple[float, ...]) -> Array:
    """(n, 8, 8, 8) voxels from these fractions of the way along each axis."""
    corners = np.array(list(product(fractions, repeat=3))) * (np.array(values.shape) - 8)
    return np.array([values[tuple(map(slice, c, c + 8))] for c in corners.astype(int)])


def _usual_roughness(cubes: Array) -> float:
    each = _roughness(np.concatenate(cubes)).reshape(cubes.shape)[:, 2:-2, 2:-2, 2:-2]
    means = each.mean(axis=(1, 2, 3))
    return float(np.median(means[means > 0])) if means.any() else 0


def _without_noisy_air(scan: Volume) -> Volume:
    if min(scan.values.shape) < 32:
        return scan
    corners = _cubes(scan.values, (0.06, 0.94))
    air = _usual_roughness(corners)
    if air <= 2.5 * _usual_roughness(_cubes(scan.values, (0.38, 0.5, 0.62))):
        return scan
    ceiling = corners.max()  # the edges of fat are rough too, but brighter than any noise
    noisy = (_roughness(np.minimum(scan.values, ceiling)) > 0.42 * air) & (scan.values <= ceiling)
    some = _every(scan, 3)
    quiet = ~_every(Volume(noisy, scan.affine), 3).values
    core = _core(some, quiet & ~np.isin(some.values, _constants(scan.values)))
    if len(core) < 100:
        return scan
    # It keeps a little of its grain, so that it is not taken for a mask.
    floor, noise = np.percentile(core, 0.2), scan.values[noisy].astype(np.float32)
    values = scan.values.astype(np.float32)
    values[noisy] = floor + 0.05 * np.abs(noise - floor)
    return Volume(values, scan.affine)
