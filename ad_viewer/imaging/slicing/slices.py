"""A prepared scan, level by level: which levels it covers, and their normalised pixels."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.mni.template import sample_template
from ad_viewer.imaging.mni.tone import with_usual_contrast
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


def level_pixels(prepared: Prepared, grid: Grid, level: Level, step: int = 1) -> Array:
    """A level along the grid's two other axes, NaN where there is no data."""
    return prepared.sample(level_grid(grid, level, step)).squeeze(level.axis)


class Slices(ABC):
    """The slices of one scan as a bundle's views see them."""

    def __init__(self, slicing: Slicing, grid: Grid, world_grid: Grid) -> None:
        self.slicing = slicing
        self.grid = grid  # the one that levels count in
        self.world_grid = world_grid  # the same voxels -> the scan's world

    @property
    @abstractmethod
    def covered(self) -> dict[Level, float]:
        """The entropy of each level that the scan covers."""

    @abstractmethod
    def mask(self, view: View, level: Level) -> Array:
        """What the networks may see of a level."""

    @abstractmethod
    def normalised(self, view: View, level: Level) -> Array:
        """With white matter at 1. Each slice is scaled alone, so other levels cannot sway it."""

    @abstractmethod
    def stretched(self, view: View, normalised: Array) -> Array:
        """With what a network sees as black at 0."""

    @abstractmethod
    def framed(self, width: int, height: int) -> tuple[int, int]:
        """The rectangle that fills a tile, for a whole slice of this size."""

    @cached_property
    def entropies(self) -> dict[Level, float]:
        """The entropy of each level that can be selected: the scan covers it, a view shows it."""
        shown: set[Level] = set()
        for view in self.slicing.views:
            mosaic = view.layout == "mosaic"
            shown.update(self.chosen(view) if mosaic else self.slicing.levels_of(view))
        return {level: value for level, value in self.covered.items() if level in shown}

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


class VolumeSlices(Slices):
    """An aligned volume on the bundle's grid. Each level is prepared once."""

    def __init__(self, slicing: Slicing, prepared: Prepared) -> None:
        in_world = np.linalg.inv(prepared.to_mni) @ slicing.grid.affine
        super().__init__(slicing, slicing.grid, Grid(slicing.shape, in_world))
        self._prepared = prepared
        self._normalised: dict[tuple[object, ...], Array] = {}

    @cached_property
    def covered(self) -> dict[Level, float]:
        found: dict[Level, float] = {}
        for view in self.slicing.views:
            for level in set(self.slicing.levels_of(view)) - found.keys():
                mask = self.mask(view, level)
                if mask.sum() < LEAST_MASK:
                    continue
                mask = mask[::SURVEY_STEP, ::SURVEY_STEP]
                plane = level_pixels(self._prepared, self.grid, level, SURVEY_STEP)
                if np.isfinite(plane[mask]).mean() >= COVERED_SHARE:
                    plane = np.nan_to_num(plane) * mask
                    found[level] = entropy(plane / white_level(plane[mask]))
        return dict(sorted(found.items()))

    def mask(self, view: View, level: Level) -> Array:
        return brain_mask(self.grid, level, view.mask_margin)

    def normalised(self, view: View, level: Level) -> Array:
        key = level, view.usual_contrast, view.smoothing, view.mask_margin  # views often share it
        if key not in self._normalised:
            plane = np.nan_to_num(level_pixels(self._prepared, self.grid, level))
            if view.usual_contrast:
                plane = with_usual_contrast(plane, self._prepared.grey)
            plane = _smoothed(plane, view)
            self._normalised[key] = plane / white_level(plane[self.mask(view, level)])
        return self._normalised[key]

    def stretched(self, view: View, normalised: Array) -> Array:
        if view.usual_contrast:  # its members have a black of their own
            return normalised
        return (normalised - FLUID_LEVEL) / (1 - FLUID_LEVEL)

    def framed(self, width: int, height: int) -> tuple[int, int]:
        return max(width, height), max(width, height)  # true proportions


class PictureSlices(Slices):
    """A picture is its own grid and its only level, and is seen whole."""

    def __init__(self, slicing: Slicing, picture: Scan) -> None:
        super().__init__(slicing, picture.grid, picture.grid)
        self._pixels = picture.volume[:, :, 0]

    @property
    def covered(self) -> dict[Level, float]:
        return dict.fromkeys(self.slicing.levels, 0.0)

    def mask(self, view: View, level: Level) -> Array:
        return np.ones(self._pixels.shape, bool)

    def normalised(self, view: View, level: Level) -> Array:
        plane = _smoothed(self._pixels.astype(np.float32), view)
        darkest, brightest = np.percentile(plane, (0, 99.5))
        return (plane - darkest) / max(brightest - darkest, 1e-6)

    def stretched(self, view: View, normalised: Array) -> Array:
        return normalised

    def framed(self, width: int, height: int) -> tuple[int, int]:
        return width, height


def _smoothed(plane: Array, view: View) -> Array:
    return ndimage.gaussian_filter(plane, view.smoothing) if view.smoothing else plane
