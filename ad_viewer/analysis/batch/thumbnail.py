"""A small picture of a scan's alignment, for the contact sheet."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from ad_viewer.analysis.drawing.sections import plane_axes, to_grey
from ad_viewer.imaging.mni.template import BRAIN_CENTRE, template_at
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import PLANES, Array, Scan
from ad_viewer.runtime.files import atomic_path

SIDE = 112  # pixels of each of the three sections
MM_PER_PIXEL = 1.85
OUTLINE = (255, 176, 0)
OFF_MIDLINE = np.array([8.0, 0.0, 0.0])  # the midline itself shows little brain


def save_thumbnail(scan: Scan, to_mni: Array, path: Path) -> None:
    """Three aligned sections, the patient's right on the left, under the template's outline."""
    sections = Volume(scan.volume, to_mni @ scan.affine).at(_points(), outside=0)
    brain = template_at("mask", _points()) > 0.5
    white = 1.15 * float(np.percentile(sections[brain], 98))  # the brain's, not the scalp's
    picture = np.repeat(to_grey(sections, (0, white or 1))[..., None], 3, axis=2)
    picture[brain & ~ndimage.binary_erosion(brain)] = OUTLINE
    with atomic_path(path) as scratch:
        Image.fromarray(picture).save(scratch)


@cache
def _points() -> Array:
    """The MNI position of each (row, column) of the picture."""
    offsets = ((SIDE - 1) / 2 - np.arange(SIDE)) * MM_PER_PIXEL
    points = np.tile(BRAIN_CENTRE, (len(PLANES), SIDE, SIDE, 1))
    for section, plane in zip(points, PLANES, strict=True):
        across, up, through = plane_axes(plane)
        section[..., across] += offsets
        section[..., up] += offsets[:, None]
        section[..., through] += OFF_MIDLINE[through]
    return np.hstack(list(points))
