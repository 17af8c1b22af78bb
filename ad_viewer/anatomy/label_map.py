"""A scan's outlines: a label for each voxel of a box in MNI space, readable at any point."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ad_viewer.anatomy.structures import NUMBERS
from ad_viewer.imaging.resampling import Volume, transform
from ad_viewer.imaging.scan import Array, Grid

LEAD_STEPS = 16  # to one logit
_CORNERS = np.array(list(product((0, 1), repeat=3)))


@dataclass(frozen=True, eq=False)
class LabelMap:
    labels: Array  # 3D bytes: `Structure.number`, or 0
    leads: Array  # 3D bytes: how far each label was ahead of the next best, in LEAD_STEPS
    affine: Array  # voxel index -> the scan's world

    @cached_property
    def millilitres(self) -> Array:
        """The real volume of each label, by its number."""
        counts = np.bincount(self.labels[self.labels > 0], minlength=NUMBERS)
        return counts * abs(np.linalg.det(self.affine)) / 1000

    def at(self, points: Array) -> Array:
        """The labels at (..., 3) points of the scan's world."""
        return self.vote(points.reshape(-1, 3))[0].reshape(points.shape[:-1])

    def on(self, grid: Grid) -> Array:
        """The labels on any grid in the scan's world, with outlines as smooth as it allows."""
        found = np.zeros(grid.shape, np.uint8)
        box = Volume(found, grid.affine).box_around(Volume(self.labels, self.affine).grid)
        rows = np.moveaxis(np.mgrid[box[0].start : box[0].start + 1, box[1], box[2]], 0, -1)
        first = transform(grid.affine, rows.astype(np.float32))
        step = max(1, 200_000 // first[..., 0].size)
        for start in range(box[0].start, box[0].stop, step):
            stop = min(start + step, box[0].stop)
            along = np.outer(np.arange(start, stop) - box[0].start, grid.affine[:3, 0])
            found[start:stop, box[1], box[2]] = self.at(first + along.astype("f")[:, None, None])
        return found

    def vote(self, points: Array) -> tuple[Array, Array]:
        """Labels, and leads as floats, at (n, 3) points.

        The eight voxels round a point vote by nearness and by lead. Between two labels, that puts
        the border just where the network's own scores would cross.
        """
        from_world = np.linalg.inv(self.affine).astype(np.result_type(points, np.float32))
        indices = from_world[:3, :3] @ points.T + from_world[:3, 3:]
        floor = np.floor(indices)
        _, rows, columns = shape = self.labels.shape
        within = (floor >= 0) & (floor < np.array(shape, floor.dtype)[:, None] - 1)
        inside = np.flatnonzero(within[0] & within[1] & within[2])
        i, j, k = floor.take(inside, axis=1).astype(np.intp)
        first = (i * rows + j) * columns + k
        corners = (_CORNERS @ (rows * columns, columns, 1))[:, None]
        near = self.labels.take(first + corners)
        labels, leads = np.zeros(len(points), np.uint8), np.zeros(len(points), np.float32)
        labels[inside], leads[inside] = near[0], self.leads.take(first) + np.float32(0.5)

        mixed = np.flatnonzero((near != near[0]).any(axis=0))
        border, near = inside.take(mixed), near.take(mixed, axis=1)
        shares = indices.take(border, axis=1) - floor.take(border, axis=1)
        u, v, w = (np.array([1 - share, share], np.float32) for share in shares)
        weights = (u[:, None, None] * v[:, None] * w).reshape(8, -1)
        weights *= self.leads.take(first.take(mixed) + corners) + np.float32(0.5)
        totals = np.einsum("abn,bn->an", (near[:, None] == near).astype(np.float32), weights)
        best = totals.max(axis=0)
        labels[border] = winner = (near * (totals == best)).max(axis=0)
        leads[border] = best - (totals * (near != winner)).max(axis=0)
        return labels, leads

    def heart_of(self, numbers: list[int]) -> Array | None:
        """The point of these structures that is nearest to their centre; None if there are none."""
        voxels = np.argwhere(np.isin(self.labels, numbers))
        if not len(voxels):
            return None
        sure = voxels[self.leads[tuple(voxels.T)] >= np.median(self.leads[tuple(voxels.T)])]
        return transform(self.affine, sure[np.square(sure - voxels.mean(axis=0)).sum(1).argmin()])
