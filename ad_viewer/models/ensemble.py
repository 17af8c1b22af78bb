"""A loaded bundle: class scores and Grad-CAM for tiles."""

import copy
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor

from ad_viewer.imaging.scan import Array
from ad_viewer.models.backbones import BackboneError, Features
from ad_viewer.models.hardware import for_inference
from ad_viewer.models.heads import Head
from ad_viewer.models.manifest import WEIGHTS, BundleError, Manifest
from ad_viewer.models.member import Member, below

BATCH_PIXELS = 300_000  # a batch this small stays in the processor's cache


def read_weights(folder: Path) -> dict[str, Tensor]:
    return load((folder / WEIGHTS).read_bytes())


def load_members(folder: Path, manifest: Manifest) -> list[Member]:
    """The bundle's networks, whole and in single precision."""
    weights, members = read_weights(folder), []
    built: dict[tuple[object, ...], Features] = {}
    for spec in manifest.members:
        views = [view.name for view in spec.views_in(manifest.slicing)]
        try:
            # A copy saves drawing millions of random weights that the bundle's then replace.
            design = *spec.backbones, spec.stride, spec.pixels, spec.black
            built[design] = copy.deepcopy(built.get(design)) or Features(spec, pretrained=False)
            members.append(Member(spec, built[design], views, len(manifest.classes)))
            members[-1].load(below(weights, f"{spec.name}."))
        except (BackboneError, KeyError, RuntimeError) as error:
            raise BundleError(f"The weights do not fit the member {spec.name}: {error}") from error
    return members


def batches(tiles: Tensor) -> tuple[Tensor, ...]:
    return tiles.split(max(1, BATCH_PIXELS // tiles.shape[-1] ** 2))


@torch.no_grad()
def feature_maps(features: Features, tiles: Tensor) -> Tensor:
    maps = [features(batch).float() for batch in batches(tiles)]
    return maps[0] if len(maps) == 1 else torch.cat(maps)


def explain(head: Head, maps: Tensor) -> tuple[Tensor, Tensor]:
    """Logits (tile, class) and Grad-CAM (tile, class, row, column).

    Gradients need only pass through the head, so the backbone is not run again. The maps are
    multiplied by their area, which puts them in logits whatever their resolution.
    """
    with torch.no_grad():
        standard = head.standardise(maps)
    cams = []
    with torch.enable_grad():
        logits = head.score(head.pool(standard.requires_grad_()))
        for total in logits.sum(dim=0):  # tiles do not mix, so one pass serves them all
            (gradient,) = torch.autograd.grad(total, standard, retain_graph=True)
            cams.append(torch.einsum("tc,tcij->tij", gradient.sum(dim=(2, 3)), standard.detach()))
    return logits.detach(), torch.stack(cams, dim=1).relu_()


class Ensemble:
    """Runs on the processor: a scan is too few tiles to repay starting an accelerator."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.members = load_members(folder, manifest)
        self._classes = len(manifest.classes)
        for member in self.members:
            member.features = for_inference(member.features, torch.device("cpu"))
            member.requires_grad_(False)

    def run(self, view: str, tiles: Array) -> tuple[Array, dict[int, Array]]:
        """Logits (tile, member, class) for (tile, side, side), and Grad-CAM by member's index.

        A member that does not look at this view has NaN logits, and no map.
        """
        images = torch.from_numpy(tiles)[:, None]
        logits, cams = np.full((len(tiles), len(self.members), self._classes), np.nan, "f"), {}
        for index, member in enumerate(self.members):
            if view in member.views:
                found = explain(member.head(view), feature_maps(member.features, images))
                logits[:, index], cams[index] = (part.numpy() for part in found)
        return logits, cams

    @torch.no_grad()
    def stages(self, member: int, tile: Array) -> list[tuple[str, Array]]:
        """One tile's (channel, row, column) feature maps after each stage."""
        features = self.members[member].features
        image = features.as_seen(torch.from_numpy(tile)[None, None])
        found = []
        for index, backbone in enumerate(features.each(), 1):
            which = f"Backbone {index}, stage" if len(features.backbones) > 1 else "Stage"
            for stage, maps in enumerate(backbone.stages(image), 1):
                found.append((f"{which} {stage}", maps[0].float().numpy()))
        return found
