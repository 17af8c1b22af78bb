"""One contrast for every scanner, set by the brain's own grey and white matter."""

from collections.abc import Callable

import numpy as np

from ad_viewer.imaging.mni.probes import PROBES, probes
from ad_viewer.imaging.scan import Array

USUAL_GREY = 0.65  # of white matter
_BRIGHTEST = 1.6  # fat and vessels tell nothing more above this


def grey_level(read: Callable[[Array], Array]) -> float:
    """Grey matter's brightness. `read` gives values at MNI points: white matter at 1, or NaN.

    It is a median of logarithms, so a gamma curve moves it exactly as it moves the tissue. Fluid
    and white matter are left out of it, so that atrophy does not.
    """
    where = probes(PROBES)
    values = read(where.points[where.grey > 0.75])
    darkness = -np.log(values[values > 0.05])
    if len(darkness) < 30:
        return USUAL_GREY
    level = max(float(np.percentile(darkness, 40)), 0.02)
    for _ in range(3):
        near = darkness[(darkness > 0.5 * level) & (darkness < 1.6 * level)]
        level = float(np.median(near)) if len(near) else level
    return float(np.exp(-level).clip(0.3, 0.95))


def with_usual_contrast(values: Array, grey: float) -> Array:
    """The gamma curve that puts grey matter at USUAL_GREY. No data counts as black."""
    power = np.float32(np.log(USUAL_GREY) / np.log(grey))
    return np.minimum(np.fmax(values, np.float32(0)) ** power, np.float32(_BRIGHTEST))
