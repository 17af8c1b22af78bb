"""Training examples: a piece of a brain, bent, mirrored, stripped and spoiled at random."""

import numpy as np
import torch
from nibabel.eulerangles import euler2mat
from torch import Tensor
from torch.nn import functional

from ad_viewer.anatomy.network import HEAD_BOX
from ad_viewer.anatomy.structures import TISSUE_INDEX
from ad_viewer.imaging.resampling import transform, translation
from ad_viewer.imaging.scan import Grid
from trainer.data.spoiling import blurred, chance, smooth_noise, spoiled, uniform
from trainer.segmenter.brains import Brain
from trainer.segmenter.people import FLUID_OR_OUTSIDE, RIGHT, is_brain

_PATCH = 64  # voxels
_MOSTLY_FLUID = 0.47  # of white matter, at the usual contrast
_PLAIN_FLUID = 0.35
_CORTEX = torch.tensor([index for key, index in TISSUE_INDEX.items() if key.endswith("cortex")])


def head_patch() -> Grid:
    """A cube of HEAD_BOX. Its middle, which has the small structures, is drawn more often."""
    room = np.array(HEAD_BOX.shape) - _PATCH
    reach = 0.25 if chance(0.15) else 0.62
    corner = np.rint(room * np.clip([0.5 + uniform(-reach, reach) for _ in range(3)], 0, 1))
    return Grid((_PATCH,) * 3, HEAD_BOX.affine @ translation(corner))


def example(brain: Brain, grid: Grid, tight: bool = False) -> tuple[Tensor, Tensor]:
    """The image and the targets that the network is shown as lying on `grid`."""
    image, target, has_skull = _clean(brain, grid)
    if tight:
        target = _without_fluid(image, target)
    image = spoiled(image, _strength(brain))
    return _stripped(image, target) if has_skull and chance(0.2) else (image, target)


def pair(brain: Brain, grid: Grid) -> list[tuple[Tensor, Tensor]]:
    """One piece of brain as a good scan and as a poor one, which must give the same volumes."""
    image, target, has_skull = _clean(brain, grid)
    if has_skull and brain.protocol == "traced":
        image = _parted_from_skull(image, target)
    target = _without_sulci(image, _without_fluid(image, target))
    poor = spoiled(image, 1.6 * _strength(brain))
    return [
        (spoiled(image, 0), target),
        _stripped(poor, target) if has_skull and chance(0.4) else (poor, target),
    ]


def _strength(brain: Brain) -> float:
    return 0.3 if brain.protocol == "ixi" else 0.85  # IXI's voxels are coarse already


def _clean(brain: Brain, grid: Grid) -> tuple[Tensor, Tensor, bool]:
    """Image, targets, and whether the image has a skull."""
    version = int(uniform(0, len(brain.images)))
    mirrored = chance(0.5)
    places = _places(brain, grid, mirrored)
    size = torch.tensor(brain.images.shape[1:])
    flat = places.view(3, -1)
    low = torch.minimum(flat.amin(dim=1).floor().clamp(min=0), size - 2).long()
    high = torch.maximum(torch.minimum(flat.amax(dim=1).ceil() + 1, size), low + 2).long()
    box = tuple(map(slice, low.tolist(), high.tolist()))
    unit = ((flat.T - low) * (2 / (high - low - 1)) - 1).flip(-1).view(1, *grid.shape, 3)
    image, target = (
        functional.grid_sample(
            torch.from_numpy(volume[version][box]).float()[None, None],
            unit,
            mode,
            align_corners=True,
        )[0, 0]
        for volume, mode in ((brain.images, "bilinear"), (brain.targets, "nearest"))
    )
    target = target.to(torch.uint8) ^ (RIGHT * mirrored)
    if brain.protocol == "traced":  # beyond the scan's own box, too
        target[target % RIGHT == 0] = FLUID_OR_OUTSIDE
    return image, target, brain.protocol != "traced" or version > 0


def _places(brain: Brain, grid: Grid, mirrored: bool) -> Tensor:
    """(3, x, y, z): the brain's voxel indices that the grid shows, as if aligned imperfectly."""
    centre = transform(grid.affine, (np.array(grid.shape) - 1) / 2)
    jitter = np.eye(4)
    turn = euler2mat(*(uniform(-0.12, 0.12) for _ in range(3)))
    jitter[:3, :3] = turn * [uniform(0.9, 1.1) for _ in range(3)]
    shifted = centre + [uniform(-3, 3) for _ in range(3)]
    to_mni = np.diag([-1 if mirrored else 1, 1, 1, 1]) @ translation(shifted) @ jitter
    matrix = np.linalg.solve(brain.to_mni, to_mni @ translation(-centre) @ grid.affine)
    voxel_mm = np.linalg.norm(brain.to_mni[:3, 0])
    places = smooth_noise(grid.shape, 16, 3).contiguous() * (uniform(0, 1.8) / voxel_mm)
    i, j, k = np.indices(grid.shape, np.float32, sparse=True)
    for place, (a, b, c, d) in zip(places, matrix[:3].tolist(), strict=True):
        place += torch.from_numpy(a * i + b * j + (c * k + d))
    return places


def _without_fluid(clean: Tensor, target: Tensor) -> Tensor:
    """Tracers take in a rim of fluid where the hippocampus has shrunk, which hides its atrophy."""
    kind = target % RIGHT
    grey = (kind == TISSUE_INDEX["hippocampus"]) | (kind == TISSUE_INDEX["amygdala"])
    dark = grey & (blurred(clean, 0.5) < _MOSTLY_FLUID)
    by_horn = blurred((kind == TISSUE_INDEX["temporal_horn"]).float(), 1.2) > 0.1
    fluid = torch.where(by_horn, TISSUE_INDEX["temporal_horn"], FLUID_OR_OUTSIDE)
    return torch.where(dark, target - kind + fluid.to(torch.uint8), target)


def _without_sulci(clean: Tensor, target: Tensor) -> Tensor:
    """Tracers draw the cortex across narrow sulci. Only plain fluid is taken back."""
    dark = torch.isin(target % RIGHT, _CORTEX) & (blurred(clean, 0.5) < _PLAIN_FLUID)
    return target.masked_fill(dark, FLUID_OR_OUTSIDE)


def _parted_from_skull(image: Tensor, target: Tensor) -> Tensor:
    """A borrowed skull may touch the brain, as no real one does: put a film of fluid between."""
    brain = torch.from_numpy(is_brain(target.numpy()))
    film = (blurred(brain.float(), uniform(0.8, 2.2)) > 0.1) & ~brain
    return image.lerp(image.clamp(max=uniform(0.15, 0.4)), blurred(film.float(), 0.5) * ~brain)


def _stripped(image: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Without the skull, nobody can tell where the fluid round the brain ends."""
    brain = torch.from_numpy(is_brain(target.numpy()))
    kept = brain | (blurred(brain.float(), uniform(1, 4)) > uniform(0.15, 0.6))
    unknown = ~kept & (target % RIGHT == TISSUE_INDEX["other_fluid"])
    return image * kept, target.masked_fill(unknown, FLUID_OR_OUTSIDE)
