"""One scan as the registration reads it: unshaded, and on its own voxels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ad_viewer.anatomy.change.fields import grid_points, regridded, smoothed, tensor
from ad_viewer.anatomy.change.grids import WITH_SCALP
from ad_viewer.anatomy.extent import has_skull
from ad_viewer.anatomy.label_map import LabelMap
from ad_viewer.anatomy.structures import BY_KEY
from ad_viewer.imaging.prepare import Prepared
from ad_viewer.imaging.resampling import Volume, translation
from ad_viewer.imaging.scan import Array, Grid

FLUID = 0.25  # of white matter: what the blur finds where there is no data
OUTER_FLUID = BY_KEY["other_fluid"].number
_BRIGHTEST = 3.0
_MARGIN_MM = 9  # room for the shift and the blur
_SHADING_STEP = 8  # voxels


@dataclass(frozen=True, eq=False)
class Head:
    values: Tensor  # white matter near 1, and NaN where there is no data
    affine: Array  # voxel index -> the scan's world
    labels: LabelMap
    pose: Array  # the halfway space, which is near MNI's -> the scan's world
    skull: bool

    @property
    def spacing(self) -> Array:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def moved(self, affine: Array) -> "Head":
        """`affine` maps a new halfway space to the present one."""
        return replace(self, pose=self.pose @ affine)

    def at(self, points: Tensor) -> Tensor:
        """The values at (3, ...) points of the halfway space."""
        return _read(self.values, np.linalg.solve(self.affine, self.pose), points)

    def labels_at(self, points: Tensor) -> Tensor:
        labels = torch.from_numpy(self.labels.labels)
        to_voxels = tensor(np.linalg.solve(self.labels.affine, self.pose))
        voxels = torch.addmm(to_voxels[:3, 3:], to_voxels[:3, :3], points.flatten(1)).round_()
        x, y, z = (v.clamp_(0, n - 1).long() for v, n in zip(voxels, labels.shape, strict=True))
        return labels[x, y, z].reshape(points.shape[1:])

    def around(self, grid: Grid) -> "Head":
        """A copy of the part that a grid needs."""
        whole = Volume(self.values.numpy(), np.linalg.solve(self.pose, self.affine))
        margin = round(_MARGIN_MM / grid.spacing[0])
        corner = grid.affine @ translation(np.full(3, -margin))
        part = whole.cropped(whole.box_around(Grid(tuple(np.add(grid.shape, 2 * margin)), corner)))
        values = _with_rim(torch.from_numpy(part.values.copy()))
        return replace(self, values=values, affine=self.pose @ part.affine)

    def blurred(self, mm: float) -> "Head":
        """Through a Gaussian. What is missing stays so."""
        found = smoothed(self.values.nan_to_num(FLUID), mm / self.spacing)
        return replace(self, values=found.add_(self.values, alpha=0))  # 0 * NaN is NaN

    def on(self, grid: Grid) -> "Head":
        """Resampled, and so smaller."""
        values = _with_rim(self.at(grid_points(grid)))
        return replace(self, values=values, affine=self.pose @ grid.affine)


Pair = tuple[Head, Head]  # the earlier and the later


def both(pair: Pair, work: Callable[[Head], Head]) -> Pair:
    return work(pair[0]), work(pair[1])


def near_brain(pair: Pair, grid: Grid) -> Tensor:
    """The brain and 2 mm round it. Further out lies the skull, which does not follow it."""
    points = grid_points(grid)
    votes = torch.stack([head.labels_at(points) > OUTER_FLUID for head in pair])
    return smoothed(votes.float().mean(dim=0), 2 / grid.spacing[0]) > 0.12


def head_of(prepared: Prepared, labels: LabelMap, power: float) -> Head:
    """`power` is a gamma curve, which brings the contrast to that of the other scan."""
    assert prepared.unsampled  # only a slab has none, and it has no labels
    detail, shading = prepared.unsampled
    volume = detail.cropped(detail.box_around(WITH_SCALP)).in_memory_order()
    step = np.diag([_SHADING_STEP] * 3 + [1])
    shape = tuple(np.array(volume.grid.shape) // _SHADING_STEP + 2)
    gain = tensor(1 / shading.on(Grid(shape, volume.affine @ step), outside=None))
    values = regridded(gain, Grid(shape, step), Grid(volume.grid.shape, np.eye(4)))
    np.multiply(values.numpy(), volume.values, out=values.numpy())
    skull = has_skull(Volume(values.numpy(), volume.affine)) and not prepared.quality.named("Mask")
    # The edge of a stripped brain is the stripping tool's, and says nothing of the tissue.
    missing = values.isnan() if skull else ~(values > 1e-3)
    values.clamp_(0, _BRIGHTEST)
    np.power(values.numpy(), np.float32(power), out=values.numpy())
    values.masked_fill_(missing, torch.nan)
    pose = np.linalg.inv(prepared.to_mni)
    return Head(_with_rim(values), pose @ volume.affine, labels, pose, skull)


def _with_rim(values: Tensor) -> Tensor:
    """Reading beyond the edge repeats it, so it must say that there is no data."""
    for axis, size in enumerate(values.shape):
        values.index_fill_(axis, torch.tensor([0, size - 1]), torch.nan)
    return values


def _read(values: Tensor, to_voxels: Array, points: Tensor) -> Tensor:
    to_unit = to_voxels[:3] * (2 / (np.array(values.shape) - 1))[:, None] - [0, 0, 0, 1]
    matrix = tensor(to_unit[::-1])  # torch counts the axes from the last
    where = torch.addmm(matrix[:, 3], points.flatten(1).T, matrix[:, :3].T)
    rows = points.shape[1]  # its threads share the work by batch
    found = functional.grid_sample(
        values.expand(rows, 1, *values.shape),
        where.view(rows, 1, 1, -1, 3),
        padding_mode="border",
        align_corners=True,
    )
    return found.view(points.shape[1:])
