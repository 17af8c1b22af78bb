"""From two aligned scans to the change of each label, coarse to fine."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ad_viewer.anatomy.change.fields import (
    Waves,
    centred_box,
    grid_points,
    regridded,
    slopes,
    volume_factors,
)
from ad_viewer.anatomy.change.posing import Pair, enlargement, posed_by_brain, posed_by_skull
from ad_viewer.anatomy.change.warping import Stage, Warp, fit_warp, halfway_points
from ad_viewer.anatomy.structures import BY_KEY, MEDIAL_TEMPORAL, NUMBERS, SIDES
from ad_viewer.imaging.scan import Array, Grid

_CENTRE = (0, -18, 4)
COARSE = centred_box(_CENTRE, (40, 50, 44), 4)
WHOLE = centred_box(_CENTRE, (80, 100, 88), 2)
LOBES = [centred_box((x, -18, -14), (44, 64, 52), 1) for x in (-27, 27)]
_COARSE_STAGE = Stage(
    shortest_mm=20, stiffness=0.01, smooth_mm=4, rounds=4, steps=6, shading_mm=100
)
_WHOLE_STAGE = Stage(shortest_mm=8, stiffness=0.01, smooth_mm=2, rounds=2, steps=8)
_LOBE_STAGE = Stage(shortest_mm=5, stiffness=0.02, smooth_mm=2, rounds=3, steps=10)
_FINE_NUMBERS = [BY_KEY[f"{key}_{side}"].number for key in MEDIAL_TEMPORAL for side in SIDES]
_HIPPOCAMPI = [BY_KEY[f"hippocampus_{side}"].number for side in SIDES]
_MIRROR = np.diag([-1.0, 1, 1, 1])
SAME_PERSON = 0.7


@dataclass(frozen=True, eq=False)
class Match:
    """Two heads laid roughly on each other, which is enough to tell whether they are one."""

    pair: Pair
    shift: Tensor  # on COARSE
    likeness: float
    mirrored: bool


@dataclass(frozen=True, eq=False)
class Registration:
    millilitres: Array  # (2, NUMBERS): each label at the earlier visit and at the later
    to_earlier: Array  # the later scan's world -> the earlier scan's
    drift: float | None  # the skull's change of volume, as a factor; None without one


def match(pair: Pair) -> Match:
    """A header may have left and right the wrong way round, so the mirror image is tried too."""
    plain = _match(pair, False)
    if plain.likeness >= SAME_PERSON:
        return plain
    mirrored = _match((pair[0].moved(_MIRROR), pair[1]), True)
    return max(plain, mirrored, key=lambda each: each.likeness)


def register(found: Match) -> Registration:
    pair = found.pair
    start = regridded(found.shift, COARSE, WHOLE)
    whole = fit_warp(pair, WHOLE, _near_brain(pair, WHOLE), _WHOLE_STAGE, start)
    millilitres = _volumes(pair, whole)
    lobes = [_fit_lobe(pair, grid, whole) for grid in LOBES]
    millilitres[:, _FINE_NUMBERS] = sum(_volumes(pair, lobe) for lobe in lobes)[:, _FINE_NUMBERS]
    held, drift = pair, None
    if all(head.skull for head in pair):
        held = posed_by_skull(pair)
        drift = enlargement(held)
        millilitres[1] /= drift
    return Registration(millilitres, held[0].pose @ np.linalg.inv(held[1].pose), drift)


def _match(pair: Pair, mirrored: bool) -> Match:
    pair = posed_by_brain(pair)
    blurred = pair[0].blurred(WHOLE, 2.5), pair[1].blurred(WHOLE, 2.5)
    inside = _near_brain(pair, COARSE)
    warp = fit_warp(blurred, COARSE, inside, _COARSE_STAGE, torch.zeros(3, *COARSE.shape))
    return Match(pair, warp.shift, _likeness(pair, warp), mirrored)


def _likeness(pair: Pair, warp: Warp) -> float:
    """The correlation of the folds' fine pattern, which no two people share."""
    points = halfway_points(warp.grid, warp.shift)
    brain = (pair[0].labels_at(points[0]) > 1) & (pair[1].labels_at(points[1]) > 1)
    star = torch.cat([torch.eye(3), -torch.eye(3)]).T[:, :, None]
    details = []
    for head, where in zip(pair, points, strict=True):
        near, far = (head.at(where[:, None, brain] + mm * star).mean(dim=0) for mm in (1.5, 4))
        details.append(near - far)
    both = torch.stack(details)
    return float(torch.corrcoef(both[:, both.isfinite().all(dim=0)])[0, 1].nan_to_num())


def _near_brain(pair: Pair, grid: Grid) -> Tensor:
    points = grid_points(grid)
    votes = torch.stack([head.labels_at(points) > 1 for head in pair]).float().mean(dim=0)
    return regridded(votes, grid, grid, 2) > 0.12


def _fit_lobe(pair: Pair, grid: Grid, whole: Warp) -> Warp:
    start = regridded(whole.shift, WHOLE, grid)
    labels = [h.labels_at(p) for h, p in zip(pair, halfway_points(grid, start), strict=True)]
    inside = torch.isin(torch.stack(labels), torch.tensor(_HIPPOCAMPI)).float().mean(dim=0)
    free = _swelling(inside, grid)[None]
    return fit_warp(pair, grid, _near_brain(pair, grid), _LOBE_STAGE, start, free)


def _swelling(inside: Tensor, grid: Grid) -> Tensor:
    """The least shift that enlarges a structure evenly, and nothing else."""
    waves = Waves(grid, 4)
    squares = waves.squared_frequencies
    potential = waves.amplitudes(inside) / squares.masked_fill(squares == 0, torch.inf)
    return -slopes(waves.field(potential), grid.spacing[0])


def _volumes(pair: Pair, warp: Warp) -> Array:
    """Both visits' outlines are carried to both visits, so their errors cancel."""
    mm, points = warp.grid.spacing[0], halfway_points(warp.grid, warp.shift)
    labels = [head.labels_at(where).flatten() for head, where in zip(pair, points, strict=True)]
    return np.array(
        [
            sum(np.bincount(each, factors.flatten(), NUMBERS) for each in labels)
            * abs(np.linalg.det(head.pose))
            * mm**3
            / 2000
            for head, factors in zip(pair, volume_factors(warp.shift, mm), strict=True)
        ]
    )
