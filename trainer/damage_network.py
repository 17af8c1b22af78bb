"""Train the network of `ad_viewer.anatomy.damage` on made-up lesions and cuts in real brains.

Usage: python -m trainer.damage_network LABELLED_BRAINS OASIS_VOLUMES CACHE [STEPS]

It learns from the segmenter's training brains, which CACHE holds, and from the OASIS slabs of even
number, for their real atrophy. No raw head of the test scans is among them.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from ad_viewer.anatomy.damage import LOBE_BOX, WEIGHTS, DamageNetwork, network_input
from ad_viewer.anatomy.structures import MEDIAL_TEMPORAL, TISSUE_INDEX
from ad_viewer.imaging.mni.template import sample_template
from ad_viewer.imaging.mni.tone import with_usual_contrast
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import MIRROR, Volume, transform, translation
from ad_viewer.imaging.scan import Array, Grid
from ad_viewer.runtime.files import atomic_path
from ad_viewer.runtime.precision import autocast
from trainer.data.spoiling import blurred, chance, smooth_noise, spoiled, uniform
from trainer.segmenter.brains import load_brains
from trainer.segmenter.people import RIGHT, is_brain, read_people
from trainer.segmenter.synthesis import atrophied

WIDE_BOX = Grid((56, 64, 56), translation(np.array([-81, -63, -59])) @ np.diag([1.5] * 3 + [1]))
SLAB_FIRST = 9  # the first of LOBE_BOX's three slices that lie in the OASIS slab
BATCH = 48
TEMPORAL = (*MEDIAL_TEMPORAL, "medial_temporal_cortex", "temporal_cortex")


def centres(grid: Grid) -> Array:
    return transform(grid.affine, np.moveaxis(np.indices(grid.shape, np.float32), 0, -1))


POINTS = torch.from_numpy(centres(LOBE_BOX))


@dataclass(frozen=True)
class Lobes:
    """Each is (2, x, y, z): an image, and where its brain is."""

    whole: list[Tensor]  # on WIDE_BOX
    slabs: list[Tensor]  # on three slices of LOBE_BOX
    temporal: Tensor  # on LOBE_BOX: where most people have their temporal lobe


def gather(anatomy: Path, oasis: Path, cache: Path) -> Lobes:
    whole, temporal = [], []
    people = [person for person in read_people(anatomy) if not person.held_out]
    for brain in load_brains(anatomy, people, cache):
        for turn in (np.eye(4), MIRROR):
            to_mni, grid = turn @ brain.to_mni, WIDE_BOX
            for version in range(len(brain.images)):
                image = Volume(brain.images[version].astype("f"), to_mni).on(grid, outside=0)
                target = Volume(brain.targets[version], to_mni).at(centres(grid), 0, 0)
                pairs = [(image, target.astype(np.uint8))]
                if version < 2 and np.isin(target % RIGHT, TISSUE_INDEX["temporal_horn"]).any():
                    pairs.append(atrophied(*pairs[0]))  # on these voxels, beyond any real case
                whole += [torch.tensor(np.array([a, is_brain(b)])).half() for a, b in pairs]
            if brain.protocol == "traced":
                kind = Volume(brain.targets[0] % RIGHT, to_mni).at(centres(LOBE_BOX), 0, 0)
                temporal.append(np.isin(kind, [TISSUE_INDEX[key] for key in TEMPORAL]))
    grey = np.pad(ndimage.gaussian_filter(np.mean(temporal, axis=0), 1) > 0.3, 6)
    lobe = ndimage.binary_closing(grey, np.ones((3, 1, 3)), 5)[6:-6, 6:-6, 6:-6]
    return Lobes(whole, _slabs(oasis), torch.from_numpy(lobe))


def _slabs(oasis: Path) -> list[Tensor]:
    affine = LOBE_BOX.affine @ translation(np.array([0, SLAB_FIRST, 0]))
    found, mask = [], sample_template("mask", Grid((48, 3, 48), affine))
    for path in sorted(oasis.glob("OAS1_???[02468]_MR1.nii.gz")):
        prepared = prepare(read_scan(path))
        for turn in (np.eye(4), MIRROR):
            values = prepared.sample(Grid(mask.shape, turn @ affine))
            image = with_usual_contrast(values, prepared.grey)
            found.append(torch.tensor(np.array([image, mask * (image > 0.35)])).half())
    return found


def pick(items: list[Tensor] | Tensor) -> Tensor:
    return items[int(uniform(0, len(items)))].float()


def jittered(lobe: Tensor) -> Tensor:
    """From WIDE_BOX to LOBE_BOX, as another alignment would have it."""
    middle = POINTS.mean(dim=(0, 1, 2))
    points = (POINTS - middle) @ (torch.eye(3) + 0.04 * torch.randn(3, 3)) + middle
    points = points + 1.7 * torch.randn(3) - torch.tensor(WIDE_BOX.affine[:3, 3]).float()
    places = points / (0.75 * (torch.tensor(WIDE_BOX.shape) - 1)) - 1
    return functional.grid_sample(lobe[None], places.flip(-1)[None], "bilinear", "border", True)[0]


def with_lesion(image: Tensor, brain: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """A cavity, cyst, mass, bleed or infarct round offset zero, and its share of each voxel."""
    radius, shape = uniform(6.5, 14) if chance(0.78) else uniform(14, 26), tuple(image.shape)
    broad, fine = (smooth_noise(shape, step)[0] for step in (uniform(5, 12), uniform(1.5, 4)))
    turn = torch.linalg.qr(torch.randn(3, 3)).Q * (0.22 * torch.randn(3)).exp()
    reach = (offsets @ turn).norm(dim=-1, p=2 if chance(0.88) else torch.inf)
    depth = radius * (1 + uniform(-0.1, 0.25) * broad * chance(0.6)) - reach
    share = torch.sigmoid(depth / (uniform(0.2, 0.6) if chance(0.7) else uniform(0.6, 1.8)))
    if chance(0.5):
        share = share * (blurred(brain, 1.5) > 0.4)
    low, high = pick(torch.tensor([[0, 0.33]] * 3 + [[0.33, 0.8]] * 4 + [[0.8, 1.1], [1.1, 1.6]]))
    paint = torch.full(shape, uniform(float(low), float(high)))
    if chance(0.2):  # a rim round a core
        paint = paint.lerp(torch.tensor(uniform(0.1, 1.5)), torch.sigmoid(depth - uniform(2, 6)))
    if chance(0.5):  # mottled, or in patches
        grain = blurred(torch.randn(shape), [uniform(0.7, 3) * k for k in (1, 0.5, 1)])
        grain = fine if chance(0.3) else grain / grain.std()
        paint = paint + uniform(0.03, 0.38) * (grain if chance(0.8) else grain.sign())
    if chance(0.15):  # the anatomy shows through
        paint = image * (uniform(0.3, 0.65) if chance(0.75) else uniform(1.4, 1.8))
    paint = (paint + uniform(0, 0.05) * torch.randn(shape)).abs()
    return image.lerp(paint, share), share


def cut_away(offsets: Tensor) -> Tensor:
    """What a plane, the corner of a box or a round mask takes, from offset zero outwards."""
    outward = functional.normalize(torch.randn(3) + torch.tensor([-0.4, 0.3, -0.8]), dim=0)
    if chance(0.55):
        return offsets @ outward > 0
    if chance(0.5):
        radius = uniform(25, 70)
        return (offsets - radius * outward).norm(dim=-1) < radius
    sides = offsets @ (torch.eye(3) + 0.15 * torch.randn(3, 3)) * outward.sign() > 0
    return sides[..., outward.abs().argsort()[1:]].all(dim=-1)


def example(lobe: Tensor, temporal: Tensor, first: int) -> tuple[Tensor, Tensor]:
    """The network's input and its targets, for slices from `first` on."""
    (image, brain), part = lobe, slice(first, first + lobe.shape[2])
    points = POINTS[:, part]
    places, tissue = points[temporal[:, part]], (brain > 0.5) & (image > 0.38)
    replaced, cut = torch.zeros(2, *image.shape)
    for _ in range(int(uniform(0.6, 3.6 if first == 0 else 1.4))):
        centre = max((pick(places) for _ in range(1 + 3 * chance(0.35))), key=lambda p: float(p[0]))
        image, share = with_lesion(image, brain, points - centre - 2 * torch.randn(3))
        replaced = replaced.maximum(share)
    image = spoiled(image, strength=0.6, per_mm=0.55)
    if chance(0.3):  # stripped, tightly or loosely
        image = image * (blurred(brain, uniform(0, 2)) > uniform(0.1, 0.5))
    if chance(0.17):
        outermost = max((pick(places) for _ in range(3)), key=lambda p: float(p[1] - p[0] - p[2]))
        cut = cut_away(points - outermost).float()
        image = image * (1 - cut)
    targets = torch.stack([replaced * (1 - cut), cut]) * (blurred(tissue.float(), 1.0) > 0.4)
    return network_input(image, first), functional.avg_pool2d(targets.movedim(2, 0)[1:-1], 2)


def batches(lobes: Lobes) -> Iterator[tuple[Tensor, Tensor]]:
    while True:
        made = [example(jittered(pick(lobes.whole)), lobes.temporal, 0) for _ in range(36)]
        for _ in range(64):
            slab = pick(lobes.slabs).roll((int(uniform(-2, 2)), int(uniform(-2, 2))), (1, 3))
            made.append(example(slab, lobes.temporal, SLAB_FIRST))
        inputs, targets = map(torch.cat, zip(*made, strict=True))
        for chosen in torch.randperm(len(inputs))[: len(inputs) // BATCH * BATCH].split(BATCH):
            yield inputs[chosen], targets[chosen]


def train(lobes: Lobes, steps: int) -> DamageNetwork:
    network = DamageNetwork().to(memory_format=torch.channels_last)
    network.lobe[:] = functional.avg_pool2d(lobes.temporal.movedim(1, 0)[1:-1].float(), 2) >= 0.5
    torch.nn.init.constant_(network.get_parameter("out.1.bias"), -3)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, steps, pct_start=0.1)
    recent = []
    for step, (inputs, targets) in zip(range(1, steps + 1), batches(lobes), strict=False):
        with autocast(inputs.device):
            logits = network(inputs)
        loss = functional.binary_cross_entropy_with_logits(logits.float(), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        recent.append(loss.item())
        if step % 100 == 0:
            print(f"step {step}: loss {np.mean(recent[-100:]):.4f}", flush=True)
    return network


def save(network: DamageNetwork) -> None:
    with atomic_path(WEIGHTS) as scratch:
        save_file({name: x.contiguous() for name, x in network.state_dict().items()}, scratch)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # the far edges of a lesion hold them, and they are slow
    save(train(gather(*map(Path, sys.argv[1:4])), int(sys.argv[4]) if sys.argv[4:] else 9000))
