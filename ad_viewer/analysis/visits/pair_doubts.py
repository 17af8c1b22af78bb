"""What makes a pair of scans less alike than a plain rescan, and so widens its noise."""

import numpy as np

from ad_viewer.analysis.visits.pairing import protocol_differences
from ad_viewer.analysis.workup import VolumeWorkup
from ad_viewer.anatomy.change.noise import Doubt
from ad_viewer.anatomy.change.registering import Registration
from ad_viewer.runtime.words import joined

_WIDER = "so the noise band is wider."
_SAME_CONTRAST = 1.12  # as a gamma curve; rescans stay within 1.04
_FINE_MM = 1.35
_SAME_BLUR = 0.3  # square millimetres; resampling a scan adds about half of this
_USUAL_DRIFT = 2.5  # percent of volume
_USUAL_SCATTER = 0.03  # of white matter: the noisiest of the rescans


def contrast_power(earlier: VolumeWorkup, later: VolumeWorkup) -> float:
    """The gamma curve that turns the earlier scan's contrast into the later one's."""
    return float(np.log(later.prepared.grey) / np.log(earlier.prepared.grey))


def doubts_of(earlier: VolumeWorkup, later: VolumeWorkup, found: Registration) -> list[Doubt]:
    doubts = []
    first, second = earlier.visit.study, later.visit.study
    if differing := protocol_differences(first.protocol, second.protocol):
        factor = 2 if {"scanner", "field strength"} & set(differing) else 1.5
        doubts.append(Doubt(f"The scans differ in {joined(differing)}, {_WIDER}", factor))
    if first.contrast != second.contrast:
        doubts.append(Doubt(f"Only one scan has a contrast agent, {_WIDER}", 2))
    if (apart := abs(np.log(contrast_power(earlier, later)) / np.log(_SAME_CONTRAST))) > 1:
        doubts.append(
            Doubt(f"The scans differ in tissue contrast, {_WIDER}", min(1 + 0.4 * apart, 2.5))
        )
    sizes = np.sort([earlier.scan.grid.spacing, later.scan.grid.spacing])
    if np.ptp(np.log(sizes), axis=0).max() > 0.05:
        factor = 2 if sizes.max() > _FINE_MM else 1.5
        doubts.append(Doubt(f"The scans differ in voxel size, {_WIDER}", factor))
    elif np.ptp([_blur_mm(each) ** 2 for each in (earlier, later)]) > _SAME_BLUR:
        doubts.append(Doubt(f"The scans differ in sharpness, {_WIDER}", 1.5))
    unlike = bool(doubts)
    if sizes.max() > _FINE_MM:
        doubts.append(Doubt(f"Voxels of {sizes.max():.2g} mm are coarse, {_WIDER}", 2))
    if found.scatter > _USUAL_SCATTER:
        factor = found.scatter / _USUAL_SCATTER
        doubts.append(Doubt(f"Noise or movement sets the images apart, {_WIDER}", factor))
    for name, fault in (("Motion", "The head moved in"), ("Mask", "The fluid is blanked out of")):
        checks = (each.prepared.quality.named(name) for each in (earlier, later))
        if any(check and check.grade != "A" for check in checks):
            doubts.append(Doubt(f"{fault} a scan, {_WIDER}", 2))
    if found.drift is None:
        note = "Without the skull in both scans, a drift in the scanner's scale counts as change"
        doubts.append(Doubt(f"{note}, {_WIDER}", scale=1.5) if unlike else Doubt(f"{note}."))
    elif (drift := abs(100 * np.log(found.drift))) > _USUAL_DRIFT:
        note = (
            f"The skull's volume differs by {drift:.0f}%, so one scan's scale is off. The change "
            "allows for that, but the volumes of each visit do not."
        )
        doubts.append(Doubt(note, scale=0.1 * drift))
    return doubts


def _blur_mm(workup: VolumeWorkup) -> float:
    check = workup.prepared.quality.named("Sharpness")
    return check.value if check else 0
