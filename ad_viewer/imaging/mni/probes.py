"""Fixed points of the template at which a scan is compared with it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ad_viewer.imaging.mni.template import BRAIN_CENTRE, T1_WHITE, stored_map
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Array

PROBES = 50_000  # the full set: one in 45 cubic millimetres
BRAIN_RADII = np.array([75.0, 95.0, 80.0])
RIM_MM = 3  # dark in a head and in a stripped brain alike; beyond it lie marrow and scalp
FLUID = 0.3  # fluid, bone and a stripped brain's zeros all count as this share of white matter
BRIGHTEST = 1.15  # and fat and vessels as this


@dataclass(frozen=True, eq=False)
class Probes:
    """Points spread evenly through the brain and its rim, with what the template has there."""

    points: Array  # (n, 3) MNI millimetres
    grey: Array
    white: Array
    depth: Array  # millimetres below the brain's surface; 0 in the rim
    from_ventricles: Array  # millimetres

    def __getitem__(self, which: Array) -> "Probes":
        return Probes(*(values[which] for values in vars(self).values()))


@cache
def probes(count: int) -> Probes:
    """About `count` points, from an additive recurrence: even, repeatable and on no lattice."""
    reach = stored_map("from_brain")
    size = np.array(reach.values.shape) - 1
    wanted = reach.values <= RIM_MM
    steps = 1.2207440846 ** -np.arange(1.0, 4)
    indices = np.arange(count * wanted.size // np.count_nonzero(wanted))[:, None] * steps
    indices = (indices - np.floor(indices)) * size
    voxels = np.ravel_multi_index(tuple(np.rint(indices).astype(int).T), wanted.shape)
    kept = np.flatnonzero(wanted.flat[voxels])
    kept = kept[np.argsort(voxels[kept])]  # neighbours in turn, for the processor's cache

    def read(name: str) -> Array:
        return stored_map(name).values.take(voxels[kept]).astype(np.float32)

    points = (indices[kept] + reach.affine[:3, 3]).astype(np.float32)
    return Probes(
        points, read("grey") / 255, read("white") / 255, read("from_edge"), read("from_ventricles")
    )


@cache
def soft_template(blur_mm: float) -> Volume:
    """The T1 template on a background of fluid, with white matter at 1."""
    t1 = stored_map("t1")
    halved = Volume(np.maximum(t1.values, round(FLUID * T1_WHITE)), t1.affine).reduced(2)
    return Volume(halved.values / T1_WHITE, halved.affine).blurred(blur_mm)


def centred(points: Array) -> Array:
    """MNI points scaled so that the brain is about the unit ball."""
    return ((points - BRAIN_CENTRE) / BRAIN_RADII).astype(np.float32)


def polynomials(points: Array, degree: int) -> Array:
    """Smooth functions of (n, 3) MNI points, shape (terms, n). The first is the constant."""
    x, y, z = (np.polynomial.legendre.legvander(axis, degree).T for axis in centred(points).T)
    orders = [order for order in np.ndindex((degree + 1,) * 3) if sum(order) <= degree]
    return np.array([x[i] * y[j] * z[k] for i, j, k in orders], np.float32)


def regress(terms: Array, target: Array, weights: Array, ridge: Array | float = 1e-6) -> Array:
    """Weighted least squares for (terms, n) rows. `ridge` keeps it solvable on any data."""
    roots = np.sqrt(weights / max(weights.sum(), 1e-9)).astype(np.float32)
    rows = terms * roots
    normal = (rows @ rows.T).astype(float) + np.eye(len(terms)) * ridge
    return np.linalg.solve(normal, rows @ (target * roots)).astype(np.float32)


def correlation(a: Array, b: Array) -> Array:
    """Pearson's r along the last axis; 0 where either is constant."""
    a, b = a - a.mean(axis=-1, keepdims=True), b - b.mean(axis=-1, keepdims=True)
    aa, bb, ab = (np.einsum("...i,...i", *pair) for pair in ((a, a), (b, b), (a, b)))
    return ab / np.maximum(np.sqrt(aa * bb), 1e-6)
