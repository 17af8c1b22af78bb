"""Flat pictures of a scan, cut and coloured in the same way for the window and the report.

A section is indexed (across, up) along the two grid axes that lie in its plane.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ad_viewer.analysis.drawing.palette import HEAT_STOPS, Tone
from ad_viewer.imaging.scan import PLANES, Array, Grid, Plane, Scan

if TYPE_CHECKING:
    from ad_viewer.analysis.result import Result
    from ad_viewer.analysis.visits.change import LossMap

HEAT_OPACITY = 0.55
HEAT_THRESHOLD = 0.25
LOSS_PERCENTS = (2, 10)  # of the local volume: from the first tint to full colour
LOSS_TONE: Tone = "neither"  # violet, as atrophy is elsewhere
_LUMA = np.array([0.299, 0.587, 0.114])

Part = tuple[float, float, float, float]  # of a section, as shares: across, up, width, height
WHOLE: Part = (0, 0, 1, 1)

_OVERLAY_SAMPLES = 256  # along a side, at most: overlays are smooth, whatever the scan's detail


def plane_axes(plane: Plane) -> tuple[int, int, int]:
    """The grid axes that run across, up and through a section."""
    through = PLANES.index(plane)
    across, up = (axis for axis in range(3) if axis != through)
    return across, up, through


def transformed(affine: Array, points: Array) -> Array:
    """As `resampling.transform`, whose module would bring SciPy into the window's launch."""
    return points @ affine[:3, :3].T + affine[:3, 3]


@dataclass(frozen=True, eq=False)
class Space:
    """A scan seen along a grid: its own, the model's once it is aligned, or another scan's."""

    scan: Scan
    grid: Grid  # voxel -> the scan's world
    mni_grid: Grid | None = None  # the same voxels -> MNI, when aligned

    @classmethod
    def acquired(cls, scan: Scan) -> "Space":
        return cls(scan, scan.grid)

    @classmethod
    def aligned(cls, scan: Scan, result: "Result") -> "Space | None":
        """Along the model's grid, in which its levels lie flat; None without an alignment."""
        if result.to_mni is None:
            return None
        grid = result.manifest.slicing.grid
        return cls(scan, Grid(grid.shape, np.linalg.inv(result.to_mni) @ grid.affine), grid)

    def showing(self, scan: Scan, to_scan: Array) -> "Space":
        """Another scan on the same voxels. `to_scan` maps this scan's world to that one's."""
        return Space(scan, Grid(self.grid.shape, to_scan @ self.grid.affine), self.mni_grid)

    @cached_property
    def resampled(self) -> bool:
        own = self.scan.grid
        return self.grid.shape != own.shape or not np.allclose(self.grid.affine, own.affine)

    @cached_property
    def spacing(self) -> Array:
        """The proportions in which a voxel is drawn."""
        return (self.mni_grid or self.grid).spacing

    @cached_property
    def _from_world(self) -> Array:
        return np.linalg.inv(self.grid.affine)

    @cached_property
    def _last(self) -> Array:
        return np.array(self.grid.shape) - 1

    @property
    def centre(self) -> Array:
        return self._last / 2

    def to_world(self, voxels: Array) -> Array:
        return transformed(self.grid.affine, voxels)

    def to_voxel(self, world: Array) -> Array:
        return transformed(self._from_world, world)

    def nearest_voxel(self, world: Array) -> Array:
        return np.minimum(np.maximum(np.rint(self.to_voxel(world)), 0), self._last).astype(int)

    def count(self, plane: Plane) -> int:
        return self.grid.shape[PLANES.index(plane)]

    def size(self, plane: Plane) -> tuple[float, float]:
        """A section's width and height, as drawn."""
        across, up, _ = plane_axes(plane)
        extent = self.spacing * self.grid.shape
        return float(extent[across]), float(extent[up])

    def slice_centre(self, plane: Plane, index: int) -> Array:
        voxel = self.centre
        voxel[PLANES.index(plane)] = index
        return voxel

    def flat_slice(self, plane: Plane, points: Array) -> int | None:
        """The slice in which all these points of the world lie, if there is one."""
        through = self.to_voxel(points)[:, PLANES.index(plane)]
        index = round(float(through.mean()))
        return index if np.abs(through - index).max() <= 0.5 else None

    def position(self, plane: Plane, index: int) -> str:
        """Where a slice lies: MNI millimetres at its centre, or else its number."""
        if self.mni_grid is None:
            return f"{index + 1} / {self.count(plane)}"
        axis = PLANES.index(plane)
        mm = transformed(self.mni_grid.affine, self.slice_centre(plane, index))[axis]
        return f"{'xyz'[axis]} = {mm:z.1f} mm"

    def section(self, plane: Plane, index: int, frame: int = 0) -> Array:
        """Intensities, or (across, up, 3) bytes for a colour image as acquired."""
        volume = self.scan.voxels[..., frame]
        if not self.resampled:
            shown = volume if self.scan.colour is None else self.scan.colour
            return np.moveaxis(shown, PLANES.index(plane), 0)[index]
        from ad_viewer.imaging.resampling import Volume  # the first image needs no SciPy

        across, up, _ = plane_axes(plane)
        grid = self.plane_grid(plane, index, self.grid.shape[across], self.grid.shape[up])
        values = Volume(volume, self.scan.affine).on(grid, outside=None)[..., 0]
        # It fades over a voxel at the scan's edge, where a plain cut would leave steps.
        columns, rows = (np.arange(size, dtype="f") for size in values.shape)
        to_scan = np.linalg.solve(self.scan.affine, grid.affine)[:3].tolist()
        for (a, b, _, start), size in zip(to_scan, volume.shape, strict=True):
            from_middle = (a * columns + (start - (size - 1) / 2))[:, None] + b * rows
            values *= ((size + 1) / 2 - np.abs(from_middle)).clip(0, 1)
        return values

    def overlay_grid(self, plane: Plane, index: int) -> Grid:
        """About a sample a millimetre over the same rectangle as the section."""
        across, up, _ = plane_axes(plane)
        samples = np.where(self.spacing < 1, self.spacing, self.spacing.round()) * self.grid.shape
        samples = samples.round().clip(2, _OVERLAY_SAMPLES).astype(int).tolist()
        return self.plane_grid(plane, index, samples[across], samples[up])

    def plane_grid(
        self, plane: Plane, index: int, columns: int, rows: int, part: Part = WHOLE
    ) -> Grid:
        """So many pixels over a part of a section."""
        across, up, through = plane_axes(plane)
        to_voxel = np.zeros((4, 4))
        for place, (axis, samples) in enumerate(((across, columns), (up, rows))):
            start, length = (self.grid.shape[axis] * share for share in part[place::2])
            step = length / samples
            to_voxel[axis, place], to_voxel[axis, 3] = step, start + (step - 1) / 2
        to_voxel[through, 2:] = 1, index
        to_voxel[3, 3] = 1
        return Grid((columns, rows, 1), self.grid.affine @ to_voxel)


def auto_window(scan: Scan, frame: int = 0) -> tuple[float, float]:
    """The intensities to draw as black and white."""
    if scan.colour is not None:
        return 0.0, 255.0
    low, high = scan.shown_range(frame)
    return low, high if high > low else low + max(1.0, abs(low))


def to_grey(section: Array, window: tuple[float, float]) -> Array:
    low, high = window
    scaled = (section.astype(np.float32) - low) * (255 / (high - low))
    return (scaled.clip(0, 255) + 0.5).astype(np.uint8)


def heat_scale(tone: Tone) -> Array:
    """256 RGB colours, from weak to strong."""
    stops = np.array(HEAT_STOPS[tone])
    places = np.linspace(0, 255, len(stops))
    channels = [np.interp(np.arange(256), places, channel) for channel in stops.T]
    return np.stack(channels, axis=1).astype(np.uint8)


def tinted(
    grey: Array,
    heat: Array,
    tone: Tone,
    threshold: float = HEAT_THRESHOLD,
    opacity: float = HEAT_OPACITY,
) -> Array:
    """RGB bytes of a section under its heat, which covers the same rectangle at any fineness.

    Heat adds hue and leaves lightness alone. Paint laid over the scan would make dark fluid look
    like tissue, just where the atrophy is.
    """
    size = np.maximum(grey.shape[:2], heat.shape)
    strength = _resized((np.fmax(heat, 0) * 255).astype(np.uint8), size)
    fade = np.clip((np.linspace(0, 1, 256) - threshold) / (0.35 * (1 - threshold)), 0, 1)
    colours = heat_scale(tone)
    shifts = (colours - (colours @ _LUMA)[:, None]) * (opacity * fade)[:, None]
    base = np.atleast_3d(_resized(grey, size))
    return (base + shifts.astype(np.int16).take(strength, axis=0)).clip(0, 255).astype(np.uint8)


def with_loss(grey: Array, loss: "LossMap", grid: Grid) -> Array:
    """RGB bytes of a section, violet where tissue was lost. `grid` covers the same rectangle."""
    from ad_viewer.imaging.resampling import Volume

    faintest, fullest = LOSS_PERCENTS
    lost = -Volume(loss.percent, loss.affine).on(grid)[..., 0] / fullest
    return tinted(grey, np.minimum(lost, 1), LOSS_TONE, faintest / fullest, opacity=0.8)


def _resized(pixels: Array, size: Array) -> Array:
    from PIL import Image

    return np.asarray(Image.fromarray(pixels).resize((size[1], size[0]), Image.Resampling.BILINEAR))


def outlines(inside: Array) -> list[Array]:
    """Closed lines round the parts above one half, as (across, up) shares of the section."""
    from contourpy import contour_generator

    lines = contour_generator(z=np.pad(inside, 1).T.astype(float)).lines(0.5)
    return [(np.asarray(line) - 0.5) / inside.shape for line in lines]
