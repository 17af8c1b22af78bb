"""Where cropping or defacing has put zeros in the place of brain."""

from functools import cache

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.mni.template import stored_map
from ad_viewer.imaging.resampling import Volume, transform, translation
from ad_viewer.imaging.scan import Array, Grid

_CELL_MM = 4
_CELLS = Grid((45, 54, 46), translation(np.array([-88, -124, -84])) @ np.diag([4, 4, 4, 1]))
_SURELY_BRAIN_MM = 8  # below the template's surface, however shrunken or tightly stripped
_WIDER_THAN_SULCI = 7  # cells
_LEAST_ML = 2


@cache
def _cells() -> tuple[Array, Array]:
    """Their centres, and which of them are brain in everyone."""
    points = transform(_CELLS.affine, np.moveaxis(np.indices(_CELLS.shape, np.float32), 0, -1))
    return points, stored_map("from_edge").at(points, 0, outside=0) > _SURELY_BRAIN_MM


def ends_in_brain(head: Volume) -> bool:
    """Whether the field of view ends within the brain, not just tightly round a stripped one."""
    points, deep = _cells()
    return _matters(np.isnan(head.at(points[deep], order=0)))


def _matters(lost: Array) -> bool:
    return bool(lost.sum() * _CELL_MM**3 / 1000 >= _LEAST_ML)


def find_cuts(head: Volume) -> Volume | None:
    """The space in which zeros are missing data, if there is any. `head` is in MNI space.

    A stripped brain has zeros all round it, and perhaps in its sulci and ventricles. Only a cut
    leaves a broad void that reaches from outside into the brain.
    """
    points, deep = _cells()
    values = head.at(points, order=0)
    unseen = np.isnan(values)
    blank = unseen | (values == 0)
    parts, _ = ndimage.label(ndimage.minimum_filter(blank, _WIDER_THAN_SULCI))
    outer = np.isin(parts, np.unique(parts[~deep])) & (parts > 0)
    lost = ndimage.maximum_filter(outer, _WIDER_THAN_SULCI) & deep
    if not _matters(lost) or not (lost & ~unseen).any():
        return None
    return Volume(ndimage.maximum_filter(lost, 9).view(np.uint8), _CELLS.affine)


def without_cuts(scan: Volume, cuts: Volume) -> Volume:
    """With NaN for the zeros that lie in `cuts`, which is in the same space."""
    values = np.array(scan.values, np.float32, order="C")
    values[(values == 0) & (cuts.on(scan.grid, outside=0) > 0.5)] = np.nan
    return Volume(values, scan.affine)
