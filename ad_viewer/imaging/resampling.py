"""Voxels with a place in space, and the ways to read them elsewhere."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from ad_viewer.imaging.scan import Array, Grid

MIRROR = np.diag([-1.0, 1, 1, 1])  # left for right
_CUBE = np.array(list(product((0, 1), repeat=3)))  # a cell's corners


def transform(affine: Array, points: Array) -> Array:
    """Apply a 4x4 affine to (..., 3) points, keeping float32 points float32."""
    affine = affine.astype(np.result_type(points, np.float32))
    return points @ affine[:3, :3].T + affine[:3, 3]


def translation(shift: Array) -> Array:
    affine = np.eye(4)
    affine[:3, 3] = shift
    return affine


@dataclass(frozen=True, eq=False)
class Volume:
    values: Array  # 3D
    affine: Array  # voxel index -> millimetres

    @property
    def grid(self) -> Grid:
        x, y, z = self.values.shape
        return Grid((x, y, z), self.affine)

    def moved(self, affine: Array) -> "Volume":
        """The same voxels in another space; `affine` maps this space to that one."""
        return Volume(self.values, affine @ self.affine)

    def indices(self, points: Array) -> Array:
        """Fractional voxel indices of (..., 3) points."""
        return transform(np.linalg.inv(self.affine), points)

    def at(self, points: Array, order: int = 1, outside: float = np.nan) -> Array:
        """Float32 values at (..., 3) points: linear, or the nearest voxel's with order 0."""
        indices = np.ascontiguousarray(self.indices(points).reshape(-1, 3).T)
        values = ndimage.map_coordinates(self.values, indices, np.float32, order, mode="nearest")
        for index, size in zip(indices, self.values.shape, strict=True):
            values[_beyond(index, size)] = outside
        return values.reshape(points.shape[:-1])

    def with_slopes(self, points: Array) -> tuple[Array, Array]:
        """As `at` for (n, 3) points, with the (3, n) slopes per millimetre. Wants C order."""
        indices = self.indices(points).T
        size = np.array(self.values.shape, np.float32)[:, None]
        clipped = indices.clip(0, size - 1)
        corner = np.minimum(np.floor(clipped), size - 2)
        u, v, w = clipped - corner
        strides = np.array([size[1, 0] * size[2, 0], size[2, 0], 1], np.intp)
        cell = self.values.take(strides @ corner.astype(np.intp) + (_CUBE @ strides)[:, None])
        along_x = cell[4:] - cell[:4]
        face = cell[:4] + u * along_x
        along_x = along_x[:2] + v * (along_x[2:] - along_x[:2])
        along_y = face[2:] - face[:2]
        edge = face[:2] + v * along_y
        along_z = edge[1] - edge[0]
        values = edge[0] + w * along_z
        values[_beyond(indices, size).any(axis=0)] = np.nan
        slopes = np.array([low + w * (high - low) for low, high in (along_x, along_y)] + [along_z])
        slopes[np.isnan(slopes)] = 0
        return values, np.linalg.inv(self.affine[:3, :3]).T.astype(np.float32) @ slopes

    def on(self, grid: Grid, outside: float | None = np.nan) -> Array:
        """Float32 values on a grid, linear. With `outside` None, the edge's values carry on."""
        matrix = self._index_map(grid)
        if np.count_nonzero(matrix[:3, :3]) == np.count_nonzero(matrix.diagonal()[:3]):
            values = _axis_by_axis(self.values, matrix, grid.shape)
        elif (
            min(self.values.shape) > 1
            and (stored := self.in_memory_order().values).flags.contiguous
        ):
            values = _plane_by_plane(self.values, stored.ravel(), matrix, grid.shape)
        else:
            values = ndimage.affine_transform(
                self.values, matrix, 0, grid.shape, np.float32, order=1, mode="nearest"
            )
        if outside is not None:
            i, j, k = (axis.astype(np.float32) for axis in np.indices(grid.shape, sparse=True))
            rows = zip(matrix[:3].tolist(), self._corners(grid).T, self.values.shape, strict=True)
            for (a, b, c, d), corners, size in rows:
                if _beyond(corners, size).any():
                    values[_beyond(a * i + b * j + (c * k + d), size)] = outside
        return values

    def box_around(self, grid: Grid) -> tuple[slice, ...]:
        """The voxels that `on(grid)` reads; at least one."""
        indices = self._corners(grid)
        last = np.array(self.values.shape) - 1
        low = np.floor(indices.min(axis=0)).clip(0, last).astype(int)
        high = np.ceil(indices.max(axis=0)).clip(0, last).astype(int)
        return tuple(map(slice, low, high + 1))

    def cropped(self, box: tuple[slice, ...]) -> "Volume":
        corner = np.array([part.start for part in box])
        return Volume(self.values[box], self.affine @ translation(corner))

    def in_memory_order(self) -> "Volume":
        """Without the flips and swaps of axes that brought a file's voxels to RAS order."""
        backwards = np.array(self.values.strides) < 0
        order = np.argsort(np.abs(self.values.strides))[::-1]
        corner = translation(backwards * (np.array(self.values.shape) - 1))
        affine = self.affine @ corner @ np.diag([*(1 - 2 * backwards), 1])
        values = np.flip(self.values, tuple(np.flatnonzero(backwards)))
        return Volume(values.transpose(order), affine[:, [*order, 3]])

    def trimmed(self) -> "Volume":
        """Without the slices of zeros at its ends. Some voxel must not be zero."""
        used = [np.flatnonzero(self.values.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        return self.cropped(tuple(slice(index[0], index[-1] + 1) for index in used))

    def reduced(self, mm: float) -> "Volume":
        """Block means, with voxels as near to `mm` as whole blocks allow."""
        # A little under the half, so that 0.8 mm to 2 mm does not hang on a header's rounding.
        factors = np.floor(mm / self.grid.spacing + 0.45).clip(1, self.values.shape).astype(int)
        values = self.values
        for axis in np.argsort(np.abs(values.strides))[::-1]:  # longest runs of memory first
            if (factor := int(factors[axis])) > 1:
                rows = np.moveaxis(values, axis, 0)
                end = len(rows) // factor * factor
                total = rows[0:end:factor].astype(np.float32)
                for start in range(1, factor):
                    total += rows[start:end:factor]
                total /= factor
                values = np.moveaxis(total, 0, axis)
        return Volume(values, self.affine @ translation((factors - 1) / 2) @ np.diag([*factors, 1]))

    def blurred(self, mm: float) -> "Volume":
        """Smoothed to a Gaussian of `mm`, counting the blur that the voxels' size has caused."""
        sigma = np.sqrt(np.maximum((mm / self.grid.spacing) ** 2 - 0.25, 0))
        values = ndimage.gaussian_filter(self.values, sigma, output=np.float32, truncate=3)
        return Volume(values, self.affine)

    def sharpened(self) -> "Volume":
        """Voxels over 1.3 mm, with edges steepened so that they interpolate as 1 mm ones would.

        A voxel, and linear interpolation between voxels, blur with a variance of a quarter of its
        side squared. Left alone, that fills thin fluid spaces and hides atrophy.
        """
        values = self.values
        for axis, side in enumerate(self.grid.spacing):
            if side > 1.3:
                lobe = (1 - side**-2) / 8
                kernel = [-lobe, 1 + 2 * lobe, -lobe]
                values = ndimage.correlate1d(values, kernel, axis, np.float32, mode="nearest")
        return Volume(values, self.affine)

    def _corners(self, grid: Grid) -> Array:
        """Own indices of a grid's eight corners."""
        corners = np.array(list(product(*[(0, size - 1) for size in grid.shape])))
        return transform(self._index_map(grid), corners)

    def _index_map(self, grid: Grid) -> Array:
        """Grid index -> own index. Grids that coincide but for rounding copy values exactly."""
        matrix = np.linalg.solve(self.affine, grid.affine)
        whole = np.rint(matrix)
        drift = np.abs(matrix - whole) @ [*grid.shape, 1]
        return whole if drift.max() < 0.01 else matrix


def _axis_by_axis(values: Array, matrix: Array, shape: tuple[int, ...]) -> Array:
    """Linear interpolation onto a parallel grid, many times quicker than point by point."""
    for axis in sorted((2, 1, 0), key=lambda axis: min(shape[axis] / values.shape[axis], 1)):
        last = values.shape[axis] - 1
        places = (matrix[axis, axis] * np.arange(shape[axis]) + matrix[axis, 3]).clip(0, last)
        low, high = (
            values.take(end(places).astype(int), axis).astype(np.float32, copy=False)
            for end in (np.floor, np.ceil)
        )
        high -= low
        high *= (places % 1).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        values = np.add(low, high, out=low)
    return values


def _plane_by_plane(values: Array, flat: Array, matrix: Array, shape: tuple[int, ...]) -> Array:
    """Linear interpolation in unbroken memory, in pieces that stay in the processor's cache.

    `flat` is that memory.
    """
    strides = np.array(values.strides) // values.itemsize
    offsets = _CUBE @ strides
    origin = offsets.min() - np.minimum(strides, 0) @ (np.array(values.shape) - 1)
    rows = matrix[:3].astype(np.float32)
    last = np.array(values.shape, np.float32)[:, None] - 1
    step = max(1, 16_000 // (shape[1] * shape[2]))
    first = rows[:, :3] @ np.indices((min(step, shape[0]), *shape[1:]), np.float32).reshape(3, -1)
    found = np.empty((shape[0], shape[1] * shape[2]), np.float32)
    for start in range(0, shape[0], step):
        part = found[start : start + step].reshape(-1)
        places = (first[:, : len(part)] + (rows[:, 3:] + start * rows[:, :1])).clip(0, last)
        corner = np.minimum(np.floor(places), last - 1)
        index = (strides.astype(float) @ corner + origin).astype(np.intp)
        cube = np.array(
            [flat[offset:].take(index) for offset in offsets - offsets.min()], np.float32
        )
        for share in places - corner:
            low, high = np.split(cube, 2)
            cube = low + share * (high - low)
        part[:] = cube[0]
    return found.reshape(shape)


def _beyond(index: Array, size: int | Array) -> Array:
    return np.abs(index - (size - 1) / 2) > size / 2
