"""The smooth shift that is left between two posed heads. Each of them takes half of it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ad_viewer.anatomy.change.fields import Waves, grid_points, slopes
from ad_viewer.anatomy.change.matching import inverse, robust_weights, scatter, tone_and_blur
from ad_viewer.anatomy.change.posing import Pair
from ad_viewer.imaging.scan import Grid


@dataclass(frozen=True)
class Stage:
    shortest_mm: float  # wavelength of the shift
    stiffness: float  # the price of stretching
    smooth_mm: float  # at shorter lengths than this, bending costs more than stretching
    rounds: int  # each reads both heads anew
    steps: int  # of conjugate gradients in a round
    shading_mm: float = 50  # the shortest wavelength of shading


@dataclass(frozen=True, eq=False)
class Warp:
    grid: Grid
    shift: Tensor  # (3, x, y, z) millimetres, from the earlier head to the later
    scatter: float  # of what still differs, with white matter at 1


def halfway_points(grid: Grid, shift: Tensor) -> tuple[Tensor, Tensor]:
    """Where each voxel is read in the earlier head, and in the later."""
    points = grid_points(grid)
    return points.add(shift, alpha=-0.5), points.add_(shift, alpha=0.5)


def fit_warp(
    pair: Pair, grid: Grid, inside: Tensor, stage: Stage, start: Tensor, free: Tensor | None = None
) -> Warp:
    """Least squares on the voxels `inside`, by Gauss-Newton.

    The stiffness resists only what is added to `start`. Any amount of the (k, 3, x, y, z) shifts
    in `free` costs nothing, so that it cannot hold back a change of that shape.
    """
    mm, waves, shades = (
        grid.spacing[0],
        Waves(grid, stage.shortest_mm),
        Waves(grid, stage.shading_mm),
    )
    squares = waves.squared_frequencies
    price = stage.stiffness * (squares + 1e-4) * (1 + squares * stage.smooth_mm**2)
    amplitudes, shift = torch.zeros(3, *squares.shape), start.clone()
    gain, tones = torch.zeros(grid.shape), None
    for _ in range(stage.rounds):
        earlier, later = map(lambda h, p: h.at(p), pair, halfway_points(grid, shift))
        mean, difference = (earlier + later) / 2, later - earlier
        slope, terms = slopes(mean, mm), tone_and_blur(mean)
        known = inside & terms[3:].sum(dim=0).isfinite()
        for each in (mean, difference, slope, terms):
            each.nan_to_num_()
        terms = terms.flatten(1)
        if free is not None:
            terms = torch.cat([(free * slope).sum(dim=1).flatten(1), terms])
        difference -= gain * mean
        rest = difference if tones is None else difference - (tones @ terms[-6:]).view(grid.shape)
        deviation = scatter(rest[known])
        weights = robust_weights(rest, deviation + 0.0).mul_(known)
        weighted = terms * weights.flatten()
        solver = inverse(weighted @ terms.T)

        def unexplained(values: Tensor) -> Tensor:
            values = values.flatten()
            return (
                torch.addmv(values, terms.T, solver @ (weighted @ values), alpha=-1)
                .view(grid.shape)
                .mul_(weights)
            )

        def effect(a: Tensor) -> Tensor:
            x, y, z = waves.field(a)
            return (x * slope[0]).addcmul_(y, slope[1]).addcmul_(z, slope[2])

        brightness = float((weights * mean * mean).sum() / known.sum().clamp(min=1)) + 1e-6
        step = shades.field(shades.amplitudes(unexplained(difference) * mean)) / brightness
        gain += step
        difference -= step * mean
        firmness = float((weights * slope.square().sum(dim=0)).sum() / known.sum().clamp(min=1)) / 3
        added = _conjugate_gradients(
            lambda a: waves.amplitudes(unexplained(effect(a)) * slope).addcmul_(price, a),
            -waves.amplitudes(unexplained(difference) * slope) - price * amplitudes,
            1 / (price + 0.5 * firmness),
            stage.steps,
        )
        amplitudes += added
        shift += waves.field(added)
        factors = solver @ (weighted @ (difference + effect(added)).flatten())
        tones = factors[-6:]
        if free is not None:
            shift -= torch.tensordot(factors[:-6], free, 1)
    return Warp(grid, shift, deviation)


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
