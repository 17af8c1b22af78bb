"""A small picture of a scan's alignment, for the contact sheet."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from ad_viewer.analysis.sections import auto_window, plane_axes, to_grey
from ad_viewer.files import atomic_path
from ad_viewer.imaging.scan import PLANES, Array, Plane, Scan
from ad_viewer.imaging.template import BRAIN_CENTRE, template_at
from ad_viewer.imaging.volume import Volume

SIDE = 112  # pixels of each of the three sections
MM_PER_PIXEL = 1.85
OUTLINE = (255, 176, 0)
OFF_MIDLINE = np.array([8.0, 0.0, 0.0])  # the midline itself shows little brain


def save_thumbnail(scan: Scan, to_mni: Array, path: Path) -> None:
    """Three aligned sections, the patient's right on the left, under the template's outline."""
    aligned, window = Volume(scan.volume, to_mni @ scan.affine), auto_window(scan)
    grey = [to_grey(aligned.at(_points(plane), outside=window[0]), window) for plane in PLANES]
    picture = np.repeat(np.hstack(grey)[..., None], 3, axis=2)
    picture[_outline()] = OUTLINE
    with atomic_path(path) as scratch:
        Image.fromarray(picture).save(scratch)


@cache
def _points(plane: Plane) -> Array:
    """The MNI position of each (row, column)."""
    across, up, through = plane_axes(plane)
    offsets = ((SIDE - 1) / 2 - np.arange(SIDE)) * MM_PER_PIXEL
    points = np.tile(BRAIN_CENTRE, (SIDE, SIDE, 1))
    points[..., across] += offsets
    points[..., up] += offsets[:, None]
    points[..., through] += OFF_MIDLINE[through]
    return points


@cache
def _outline() -> Array:
    brain = np.hstack([template_at("mask", _points(plane)) for plane in PLANES]) > 0.5
    neighbours = [np.roll(brain, shift, axis) for shift in (1, -1) for axis in (0, 1)]
    return brain & ~np.all(neighbours, axis=0)
