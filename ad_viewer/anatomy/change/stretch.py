"""How much room each voxel of the halfway space takes at either visit."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ad_viewer.anatomy.change.fields import tensor, volume_factors
from ad_viewer.anatomy.change.head import Head, Pair
from ad_viewer.anatomy.change.warping import Warp, halfway_points
from ad_viewer.anatomy.structures import NUMBERS, STRUCTURES
from ad_viewer.imaging.scan import Array, Grid

TISSUE_NUMBERS = [each.number for each in STRUCTURES if not each.tissue.fluid]


@dataclass(frozen=True, eq=False)
class Stretch:
    grid: Grid
    labels: Tensor  # (2, x, y, z): the outlines of the earlier visit and of the later
    sizes: Tensor  # (2, x, y, z): millilitres at the earlier visit and at the later

    def millilitres(self) -> Array:
        """(2, NUMBERS). Both outlines count at both visits, so their errors cancel."""
        first, second = self.labels.flatten(1).numpy()
        return np.array(
            [
                (np.bincount(first, each, NUMBERS) + np.bincount(second, each, NUMBERS)) / 2
                for each in self.sizes.flatten(1).numpy()
            ]
        )


def stretch_of(pair: Pair, warp: Warp, scales: Array) -> Stretch:
    """`scales` is how each head's pose enlarges a volume."""
    mm = warp.grid.spacing[0]
    sizes = torch.stack(volume_factors(warp.shift, mm))
    sizes *= tensor(scales * mm**3 / 1000).view(2, 1, 1, 1)
    return Stretch(warp.grid, labels_of(pair, warp.grid, warp.shift), sizes)


def labels_of(pair: Pair, grid: Grid, shift: Tensor) -> Tensor:
    return torch.stack(list(map(Head.labels_at, pair, halfway_points(grid, shift))))


def share_of(labels: Tensor, numbers: list[int]) -> Tensor:
    """1 where both visits' outlines hold one of these labels, and 0.5 where one does."""
    half = np.isin(np.arange(NUMBERS), numbers) * np.float32(0.5)
    first, second = half.take(labels.numpy())
    return torch.from_numpy(first + second)
