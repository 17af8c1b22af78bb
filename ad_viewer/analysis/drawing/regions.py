"""Where a heatmap's heat lies: in which of the scan's structures, and on which slices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ad_viewer.analysis.drawing.heatmap import Heatmap
from ad_viewer.analysis.drawing.sections import Space
from ad_viewer.analysis.report.wording import percent
from ad_viewer.analysis.result import Result
from ad_viewer.anatomy.label_map import LabelMap
from ad_viewer.anatomy.structures import BY_NUMBER, FIRST_PAIRED
from ad_viewer.imaging.resampling import transform
from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import Level

REGIONS_NOTE = "1× is the mean heat of the area seen; Area is a region's share of it."  # noqa: RUF001
_LEAST_SHARE = 0.0005  # of the area seen: the mean of a sliver is noise
_MOST_POINTS = 100_000  # more would not change a mean
_PATCH_SIGMA = 5  # voxels


@dataclass(frozen=True, eq=False)
class RegionHeat:
    name: str
    share: float  # of the area seen
    heat: dict[str, float]  # side -> mean heat, as a multiple of the mean of the area seen
    spots: dict[str, Array]  # side -> its hottest point, in the scan's world


def sides(result: Result) -> tuple[str, ...]:
    return ("Left", "Right") if result.visit.sides_known else ("Both sides",)


def region_at(labels: LabelMap, point: Array, sides_known: bool) -> str:
    """What lies at a point of the scan's world."""
    structure = BY_NUMBER.get(int(labels.at(point[None])[0]))
    if structure is None:
        return "Outside the brain"
    if not (sides_known and structure.side):
        return structure.tissue.title
    return f"{structure.side.capitalize()} {structure.tissue.title.lower()}"


def region_heats(result: Result, heatmap: Heatmap) -> list[RegionHeat]:
    """The structures that the model saw, hottest first. A scan without outlines has none."""
    anatomy = result.visit.anatomy
    if result.to_mni is None or anatomy is None or anatomy.labels is None:
        return []
    seen = np.flatnonzero(np.isfinite(heatmap.values))
    seen = seen[:: 1 + len(seen) // _MOST_POINTS]
    heat = heatmap.values.ravel()[seen]
    voxels = np.stack(np.unravel_index(seen, heatmap.values.shape), axis=1)
    points = transform(heatmap.affine, voxels)
    numbers, names = anatomy.labels.at(points).astype(int), sides(result)
    paired = numbers >= FIRST_PAIRED
    right = np.where(paired, numbers % 2, transform(result.to_mni, points)[:, 0] >= 0)
    groups = (numbers - paired * right) * len(names) + right * result.visit.sides_known
    overall = float(heat.mean()) or 1.0
    found: dict[int, RegionHeat] = {}
    shares = np.bincount(groups // len(names)) / len(seen)
    for group in np.flatnonzero(np.bincount(groups) >= _LEAST_SHARE * len(seen)):
        index, side = divmod(int(group), len(names))
        if index in BY_NUMBER:
            title = BY_NUMBER[index].tissue.title
            inside = np.flatnonzero(groups == group)
            region = found.setdefault(index, RegionHeat(title, shares[index], {}, {}))
            region.heat[names[side]] = float(heat[inside].mean()) / overall
            hottest = voxels[inside[heat[inside].argmax()]]
            region.spots[names[side]] = transform(heatmap.affine, hottest)
    return sorted(found.values(), key=lambda region: -max(region.heat.values()))


def region_headings(result: Result) -> list[str]:
    return ["Region", *sides(result), "Area"]


def region_row(region: RegionHeat, result: Result) -> list[str]:
    heats = (region.heat.get(side) for side in sides(result))
    cells = ["not seen" if heat is None else f"{heat:.1f}×" for heat in heats]  # noqa: RUF001
    return [region.name, *cells, percent(region.share)]


def _level_heat(space: Space, heatmap: Heatmap, level: Level) -> Array:
    """The heatmap's plane at a level of the aligned `space`: they share their axes."""
    place = level.index - _corner(space, heatmap)[level.axis]
    return np.moveaxis(heatmap.values, level.axis, 0)[place]


def _corner(space: Space, heatmap: Heatmap) -> Array:
    return space.nearest_voxel(heatmap.affine[:3, 3])


def hottest_spot(space: Space, heatmap: Heatmap, levels: Sequence[Level]) -> tuple[Level, Array]:
    """The hottest level, and the voxel of the aligned `space` amid its hottest patch."""
    (level,) = key_levels(space, heatmap, levels, 1)
    heat = np.nan_to_num(_level_heat(space, heatmap, level), nan=-0.01)
    # Smoothed, or a lone voxel on the edge of the area seen would often win.
    smooth = ndimage.gaussian_filter(heat, _PATCH_SIGMA, mode="constant", cval=-0.01)
    peak = np.insert(np.unravel_index(smooth.argmax(), heat.shape), level.axis, 0)
    voxel = _corner(space, heatmap) + peak
    voxel[level.axis] = level.index
    return level, voxel


def key_levels(space: Space, heatmap: Heatmap, levels: Sequence[Level], count: int) -> list[Level]:
    """The hottest level of each of `count` runs, so that they are not all neighbours."""

    def total(level: Level) -> float:
        return float(np.nansum(_level_heat(space, heatmap, level) ** 4))  # peaks count most

    runs = np.array_split(np.arange(len(levels)), min(count, len(levels)))
    return [max((levels[place] for place in run), key=total) for run in runs]
