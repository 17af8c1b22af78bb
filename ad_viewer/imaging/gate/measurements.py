"""Measurements of an aligned scan, for the gate. Atrophy must move none of them far."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.mni.probes import (
    BRIGHTEST,
    FLUID,
    PROBES,
    Probes,
    correlation,
    probes,
    soft_template,
)
from ad_viewer.imaging.resampling import Volume, transform
from ad_viewer.imaging.scan import Array

CELL_MM = 6  # of the grid on which the two sides are compared
CELLS = (28, 40, 32)  # centred on the origin


@dataclass(frozen=True, eq=False)
class ProbeReadings:
    """A scan's values at the probes it covers, with white matter at 1."""

    where: Probes
    values: Array
    mirrored: Array  # the values across the midline; NaN where unknown

    @classmethod
    def gather(cls, read: Callable[[Array], Array]) -> "ProbeReadings":
        """`read` gives values at MNI points, and NaN where there is no data."""
        where = probes(PROBES)
        values = read(where.points)
        kept = np.isfinite(values) & (where.depth > 2)
        where = where[kept]
        return cls(where, values[kept], read(where.points * np.array([-1, 1, 1], np.float32)))

    @property
    def white(self) -> Array:
        return (self.where.white > 0.95) & (self.where.from_ventricles > 6)

    @property
    def grey(self) -> Array:
        return self.where.grey > 0.85

    @property
    def enough(self) -> bool:
        return bool(min(self.white.sum(), self.grey.sum()) >= 30)

    @property
    def _outer(self) -> tuple[Array, Array]:
        """Points and values away from the ventricles, whose size must not count against a scan."""
        far = self.where.from_ventricles > 12
        return self.where.points[far], self.values[far].clip(FLUID, BRIGHTEST)

    def match(self) -> float:
        """Correlation with the template."""
        points, values = self._outer
        return float(correlation(soft_template(1.2).at(points), values))

    def gain_by_shifting(self) -> float:
        """How much better the scan would match if it were moved by up to 8 mm along each axis."""
        points, values = self._outer
        few = slice(None, None, len(values) // 1500 + 1)
        shifts = np.array(list(product(range(-8, 9, 4), repeat=3)), np.float32)
        expected = soft_template(1.2).at(points[few] + shifts[:, None], order=0, outside=FLUID)
        matches = correlation(expected, values[few])
        return float(matches.max() - matches[len(shifts) // 2])

    def grey_level(self) -> float:
        """Grey matter against white: its upper quartile, since wide sulci fill the lower ones."""
        return float(np.percentile(self.values[self.grey], 75))

    def unevenness(self) -> float:
        """White matter's spread as a share of its contrast with grey: ghosts and ringing raise it.

        Only the bright half counts. Ventricles and white-matter disease lie in the dark one.
        """
        white = self.values[self.white]
        spread = np.percentile(np.append(white[white > 1], 1), 68) - 1
        contrast = 1 - np.percentile(self.values[self.grey], 60)
        return float(spread / np.clip(contrast, 0.05, 0.35))

    def bright_tailed(self) -> bool:
        """Whether the interior is dark with bright parts. A T1 is bright with dark parts."""
        low, middle, high = np.percentile(self.values[self.where.depth > 4], [5, 50, 95])
        return bool(high - middle > 1.2 * (middle - low))

    def lopsided_ml(self) -> tuple[float, float]:
        """The volumes on the left and on the right that are much darker than the other side."""
        difference = self.values.clip(FLUID, BRIGHTEST) - self.mirrored.clip(FLUID, BRIGHTEST)
        # One ventricle may be far wider than the other.
        ventricle = (self.where.from_ventricles < 12) & (self.values < 0.33)
        kept = np.isfinite(difference) & (self.where.depth > 5) & ~ventricle
        cell = (self.where.points[kept] / CELL_MM + np.array(CELLS) / 2).astype(int)
        cell = np.ravel_multi_index(tuple(cell.T), CELLS)
        total, count = (
            ndimage.gaussian_filter(np.bincount(cell, x, np.prod(CELLS)).reshape(CELLS), 1)
            for x in (difference[kept], np.ones(len(cell)))
        )
        left, right = (total / (count + 0.3) < -0.25).reshape(2, -1).sum(axis=1) * CELL_MM**3 / 1000
        return float(left), float(right)


def _bends(scan: Volume, points: Array) -> Array:
    """Median size of the second difference along each voxel axis."""
    centres = transform(scan.affine, np.rint(scan.indices(points)))
    middle = scan.at(centres, order=0)
    bends = []
    for step in scan.affine[:3, :3].T:
        before, after = scan.at(centres - step, order=0), scan.at(centres + step, order=0)
        known = np.isfinite(before + middle + after) & (before != 0) & (after != 0)
        bends.append(np.median(np.abs(before + after - 2 * middle)[known]) if known.any() else 0)
    return np.array(bends)


def noise(scan: Volume, readings: ProbeReadings) -> float:
    """The voxel-to-voxel standard deviation of white matter, as a share of its brightness."""
    points = readings.where.points[readings.white]
    deviation = 1.4826 * _bends(scan, points).max() / np.sqrt(6)
    return float(deviation / max(np.nanpercentile(scan.at(points, outside=0), 60), 1e-30))


def own_shape_mm(head: Volume, field: Volume) -> float:
    """How far a typical 3 cm block of the scan must move to match the template best.

    An affine fit leaves a person's own shape in place. Warping and averaging remove it.
    """
    where = probes(PROBES)
    points = where.points[where.depth > 2]
    gain, expected = field.at(points), soft_template(2).at(points)
    blocks = np.rint(points / 30).astype(int) @ [400, 20, 1]
    _, block, sizes = np.unique(blocks, return_inverse=True, return_counts=True)
    head, shifts = head.blurred(2), np.zeros((len(sizes), 3), np.float32)
    for _ in range(6):
        values, slopes = head.with_slopes(points + shifts[block])
        rows = [*slopes / gain, np.nan_to_num(values) / gain, np.ones_like(gain), expected]
        sums = np.array([[np.bincount(block, a * b) for a in rows[:5]] for b in rows]).T
        solution = np.linalg.solve(sums[..., :5] + 1e-4 * np.eye(5), sums[..., 5:])[..., 0]
        shifts += (solution[:, :3] / np.maximum(solution[:, 3:4], 0.3)).clip(-2, 2)
    return float(np.median(np.linalg.norm(shifts[sizes > 200], axis=1)))


def coverage(head: Volume) -> float:
    """The share of the brain that is in the field of view and has not been blanked out."""
    where = probes(PROBES)
    where = where[where.depth > 4]
    values = head.at(where.points, order=0)
    seen = np.isfinite(values)
    # Some tools blank all fluid when they strip a brain, so only white matter tells.
    white = seen & (where.white > 0.95) & (where.from_ventricles > 15)
    return float(seen.mean() * np.count_nonzero(values[white]) / max(white.sum(), 1))
