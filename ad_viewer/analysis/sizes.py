"""A visit's volumes and head size as a study uses them, in training and in analysis alike."""

from collections.abc import Mapping, Sequence

import numpy as np

from ad_viewer.analysis.visit import Visit
from ad_viewer.anatomy.norms import bundled_norms
from ad_viewer.anatomy.structures import BY_KEY, SIDES, TISSUES
from ad_viewer.anatomy.volumes import BRAIN, INTRACRANIAL
from ad_viewer.imaging.scan import Array

HEAD_SIZE = "head_size"
VOXEL_MM = "voxel_mm"
_PAIRED = [tissue.key for tissue in TISSUES if tissue.paired]
# A paired structure's name without a side stands for the sum of both.
VOLUME_NAMES = tuple(dict.fromkeys([BRAIN, *(x.key for x in TISSUES[1:]), *BY_KEY]))
_FLOOR_ML = 0.1  # keeps the logarithm of a slit of fluid steady


def sizes_of(visit: Visit) -> dict[str, float]:
    """Millilitres by name, of those that can be trusted; and VOXEL_MM, a voxel's longest side.

    HEAD_SIZE comes from the alignment, so a whole head has it before it is measured. A slab is
    used as it lies, already scaled to the template, and has none.
    """
    found = dict(visit.anatomy.volumes) if visit.anatomy else {}
    for key in _PAIRED:
        sides = [f"{key}_{side}" for side in SIDES]
        if all(side in found for side in sides):
            found[key] = sum(found[side] for side in sides)
        if not visit.sides_known:
            found = {name: value for name, value in found.items() if name not in sides}
    if visit.to_mni is not None and not np.array_equal(visit.to_mni, np.eye(4)):
        enlargement = abs(float(np.linalg.det(visit.to_mni)))
        found[HEAD_SIZE] = bundled_norms().template_intracranial / enlargement
    if voxels := visit.quality and visit.quality.named("Voxel size"):
        found[VOXEL_MM] = voxels.value
    return {name: round(value, 3) for name, value in found.items()}


def volume_logs(scans: Sequence[Mapping[str, float]], names: Sequence[str]) -> Array:
    """(scan, name): the log of each volume's share of the head; NaN where it is not known."""
    rows = [[sizes.get(name, np.nan) for name in (INTRACRANIAL, *names)] for sizes in scans]
    table = np.array(rows, float).reshape(len(scans), 1 + len(names))
    return np.log((table[:, 1:] + _FLOOR_ML) / table[:, :1])
