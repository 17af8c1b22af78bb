"""Reasons to refuse a scan that show before any alignment."""

from itertools import product

import numpy as np

from ad_viewer.imaging.gate.limits import grade_voxels, overall
from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Scan

SMALLEST_BRAIN_ML = 450  # half of a small, atrophic adult brain
LARGEST_HEAD_ML = 20_000  # of bright tissue; a head and neck have under 5,000
LARGEST_SCAN_ML = 420**3 / 1000  # the widest field of view in which a head is scanned
EMPTY = "The image is empty: it has the same value almost everywhere."
_MANY_VOXELS = 40_000_000  # a 0.7 mm head has fewer
_BRIGHTEST_ML = 100  # this much tissue tells how bright a head is, however much air is round it
_SAMPLES = 96  # along each side
_MARGIN_MM = 30  # round the bright tissue, for the dark tissue and some air


def screen_format(scan: Scan) -> None:
    """Refuse all but one grey 3D volume of thin slices."""
    if scan.unscorable:
        raise Refusal(scan.unscorable)
    if scan.colour is not None:
        raise Refusal("This is a colour image, not a T1-weighted MRI.")
    if scan.frames > 1:
        raise Refusal(
            f"This is a series of {scan.frames} volumes, as in functional or diffusion MRI. "
            "The model needs a single T1-weighted volume."
        )
    if min(scan.grid.shape) == 1:
        raise Refusal("This is a single slice. The model needs a 3D scan of the brain.")
    # Hounsfield units: air at -1000 fills much of the image, and soft tissue lies just above 0.
    some = scan.volume[::4, ::4, ::4]
    if np.mean(some < -900) > 0.1 and np.mean((some > 0) & (some < 100)) > 0.03:
        raise Refusal("This is a CT scan (its values are Hounsfield units), not a T1-weighted MRI.")
    voxels = grade_voxels(scan.grid)
    if voxels.grade == "C":
        raise Refusal(voxels.note, overall([voxels]))


def round_the_head(volume: Volume) -> Volume:
    """A large image cut down to what is in it, so that all later work is that of a head.

    One that is blank, or whose content is far too large, is refused from a sample.
    """
    whole_ml = _millilitres(volume)
    if whole_ml <= LARGEST_HEAD_ML and volume.values.size <= _MANY_VOXELS:
        return volume
    steps = -(-np.array(volume.values.shape) // _SAMPLES)
    some = volume.values[:: steps[0], :: steps[1], :: steps[2]].astype(np.float32)
    some -= np.median([some[x, y, z] for x, y, z in product((0, -1), repeat=3)])  # air or padding
    bright = np.quantile(np.abs(some), 1 - min(_BRIGHTEST_ML / whole_ml, 0.01))
    if not bright > 0:
        raise Refusal(EMPTY)
    low, high = np.quantile(np.argwhere(np.abs(some) > 0.3 * bright) * steps, [1e-3, 0.999], axis=0)
    sides = (high - low) * volume.grid.spacing
    tissue_ml = np.mean(some > 0.5 * bright) * whole_ml
    if sides.prod() / 1000 > LARGEST_SCAN_ML or tissue_ml > LARGEST_HEAD_ML:
        raise Refusal(
            f"What the image shows measures {' x '.join(f'{mm:,.0f}' for mm in sides)} mm, far "
            "more than a head. It may be a whole body, or its voxel size may be wrong."
        )
    margin = steps + _MARGIN_MM / volume.grid.spacing
    box = map(slice, (low - margin).clip(0).astype(int), (high + margin).astype(int) + 1)
    part = volume.cropped(tuple(box))
    if part.values.size > volume.values.size / 2:
        return volume
    return Volume(part.values.copy("K"), part.affine)  # unbroken memory resamples faster


def _millilitres(volume: Volume) -> float:
    return float(abs(np.linalg.det(volume.affine)) * volume.values.size / 1000)


def screen_labels(volume: Volume) -> None:
    """Refuse images that are flat almost everywhere. No acquired image is."""
    # Neighbours a few millimetres apart, so that enlarging by repetition does not count.
    x, y, z = np.ceil(2 / volume.grid.spacing).astype(int)
    some = volume.values[:: 2 * x, :: 2 * y, ::z]
    foreground = ~np.isin(some[..., 1:], [0, some[0, 0, 0]])
    same = (some[..., 1:] == some[..., :-1])[foreground]
    if same.size > 100 and same.mean() > 0.6:
        raise Refusal("This is a label map or a mask, not a T1-weighted MRI.")


def screen_size(head: Volume) -> None:
    """Refuse what is too small to be a whole brain. `head` has its bright tissue near 1."""
    voxel_ml = abs(np.linalg.det(head.affine)) / 1000
    tissue_ml = np.count_nonzero(head.values > 0.1) * voxel_ml
    if tissue_ml < SMALLEST_BRAIN_ML or min(head.values.shape) < 8:
        raise Refusal(
            f"The image holds {tissue_ml:.0f} mL of tissue, too little or too flat for a whole "
            "human brain. It may be a part of one, another part of the body, or an animal."
        )
