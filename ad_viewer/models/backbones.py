"""timm networks as plain rows of blocks, so that any of them can be cut short or part frozen.

timm's own `features_only` gives the same maps for most cut networks, but cannot hold what bundles
do: it drops the last convolution of a whole MobileNet or EfficientNet, taps Xception inside a
block, and cuts NASNet, which bundles keep whole. Nor is it a row whose top share can be tuned.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ad_viewer.models.manifest import MemberSpec
from ad_viewer.runtime.precision import layout

_CLASSIFIER_PARTS = {"global_pool", "pre_logits", "head", "head_drop", "fc", "classifier"}
_PROBE = 96  # pixels; every backbone accepts this size


class BackboneError(Exception):
    """A backbone cannot be built or downloaded. The message says which, and why."""


@contextmanager
def _refusing(name: str, reason: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each network rejects a shape in its own way
        raise BackboneError(f"The backbone {name} cannot work here: {reason}.") from error


class _Whole(nn.Module):
    """A network whose parts do not run one after another, such as NASNet."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        return self.network.forward_features(images)  # type: ignore[operator]


def _flatten(module: nn.Module) -> Iterator[nn.Module]:
    if type(module) is nn.Sequential:
        for child in module:
            yield from _flatten(child)
    else:
        yield module


def _blocks(network: nn.Module, stride: int | None) -> tuple[list[nn.Module], int]:
    """The blocks up to `stride`, and how many channels they put out."""
    parts = takewhile(lambda part: part[0] not in _CLASSIFIER_PARTS, network.named_children())
    blocks = [block for _, child in parts for block in _flatten(child)]
    probe = maps = torch.linspace(-1, 1, 3 * _PROBE**2).view(1, 3, _PROBE, _PROBE)
    try:
        for index, block in enumerate(blocks):
            channels, maps = maps.shape[1], block(maps)
            if stride and _PROBE / maps.shape[-1] > 1.5 * stride:
                return blocks[:index], channels
        whole = _Whole(network)(probe)
        if maps.shape == whole.shape and torch.allclose(maps, whole, equal_nan=True):
            return blocks, maps.shape[1]
    except (TypeError, RuntimeError, AttributeError, ValueError, IndexError):
        pass  # a block wanted other inputs than its predecessor's output
    return [_Whole(network)], _Whole(network)(probe).shape[1]


class Backbone(nn.Module):
    """Grey tiles (n, 1, side, side) from 0 to 1 in, a feature map out."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, stride: int | None, pretrained: bool) -> None:
        super().__init__()
        # The check also keeps a bundle from naming a hub repository or a local folder.
        if ":" in name or not timm.is_model(name):
            raise BackboneError(f"timm has no backbone named {name!r}.")
        try:
            network = timm.create_model(name, pretrained=pretrained, num_classes=0).eval()
        except Exception as error:  # the hub's client raises many kinds
            raise BackboneError(f"Cannot get the backbone {name}: {error}") from error
        with torch.no_grad(), _refusing(name, "it takes tiles of certain sizes only"):
            blocks, self.channels = _blocks(network, stride)
        self.blocks = nn.Sequential(*blocks)
        for key in ("mean", "std"):
            values = network.pretrained_cfg[key]  # type: ignore[index]
            self.register_buffer(key, torch.tensor(values).view(1, -1, 1, 1))

    def normalise(self, tiles: Tensor) -> Tensor:
        images = ((tiles - self.mean) / self.std).to(next(self.blocks.parameters()).dtype)
        return images.contiguous(memory_format=layout(images.device))

    def forward(self, tiles: Tensor) -> Tensor:
        return self.blocks(self.normalise(tiles))

    def stages(self, tiles: Tensor) -> list[Tensor]:
        """The last feature map at each resolution, finest first."""
        maps, by_side = self.normalise(tiles), {}
        for block in self.blocks:
            maps = block(maps)
            by_side[round(math.log2(tiles.shape[-1] / maps.shape[-1]))] = maps
        return list(by_side.values())


@torch.no_grad()
def check_backbone(name: str, stride: int | None, sides: Iterable[int]) -> None:
    """Raises BackboneError unless tiles of these sides give what heads and Grad-CAM need.

    That is a map whose first axis is its channels, and whose other two grow with the tile.
    """
    backbone = Backbone(name, stride, pretrained=False)

    def shape(side: int) -> torch.Size:
        with _refusing(name, f"it cannot take tiles of {side} pixels"):
            return backbone(torch.zeros(1, 1, side, side)).shape[1:]

    small, large = shape(_PROBE), shape(2 * _PROBE)
    if len(small) != 3:
        raise BackboneError(f"The backbone {name} cannot work here: it gives no feature map.")
    if small[0] != large[0] or small[2] >= large[2]:
        raise BackboneError(f"The backbone {name} cannot work here: its channels come last.")
    for side in sides:
        shape(side)


class Features(nn.Module):
    """A member's backbones. Several are joined channel by channel, at the finest one's size."""

    def __init__(self, spec: MemberSpec, pretrained: bool) -> None:
        super().__init__()
        self.pixels, self.black = spec.pixels, spec.black
        self.backbones = nn.ModuleList(Backbone(n, spec.stride, pretrained) for n in spec.backbones)

    def each(self) -> list[Backbone]:
        return [module for module in self.backbones if isinstance(module, Backbone)]

    def as_seen(self, tiles: Tensor) -> Tensor:
        if self.black:
            tiles = (tiles - self.black).relu() / (1 - self.black)
        if self.pixels in (None, tiles.shape[-1]):
            return tiles
        return functional.interpolate(tiles, self.pixels, mode="bilinear", antialias=True)

    def forward(self, tiles: Tensor) -> Tensor:
        tiles = self.as_seen(tiles)
        maps = [backbone(tiles) for backbone in self.backbones]
        if len(maps) == 1:
            return maps[0]
        side = max(one.shape[-1] for one in maps)
        return torch.cat([functional.interpolate(one, side, mode="bilinear") for one in maps], 1)
