"""The peers' side of the scan rows. Runs in the peers' environment and prints JSON.

python -m benchmarks.peers.pipeline cold TEMPLATE HEAD
python -m benchmarks.peers.pipeline warm TEMPLATE HEAD...
"""

import json
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import ants
import numpy as np
import torch
from captum.attr import LayerGradCam
from deepbet import BrainExtraction

from ad_viewer.imaging.gate.verdict import Quality
from ad_viewer.imaging.mni.template import stored_map
from ad_viewer.imaging.mni.tone import USUAL_GREY
from ad_viewer.imaging.prepare import Prepared
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.slices import Slices, VolumeSlices
from ad_viewer.imaging.slicing.tiles import cut_tiles
from ad_viewer.imaging.slicing.views import Level
from ad_viewer.models.ensemble import load_members
from ad_viewer.models.manifest import read_manifest
from ad_viewer.models.member import Member
from ad_viewer.runtime.files import BUNDLED_MODEL
from benchmarks.timing import warm_seconds

Tiles = dict[str, Array]  # by view


def tiles_by_view(slices: Slices, levels: Iterable[Level]) -> Tiles:
    cut = {view.name: cut_tiles(slices, view, levels) for view in slices.slicing.views}
    return {name: np.stack([pixels for _, pixels in tiles]) for name, tiles in cut.items() if tiles}


def plain_members() -> list[Member]:
    """Our members as PyTorch runs them by default: single precision, channels first."""
    members = load_members(BUNDLED_MODEL, read_manifest(BUNDLED_MODEL))
    for member in members:
        for backbone in member.features.each():
            backbone.blocks.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    return members


def eager_with_captum(members: list[Member], tiles: Tiles) -> None:
    """One heatmap a member, for its likeliest class. We make one for every class."""
    for view, pixels in tiles.items():
        images = torch.from_numpy(pixels)[:, None]
        for member in (member for member in members if view in member.views):
            with torch.no_grad():
                likeliest = int(member(images, view).mean(dim=0).argmax())
            method = LayerGradCam(member, member.head(view).standardise)
            method.attribute(images, likeliest, (view,), relu_attributions=True)


class Pipeline:
    """What one would put together from libraries. The tiles are cut by our code on both sides."""

    def __init__(self, template: str) -> None:
        self.template = ants.image_read(template)
        self.stripper = BrainExtraction(no_gpu=True)
        self.manifest = read_manifest(BUNDLED_MODEL)
        self.members = plain_members()

    def analyse(self, head: str) -> None:
        brain = ants.from_nibabel_nifti(self.stripper.run(head)[0])
        aligned = ants.registration(self.template, brain, "AffineFast")["warpedmovout"].numpy()
        volume = Volume(aligned / np.percentile(aligned, 99), stored_map("t1").affine)
        prepared = Prepared(
            np.eye(4), Quality("A", ()), True, partial(volume.on, outside=0), USUAL_GREY
        )
        slices = VolumeSlices(self.manifest.slicing, prepared)
        eager_with_captum(self.members, tiles_by_view(slices, slices.default_selection()))


def warm(template: str, *heads: str) -> dict[str, float]:
    pipeline = Pipeline(template)
    return {Path(head).name: warm_seconds(partial(pipeline.analyse, head)) for head in heads}


def cold(template: str, head: str) -> None:
    Pipeline(template).analyse(head)


if __name__ == "__main__":
    print(json.dumps({"warm": warm, "cold": cold}[sys.argv[1]](*sys.argv[2:])))
