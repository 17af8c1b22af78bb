"""The peers' side of the scan rows. Runs in the peers' environment and prints JSON.

python benchmarks/peer_pipeline.py cold|align TEMPLATE HEAD
python benchmarks/peer_pipeline.py warm TEMPLATE HEAD...
"""

import json
import sys
from functools import partial
from pathlib import Path

import ants
import numpy as np
from deepbet import BrainExtraction
from heads import fit_to_template
from networks import eager_with_captum, plain_members, tiles_by_view
from timing import seconds

from ad_viewer.imaging.gate.verdict import Quality
from ad_viewer.imaging.mni.template import stored_map
from ad_viewer.imaging.mni.tone import USUAL_GREY
from ad_viewer.imaging.prepare import Prepared
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.slicing.slices import VolumeSlices
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL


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
    """The first head is also the warm-up."""
    pipeline = Pipeline(template)
    pipeline.analyse(heads[0])
    return {Path(head).name: seconds(partial(pipeline.analyse, head)) for head in heads}


def cold(template: str, head: str) -> None:
    Pipeline(template).analyse(head)


def align(template: str, head: str) -> dict[str, float]:
    """Clinica's two steps. Our template has no scalp, so a mask keeps the scan's out of the fit."""
    fixed, found = ants.image_read(template), []
    mask = ants.morphology(ants.threshold_image(fixed, 1), "dilate", 2)

    def work() -> None:
        corrected = ants.n4_bias_field_correction(ants.image_read(head))
        fit = ants.registration(fixed, corrected, "antsRegistrationSyNQuick[a]", mask=mask)
        found.append(fit["warpedmovout"].numpy())

    return {"seconds": seconds(work), "fit": fit_to_template(found[0])}


if __name__ == "__main__":
    print(json.dumps({"warm": warm, "cold": cold, "align": align}[sys.argv[1]](*sys.argv[2:])))
