"""Reasons to refuse a scan that show before any alignment."""

import numpy as np

from ad_viewer.imaging.gate.limits import grade_voxels, overall
from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Scan

SMALLEST_BRAIN_ML = 450  # half of a small, atrophic adult brain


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
