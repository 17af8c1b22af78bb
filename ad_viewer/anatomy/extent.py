"""How much of the head a scan holds: whether it has a skull, and which structures are cut off."""

from functools import cache

import numpy as np
from scipy import ndimage

from ad_viewer.anatomy.structures import NUMBERS
from ad_viewer.imaging.mni.template import stored_map
from ad_viewer.imaging.resampling import Volume, transform
from ad_viewer.imaging.scan import Array

_SKULL_MM = (6, 9)  # outside the template's brain: beyond what stripping leaves


def has_skull(scan: Volume) -> bool:
    """`scan` is in MNI space, with white matter at 1."""
    values = scan.at(_vault(), order=0)
    seen = values[np.isfinite(values)]
    return bool(len(seen) and np.mean(np.abs(seen) < 1e-3) < 0.25)


def cut_areas(scan: Volume, labels: Array) -> Array:
    """By label number: about how many square centimetres border on what the scan lacks.

    Preparation has made NaN of what was cropped or blanked out, as of what was never scanned.
    """
    missing = np.isnan(scan.values[::2, ::2, ::2])
    touching = labels[::2, ::2, ::2][ndimage.binary_dilation(missing, iterations=2)]
    return np.bincount(touching, minlength=NUMBERS) * (2 * scan.grid.spacing[0]) ** 2 / 100


@cache
def _vault() -> Array:
    """Points in the skull round the upper half of the brain, which no defacing touches."""
    distances = stored_map("from_brain")
    some = distances.values[::3, ::3, ::3]
    voxels = np.argwhere((some >= _SKULL_MM[0]) & (some <= _SKULL_MM[1]))
    points = transform(distances.affine, 3 * voxels.astype(np.float32))
    return points[points[:, 2] > 10]
