"""Scans that were masked to grey and white matter, which makes every sulcus look wider."""

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.mni.probes import PROBES, probes
from ad_viewer.imaging.resampling import Volume

_FLUID = 0.17  # of white matter
_ZEROED_SHARE = 0.01  # of the brain's interior
_DARKEST_KEPT = 0.25  # of white matter; fluid that was kept is darker than this


def masked_below(scan: Volume, field: Volume) -> float | None:
    """The brightness under which a mask has zeroed the brain's interior, if one has.

    Both are in MNI space, and `field` divides the scan to leave white matter at 1.
    """
    where = probes(PROBES)
    points = where.points[where.depth > 6]
    values = scan.at(points, order=0) / field.at(points)
    if np.mean(values == 0) < _ZEROED_SHARE or not (values > 0).any():
        return None
    darkest = float(np.percentile(values[values > 0], 0.3))
    return darkest if darkest > _DARKEST_KEPT else None


def with_fluid(scan: Volume, field: Volume, darkest: float) -> Volume:
    """The zeros as they were before the mask: fluid, and partly tissue at its edge."""
    zeroed = scan.values == 0
    near_tissue = ndimage.uniform_filter((~zeroed).astype(np.float32), 3)
    # Noise puts the darkest voxel that was kept a little under the mask's own threshold.
    share = np.minimum(2.2 * near_tissue / scan.grid.spacing.mean(), 1)
    fluid = (_FLUID + share * (1.25 * darkest - _FLUID)) * field.on(scan.grid, outside=None)
    return Volume(np.where(zeroed, fluid, scan.values).astype(np.float32), scan.affine)
