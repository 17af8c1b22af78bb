"""The affine part: both heads move by half of it, so that neither is favoured."""

from functools import cache

import numpy as np
import torch
from scipy.linalg import expm
from torch import Tensor

from ad_viewer.anatomy.change.fields import tensor
from ad_viewer.anatomy.change.head import OUTER_FLUID, Pair
from ad_viewer.anatomy.change.matching import least_squares, robust_weights, scatter
from ad_viewer.imaging.mni.template import BRAIN_CENTRE, stored_map
from ad_viewer.imaging.resampling import transform, translation

STAR = torch.cat([torch.eye(3), -torch.eye(3)]).T[:, :, None]  # a point's six neighbours
_RADIUS_MM = 70.0
_SKULL_MM = (2, 15)  # outside the template's brain
_CLEAR_MM = 4.0


def posed_by_brain(pair: Pair) -> Pair:
    points = _template_points("mask", 200, 255, 6)
    return _fit(pair, points, (4, 4, 3, 2, 2, 1))


def posed_by_skull(pair: Pair) -> Pair:
    """The skull does not shrink, so any change in its size is the scanner's."""
    points = _template_points("from_brain", *_SKULL_MM, 4)
    _, y, z = points
    points = points[:, (z > -70) & ((y < 10) | (z > -15))]  # the neck, the jaw and the eyes move
    for head in pair:
        points = points[
            :, (head.labels_at(points[:, None] + _CLEAR_MM * STAR) <= OUTER_FLUID).all(dim=0)
        ]
    return _fit(pair, points, (1.5, 1, 1, 1))


def enlargement(pair: Pair) -> float:
    """The later head's volume over the earlier one's, by their poses."""
    return float(abs(np.linalg.det(pair[1].pose) / np.linalg.det(pair[0].pose)))


@cache
def _template_points(name: str, least: int, most: int, step: int) -> Tensor:
    stored = stored_map(name)
    some = stored.values[::step, ::step, ::step]
    voxels = step * np.argwhere((some >= least) & (some <= most))
    # Scattered, so that they cannot all fall on a scan's voxels or all between them.
    scattered = voxels + np.random.default_rng(0).uniform(-0.5, 0.5, voxels.shape)
    return tensor(transform(stored.affine, scattered).T)


def _fit(pair: Pair, points: Tensor, reaches: tuple[float, ...]) -> Pair:
    """A step of Gauss-Newton for each reach, which is the distance that slopes are taken over."""
    x, y, z = (points - tensor(BRAIN_CENTRE)[:, None]) / _RADIUS_MM
    place = torch.stack([x, y, z, torch.ones_like(x)])
    shading = torch.cat([place, torch.stack([x * x, y * y, z * z, x * y, x * z, y * z])])
    to_place = np.diag([1 / _RADIUS_MM] * 3 + [1]) @ translation(-BRAIN_CENTRE)
    for reach in reaches:
        earlier, later = (head.at(points[:, None] + reach * STAR) for head in pair)
        star, difference = (earlier + later) / 2, (later - earlier).mean(dim=0)
        mean, slope = star.mean(dim=0), (star[:3] - star[3:]) / (2 * reach)
        motion = (slope[:, None] * place).flatten(0, 1)
        terms = torch.cat([motion, mean * shading, torch.stack([place[3], mean * mean])])
        known = difference.isfinite()
        terms, difference = terms[:, known], difference[known]
        fit = least_squares(terms, difference, torch.ones_like(difference))
        for _ in range(2):
            rest = difference - fit @ terms
            fit = least_squares(terms, difference, robust_weights(rest, 3 * scatter(rest)))
        half = np.vstack([fit[:12].view(3, 4).numpy() @ to_place / 2, np.zeros(4)])
        pair = pair[0].moved(expm(half)), pair[1].moved(expm(-half))
    return pair
