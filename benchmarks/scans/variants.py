"""Real heads in other forms: coarser, and spoiled as ../shared/cases/spoil_scan.py spoils them."""

import json
import runpy
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ad_viewer.imaging.formats.assembly import oriented_scan
from ad_viewer.imaging.formats.gaps import mend_dropouts
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Scan

SMALL = 0.9  # the scale of `small_head`
TITLES = {
    "small_head": "A tenth smaller",
    "moved_2mm": "Spoiled by a move of 2 mm",
    "moved_4mm": "Spoiled by a move of 4 mm",
    "gamma_low": "Under a gamma curve of 0.5",
    "gamma_high": "Under a gamma curve of 1.6",
    "blurred": "Blurred by 1.3 mm",
    "thick_resampled": "In 3 mm slices, resampled",
    "noisy_air": "With noisy air, as MP2RAGE",
    "standardised_in_mask": "Standardised in a mask",
    "fluid_zeroed": "With its fluid set to zero",
}


def at_2_mm(scan: Scan) -> Scan:
    coarse = Volume(scan.volume, scan.affine).reduced(2)
    return replace(scan, voxels=coarse.values[..., None], affine=coarse.affine)


def raw_heads(shared: Path) -> list[str]:
    return list(json.loads((shared / "cases/to_mni.json").read_bytes()))


def spoilings(shared: Path, head: str, kinds: str = "SAME_BRAIN") -> Iterator[tuple[str, Scan]]:
    """Of SAME_BRAIN, after the original and with the small head, or of DAMAGED."""
    script = runpy.run_path(str(shared / "cases/spoil_scan.py"))
    to_mni = json.loads((shared / "cases/to_mni.json").read_bytes())[head]
    source = script["Head"](shared / "scans/score" / head, to_mni)

    def scan(voxels: np.ndarray, scale: float = 1) -> Scan:
        affine = source.affine @ np.diag([scale, scale, scale, 1])
        return mend_dropouts(oriented_scan(voxels.astype(np.float32)[..., None], affine))

    if kinds == "SAME_BRAIN":
        yield "original", scan(source.voxels)
        yield "small_head", scan(source.voxels, SMALL)
    for name, spoil in script[kinds].items():
        yield name, scan(spoil(source))
