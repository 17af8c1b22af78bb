"""From two matched heads to the change of each label: the whole brain, then the temporal lobes."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ad_viewer.anatomy.change.fields import regridded, slopes, smoothed, swelling
from ad_viewer.anatomy.change.grids import COARSE, LOBES, WHOLE
from ad_viewer.anatomy.change.head import Pair, both, near_brain
from ad_viewer.anatomy.change.loss_map import LocalChange, local_change
from ad_viewer.anatomy.change.matching import scatter
from ad_viewer.anatomy.change.posing import enlargement, posed_by_skull
from ad_viewer.anatomy.change.recognising import Match
from ad_viewer.anatomy.change.stretch import (
    TISSUE_NUMBERS,
    labels_of,
    share_of,
    stretch_of,
)
from ad_viewer.anatomy.change.warping import Stage, Warp, fit_warp
from ad_viewer.anatomy.structures import MEDIAL_TEMPORAL, STRUCTURES
from ad_viewer.imaging.scan import Array, Grid

_FLUID_NUMBERS = [each.number for each in STRUCTURES if each.tissue.fluid]
_FINE_NUMBERS = [each.number for each in STRUCTURES if each.tissue.key in MEDIAL_TEMPORAL]
_HIPPOCAMPI = [each.number for each in STRUCTURES if each.tissue.key == "hippocampus"]
_WHOLE_STAGE = Stage(shortest_mm=12, stiffness=0.02, rounds=2, steps=6, outlier=3)
_COARSE_LOBE_STAGE = Stage(shortest_mm=8, stiffness=0.03, rounds=5, steps=4, outlier=3, fine=True)
_SHARP_LOBE_STAGE = replace(_COARSE_LOBE_STAGE, outlier=1.6, sharp=True)


@dataclass(frozen=True, eq=False)
class Registration:
    millilitres: Array  # (2, NUMBERS): each label at the earlier visit and at the later
    to_earlier: Array  # the later scan's world -> the earlier scan's
    drift: float | None  # the skull's change of volume, as a factor; None without one
    local: LocalChange
    scatter: float  # of what still differs between the images, with white matter at 1
    errors: dict[int, float]  # by a hippocampus's label: percent, its standard error by noise


@torch.inference_mode()
def register(found: Match) -> Registration:
    pair = found.smooth
    drift, held = None, pair
    if all(head.skull for head in pair):
        held = posed_by_skull(pair)
        drift = enlargement(held)
    sizes = np.abs([np.linalg.det(head.pose) for head in pair]) / (1, drift or 1)
    warp = _fit_whole(found)
    whole = stretch_of(pair, warp, sizes)
    lobes, errors = [], {}
    for sharp, grid, side in zip(found.lobes, LOBES, _HIPPOCAMPI, strict=True):
        fitted, error = _fit_lobe(sharp, grid, found.shift)
        lobes.append(stretch_of(pair, fitted, sizes))
        errors[side] = error
    millilitres = whole.millilitres()
    fine = lobes[0].millilitres() + lobes[1].millilitres()
    millilitres[:, _FINE_NUMBERS] = fine[:, _FINE_NUMBERS]
    to_earlier = held[0].pose @ np.linalg.inv(held[1].pose)
    rest = scatter(warp.rest[warp.rest.isfinite()])
    local = local_change(pair, whole, lobes)
    return Registration(millilitres, to_earlier, drift, local, rest, errors)


def _fit_whole(found: Match) -> Warp:
    """Atrophy draws the brain's surface back from the fluid, in folds too fine for the waves."""
    pair, start = found.smooth, regridded(found.shift, COARSE, WHOLE)
    tissue = share_of(labels_of(pair, WHOLE, start), TISSUE_NUMBERS)
    normals = slopes(smoothed(tissue, 0.6), 0.4)  # about 1 long on the surface
    return fit_warp(pair, WHOLE, near_brain(pair, WHOLE), _WHOLE_STAGE, start, [normals], normals)


def _fit_lobe(sharp: Pair, grid: Grid, coarse: Tensor) -> tuple[Warp, float]:
    """The hippocampus, the fluid beside it and their neighbourhood may each change freely.

    With the warp comes the standard error of the hippocampus's change, in percent.
    """
    # Fine voxels are read as they are. Coarse ones alias, and are blurred until they agree.
    blur = float(np.interp(max(head.spacing.max() for head in sharp), (1.3, 2), (0.1, 2)))
    stage = _SHARP_LOBE_STAGE if blur < 0.5 else _COARSE_LOBE_STAGE
    pair = both(sharp, lambda head: head.blurred(blur))
    start = regridded(coarse, COARSE, grid)
    labels = labels_of(pair, grid, start)
    hippocampus = share_of(labels, _HIPPOCAMPI)
    nearness = smoothed(hippocampus, 3)
    fluid = share_of(labels, _FLUID_NUMBERS) * (6 * nearness).clamp_(max=1)
    parts = torch.stack([hippocampus, fluid, smoothed(hippocampus, 6)])
    shapes = [swelling(each, grid) for each in parts]
    focus = (4 * nearness).clamp_(max=1) if stage.sharp else None  # blurred, a loss is a tone
    warp = fit_warp(pair, grid, near_brain(pair, grid), stage, start, shapes, focus=focus)
    assert warp.covariance is not None
    effects = 100 * (parts * hippocampus).sum(dim=(1, 2, 3)) / hippocampus.sum().clamp(min=1)
    return warp, float((effects @ warp.covariance @ effects).sqrt())
