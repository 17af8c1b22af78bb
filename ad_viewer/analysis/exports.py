"""A result as JSON, and its heatmap as NIfTI."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from ad_viewer.analysis.heatmap import Heatmap
from ad_viewer.analysis.result import Result
from ad_viewer.imaging.scan import Grid, Scan
from ad_viewer.runtime.files import atomic_path

Record = dict[str, Any]


def to_json(result: Result) -> Record:
    """One line of `--json`. A scan that was not scored has no label and no probabilities."""
    scored = result.status == "scored"
    record: Record = {
        "scan": result.scan,
        "status": result.status,
        "reason": result.reason,
        "label": result.label,
        "probabilities": result.probabilities or None,
        "members": result.members or None,
        "heatmap": None,
        "warnings": list(result.warnings),
        "quality": result.quality.grade if result.quality else None,
        "age": result.age,
        "model": result.manifest.identity,
    }
    if scored:
        record |= {
            "inconclusive": result.inconclusive,
            "exploratory": result.exploratory,
            "trained_on": result.trained_on,
            "fusion": result.fusion,
            "age_used": result.age_used,
            "votes": result.votes,
            "slices": [f"{level.plane}:{level.mm:.1f}" for level in result.selection],
            "measures": {
                each.key: {"value": each.value, "unit": each.unit, "percentile": each.percentile}
                for each in result.standings
            },
        }
    return record


def save_heatmap(heatmap: Heatmap, scan: Scan, path: Path) -> None:
    """Float32 heat from 0 to 1 on the input's own grid, 0 where the model did not look.

    The header is a fresh one: the input's would bring along its type, scaling and names.
    """
    i, j, k = scan.stored.shape
    affine = scan.stored.affine
    # Sampled with the axes reversed, the array is already in the file's memory order.
    values = heatmap.sample(Grid((k, j, i), affine[:, [2, 1, 0, 3]])).T
    image = nib.Nifti1Image(np.fmax(values, 0, out=values), affine)
    image.set_sform(affine, "mni" if scan.claims_mni else "scanner")
    axes = affine[:3, :3] / scan.stored.spacing
    if np.allclose(axes.T @ axes, np.eye(3), atol=1e-4):  # a qform cannot hold shear
        image.set_qform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.header["cal_max"] = 1
    image.header["descrip"] = "AD Viewer Grad-CAM. Research use only."
    with atomic_path(path) as scratch:
        image.to_filename(scratch)
