"""The ICBM 2009a symmetric brain, which defines MNI space here."""

from functools import cache
from typing import Literal

import numpy as np

from ad_viewer.imaging.resampling import Volume, translation
from ad_viewer.imaging.scan import Array, Grid
from ad_viewer.runtime.files import RESOURCES

TEMPLATE_FILE = RESOURCES / "template.npz"
T1_WHITE = 223  # the stored value of white matter
BRAIN_CENTRE = np.array([0.0, -22.0, 10.0])

MapName = Literal["t1", "grey", "white", "mask"]


@cache
def stored_map(name: str) -> Volume:
    """One of the file's 1 mm byte maps. It holds the right half; the left is its mirror image."""
    with np.load(TEMPLATE_FILE) as file:
        half, corner = file[name], file["corner"]
    return Volume(np.concatenate([half[:0:-1], half]), translation(corner))


def _unit(name: MapName) -> int:
    return T1_WHITE if name == "t1" else 255


def sample_template(name: MapName, grid: Grid) -> Array:
    """A map on a grid in MNI space: T1 with white matter near 1, the others from 0 to 1."""
    return stored_map(name).on(grid, outside=None) / _unit(name)


def template_at(name: MapName, points: Array) -> Array:
    """As `sample_template`, at (..., 3) points."""
    return stored_map(name).at(points, outside=0) / _unit(name)
