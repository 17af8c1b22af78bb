"""Twelve-parameter alignment of a head or a stripped brain to the template.

A search over poses finds the brain; Gauss-Newton then refines the best few, coarse to fine. Only
the brain and a thin dark rim are compared, so the scalp, face and neck have no say. A *pose* maps
MNI to the scan's world.
"""

from dataclasses import dataclass
from functools import cache
from itertools import permutations, product

import numpy as np
from nibabel.eulerangles import euler2mat

from ad_viewer.imaging.mni.probes import (
    BRAIN_RADII,
    BRIGHTEST,
    FLUID,
    PROBES,
    centred,
    correlation,
    polynomials,
    probes,
    regress,
    soft_template,
)
from ad_viewer.imaging.mni.shading import estimate_field
from ad_viewer.imaging.mni.template import BRAIN_CENTRE
from ad_viewer.imaging.mni.tone import grey_level
from ad_viewer.imaging.resampling import Volume, transform, translation
from ad_viewer.imaging.scan import Array

USUAL_SIZE = np.array([0.88, 0.9, 0.84])  # the template is larger than most brains
OTHER_SIZES = (0.82, 1.15)  # of the usual one
FITTED_GREY = (0.74, 0.78)  # of white matter: every scan is given such a contrast for the last fit
FOUND = 0.7  # a coarse fit as good as this ends the search
MOMENTUM = 0.7
SPARED_MM = 12  # round the ventricles, which may be many times the template's size


@dataclass(frozen=True)
class Stage:
    blur_mm: float
    count: int  # of probes
    gain_degree: int  # of the shading that is fitted alongside
    settled_mm: float
    outline: bool = True  # compare the dark rim, and spare the ventricles


COARSE = Stage(blur_mm=3, count=3000, gain_degree=1, settled_mm=0.2)
MIDDLE = Stage(blur_mm=2, count=10000, gain_degree=2, settled_mm=0.2)
# The outline finds a brain, but gives an atrophic one too tight a fit. So the last stage has the
# ventricles, whose growth offsets the surface's retreat, and neither the rim, which differs once a
# brain is stripped, nor a free gain, which can pass for a change of size.
FINE = Stage(blur_mm=2, count=PROBES, gain_degree=0, settled_mm=0.02, outline=False)


@dataclass(frozen=True, eq=False)
class PoseFit:
    pose: Array
    match: float  # correlation with the template, once shading is removed


def align(head: Volume) -> tuple[Array, bool]:
    """The best pose, and whether a brain's outline was found there. The gate judges the rest.

    `head` has voxels of about 2 mm, in C order, and its bright tissue near 1.
    """
    coarse = _flattened(head.reduced(4))
    best = _find(coarse, _tilts(), reach_mm=(8, 24, 24))
    for size in OTHER_SIZES:
        if best.match < FOUND:
            best = max(best, _find(coarse, _tilts(), (8, 24, 24), size), key=lambda fit: fit.match)
    if best.match < FOUND:  # an odd field of view, or a header with the wrong axes
        wider = _find(coarse, _tilts(), reach_mm=(32, 48, 72))
        turned = _find(coarse, _quarter_turns(), reach_mm=(24, 24, 24))
        best = max(best, wider, turned, key=lambda fit: fit.match)
    return settle(head, best.pose), best.match >= FOUND


def settle(head: Volume, pose: Array) -> Array:
    """From a pose that is roughly right to the final one. NaN in `head` is missing data."""
    near = _round_brain(head, pose)
    pose = refine(near.blurred(MIDDLE.blur_mm), pose, MIDDLE).pose
    field = estimate_field(near.moved(np.linalg.inv(pose))).moved(pose).on(near.grid, outside=None)
    corrected = Volume(np.maximum(near.values / field, 0), near.affine)
    # Where the cortex seems to end depends on its brightness, and the brain's size would with it.
    grey = grey_level(corrected.moved(np.linalg.inv(pose)).at)
    toned = corrected.values ** np.float32(np.log(np.clip(grey, *FITTED_GREY)) / np.log(grey))
    return refine(
        Volume(toned.clip(FLUID, 1.05), near.affine).blurred(FINE.blur_mm), pose, FINE
    ).pose


def _round_brain(head: Volume, pose: Array) -> Volume:
    """The part of the head within 12 mm of the brain's box, at least two voxels thick."""
    indices = head.indices(transform(pose, probes(COARSE.count).points))
    margin = 12 / head.grid.spacing
    size = np.array(head.values.shape)
    low = (indices.min(axis=0) - margin).clip(0, size - 2).astype(int)
    high = (indices.max(axis=0) + margin + 1).clip(low + 2, size).astype(int)
    part = head.cropped(tuple(map(slice, low, high)))
    return Volume(np.ascontiguousarray(part.values), part.affine)


def _flattened(head: Volume) -> Volume:
    """Blurred, and divided by the tissue's local brightness, so that shading misleads no search."""
    values = np.clip(head.values, 0, 1)
    level, weight = (Volume(v, head.affine).blurred(20).values for v in (values**2, values))
    flat = values * (weight + 0.02) / (level + 0.01)
    return Volume(np.minimum(flat, 1.4), head.affine).blurred(COARSE.blur_mm)


def _rotation(pitch: float, roll: float = 0, yaw: float = 0) -> Array:
    return euler2mat(*np.radians([yaw, roll, pitch]))


def _tilts() -> list[Array]:
    sideways = [(0, 0), (-18, 0), (18, 0), (0, -18), (0, 18)]
    return [_rotation(pitch, *turn) for pitch in range(-45, 46, 15) for turn in sideways]


def _quarter_turns() -> list[Array]:
    """The 24 ways to lie along the axes, each nodding a little both ways. None is a mirror."""
    turns = [
        np.eye(3)[list(order)] * signs
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ]
    return [t @ _rotation(pitch) for t in turns if np.linalg.det(t) > 0 for pitch in (-20, 0, 20)]


def _brain_guess(mass: Array, up: Array, size: float) -> Array:
    """The centre of the head's top 130 mm: a neck of any length changes nothing."""
    height = mass @ up
    return mass[height >= np.percentile(height, 99.8) - 130 * size].mean(axis=0)


def _find(
    coarse: Volume, rotations: list[Array], reach_mm: tuple[int, int, int], size: float = 1
) -> PoseFit:
    """Try every rotation at every shift within reach, and refine the most promising poses."""
    where = probes(900)
    points = where.points[where.from_ventricles > SPARED_MM]
    expected = soft_template(COARSE.blur_mm).at(points)
    spacing = coarse.grid.spacing
    mass = transform(coarse.affine, np.argwhere(coarse.values >= coarse.values.max() * 0.35))[::7]
    # Whole-voxel shifts in a padded copy make each try one addition and one look-up.
    ranges = [np.arange(-reach, reach + 1, 8) for reach in reach_mm]
    shifts = np.rint(np.array(list(product(*ranges))) / spacing).astype(int)
    margin = shifts.max(axis=0)
    # Beyond the field of view lies a middling grey, which counts neither for a pose nor against.
    padded = np.pad(coarse.values, (2 * margin + 1)[:, None], constant_values=0.8)
    strides = np.array([padded.shape[1] * padded.shape[2], padded.shape[2], 1])
    tried = []
    for rotation in rotations:
        pose = translation(_brain_guess(mass, rotation[:, 2], size))
        pose[:3, :3] = rotation * USUAL_SIZE * size
        pose = pose @ translation(-BRAIN_CENTRE)
        voxels = np.rint(coarse.indices(transform(pose, points))).astype(int)
        voxels = voxels.clip(-margin - 1, coarse.values.shape + margin) + 2 * margin + 1
        matches = correlation(padded.take((shifts @ strides)[:, None] + voxels @ strides), expected)
        shift = coarse.affine[:3, :3] @ shifts[matches.argmax()]
        tried.append(PoseFit(translation(shift) @ pose, matches.max()))
    tried.sort(key=lambda fit: -fit.match)
    return max((refine(coarse, fit.pose, COARSE) for fit in tried[:4]), key=lambda fit: fit.match)


@cache
def _model(stage: Stage) -> tuple[Array, Array, Array, Array, Array]:
    """A stage's points, their weights, template values, gain terms and levers."""
    where = probes(stage.count)
    reach = (where.from_ventricles - SPARED_MM) / 8 if stage.outline else where.depth / 3
    weights = reach.clip(0, 1)
    where, weights = where[weights > 0], weights[weights > 0]
    expected = soft_template(stage.blur_mm).at(where.points)
    levers = np.vstack([centred(where.points).T, np.ones_like(expected)])
    return where.points, weights, expected, polynomials(where.points, stage.gain_degree), levers


def _shading(values: Array, expected: Array, terms: Array) -> Array:
    """Shading, from where both the scan and the template have tissue."""
    some = np.sort(values[:: len(values) // 2000 + 1])  # np.percentile takes five times as long
    level = max(float(np.interp(0.85 * (len(some) - 1), np.arange(len(some)), some)), 1e-3)
    ratio = np.log(np.maximum(values / level, 0.05) / expected)
    weights = np.where(expected > 0.7, np.clip(values / level, 0, 0.7) ** 2, 0)
    return level * np.exp(np.clip(regress(terms, ratio, weights, ridge=1e-3) @ terms, -2, 2))


def refine(head: Volume, pose: Array, stage: Stage) -> PoseFit:
    """Gauss-Newton on the correlation, with the shading fitted alongside and outliers damped."""
    points, prior, expected, gain_terms, levers = _model(stage)
    weights, match = prior, 0.0
    step = np.zeros((3, 4))
    for _ in range(30):
        values, slopes = head.with_slopes(transform(pose, points))
        seen = np.isfinite(values)
        if seen.mean() < 0.3:
            return PoseFit(pose, 0.0)
        values[~seen] = 0
        gain = _shading(values, expected, gain_terms)
        values /= gain
        slopes = pose[:3, :3].T.astype(np.float32) @ slopes
        slopes *= ((values > FLUID) & (values < BRIGHTEST)) / gain
        values = values.clip(FLUID, BRIGHTEST)
        match = float(correlation(values[seen], expected[seen]))
        motion_rows = (slopes[:, None] * levers).reshape(12, -1)
        rows = np.vstack([motion_rows, gain_terms * values, levers[3]])
        solution = regress(rows, expected, weights * seen, ridge=1e-7)
        contrast = solution[12]
        if contrast < 0.05:
            break
        residual = expected - solution @ rows
        spread = 1.5 * np.mean(np.abs(residual[seen])) + 1e-3
        weights = prior / (1 + (residual / (2 * spread)) ** 2)
        # Folds that the template lacks make every step too short; momentum makes up for it.
        fresh = solution[:12].reshape(3, 4) / contrast
        step = fresh + (MOMENTUM * step if np.vdot(fresh, step) > 0 else 0)
        update = np.eye(4)
        update[:3, :3] += step[:, :3] / BRAIN_RADII
        update[:3, 3] = step[:, 3] - step[:, :3] / BRAIN_RADII @ BRAIN_CENTRE
        stretch = np.linalg.svd((pose @ update)[:3, :3], compute_uv=False)
        if stretch.min() < 0.5 or stretch.max() > 1.5:  # running away: no head has this shape
            break
        pose = pose @ update
        if np.abs(step).max() < stage.settled_mm:
            break
    return PoseFit(pose, match)
