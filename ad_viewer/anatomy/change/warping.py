"""The smooth shift that is left between two posed heads. Each of them takes half of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ad_viewer.anatomy.change.fields import Waves, grid_points, slopes
from ad_viewer.anatomy.change.head import FLUID, Head, Pair
from ad_viewer.anatomy.change.matching import (
    TONES,
    Judge,
    broader_blur,
    robust_weights,
    scatter,
    shading,
    tone_and_blur,
)
from ad_viewer.imaging.scan import Grid

_BENDING_MM = 2.0  # at shorter lengths, bending costs more than stretching
_SHADING_MM = 12.0


@dataclass(frozen=True)
class Stage:
    shortest_mm: float  # wavelength of the shift
    stiffness: float  # the price of stretching
    rounds: int  # each reads both heads anew
    steps: int  # of conjugate gradients in a round
    outlier: float  # standard deviations at which a difference counts half
    fine: bool = False  # whether the grid is as fine as the scans
    sharp: bool = False  # see Judge


@dataclass(frozen=True, eq=False)
class Warp:
    grid: Grid
    shift: Tensor  # (3, x, y, z) millimetres, from the earlier head to the later
    rest: Tensor  # what still differs, with white matter at 1; NaN where it was not compared
    covariance: Tensor | None  # of the sizes of the free shapes, by noise; for a `fine` stage


def halfway_points(grid: Grid, shift: Tensor) -> tuple[Tensor, Tensor]:
    """Where each voxel is read in the earlier head, and in the later."""
    points = grid_points(grid)
    return points.add(shift, alpha=-0.5), points.add_(shift, alpha=0.5)


def fit_warp(
    pair: Pair,
    grid: Grid,
    inside: Tensor,
    stage: Stage,
    start: Tensor,
    shapes: Sequence[Tensor] = (),
    normals: Tensor | None = None,
    focus: Tensor | None = None,
) -> Warp:
    """Robust least squares on the voxels `inside`, by Gauss-Newton.

    The stiffness resists what is added to `start`, and alone would hide much of a loss, which is
    not smooth. So any amount of the shifts in `shapes` is free, and a surface may move along its
    `normals` by an amount that need only vary smoothly. All are (3, x, y, z). The region in
    `focus` has a contrast of its own, lest a tone fitted to the whole grid take a part of its loss.
    """
    mm, waves = grid.spacing[0], Waves(grid, stage.shortest_mm)
    squares = waves.squared_frequencies
    price = stage.stiffness * (squares + 1e-4) * (1 + squares * _BENDING_MM**2)
    amplitudes = torch.zeros(3 + (normals is not None), *squares.shape)
    shift, tones = start.clone(), None
    for _ in range(stage.rounds):
        earlier, later = map(Head.at, pair, halfway_points(grid, shift))
        image, difference = (earlier + later) / 2, later - earlier
        slope, looks = slopes(image, mm), tone_and_blur(image)
        known = inside & looks[-1].isfinite()
        if stage.fine:
            looks = torch.cat([looks, broader_blur(image.nan_to_num(FLUID))])
        if focus is not None:
            looks = torch.cat([looks, focus * looks[:TONES]])
        for each in (image, difference, slope, looks):
            each.nan_to_num_()
        explained = 0 if tones is None else torch.tensordot(tones, looks, 1)
        difference -= shading(difference - explained, image, known, _SHADING_MM / mm)
        rest = difference - explained
        weights = robust_weights(rest, stage.outlier * scatter(rest[known])).mul_(known)
        terms = torch.cat([looks, *(_effect(shape, slope)[None] for shape in shapes)])
        judge = Judge(terms, weights, stage.sharp)
        if normals is not None:
            slope = torch.cat([slope, _effect(normals, slope)[None]])
        added = _step(waves, judge, slope, difference, price, amplitudes, stage.steps)
        amplitudes += added
        more = waves.field(added)
        shift += more[:3] if normals is None else more[:3].addcmul(more[3], normals)
        factors = judge.factors(difference + _effect(more, slope))
        tones = factors[: len(looks)]
        for size, shape in zip(factors[len(looks) :].tolist(), shapes, strict=True):
            shift.add_(shape, alpha=-size)
    covariance = None
    if stage.fine:
        covariance = judge.covariance(len(shapes), rest * known) / known.float().mean()
    return Warp(grid, shift, rest.masked_fill_(~known, torch.nan), covariance)


def _effect(shift: Tensor, slope: Tensor) -> Tensor:
    """What a small shift adds to the difference between the images."""
    total = shift[0] * slope[0]
    for along, steepness in zip(shift[1:], slope[1:], strict=True):
        total.addcmul_(along, steepness)
    return total


def _step(
    waves: Waves,
    judge: Judge,
    slope: Tensor,
    difference: Tensor,
    price: Tensor,
    amplitudes: Tensor,
    steps: int,
) -> Tensor:
    """What to add to the amplitudes, were the difference linear in them."""

    def pull(values: Tensor) -> Tensor:
        return waves.amplitudes(judge(values) * slope)

    firmness = float((judge(slope[0]) * slope[0]).mean())
    return _conjugate_gradients(
        lambda each: pull(_effect(waves.field(each), slope)).addcmul_(price, each),
        -pull(difference) - price * amplitudes,
        1 / (price + firmness),
        steps,
    )


def _conjugate_gradients(
    apply: Callable[[Tensor], Tensor], rest: Tensor, guess: Tensor, steps: int
) -> Tensor:
    """Solve apply(x) = rest, where `guess * rest` is roughly x."""
    found, direction = torch.zeros_like(rest), guess * rest
    size = float((rest * direction).sum())
    for _ in range(steps):
        if size < 1e-12:
            break
        applied = apply(direction)
        length = size / float((direction * applied).sum())
        found.add_(direction, alpha=length)
        rest.add_(applied, alpha=-length)
        guided = guess * rest
        before, size = size, float((rest * guided).sum())
        direction = guided.add_(direction, alpha=size / before)
    return found
