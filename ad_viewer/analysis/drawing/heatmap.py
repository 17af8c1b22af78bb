"""Grad-CAM maps of tiles, put back where their pixels came from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from ad_viewer.analysis.drawing.palette import Tone
from ad_viewer.imaging.resampling import transform, translation
from ad_viewer.imaging.scan import Array, Grid
from ad_viewer.imaging.slicing.tiles import Patch, Tile, resampler
from ad_viewer.imaging.slicing.views import Level

# Heat is in calibrated logits. A weak map is never stretched to full colour.
LEAST_FULL_SCALE = 2.0
LEAST_EVIDENCE = 0.1


@dataclass(frozen=True, eq=False)
class Heatmap:
    values: Array  # 3D, from 0 to 1; NaN where the model did not look
    affine: Array  # voxel index -> the scan's world
    has_evidence: bool
    class_name: str = ""  # what it is evidence for
    tone: Tone = "disease"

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


def build_heatmap(maps: Sequence[tuple[Tile, Mapping[int, Array]]], grid: Grid) -> Heatmap:
    """Average each member's maps where its tiles overlap, and add the members up.

    `maps` holds each tile's maps by member, and `grid` is the bundle's grid in the scan's world.
    """
    placed = [
        (tile, index, cams)
        for tile, cams in maps
        for index, patch in enumerate(tile.patches)
        if cams and len(patch.inside(0)) and len(patch.inside(1))
    ]
    boxes = np.array([_box(tile.patches[index]) for tile, index, _ in placed])
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    thinning = _thinning([(tile.view, tile.patches[index]) for tile, index, _ in placed])
    total, looked = np.zeros(high - low, np.float32), np.zeros(high - low, bool)
    for member in sorted({member for *_, cams in placed for member in cams}):
        own, count = np.zeros_like(total), np.zeros(total.shape, np.uint8)
        for (tile, index, cams), (start, stop) in zip(placed, boxes, strict=True):
            if member in cams:
                cam = cams[member] * thinning[tile.patches[index].level, tile.view]
                heat, seen = _patch_heat(tile, index, cam)
                where = tuple(map(slice, start - low, stop - low))
                own[where] += (heat * seen).reshape(stop - start)
                count[where] += seen.reshape(stop - start)
        total += own / np.maximum(count, 1)
        looked |= count > 0
    total[~looked] = np.nan
    peak = float(np.fmax.reduce(total, axis=None, initial=0))
    total *= (peak >= LEAST_EVIDENCE) / max(peak, LEAST_FULL_SCALE)
    return Heatmap(total, grid.affine @ translation(low), peak >= LEAST_EVIDENCE)


def _thinning(patches: Sequence[tuple[str, Patch]]) -> dict[tuple[Level, str], float]:
    """By level and view, what puts heat on one scale per square millimetre.

    A map's mean is what it adds to the score, so over a larger area the same heat says less for
    each millimetre. The level's smallest view sets the scale.
    """
    areas: dict[Level, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for view, patch in patches:
        areas[patch.level][view] += patch.size[0] * patch.size[1]
    return {
        (level, view): min(by_view.values()) / area
        for level, by_view in areas.items()
        for view, area in by_view.items()
    }


def _box(patch: Patch) -> tuple[Array, Array]:
    u, v, level = patch.inside(0), patch.inside(1), patch.level
    start = np.insert([u[0], v[0]], level.axis, level.index)
    return start, np.insert([u[-1], v[-1]], level.axis, level.index) + 1


def _patch_heat(tile: Tile, index: int, cam: Array) -> tuple[Array, Array]:
    patch = tile.patches[index]
    row, column = divmod(index, tile.side)
    u, v = patch.inside(0), patch.inside(1)
    across = (column + patch.fractions(0, u)) / tile.side
    down = (row + patch.fractions(1, v)) / tile.side
    rows, columns = cam.shape
    heat = resampler(across * columns - 0.5, columns) @ cam.T @ resampler(down * rows - 0.5, rows).T
    return heat, patch.mask[u[0] : u[-1] + 1, v[0] : v[-1] + 1]
