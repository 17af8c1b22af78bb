"""A prepared scan, level by level: which levels it covers, and their normalised pixels."""

from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.mni.template import sample_template
from ad_viewer.imaging.prepare import Prepared
from ad_viewer.imaging.scan import Array, Grid, Scan
from ad_viewer.imaging.slicing.tissue import white_level
from ad_viewer.imaging.slicing.views import Level, Slicing, View

COVERED_SHARE = 0.95  # of a level's mask must hold data
LEAST_MASK = 500  # pixels; a level with less brain than this shows nothing
SURVEY_STEP = 3  # coverage and entropy need only every third pixel
FLUID_LEVEL = 0.2  # of white matter; all that is darker is one black, stripped or not


def level_grid(grid: Grid, level: Level, step: int = 1) -> Grid:
    """One slice of a grid, with every `step`-th pixel."""
    shape = [-(-side // step) for side in grid.shape]
    pick = np.diag([step, step, step, 1.0])
    axis = level.axis
    shape[axis], pick[axis, axis], pick[axis, 3] = 1, 1, level.index
    return Grid((shape[0], shape[1], shape[2]), grid.affine @ pick)


def brain_mask(grid: Grid, level: Level, margin: float) -> Array:
    """The template's brain less a margin, where flecks of skull and stripping errors lie."""
    return _brain_mask(grid.shape, grid.affine.tobytes(), level, margin)


@lru_cache(maxsize=1024)
def _brain_mask(shape: tuple[int, int, int], affine: bytes, level: Level, margin: float) -> Array:
    plane = level_grid(Grid(shape, np.frombuffer(affine).reshape(4, 4)), level)
    reach = np.arange(-int(margin), int(margin) + 1)
    disc = np.hypot(reach[:, None], reach) <= margin
    return ndimage.binary_erosion(sample_template("mask", plane).squeeze(level.axis) > 0.5, disc)


def entropy(values: Array) -> float:
    counts = np.histogram(values.clip(0, 1), bins=32, range=(0, 1))[0]
    shares = counts[counts > 0] / values.size
    return float(-(shares * np.log2(shares)).sum())


def by_entropy(levels: Iterable[Level], entropies: dict[Level, float], count: int) -> list[Level]:
    # Rounded, so that storage order and intensity scale cannot reorder near ties.
    ranked = sorted(levels, key=lambda level: (-round(entropies[level], 3), level))
    return sorted(ranked[:count])


class Slices:
    """The slices of one scan on a bundle's grid. Each is sampled once."""

    def __init__(self, slicing: Slicing, scan: Scan, prepared: Prepared | None) -> None:
        """`prepared` is None for a picture, whose grid is its own."""
        self.slicing = slicing
        self.prepared = prepared
        self._sampled: dict[object, Array] = {}
        if prepared:
            self.grid = slicing.grid
            self.world_grid = Grid(slicing.shape, np.linalg.inv(prepared.to_mni) @ self.grid.affine)
        else:
            self.grid = self.world_grid = scan.grid
            self._picture = scan.volume

    @cached_property
    def entropies(self) -> dict[Level, float]:
        """The entropy of each level that can be selected: the scan covers it, a view shows it."""
        shown: set[Level] = set()
        for view in self.slicing.views:
            mosaic = view.layout == "mosaic"
            shown.update(self.chosen(view) if mosaic else self.slicing.levels_of(view))
        return {level: value for level, value in self.covered.items() if level in shown}

    @cached_property
    def covered(self) -> dict[Level, float]:
        """The entropy of each level that the scan covers."""
        if not self.prepared:
            return dict.fromkeys(self.slicing.levels, 0.0)
        found: dict[Level, float] = {}
        for view in self.slicing.views:
            for level in set(self.slicing.levels_of(view)) - found.keys():
                mask = self.mask(view, level)
                if mask.sum() < LEAST_MASK:
                    continue
                mask = mask[::SURVEY_STEP, ::SURVEY_STEP]
                grid = level_grid(self.grid, level, SURVEY_STEP)
                plane = self.prepared.sample(grid).squeeze(level.axis)
                if np.isfinite(plane[mask]).mean() >= COVERED_SHARE:
                    plane = np.nan_to_num(plane) * mask
                    found[level] = entropy(plane / white_level(plane[mask]))
        return dict(sorted(found.items()))

    def chosen(self, view: View) -> list[Level]:
        """The levels a view shows of this scan when the user picks none."""
        levels = [level for level in self.slicing.levels_of(view) if level in self.covered]
        return by_entropy(levels, self.covered, view.count) if view.pick == "entropy" else levels

    def check_coverage(self) -> None:
        wanted = self.slicing.default_levels
        held = sum(level in self.covered for level in wanted)
        if 2 * held < len(wanted):
            raise Refusal(
                f"The scan covers only {held} of the model's {len(wanted)} default slices "
                f"({wanted[0]} to {wanted[-1]}); at least half are needed."
            )

    def default_selection(self) -> tuple[Level, ...]:
        views = self.slicing.default_views
        return tuple(sorted({level for view in views for level in self.chosen(view)}))

    def mask(self, view: View, level: Level) -> Array:
        if self.prepared:
            return brain_mask(self.grid, level, view.mask_margin)
        return np.ones(self.grid.shape[:2], bool)

    def raw(self, level: Level, grid: Grid) -> Array:
        """A level's pixels along the grid's two other axes, NaN where there is no data."""
        if not self.prepared:
            return self._picture[:, :, 0].astype(np.float32)
        key = level, grid.shape, grid.affine.tobytes()
        if key not in self._sampled:
            self._sampled[key] = self.prepared.sample(level_grid(grid, level)).squeeze(level.axis)
        return self._sampled[key]

    def normalised(self, view: View, level: Level) -> Array:
        """With white matter at 1. Each slice is scaled alone, so other levels cannot sway it."""
        plane = np.nan_to_num(self.raw(level, self.grid))
        if view.smoothing:
            plane = ndimage.gaussian_filter(plane, view.smoothing)
        if self.prepared:
            return plane / white_level(plane[self.mask(view, level)])
        darkest, brightest = np.percentile(plane, (0, 99.5))
        return (plane - darkest) / max(brightest - darkest, 1e-6)
