"""Arithmetic on whole grids, one axis at a time. Fields are (..., x, y, z) tensors."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from ad_viewer.imaging.resampling import translation
from ad_viewer.imaging.scan import Array, Grid

_REACH = 3.5  # of a Gaussian, in standard deviations
_BAND = 32  # voxels


def tensor(values: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.float32))


def centred_box(centre: Sequence[float], shape: tuple[int, int, int], mm: float) -> Grid:
    corner = np.array(centre) - mm * (np.array(shape) - 1) / 2
    return Grid(shape, translation(corner) @ np.diag([mm, mm, mm, 1]))


def places(grid: Grid) -> list[Array]:
    """Where the voxels of an upright grid lie along each axis."""
    return [grid.affine[a, 3] + grid.affine[a, a] * np.arange(n) for a, n in enumerate(grid.shape)]


def grid_points(grid: Grid) -> Tensor:
    """(3, x, y, z) millimetres of an upright grid."""
    return torch.stack(torch.meshgrid(*map(tensor, places(grid)), indexing="ij"))


def along_axes(field: Tensor, matrices: Sequence[Tensor]) -> Tensor:
    """Apply one (new size, old size) matrix to each of the last three axes."""
    x, y, z = matrices
    field = (x @ field.flatten(-2)).unflatten(-1, field.shape[-2:])
    return y @ field @ z.T


def regridded(field: Tensor, old: Grid, new: Grid) -> Tensor:
    """From one upright grid to another, linearly. Beyond the old one, its edge carries on."""
    matrices = []
    for source, target, step in zip(places(old), places(new), old.spacing, strict=True):
        apart = np.abs(target.clip(source[0], source[-1])[:, None] - source)
        matrices.append(tensor(np.maximum(1 - apart / step, 0)))
    return along_axes(field, matrices)


def smoothed(field: Tensor, sigmas: float | Array) -> Tensor:
    """Through a Gaussian of so many voxels. Each pass smooths the first axis, and puts it last."""
    for sigma in np.broadcast_to(sigmas, 3).tolist():
        rows = field.flatten(-2).mT
        matrix, found = _gaussian(rows.shape[-1], sigma), rows.new_empty(rows.shape)
        reach = math.ceil(_REACH * sigma)
        for start in range(0, len(matrix), _BAND):  # off its diagonal the matrix holds only zeros
            part = slice(start, start + _BAND)
            near = slice(max(start - reach, 0), part.stop + reach)
            torch.matmul(rows[..., near], matrix[part, near].T, out=found[..., part])
        field = found.unflatten(-2, field.shape[-2:])
    return field


@lru_cache(maxsize=32)
def _gaussian(size: int, sigma: float) -> Tensor:
    return tensor(ndimage.gaussian_filter1d(np.eye(size), sigma, truncate=_REACH))


def slopes(field: Tensor, mm: float) -> Tensor:
    """(3, ...): the derivative along each axis."""
    return torch.stack(torch.gradient(field, spacing=mm, dim=(-3, -2, -1)))


def volume_factors(shift: Tensor, mm: float) -> tuple[Tensor, Tensor]:
    """The Jacobian determinants of half the shift backwards, and of half of it forwards."""
    halves = slopes(shift, 2 * mm)
    for axis, each in enumerate(halves, start=1):  # to fourth order: a border's shift is narrow
        each += (2 * each - each.roll(1, axis) - each.roll(-1, axis)) / 6
    (a, b, c), (d, e, f), (g, h, i) = halves
    minor = e * i - f * h
    even = 1 + minor + a * (e + i) - b * d - c * g
    odd = a + e + i + a * minor - b * (d * i - f * g) + c * (d * h - e * g)
    return even - odd, even + odd


class Waves:
    """Cosines on a grid, down to a shortest wavelength: an orthonormal basis of smooth fields."""

    def __init__(self, grid: Grid, shortest_mm: float) -> None:
        self._bases, squares = [], []
        for size, mm in zip(grid.shape, grid.spacing, strict=True):
            orders = np.arange(min(round(2 * size * mm / shortest_mm), size))
            basis = np.cos(np.pi * np.outer(np.arange(size) + 0.5, orders) / size)
            self._bases.append(tensor(basis / np.linalg.norm(basis, axis=0)))
            squares.append(tensor((np.pi * orders / (size * mm)) ** 2))
        self._transposed = [basis.T.contiguous() for basis in self._bases]
        x, y, z = squares
        self.squared_frequencies = x[:, None, None] + y[:, None] + z  # in radians a millimetre

    def field(self, amplitudes: Tensor) -> Tensor:
        return along_axes(amplitudes, self._bases)

    def amplitudes(self, field: Tensor) -> Tensor:
        return along_axes(field, self._transposed)


def swelling(inside: Tensor, grid: Grid) -> Tensor:
    """The least shift that enlarges what is `inside` evenly, and nothing else."""
    waves = Waves(grid, 2 * grid.spacing[0])
    squares = waves.squared_frequencies
    potential = waves.amplitudes(inside) / squares.masked_fill(squares == 0, torch.inf)
    return -slopes(waves.field(potential), grid.spacing[0])
