"""Whether two heads are one, and if so how they lie on each other, roughly."""

from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from ad_viewer.anatomy.change.grids import COARSE, LOBES, WHOLE
from ad_viewer.anatomy.change.head import OUTER_FLUID, Head, Pair, both, near_brain
from ad_viewer.anatomy.change.posing import STAR, posed_by_brain
from ad_viewer.anatomy.change.warping import Stage, Warp, fit_warp, halfway_points
from ad_viewer.imaging.resampling import MIRROR

SAME_PERSON = 0.7  # docs/change.md has the likenesses that were measured on either side of it
_BLUR_MM = 0.8
_STAGE = Stage(shortest_mm=20, stiffness=0.02, rounds=4, steps=6, outlier=4)


@dataclass(frozen=True, eq=False)
class Match:
    lobes: list[Pair]  # each of LOBES, as sharp as it was scanned
    smooth: Pair  # blurred enough to be read every 2 mm
    shift: Tensor  # on COARSE
    likeness: float
    mirrored: bool

    @property
    def same_person(self) -> bool:
        return self.likeness >= SAME_PERSON


def match(pair: Pair) -> Match:
    """A header may have left and right the wrong way round, so the mirror image is tried too."""
    smooth = both(pair, lambda head: head.blurred(_BLUR_MM))
    plain = _match(pair, smooth, False)
    if plain.same_person:
        return plain
    mirrored = _match(pair, (smooth[0].moved(MIRROR), smooth[1]), True)
    return max(plain, mirrored, key=lambda each: each.likeness)


def _match(sharp: Pair, smooth: Pair, mirrored: bool) -> Match:
    earlier, later = smooth = posed_by_brain(smooth)
    small = both(smooth, lambda head: head.on(WHOLE).blurred(2))
    warp = fit_warp(
        small, COARSE, near_brain(smooth, COARSE), _STAGE, torch.zeros(3, *COARSE.shape)
    )
    sharp = replace(sharp[0], pose=earlier.pose), replace(sharp[1], pose=later.pose)
    lobes = [both(sharp, partial(Head.around, grid=grid)) for grid in LOBES]
    return Match(lobes, smooth, warp.shift, _likeness(smooth, warp), mirrored)


def _likeness(pair: Pair, warp: Warp) -> float:
    """The correlation of the folds' fine pattern, which no smooth shift can lend to a stranger."""
    points = halfway_points(warp.grid, warp.shift)
    brain = torch.minimum(pair[0].labels_at(points[0]), pair[1].labels_at(points[1])) > OUTER_FLUID
    details = []
    for head, where in zip(pair, points, strict=True):
        near, far = (head.at(where[:, None, brain] + mm * STAR).mean(dim=0) for mm in (1.5, 4))
        details.append(near - far)
    detail = torch.stack(details)
    return float(torch.corrcoef(detail[:, detail.isfinite().all(dim=0)])[0, 1].nan_to_num())
