"""Where tissue was lost, voxel by voxel."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from ad_viewer.anatomy.change.fields import grid_points, regridded, smoothed
from ad_viewer.anatomy.change.head import Head, Pair
from ad_viewer.anatomy.change.stretch import TISSUE_NUMBERS, Stretch, share_of
from ad_viewer.anatomy.structures import MEDIAL_TEMPORAL, STRUCTURES
from ad_viewer.imaging.resampling import Volume, transform
from ad_viewer.imaging.scan import Array, Grid

_SMALL = [s.number for s in STRUCTURES if s.tissue.key in MEDIAL_TEMPORAL and not s.tissue.fluid]
_BLUR_MM, _SMALL_BLUR_MM = 5.0, 3.0
_SLAB_MM = 4.0
_SLAB_STEP = 2.5  # percent, by which three quarters of a slab must differ from its neighbours


@dataclass(frozen=True, eq=False)
class LocalChange:
    percent: Array  # of the tissue round each voxel; 0 outside the tissue
    labels: Array  # the later visit's
    affine: Array  # voxel index -> the later scan's world
    misplaced: Array  # True in the slices that one of the scans has out of place

    def where_sure(self, signs: Array, noise: float) -> Volume:
        """Only what goes the way of its structure's own change, or alone exceeds the `noise`.

        `signs` is, by label, that of a change beyond noise, 0 for none and NaN for no answer.
        """
        own = signs[self.labels]
        sure = (self.percent * own > 0) | ((np.abs(self.percent) > noise) & np.isfinite(own))
        return Volume(np.where(sure & ~self.misplaced, self.percent, np.float32(0)), self.affine)

    def share_misplaced(self, numbers: list[int]) -> float:
        if not self.misplaced.any():
            return 0
        inside = np.isin(self.labels, numbers)
        return float(self.misplaced[inside].sum() / max(inside.sum(), 1))


def local_change(pair: Pair, whole: Stretch, lobes: list[Stretch]) -> LocalChange:
    grid = whole.grid
    labels = pair[1].labels_at(grid_points(grid)).numpy()
    tissue = np.isin(labels, TISSUE_NUMBERS)
    percent = _nearby(whole, TISSUE_NUMBERS, _BLUR_MM, grid) * tissue
    misplaced = np.zeros(grid.shape, bool)
    for head in pair:
        misplaced |= _misplaced_slices(head, Volume(percent, grid.affine), tissue)
    # The wider blur would drown so small a structure in its neighbours.
    small = np.isin(labels, _SMALL)
    left, right = (_nearby(lobe, _SMALL, _SMALL_BLUR_MM, grid) for lobe in lobes)
    percent[small] = (left + right)[small]
    return LocalChange(percent, labels, pair[1].pose @ grid.affine, misplaced)


def _nearby(stretch: Stretch, numbers: list[int], mm: float, grid: Grid) -> Array:
    """The mean change of these labels round each voxel of a grid; 0 far from them."""
    inside, (before, after) = share_of(stretch.labels, numbers), stretch.sizes
    percent = 200 * (after - before) / (after + before).clamp_(min=1e-5)
    sums = smoothed(torch.stack([percent * inside, inside]), mm / stretch.grid.spacing[0])
    total, amount = regridded(sums, stretch.grid, grid)
    return (total / amount).masked_fill_(amount < 0.05, 0).numpy()


def _misplaced_slices(head: Head, percent: Volume, tissue: Array) -> Array:
    """A lost, doubled or swapped slice changes one whole slab of the scan, as no disease does."""
    to_voxels = np.linalg.solve(head.affine, head.pose) @ percent.affine
    to_slabs = np.diag([*head.spacing / _SLAB_MM, 1]) @ to_voxels
    some = np.argwhere(tissue[::2, ::2, ::2]) * 2
    values, found = percent.values[tuple(some.T)], np.zeros(tissue.shape, bool)
    for axis, slabs in enumerate(transform(to_slabs, some).astype(int).T):
        numbers, counts = np.unique(slabs, return_counts=True)
        low, middle, high = np.transpose(
            [np.percentile(values[slabs == each], (25, 50, 75)) for each in numbers]
        )
        usual = ndimage.median_filter(middle, 11)
        odd = (np.maximum(low - usual, usual - high) > _SLAB_STEP) & (counts > 0.4 * counts.max())
        if odd.any():
            every = transform(to_slabs, np.moveaxis(np.indices(tissue.shape), 0, -1))
            found |= np.isin(every[..., axis].astype(int), numbers[ndimage.binary_dilation(odd)])
    return found
