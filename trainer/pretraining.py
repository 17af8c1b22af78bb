"""Teach a backbone the anatomy of coronal slices, before it sees any patient or diagnosis.

Usage: python -m trainer.pretraining LABELLED_BRAINS OUT

It learns to outline the segmenter's training brains through every way of spoiling them, so its
features tell how much of each structure there is, whatever the scan. OUT is the segmenter's own
folder, whose brains it shares. OUT/backbone.safetensors is for a recipe's `backbone_weights`.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional

from ad_viewer.anatomy.structures import TISSUE_INDEX
from ad_viewer.imaging.resampling import translation
from ad_viewer.imaging.scan import Grid
from ad_viewer.imaging.slicing.slices import brain_mask
from ad_viewer.imaging.slicing.views import ATLAS_GRID, View, plane_levels
from ad_viewer.models.backbones import Features
from ad_viewer.runtime.files import atomic_path
from ad_viewer.runtime.precision import autocast
from trainer.data.spoiling import blurred, chance, uniform
from trainer.recipes.loading import load_recipe
from trainer.segmenter.brains import Brain, load_brains
from trainer.segmenter.optimiser import Optimiser
from trainer.segmenter.patches import example
from trainer.segmenter.people import PROTOCOLS, RIGHT, read_people, vague_targets

STEPS, BRAINS_A_STEP = 2200, 5
SHARES = (0.42, 0.18, 0.4)  # of PROTOCOLS: the shapes have the atrophy
OLDEST_OASIS = 59  # older tracings are of people whom the bundled ensemble is scored on
_SLAB, _CORNER = (144, 10, 128), np.array([16, 0, 20])  # in voxels of ATLAS_GRID
_LEVELS = plane_levels(ATLAS_GRID, "coronal")
_FINER = 4  # outlines to a side of a feature map's cell
_KINDS = ("hippocampus", "amygdala", "temporal_horn", "lateral_ventricle", "medial_temporal_cortex")


def _right_answers() -> Tensor:
    """(target, kind): the named structures, then other fluid, other cortex, and all the rest."""
    kind_of = torch.full((len(TISSUE_INDEX),), len(_KINDS) + 2)
    kind_of[[index for key, index in TISSUE_INDEX.items() if "cortex" in key]] = len(_KINDS) + 1
    kind_of[[0, TISSUE_INDEX["other_fluid"], TISSUE_INDEX["third_ventricle"]]] = len(_KINDS)
    kind_of[[TISSUE_INDEX[key] for key in _KINDS]] = torch.arange(len(_KINDS))
    tissues = torch.cat([torch.eye(len(kind_of)), torch.from_numpy(vague_targets()).float()])
    return (tissues @ functional.one_hot(kind_of).float()).clamp(max=1)


class Outliner(nn.Module):
    """Two readers of a feature map. One is linear, as the heads that come later are."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        self.features, self._answers = features, _right_answers()
        channels, kinds = features.each()[0].channels, self._answers.shape[1]
        self.outlines = nn.Linear(channels, _FINER**2 * kinds)
        self.shares = nn.Linear(channels, kinds)

    def loss(self, tiles: Tensor, targets: Tensor) -> Tensor:
        with autocast(tiles.device):
            maps = self.features(tiles).float().permute(0, 2, 3, 1)
        fine = functional.pixel_shuffle(self.outlines(maps).permute(0, 3, 1, 2), _FINER)
        answers = self._answers[targets].permute(0, 3, 1, 2)
        sampled = functional.interpolate(answers, fine.shape[2:], mode="nearest-exact")
        entropy = -((fine.softmax(dim=1) * sampled).sum(dim=1) + 1e-6).log().mean()
        # Where a source cannot tell two kinds apart, the network's own outline shares them out.
        guess = functional.interpolate(fine.detach().softmax(dim=1), tiles.shape[2:]) + 1e-6
        truth = functional.normalize(answers * guess, p=1, dim=1)
        wanted = functional.adaptive_avg_pool2d(truth, maps.shape[1:3]).permute(0, 2, 3, 1)
        error = self.shares(maps) - wanted
        whole = error.mean(dim=(1, 2)).abs() / (wanted.mean(dim=(0, 1, 2)) + 0.03)
        return entropy + 5 * error.square().mean() + 0.7 * whole.mean()


def _tiles(brain: Brain, views: list[View]) -> list[list[Tensor]]:
    """For each view, pictures and targets of one spoiled slab, cut about as analysis cuts them."""
    first = int(uniform(102, 108) if chance(0.5) else uniform(84, 102))
    slab = Grid(_SLAB, ATLAS_GRID.affine @ translation(_CORNER + np.array([0, first, 0])))
    image, target = example(brain, slab)
    window = tuple(slice(_CORNER[axis], _CORNER[axis] + _SLAB[axis]) for axis in (0, 2))
    found = []
    for view in views:
        cuts = []
        for place in (3, 6)[: len(view.crops)]:
            mask = brain_mask(ATLAS_GRID, _LEVELS[first + place], view.mask_margin)[window]
            plane = blurred(image[:, place, None], view.smoothing)[:, 0].clamp(max=1)
            both = torch.stack([plane, (target[:, place] % RIGHT).float()]) * torch.tensor(mask)
            cuts += [_cut(both, view, index) for index in range(len(view.crops))]
        found.append([torch.cat(part) for part in zip(*cuts, strict=True)])
    return found


def _cut(planes: Tensor, view: View, index: int) -> tuple[Tensor, Tensor]:
    crop = view.crops[index]
    steps = ((torch.arange(view.pixels) + 0.5) / view.pixels - 0.5) * crop.side
    across = crop.centre[0] - _CORNER[0] + (-steps if crop.mirror else steps)
    up = crop.centre[1] - _CORNER[2] + uniform(-4, 8) - steps
    places = torch.stack(
        torch.meshgrid(up / (_SLAB[2] - 1), across / (_SLAB[0] - 1), indexing="ij")
    )
    grid = 2 * places.permute(1, 2, 0)[None] - 1
    image, target = (
        functional.grid_sample(plane[None, None], grid, mode, align_corners=True)
        for plane, mode in zip(planes, ("bilinear", "nearest"), strict=True)
    )
    return image, target[0].long()


def pretrain(brains: list[Brain], checkpoint: Path) -> Features:
    recipe = load_recipe("bundled")
    named = {view.name: view for view in recipe.slicing.views}
    views = [named["amygdala"], named["slice-head"]]  # one at each of the two magnifications
    torch.manual_seed(0)
    network = Outliner(Features(recipe.members[0].spec, pretrained=True)).eval()
    network.features.to(memory_format=torch.channels_last)
    optimiser, done = Optimiser(network), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load(saved["optimiser"])
        done = saved["done"]
    by_protocol = [[brain for brain in brains if brain.protocol == name] for name in PROTOCOLS]
    for step in range(done, STEPS):
        torch.manual_seed(step)
        protocols = torch.multinomial(torch.tensor(SHARES), BRAINS_A_STEP, replacement=True)
        drawn = [by_protocol[p][int(uniform(0, len(by_protocol[p])))] for p in protocols.tolist()]
        by_view = zip(*(_tiles(brain, views) for brain in drawn), strict=True)
        batches = [map(torch.cat, zip(*examples, strict=True)) for examples in by_view]
        loss = torch.stack([network.loss(*batch) for batch in batches]).mean()
        loss.backward()
        optimiser.step(0.4 * min((step + 1) / 40, 1, (1 - step / STEPS) / 0.8))
        if (step + 1) % 100 == 0:
            state = {"network": network.state_dict(), "optimiser": optimiser.state()}
            with atomic_path(checkpoint) as scratch, scratch.open("wb") as file:
                torch.save(state | {"done": step + 1}, file)
            print(f"step {step + 1} of {STEPS}, loss {loss.item():.3f}", file=sys.stderr)
    return network.features


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with people.csv and structures.csv")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    people = [
        person
        for person in read_people(arguments.data)
        if not person.held_out and not (person.protocol == "traced" and person.age > OLDEST_OASIS)
    ]
    brains = load_brains(arguments.data, people, arguments.out / "brains")
    state = pretrain(brains, arguments.out / "backbone.checkpoint").state_dict()
    with atomic_path(arguments.out / "backbone.safetensors") as scratch:
        scratch.write_bytes(save({name: tensor.contiguous() for name, tensor in state.items()}))


if __name__ == "__main__":
    main()
