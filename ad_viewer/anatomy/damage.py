"""Temporal lobes that no model can judge: something else lies there, or a part is cut away.

A small network reads coronal slices of one side at a time. It never compares the sides, so atrophy
may be as one-sided as it likes, and damage may be on both.
"""

from functools import cache

import numpy as np
import torch
from safetensors.torch import load_file
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from ad_viewer.anatomy.structures import SIDES
from ad_viewer.imaging.gate.limits import NO_FINDING
from ad_viewer.imaging.gate.verdict import Check
from ad_viewer.imaging.mni.template import sample_template
from ad_viewer.imaging.mni.tone import with_usual_contrast
from ad_viewer.imaging.prepare import Prepared
from ad_viewer.imaging.resampling import MIRROR, translation
from ad_viewer.imaging.scan import Array, Grid
from ad_viewer.runtime.files import RESOURCES

WEIGHTS = RESOURCES / "damage.safetensors"
# The left temporal lobe, in coronal slices 3 mm apart. The right one is mirrored onto it.
LOBE_BOX = Grid((48, 28, 48), translation(np.array([-75, -56.5, -53])) @ np.diag([1.5, 3, 1.5, 1]))
_NAME = "Legibility"
_DOUBTFUL_ML, _LIMIT_ML = 1.0, 1.5  # 150 sound heads reach 0.9
_LIKELY = 0.5
_CELL_ML = 3**3 / 1000


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class DamageNetwork(nn.Module):
    """For each 3 mm cell of a slice, two logits: tissue is replaced, and tissue is cut away."""

    lobe: Tensor  # (slice, x, z): the cells that belong to the temporal lobe

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_layer(6, 32, 4, 2), _layer(32, 16))
        self.middle = nn.Sequential(_layer(16, 48, 4, 2), _layer(48, 48))
        self.coarse = nn.Sequential(_layer(48, 64, 2, 2), _layer(64, 64), _layer(64, 48))
        self.joined = nn.Sequential(_layer(48, 48), _layer(48, 16, 1))
        self.out = nn.Sequential(_layer(16, 16), nn.Conv2d(16, 2, 1))
        self.register_buffer("lobe", torch.zeros(26, 24, 24, dtype=torch.bool))

    def forward(self, slices: Tensor) -> Tensor:
        fine = self.fine(slices.contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)
        middle = self.joined(middle + functional.interpolate(self.coarse(middle), scale_factor=2.0))
        return self.out(fine + functional.interpolate(middle, scale_factor=2.0))


@cache
def _context() -> Tensor:
    """(slice, 3, x, z): what tells the network where it is."""
    maps = [torch.from_numpy(sample_template(name, LOBE_BOX)) for name in ("t1", "white")]
    forward = torch.linspace(0, 1.2, LOBE_BOX.shape[1])[:, None].expand(LOBE_BOX.shape)
    return torch.stack([*maps, forward]).permute(2, 0, 1, 3)


def network_input(image: Tensor, first: int = 0) -> Tensor:
    """Each inner slice with its two neighbours. `image` is LOBE_BOX from slice `first` on."""
    triplets = image.unfold(1, 3, 1).permute(1, 3, 0, 2)
    return (torch.cat([triplets, _context()[first + 1 :][: len(triplets)]], dim=1) - 0.6) * 3


@cache
def _network() -> DamageNetwork:
    network = DamageNetwork().eval()
    network.load_state_dict(load_file(WEIGHTS))
    return network.to(memory_format=torch.channels_last)


@torch.inference_mode()
def damaged_ml(prepared: Prepared) -> Array:
    """(kind, side): the largest piece of each temporal lobe that is replaced, and that is cut away.

    Millilitres are those of MNI space, so the head's size does not count.
    """
    network, found = _network(), np.zeros((2, 2))
    lobe = network.lobe.numpy()
    for side, turn in enumerate((np.eye(4), MIRROR)):
        values = prepared.sample(Grid(LOBE_BOX.shape, turn @ LOBE_BOX.affine))
        image = torch.from_numpy(with_usual_contrast(values, prepared.grey))
        for kind, chances in enumerate(
            network(network_input(image)).sigmoid().movedim(1, 0).numpy()
        ):
            pieces, _ = ndimage.label((chances > _LIKELY) & lobe)
            sizes = np.bincount(pieces.ravel(), chances.ravel())
            found[kind, side] = sizes[1:].max(initial=0) * _CELL_ML
    return found


def check_temporal_lobes(prepared: Prepared, sides_known: bool) -> Check:
    replaced, cut = damaged_ml(prepared)
    worst = float(max(replaced.max(), cut.max()))
    if worst <= _DOUBTFUL_ML:
        return Check(
            _NAME, worst, "A", f"The model can read the image at both temporal lobes. {NO_FINDING}"
        )
    if worst <= _LIMIT_ML:
        lobes = _lobes(np.maximum(replaced, cut) > _DOUBTFUL_ML, sides_known)
        note = f"A small part of {lobes} is hard for the model to read. Look at it yourself."
        return Check(_NAME, worst, "B", f"{note} {NO_FINDING}")
    if cut.max() > max(_LIMIT_ML, replaced.max() / 2):
        note = (
            f"The scan's coverage is incomplete: part of {_lobes(cut > _LIMIT_ML, sides_known)} is "
            "missing from the image. Cropping, defacing or stripping may have taken it."
        )
    else:
        note = (
            f"Part of {_lobes(replaced > _LIMIT_ML, sides_known)} is unlike any that the model was "
            "trained on, so it cannot judge this scan. Surgery, a lesion or an artefact can do "
            f"that. {NO_FINDING}"
        )
    return Check(_NAME, worst, "C", note)


def _lobes(affected: Array, sides_known: bool) -> str:
    if affected.all():
        return "both the left and the right temporal lobe"
    if not sides_known:
        return "one temporal lobe (its side is unknown: the file does not tell left from right)"
    return f"the {SIDES[int(affected.argmax())]} temporal lobe"
