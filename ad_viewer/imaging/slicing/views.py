"""What a model looks at, as plain data. Training and analysis cut slices from this description."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ad_viewer.imaging.scan import PLANES, Grid, Plane

Row = tuple[float, float, float, float]

# OASIS's atlas grid in MNI space. It is tilted by a few degrees; slicing along it keeps that
# study's thin slabs whole, and whole heads do not mind.
ATLAS_SHAPE = (176, 208, 176)
ATLAS_TO_MNI = (
    (1.046, 0.003, 0.026, -95.345),
    (-0.013, 1.028, 0.023, -123.917),
    (-0.030, -0.064, 1.032, -67.229),
)
ATLAS_GRID = Grid(ATLAS_SHAPE, np.array([*ATLAS_TO_MNI, (0, 0, 0, 1)]))
MOSAIC_SIDE = 4


class Settings(BaseModel):
    """Immutable settings that reject unknown keys and numbers that are not finite."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True, order=True)
class Level:
    """One slice of a grid: its index along the plane's axis, and its centre in MNI mm."""

    plane: Plane
    index: int
    mm: float

    @property
    def axis(self) -> int:
        return PLANES.index(self.plane)

    def lies_in(self, start: float, stop: float) -> bool:
        """Whole millimetres name the slices that round to them."""
        return min(start, stop) - 0.5 <= self.mm <= max(start, stop) + 0.5

    def __str__(self) -> str:
        return f"{self.plane} {self.mm:g} mm"


def plane_levels(grid: Grid, plane: Plane) -> list[Level]:
    axis = PLANES.index(plane)
    centre = np.append((np.array(grid.shape) - 1) / 2, 1)
    centre[axis] = 0
    first, step = grid.affine[axis] @ centre, grid.affine[axis, axis]
    return [Level(plane, i, round(float(first + i * step), 1)) for i in range(grid.shape[axis])]


class Crop(Settings):
    """A square of a slice, in grid voxels along the plane's two axes."""

    centre: tuple[float, float]
    side: float = Field(gt=0, le=512)
    mirror: bool = False  # so that the two sides of the brain can share weights


class View(Settings):
    """One way of turning slices into a network's input."""

    name: str = Field(pattern=r"^[A-Za-z0-9_-]+$")
    plane: Plane = "coronal"
    span: tuple[float, float] = (-30, -21)  # MNI mm
    step: int = Field(default=1, ge=1)
    pick: Literal["all", "central", "entropy"] = "all"
    count: int = Field(default=16, ge=1)  # how many levels `central` and `entropy` keep
    crops: tuple[Crop, ...] = ()  # none: the whole slice
    contour: bool = False  # crop to the extreme points of the largest contour
    channel: Literal["intensity", "grey", "white"] = "intensity"
    usual_contrast: bool = False  # bring grey matter to one brightness, whatever the scanner
    smoothing: float = Field(default=0, ge=0, le=20)  # Gaussian sigma, in voxels
    mask_margin: float = Field(default=3, ge=0, le=20)  # voxels trimmed off the template's brain
    layout: Literal["slices", "mosaic"] = "slices"
    pixels: int = Field(default=128, ge=32, le=1024)
    default: bool = True

    @model_validator(mode="after")
    def _one_framing(self) -> Self:
        if self.crops and (self.contour or self.layout == "mosaic"):
            raise ValueError("crops cannot be combined with contour or a mosaic")
        if self.layout == "mosaic" and self.pixels % MOSAIC_SIDE:
            raise ValueError(f"a mosaic's pixels must be a multiple of {MOSAIC_SIDE}")
        return self


class Slicing(Settings):
    """A sampling grid, and the views that are cut from it."""

    shape: tuple[int, int, int] = ATLAS_SHAPE
    to_mni: tuple[Row, Row, Row] = ATLAS_TO_MNI
    views: tuple[View, ...] = Field(min_length=1)
    pictures: bool = False  # the input is a 2D picture, taken as it is

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not all(0 < side <= 512 for side in self.shape):
            raise ValueError(f"the grid's shape {self.shape} must lie between 1 and 512")
        if min(np.diag(self.grid.affine)) <= 0:
            raise ValueError("the grid's axes must point right, forward and up")
        if len({view.name for view in self.views}) < len(self.views):
            raise ValueError("two views have the same name")
        if not self.default_views:
            raise ValueError("at least one view must be a default one")
        for view in self.views:
            if not view.default and set(self.levels_of(view)) & set(self.default_levels):
                raise ValueError(f"view {view.name} is optional but shares default levels")
            levels = len(self.levels_of(view))
            if not levels:
                raise ValueError(f"view {view.name}: no slice lies in {view.span} mm")
            shown = min(levels, view.count) if view.pick == "entropy" else levels
            if view.layout == "mosaic" and shown > MOSAIC_SIDE**2:
                raise ValueError(f"view {view.name}: {shown} slices do not fit a 4x4 mosaic")
        return self

    @property
    def grid(self) -> Grid:
        return Grid(self.shape, np.array([*self.to_mni, (0, 0, 0, 1)]))

    @property
    def default_views(self) -> list[View]:
        return [view for view in self.views if view.default]

    def levels_of(self, view: View) -> tuple[Level, ...]:
        """The levels a view is trained on. An `entropy` view chooses among them for each scan."""
        return self._levels_by_view[view.name]

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        return tuple(sorted({level for view in self.views for level in self.levels_of(view)}))

    @cached_property
    def default_levels(self) -> tuple[Level, ...]:
        views = self.default_views
        return tuple(sorted({level for view in views for level in self.levels_of(view)}))

    @cached_property
    def _levels_by_view(self) -> dict[str, tuple[Level, ...]]:
        return {view.name: tuple(self._find_levels(view)) for view in self.views}

    def _find_levels(self, view: View) -> list[Level]:
        if self.pictures:
            return [Level("axial", 0, 0.0)]
        levels = [x for x in plane_levels(self.grid, view.plane) if x.lies_in(*view.span)]
        levels = levels[:: view.step]
        if view.pick == "central":
            return levels[max(0, (len(levels) - view.count) // 2) :][: view.count]
        return levels
