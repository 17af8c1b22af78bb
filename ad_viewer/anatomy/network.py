"""The segmenter's two networks, and the boxes of MNI space that they look at."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ad_viewer.anatomy.structures import TISSUES
from ad_viewer.imaging.resampling import translation
from ad_viewer.imaging.scan import Grid

OUTPUTS = len(TISSUES) + 1  # the last one says "right side"
CELL = 8  # voxels: the networks work on cells of 2 x 2 x 2


def _box(corner: tuple[float, ...], shape: tuple[int, int, int], mm: float) -> Grid:
    return Grid(shape, translation(np.array(corner)) @ np.diag([mm, mm, mm, 1]))


# The template is larger than a real head, so 1.2 mm here are about 1.05 mm of the scan.
HEAD_BOX = _box((-81, -118, -86), (136, 168, 152), 1.2)
# The left medial temporal lobe. The right one is mirrored, so the sides are judged alike.
TEMPORAL_BOX = _box((-52, -50, -42), (48, 64, 56), 1.0)


def cell_positions(grid: Grid) -> Tensor:
    """(1, 4, x, y, z): where each cell lies in MNI space, and how far from the midline."""
    axes = [
        (grid.affine[axis, 3] + grid.affine[axis, axis] * (torch.arange(0, side, 2) + 0.5)) / 40
        for axis, side in enumerate(grid.shape)
    ]
    x, y, z = torch.meshgrid(*axes, indexing="ij")
    return torch.stack([(3 * x).tanh(), x.abs() - 0.7, y + 0.45, z - 0.1])[None].float()


def to_cells(voxels: Tensor) -> Tensor:
    """(n, x, y, z) to (n, x/2, y/2, z/2, CELL)."""
    n, x, y, z = voxels.shape
    split = voxels.reshape(n, x // 2, 2, y // 2, 2, z // 2, 2)
    return split.permute(0, 1, 3, 5, 2, 4, 6).reshape(n, x // 2, y // 2, z // 2, CELL)


def to_voxels(cells: Tensor) -> Tensor:
    """The inverse of `to_cells`."""
    n, x, y, z, _ = cells.shape
    split = cells.reshape(n, x, y, z, 2, 2, 2).permute(0, 1, 4, 2, 5, 3, 6)
    return split.reshape(n, 2 * x, 2 * y, 2 * z)


def _plus_enlarged(fine: Tensor, coarse: Tensor) -> Tensor:
    """Add maps of half the resolution. `interpolate` would first write them out in full."""
    n, channels, x, y, z = coarse.shape
    split, spread = fine.view(n, channels, x, 2, y, 2, z, 2), coarse[..., None, :, None, :, None]
    total = split + spread if fine.requires_grad else split.add_(spread)  # fresh memory is slow
    return total.reshape(fine.shape)


class Layer(nn.Sequential):
    """Convolution, batch norm and ReLU."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        conv = nn.Conv3d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
        super().__init__(conv, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """A three-level U-Net on cells, which names each of a cell's eight voxels.

    No layer runs at full resolution, where a processor would mostly wait for its memory.
    """

    def __init__(self, widths: tuple[int, ...] = (32, 64, 96), hidden: int = 96) -> None:
        super().__init__()
        first = widths[0]
        self.stem = Layer(CELL + 8, first)
        self.top = Layer(first, first)
        self.downs = nn.ModuleList(Layer(a, b, 2, 2) for a, b in pairwise(widths))
        self.levels = nn.ModuleList(nn.Sequential(Layer(b, b), Layer(b, b)) for b in widths[1:])
        self.narrow = nn.ModuleList(nn.Conv3d(b, a, 1) for a, b in pairwise(widths))
        self.ups = nn.ModuleList(Layer(a, a) for a in widths[:-1])
        self.mix = nn.Linear(2 * first, hidden)
        self.name = nn.Linear(hidden, CELL * OUTPUTS)

    def forward(self, images: Tensor, positions: Tensor) -> Tensor:
        """(n, x, y, z) images with white matter at 1, to (cell, feature) for `scores`."""
        return torch.cat(self.halves(images, positions), dim=1)

    def halves(self, images: Tensor, positions: Tensor) -> list[Tensor]:
        """The features of context and of detail. A whole head's are quicker joined in parts."""
        cells = (to_cells(images) - 0.6) * 3
        places = positions.permute(0, 2, 3, 4, 1).expand(len(images), -1, -1, -1, -1)
        # Waves of the position let one layer draw the borders between lobes.
        parts = [part.to(self.mix.weight.dtype) for part in (cells, places, (3 * places).sin())]
        detail = self.stem(torch.cat(parts, dim=-1).permute(0, 4, 1, 2, 3))
        skips = [self.top(detail)]
        for down, level in zip(self.downs, self.levels, strict=True):
            maps = down(skips[-1])
            skips.append(maps + level(maps))
        maps = skips.pop()
        for narrow, up in zip(self.narrow[::-1], self.ups[::-1], strict=True):
            maps = up(_plus_enlarged(skips.pop(), narrow(maps)))
        return [x.permute(0, 2, 3, 4, 1).flatten(0, 3) for x in (maps, detail)]

    def scores(self, features: Tensor) -> Tensor:
        """(cell, feature) to logits (OUTPUTS, CELL, cell). Classes first: that reduces fastest."""
        hidden = self.mix(features).relu_()
        logits = torch.addmm(self.name.bias[:, None], self.name.weight, hidden.T)
        return logits.view(OUTPUTS, CELL, -1)
