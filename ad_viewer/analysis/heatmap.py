"""Grad-CAM maps of tiles, put back where their pixels came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.resampling import transform, translation
from ad_viewer.imaging.scan import Array, Grid
from ad_viewer.imaging.slicing.tiles import Patch, Tile, resampler

# Heat is in calibrated logits. A weak map is never stretched to full colour.
LEAST_FULL_SCALE = 2.0
LEAST_EVIDENCE = 0.1


@dataclass(frozen=True, eq=False)
class Heatmap:
    values: Array  # 3D, from 0 to 1; NaN where the model did not look
    affine: Array  # voxel index -> the scan's world
    has_evidence: bool

    def sample(self, grid: Grid) -> Array:
        """Float32 heat on a grid in the scan's world; NaN where the model did not look.

        A voxel coarser than the map takes the hottest of several points in it, so that a level
        one millimetre thick cannot slip between voxel centres.
        """
        heat = np.full(grid.shape, np.nan, np.float32)
        to_map = np.linalg.solve(self.affine, grid.affine)
        corners = np.array(list(product(*[(-0.5, n - 0.5) for n in self.values.shape])))
        reach = transform(np.linalg.inv(to_map), corners)
        low = np.floor(reach.min(axis=0)).clip(0, grid.shape).astype(int)
        high = np.ceil(reach.max(axis=0) + 1).clip(0, grid.shape).astype(int)
        box = heat[tuple(map(slice, low, high))]
        if box.size:
            points = np.ceil(np.linalg.norm(to_map[:3, :3], axis=0) - 0.1).clip(1, 4)
            points[np.array(grid.shape) == 1] = 1  # a plane has no thickness
            for offset in product(*[(np.arange(n) + 0.5) / n - 0.5 for n in points]):
                matrix = to_map @ translation(low + offset)
                found = ndimage.affine_transform(
                    self.values, matrix, 0, box.shape, order=0, mode="grid-constant", cval=np.nan
                )
                np.fmax(box, found, out=box)
        return heat


def build_heatmap(maps: Sequence[tuple[Tile, Sequence[Array]]], grid: Grid) -> Heatmap:
    """Add up each tile's maps, one a member, and average the tiles that overlap.

    `grid` is the bundle's grid, placed in the scan's world.
    """
    pieces = [
        (_box(patch), _patch_heat(tile, index, cams))
        for tile, cams in maps
        for index, patch in enumerate(tile.patches)
        if len(patch.inside(0)) and len(patch.inside(1))
    ]
    low = np.min([box[0] for box, _ in pieces], axis=0)
    high = np.max([box[1] for box, _ in pieces], axis=0)
    total, count = np.zeros(high - low, np.float32), np.zeros(high - low, np.uint8)
    for (start, stop), (heat, seen) in pieces:
        where = tuple(map(slice, start - low, stop - low))
        total[where] += (heat * seen).reshape(stop - start)
        count[where] += seen.reshape(stop - start)
    with np.errstate(invalid="ignore"):  # 0 / 0 marks what was not seen
        total /= count
    peak = float(np.fmax.reduce(total, axis=None, initial=0))
    total *= (peak >= LEAST_EVIDENCE) / max(peak, LEAST_FULL_SCALE)
    return Heatmap(total, grid.affine @ translation(low), peak >= LEAST_EVIDENCE)


def _box(patch: Patch) -> tuple[Array, Array]:
    u, v, level = patch.inside(0), patch.inside(1), patch.level
    start = np.insert([u[0], v[0]], level.axis, level.index)
    return start, np.insert([u[-1], v[-1]], level.axis, level.index) + 1


def _patch_heat(tile: Tile, index: int, cams: Sequence[Array]) -> tuple[Array, Array]:
    patch = tile.patches[index]
    row, column = divmod(index, tile.side)
    u, v = patch.inside(0), patch.inside(1)
    across = (column + patch.fractions(0, u)) / tile.side
    down = (row + patch.fractions(1, v)) / tile.side
    heat = np.zeros((len(u), len(v)), np.float32)
    for cam in cams:
        rows, columns = cam.shape
        heat += (
            resampler(across * columns - 0.5, columns)
            @ cam.T
            @ resampler(down * rows - 0.5, rows).T
        )
    return heat, patch.mask[u[0] : u[-1] + 1, v[0] : v[-1] + 1]
