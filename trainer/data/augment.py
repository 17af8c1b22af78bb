"""Random changes to tiles, drawn for each tile of a batch from torch's generator."""

import math

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.v2.functional import center_crop, gaussian_blur

from ad_viewer.imaging.slicing.views import View
from trainer.data.spoiling import spoiled
from trainer.recipes.schema import Augment

_WHOLE_SLICE_MM = 180
_TONES = 0.4  # tiles are cut after shading, contrast and noise have been evened out
_TISSUE = 0.15  # darker than this is fluid or background
_SCRAP_WIDTH = 0.04  # of the tile's side


def plain(tiles: Tensor, pixels: int) -> Tensor:
    """The tiles as analysis cuts them: without their margin."""
    return center_crop(tiles, [pixels, pixels])


def augmented(tiles: Tensor, view: View, limits: Augment, one_scan: bool = False) -> Tensor:
    """(n, 1, side, side) tiles with a margin, to (n, 1, pixels, pixels).

    The tiles of `one_scan`, in the order that they were cut, are spoiled together, in depth too.
    """
    pixels = view.pixels
    if not limits.active:
        return plain(tiles, pixels)
    if limits.spoil:
        tiles = _spoiled(tiles, view, limits.spoil, one_scan)
    tiles = _moved(tiles, pixels, limits)

    def random(limit: float) -> Tensor:
        return _within(limit, tiles)[:, None, None, None]

    if limits.strip:
        tiles = torch.where(random(1).abs() < limits.strip, _stripped(tiles), tiles)
    if limits.noise:
        grain = torch.randn_like(tiles[..., ::2, ::2])  # tiles are finer than voxels
        grain = functional.interpolate(grain, pixels, mode="bilinear")
        tiles = tiles + grain * random(limits.noise) * (tiles > 0)
    if limits.blur:
        sigma = limits.blur * pixels
        size = 2 * math.ceil(2 * sigma) + 1
        blurred = gaussian_blur(gaussian_blur(tiles, [size, 1], [sigma]), [1, size], [sigma])
        tiles = torch.lerp(tiles, blurred, (random(1.5) + 0.5).clamp(0, 1) * random(1).abs().sqrt())
    if limits.gamma:
        tiles = tiles.clamp(min=0) ** random(limits.gamma).exp()
    ramp = torch.linspace(-1, 1, pixels, device=tiles.device)
    field = random(limits.bias) * ramp + random(limits.bias) * ramp[:, None]
    tiles = tiles * (1 + random(limits.brightness) + field)
    return (tiles + (tiles - 0.5) * random(limits.contrast) * (tiles > 0)).clamp(0, 1)


def _spoiled(tiles: Tensor, view: View, strength: float, one_scan: bool) -> Tensor:
    per_mm = view.pixels / (view.crops[0].side if view.crops else _WHOLE_SLICE_MM)
    found = tiles[:, 0].cpu().clone()
    stacks = max(len(view.crops), 1) if one_scan else len(tiles)
    seeds = torch.randint(2**31, (1 if one_scan else stacks,)).expand(stacks).tolist()
    for first, seed in enumerate(seeds):
        with torch.random.fork_rng([]):  # both sides of a scan have the same fault
            torch.manual_seed(seed)
            found[first::stacks] = spoiled(found[first::stacks], strength, per_mm, _TONES)
    # The view's mask comes after the scanner.
    return found[:, None].to(tiles.device).clamp(max=1) * (tiles > 0)


def _within(limit: float, tiles: Tensor) -> Tensor:
    return (2 * torch.rand(len(tiles)) - 1).to(tiles.device) * limit


def _moved(tiles: Tensor, pixels: int, limits: Augment) -> Tensor:
    angle = _within(math.radians(limits.rotate), tiles)
    cut = _within(limits.crop, tiles).abs()
    wide, high = ((1 + _within(limits.zoom, tiles)) * (1 - cut) for _ in range(2))
    right, down = (_within(2 * limits.shift, tiles) + cut * _within(1, tiles) for _ in range(2))
    if limits.flip:
        wide = torch.where(_within(1, tiles) < 0, -wide, wide)
    cos, sin = angle.cos(), angle.sin()
    rows = [wide * cos, -high * sin, right, wide * sin, high * cos, down]
    matrices = torch.stack(rows, dim=1).view(-1, 2, 3) * pixels / tiles.shape[-1]
    grid = functional.affine_grid(matrices, [len(tiles), 1, pixels, pixels], align_corners=False)
    return functional.grid_sample(tiles, grid, align_corners=False)


def _stripped(tiles: Tensor) -> Tensor:
    """As skull stripping leaves them: membranes and vessels gone, and the fluid black."""
    size = 2 * round(_SCRAP_WIDTH * tiles.shape[-1] / 2) + 1
    box = tiles.new_ones(1, 1, size, size)

    def grown(mask: Tensor) -> Tensor:
        return functional.conv2d(mask.float(), box, padding=size // 2) > 0.5

    return tiles * grown(~grown(tiles < _TISSUE))
