"""What it takes to show a second scan beside the first."""

import numpy as np

from ad_viewer.imaging.resampling import Volume, transform
from ad_viewer.imaging.scan import PLANES, Array, Plane, Scan

_THICKER = 1.5  # times the finest voxel side: only slices are that thick
_LEAST_OVERLAP = 0.8
_ACROSS = np.linspace(-1, 1, 24)
_LATTICE = np.stack(np.meshgrid(_ACROSS, _ACROSS, _ACROSS), axis=-1).reshape(-1, 3)
_INSIDE_BRAIN = _LATTICE * (45, 55, 30) + (0, -20, 15)  # MNI millimetres


def acquired_plane(scan: Scan) -> Plane:
    """That of its thick slices, or else of the slices that its file stores."""
    spacing = scan.stored.spacing
    axis = int(spacing.argmax()) if spacing.max() > _THICKER * spacing.min() else 2
    return PLANES[int(np.abs(scan.stored.affine[:3, axis]).argmax())]


def why_not_same_study(scan: Scan, other: Scan) -> str:
    """Empty if the two can be linked by their scanner coordinates alone."""
    if scan.picture or other.picture:
        return "A picture has no place in the head, so it cannot be linked to another scan."
    if scan.patient.id and other.patient.id and scan.patient.id != other.patient.id:
        return "It is another patient's."
    if scan.study.uid and other.study.uid and scan.study.uid != other.study.uid:
        return "It belongs to another study. Compare visits to see an earlier T1."
    if scan.sides_known != other.sides_known:
        return "Only one of the two headers tells left from right, so they might be mirrored."
    if max(_share_inside(scan, other), _share_inside(other, scan)) < _LEAST_OVERLAP:
        return "Its head does not lie where this one does, so it is not of the same study."
    return ""


def _share_inside(scan: Scan, other: Scan) -> float:
    """Of the one's tissue, where both have voxels. Either may be stripped of its skull."""
    points = transform(scan.affine, (_LATTICE + 1) / 2 * (np.array(scan.grid.shape) - 1))
    own, theirs = (_above_air(each, points) for each in (scan, other))
    covered = theirs[own > 0][np.isfinite(theirs[own > 0])]
    return float((covered > 0).mean()) if len(covered) > 0.1 * (own > 0).sum() else 0.0


def _above_air(scan: Scan, points: Array) -> Array:
    low, high = scan.shown_range()
    return Volume(scan.volume, scan.affine).at(points) - (low + 0.08 * (high - low))


def matched_brightness(
    scan: Scan, to_mni: Array, other: Scan, to_other: Array
) -> tuple[float, float]:
    """The gain and offset that turn the scan's fluid and white matter into the other's."""
    points = transform(np.linalg.inv(to_mni), _INSIDE_BRAIN)
    (dark, bright), (low, high) = (
        np.nanpercentile(Volume(each.volume, each.affine).at(at), (1, 85))
        for each, at in ((scan, points), (other, transform(to_other, points)))
    )
    gain = float((high - low) / (bright - dark))
    return gain, float(low - gain * dark)
