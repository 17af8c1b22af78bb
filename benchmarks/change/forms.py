"""One scan as another scanner, another tool or a careless export might have left it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from nibabel.eulerangles import euler2mat
from scipy import ndimage

from ad_viewer.analysis.workup import Workup
from ad_viewer.imaging.resampling import Volume, translation
from ad_viewer.imaging.scan import Array, Scan
from benchmarks.change.pairs import paths, rescans_of
from benchmarks.scans.variants import TITLES, at_2_mm, spoilings

_SPOILED = ("gamma_low", "gamma_high", "moved_2mm", "blurred", "noisy_air", "fluid_zeroed")


def with_noise(values: Array, deviation: float, random: np.random.Generator) -> Array:
    """Rician, as a scanner's is."""
    real, imaginary = deviation * random.standard_normal((2, *values.shape), np.float32)
    return np.hypot(values + real, imaginary)


def noisier(visit: Workup, share: float, random: np.random.Generator) -> Scan:
    """A stripped brain with more noise, as a share of its white matter's brightness."""
    scan, values = visit.scan, visit.scan.volume.astype(np.float32)
    white = np.median(values[visit.visit.anatomy.labels.on(scan.grid) == 30])
    values = with_noise(values, share * white, random) * (values > 0)
    return replace(scan, voxels=values[..., None])


def forms(shared: Path, person: str) -> Iterator[tuple[str, Scan]]:
    second = rescans_of(shared, person)[1]
    scan, values = second.scan, second.scan.volume.astype(np.float32)
    labels = second.visit.anatomy.labels.on(scan.grid)
    white = np.median(values[labels == 30])

    def holding(new: np.ndarray) -> Scan:
        return replace(scan, voxels=new.astype(np.float32)[..., None])

    centre = scan.affine @ [*np.divide(scan.grid.shape, 2), 1]
    turn = translation(centre[:3])
    turn[:3, :3] = euler2mat(*np.radians([6, -5, 12]))
    turned = Volume(values, turn @ translation(-centre[:3]) @ scan.affine)
    yield "Turned by 14 degrees, and resampled", holding(turned.on(scan.grid, outside=0))
    scaled = np.diag([1.01, 0.995, 1.015, 1]) @ scan.affine
    yield "2% larger, by the scanner's drift", replace(scan, affine=scaled)
    x, y, z = np.ogrid[tuple(slice(-1, 1, n * 1j) for n in values.shape)]
    yield "Shaded by 40%", holding(values * np.exp(0.2 * (x - z) - 0.5 * (x * x + y * y + z * z)))
    yield "With 8% more noise", holding(with_noise(values, 0.08 * white, np.random.default_rng(0)))
    darker = np.interp(values / white, [0, 0.3, 0.7, 1, 9], [0, 0.2, 0.58, 1, 9])
    yield "With darker grey matter and fluid", holding(darker)
    yield "Stripped", holding(values * ndimage.binary_dilation(labels > 1, iterations=2))
    yield "At 2 mm", at_2_mm(scan)
    for name, spoiled in spoilings(shared, paths(shared, person)[1].name):
        if name in _SPOILED:
            yield TITLES[name], spoiled
