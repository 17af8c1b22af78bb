"""A result as JSON, and its heatmap and outlines as NIfTI."""

from pathlib import Path
from typing import Any

import numpy as np

from ad_viewer.analysis.drawing.heatmap import Heatmap
from ad_viewer.analysis.report.volume_wording import findings, no_volumes, withheld
from ad_viewer.analysis.result import Result
from ad_viewer.anatomy.label_map import LabelMap
from ad_viewer.imaging.formats.overlay import write_overlay
from ad_viewer.imaging.scan import Grid, Scan

Record = dict[str, Any]


def to_json(result: Result) -> Record:
    """One line of `--json`. A scan that was not scored has no label and no probabilities."""
    study = result.visit.study
    record: Record = {
        "scan": result.scan,
        "status": result.status,
        "reason": result.reason,
        "label": result.label,
        "probabilities": result.probabilities or None,
        "members": result.members or None,
        "heatmap": None,
        "segmentation": None,
        "warnings": list(result.warnings),
        "quality": result.quality.grade if result.quality else None,
        "age": result.age,
        "sex": result.sex or None,
        "study_date": study.date.isoformat() if study.date else None,
        "series_number": study.series_number,
        "series_description": study.series_description or None,
        "model": result.manifest.identity,
    }
    if result.status == "scored":
        record |= {
            "inconclusive": result.inconclusive,
            "exploratory": result.exploratory,
            "trained_on": result.trained_on,
            "fusion": result.fusion,
            "age_used": result.age_used,
            "volumes_used": result.volumes_used,
            "confounded_by": list(result.manifest.card.confounded_by),
            "votes": result.votes,
            "members_before_fusion": result.members_before_fusion,
            "slices": [f"{level.plane}:{level.mm:.1f}" for level in result.selection],
        }
    return record | _measures(result)


def _measures(result: Result) -> Record:
    """They need no model, so a scan that only the model refuses has them too."""
    anatomy = result.visit.anatomy
    return {
        "measures": {
            each.key: {
                "value": each.value,
                "unit": each.unit,
                "percentile": each.percentile,
                "abnormal": None if each.percentile is None else each.abnormal,
                "reason": each.reason or None,
            }
            for each in result.standings
        },
        "findings": findings(result) if result.standings else None,
        "withheld": " ".join(withheld(result)) or None,
        "measures_note": (anatomy and anatomy.note) or None,
    }


def outlines_of(result: Result) -> LabelMap | None:
    """None for a slab, a picture, and a scan that the gate refused."""
    return result.visit.anatomy.labels if result.visit.anatomy else None


def save_heatmap(heatmap: Heatmap, scan: Scan, path: Path) -> None:
    """Float32 heat from 0 to 1 on the input's own grid, 0 where the model did not look."""
    values = heatmap.sample(_reversed(scan.stored)).T
    name = heatmap.class_name.encode("ascii", "replace").decode()[:25]  # the field holds 80 bytes
    description = f"AD Viewer Grad-CAM: evidence for {name}. Research use only."
    write_overlay(np.fmax(values, 0, out=values), scan.stored, path, description)


def save_segmentation(result: Result, scan: Scan, path: Path) -> None:
    """Each structure's number on the input's own grid. Raises ValueError if there are none."""
    if (outlines := outlines_of(result)) is None:
        raise ValueError(f"This scan has no outlines. {no_volumes(result)}")
    doubt = "" if scan.sides_known else " Left and right may be swapped."
    description = f"AD Viewer labels. Research use only.{doubt}"
    write_overlay(outlines.on(_reversed(scan.stored)).T, scan.stored, path, description, True)


def _reversed(grid: Grid) -> Grid:
    """Sampled with the axes reversed, an array is already in the file's memory order."""
    i, j, k = grid.shape
    return Grid((k, j, i), grid.affine[:, [2, 1, 0, 3]])
