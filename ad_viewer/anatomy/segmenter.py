"""From an aligned scan to its label map."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load
from scipy import ndimage
from torch import Tensor
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ad_viewer.anatomy.label_map import LEAD_STEPS, LabelMap
from ad_viewer.anatomy.network import (
    CELL,
    HEAD_BOX,
    TEMPORAL_BOX,
    Layer,
    UNet,
    cell_positions,
    to_voxels,
)
from ad_viewer.anatomy.structures import BY_KEY, FIRST_PAIRED, MEDIAL_TEMPORAL, SIDES, TISSUES
from ad_viewer.imaging.mni.tone import with_usual_contrast
from ad_viewer.imaging.prepare import Prepared
from ad_viewer.imaging.resampling import MIRROR, Volume, transform, translation
from ad_viewer.imaging.scan import Array, Grid
from ad_viewer.runtime.files import SEGMENTER
from ad_viewer.runtime.precision import fast_dtype

WEIGHTS = "weights.safetensors"
_CELLS_AT_ONCE = 4096  # their scores stay in the processor's cache
_NUMBERS = np.array([tissue.number for tissue in TISSUES], np.uint8)
_FLUID = 0.22  # of white matter
_BOX_EDGE = 2  # voxels of the temporal box, where its network lacks context
_OFF_MIDLINE_MM = 15  # beyond this, position alone tells the side


class Segmenter:
    """One network labels the whole head. A finer one then redraws the medial temporal lobes."""

    def __init__(self, folder: Path) -> None:
        weights = load((folder / WEIGHTS).read_bytes())
        self._head, self._temporal = (_network(weights, name) for name in ("head", "temporal"))

    @torch.inference_mode()
    def _temporal_lobes(self, prepared: Prepared) -> list[LabelMap]:
        """The left and the right box."""
        larger = Grid(tuple(np.add(TEMPORAL_BOX.shape, 1)), TEMPORAL_BOX.affine)
        to_world, found = np.linalg.inv(prepared.to_mni), []
        voxels = prepared.quality.named("Voxel size")
        softening = np.interp(voxels.value if voxels else 1, (1.25, 2), (0.9, 0))
        for right, turn in enumerate((np.eye(4), MIRROR)):
            values = prepared.sample(Grid(larger.shape, turn @ larger.affine))
            image = with_usual_contrast(values, prepared.grey)
            # Twice, one voxel apart, so that the outlines do not depend on where the cells fall.
            # The second look is as at 2 mm voxels, so that they depend little on the voxels either.
            coarse = ndimage.gaussian_filter(image, softening)
            pair = torch.from_numpy(np.stack([image[:-1, :-1, :-1], coarse[1:, 1:, 1:]]))
            logits = self._temporal.scores(self._temporal(pair, cell_positions(TEMPORAL_BOX)))
            cells = logits[:-1].transpose(1, 2).reshape(-1, *np.array(pair.shape[1:]) // 2, CELL)
            both = to_voxels(cells).unflatten(0, (-1, 2))
            index, lead = _decide((both[:, 0, 1:, 1:, 1:] + both[:, 1, :-1, :-1, :-1]) / 2)
            affine = to_world @ turn @ TEMPORAL_BOX.affine @ translation(np.ones(3))
            found.append(LabelMap(_numbered(index.numpy(), right), lead.numpy(), affine))
        return found

    @torch.inference_mode()
    def label(self, prepared: Prepared, values: Array, skull: bool) -> LabelMap:
        """`values` is the scan sampled on HEAD_BOX."""
        image = torch.from_numpy(with_usual_contrast(values, prepared.grey))
        if not skull:
            # The tracings were stripped along their own edge, so on black the network takes all
            # that is left for cortex. Set in fluid, a stripped brain measures as its head does.
            image.clamp_(min=_FLUID)
        parts, halves = [], self._head.halves(image[None], cell_positions(HEAD_BOX))
        for features in zip(*(half.split(_CELLS_AT_ONCE) for half in halves), strict=True):
            logits = self._head.scores(torch.cat(features, dim=1))
            parts.append(torch.stack([*_decide(logits[:-1]), logits[-1] > 0]))
        cells = torch.cat(parts, dim=2).transpose(1, 2)
        index, leads, right = to_voxels(cells.reshape(3, *np.array(image.shape) // 2, CELL)).numpy()
        x = HEAD_BOX.affine[0, 3] + HEAD_BOX.affine[0, 0] * np.arange(len(right))
        right[x < -_OFF_MIDLINE_MM], right[x > _OFF_MIDLINE_MM] = 0, 1
        to_world = np.linalg.inv(prepared.to_mni) @ HEAD_BOX.affine
        whole = LabelMap(_numbered(index, right), leads.copy(), to_world)
        for side, lobe in zip(SIDES, self._temporal_lobes(prepared), strict=True):
            _redraw(whole, lobe, [BY_KEY[f"{key}_{side}"].number for key in MEDIAL_TEMPORAL])
        _drop_islands(whole.labels)
        return whole


@cache
def warm_segmenter(folder: Path = SEGMENTER) -> Segmenter:
    return Segmenter(folder)


def _network(weights: dict[str, Tensor], name: str) -> UNet:
    network = UNet().eval()
    own = {k.removeprefix(f"{name}."): v for k, v in weights.items() if k.startswith(f"{name}.")}
    network.load_state_dict(own)
    for layer in [module for module in network.modules() if isinstance(module, Layer)]:
        layer[0] = fuse_conv_bn_eval(layer[0], layer[1])  # type: ignore[type-var, arg-type]
        del layer[1]
    dtype = fast_dtype(torch.device("cpu"))
    return network.to(dtype, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]


def _decide(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The best tissue's index along axis 0, and its lead, as bytes.

    Each score carries its index in its low five bits, so that `amax` finds both. `topk` would
    take longer than the network.
    """
    indices = torch.arange(len(logits), dtype=torch.int16).view(-1, *[1] * (logits.ndim - 1))
    packed = (logits * LEAD_STEPS).clamp_(-1000, 1000).to(torch.int16).mul_(32).add_(indices)
    best = packed.amax(dim=0)
    turn = best ^ -32768  # subtracting it wraps the best round to the bottom, and keeps the order
    second = packed.sub_(turn).amax(dim=0).add_(turn)
    return (best & 31).byte(), ((best >> 5) - (second >> 5)).clamp_(max=254).byte()


def _numbered(index: Array, right: Array | int) -> Array:
    numbers = _NUMBERS.take(index)
    return numbers + ((numbers >= FIRST_PAIRED) * right).astype(np.uint8)


def _redraw(whole: LabelMap, lobe: LabelMap, numbers: list[int]) -> None:
    inner = Volume(lobe.labels, lobe.affine).cropped((slice(_BOX_EDGE, -_BOX_EDGE),) * 3)
    box = Volume(whole.labels, whole.affine).box_around(inner.grid)
    voxels = np.mgrid[box].reshape(3, -1).T.astype(np.float32)
    shape = whole.labels[box].shape
    labels, leads = (x.reshape(shape) for x in lobe.vote(transform(whole.affine, voxels)))
    taken = np.isin(labels, numbers) | np.isin(whole.labels[box], numbers)
    whole.labels[box][taken] = labels[taken]
    agreed = whole.labels[box] == labels
    whole.leads[box][agreed] = leads[agreed]


def _drop_islands(labels: Array) -> None:
    """Clear what is labelled in the scalp, the eyes or the neck, apart from the brain."""
    for first in (BY_KEY["other_fluid"].number + 1, 1):  # specks of tissue, then of fluid
        parts, count = ndimage.label(labels >= first)
        if count > 1:
            some = parts[::2, ::2, ::2]
            labels[(parts > 0) & (parts != np.bincount(some[some > 0], minlength=2).argmax())] = 0
