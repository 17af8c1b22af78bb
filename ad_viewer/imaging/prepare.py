"""A scan made ready for a model: aligned to MNI, bias-corrected and graded, or else refused."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ad_viewer.imaging.gate import limits
from ad_viewer.imaging.gate.before_alignment import (
    EMPTY,
    round_the_head,
    screen_format,
    screen_labels,
    screen_size,
)
from ad_viewer.imaging.gate.measurements import ProbeReadings, coverage, noise, own_shape_mm
from ad_viewer.imaging.gate.spectrum import Spectrum
from ad_viewer.imaging.gate.verdict import Check, Quality, Refusal
from ad_viewer.imaging.mni.alignment import align, settle
from ad_viewer.imaging.mni.background import on_dark_background
from ad_viewer.imaging.mni.cuts import ends_in_brain, find_cuts, without_cuts
from ad_viewer.imaging.mni.fluid import masked_below, with_fluid
from ad_viewer.imaging.mni.shading import estimate_field
from ad_viewer.imaging.mni.slab import Slab, find_slab
from ad_viewer.imaging.mni.tone import grey_level
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Array, Grid, Scan

OWN_SHAPE_MM = 1.8  # real brains keep 2.3 mm or more of their own shape


@dataclass(frozen=True, eq=False)
class Prepared:
    to_mni: Array  # the scan's world -> MNI millimetres
    quality: Quality
    registered: bool  # False for a slab that is used as it lies
    # Float32 on a grid in MNI space: unmasked, white matter near 1, NaN where there is no data.
    sample: Callable[[Grid], Array]
    grey: float  # grey matter's brightness in those samples
    # A whole head on its own voxels, and the shading that `sample` divides it by, in MNI space.
    unsampled: tuple[Volume, Volume] | None = None


def prepare(scan: Scan) -> Prepared:
    """Raises `Refusal` for all but a well-aligned T1 of a human brain, judged from the image."""
    screen_format(scan)
    volume = round_the_head(Volume(scan.volume, scan.affine))
    screen_labels(volume)
    slab = find_slab(volume) if scan.claims_mni else None
    if not slab:
        return _prepare_head(volume, scan.sides_known)
    try:
        return _prepare_slab(slab, scan.sides_known)
    except Refusal:
        with suppress(Refusal):  # a whole head with a wrong origin also fills only some slices
            return _prepare_head(volume, scan.sides_known)
        raise


def _prepare_slab(slab: Slab, sides_known: bool) -> Prepared:
    readings = ProbeReadings.gather(slab.at)
    if not readings.enough:
        raise Refusal("The image holds too little of the brain to judge.")
    alignment = limits.grade_slab_fit(readings.match(), readings.gain_by_shifting())
    covered = Check("Coverage", slab.share, "A", f"The slab covers {slab.share:.0%} of the brain.")
    checks = [alignment, *_image_checks(slab.volume, readings, sides_known), covered]
    quality = passed([*checks, limits.grade_voxels(slab.volume.grid)], np.eye(4))
    return Prepared(np.eye(4), quality, False, slab.on, grey_level(slab.at))


def _prepare_head(volume: Volume, sides_known: bool) -> Prepared:
    detail = on_dark_background(volume.reduced(1))
    head = detail.reduced(2)
    bright = _bright_level(head.values)
    head = head.trimmed()
    scaled = np.clip(head.values / bright, -1, 5)
    head = Volume(np.ascontiguousarray(scaled, np.float32), head.affine)
    screen_size(head)

    pose, outline_found = align(head)
    if cuts := find_cuts(head.moved(np.linalg.inv(pose))):
        cuts = cuts.moved(pose)
        head = without_cuts(head, cuts)
        pose = settle(head, pose)
    to_mni = np.linalg.inv(pose)
    head = head.moved(to_mni)
    field = estimate_field(head)
    readings = ProbeReadings.gather(lambda points: head.at(points) / field.at(points))
    covered = limits.grade_coverage(coverage(head))
    if not readings.enough:
        raise Refusal(f"{limits.NO_BRAIN} in the image.")
    alignment = limits.grade_alignment(readings.match(), to_mni)
    if cuts and (outline_found or alignment.grade != "C"):  # slow, and lost on what is no brain
        detail = without_cuts(detail, cuts)
    if covered.value < 0.99 and ends_in_brain(head):  # then slices of zeros are padding, not data
        detail = detail.trimmed()

    contrast, *others = _image_checks(detail.moved(to_mni), readings, sides_known)
    # Only a scan that already has the template's size can have been averaged or warped into it.
    template_sized = bool(np.abs(np.linalg.svdvals(pose[:3, :3]) - 1).max() < 0.08)
    spectrum = Spectrum(detail, to_mni)
    sharp = limits.grade_sharpness(spectrum.blur_mm(), template_sized)
    motion = limits.grade_motion(spectrum.move_mm()), limits.grade_ghosts(spectrum.ghosting())
    acquisition = [covered, *motion, limits.grade_slices(spectrum.slice_mm())]
    faults = [check for check in (contrast, *acquisition, *others) if check.grade == "C"]
    if alignment.grade == "C" and outline_found and faults:  # a brain all right: say what ails it
        alignment = replace(alignment, note=faults[0].note)
    elif alignment.grade != "C" and template_sized and own_shape_mm(head, field) < OWN_SHAPE_MM:
        alignment = replace(alignment, grade="C", note=limits.WARPED)
    if readings.bright_tailed() and readings.unevenness() > 0.4 and sharp.grade != "C":
        alignment = replace(alignment, grade="C", note=limits.OTHER_CONTRAST)
    # Motion and thick slices blur too, and are then the truer reason; but averaging mimics ghosts.
    causes = [sharp, *acquisition] if template_sized else [*acquisition, sharp]
    checks = [alignment, contrast, *causes, *others, limits.grade_voxels(volume.grid)]
    field = Volume(field.values * np.float32(bright), field.affine)
    if darkest := masked_below(detail.moved(to_mni), field):
        detail = with_fluid(detail, field.moved(pose), darkest)
        checks.append(Check("Mask", darkest, "B", limits.MASKED))
    detail = detail.sharpened().moved(to_mni)
    quality = passed(checks, to_mni)
    grey = grey_level(lambda points: detail.at(points) / field.at(points))
    return Prepared(
        to_mni, quality, True, partial(_corrected, detail, field), grey, (detail, field)
    )


def _bright_level(values: Array) -> float:
    """Roughly how bright tissue is. It guides the search alone: white matter sets the scale."""
    some = values[::2, ::2, ::2].astype(float)
    some = np.minimum(some, np.percentile(some, 99.99))  # a few wild voxels must not set the mean
    bright = float(np.percentile(some[some >= min(some.mean(), some.max())], 95))
    if not bright > max(np.percentile(some, 2), 0):
        raise Refusal(EMPTY)
    return bright


def _image_checks(scan: Volume, readings: ProbeReadings, sides_known: bool) -> list[Check]:
    left, right = readings.lopsided_ml()
    darker = f"the {'left' if left > right else 'right'} side"
    return [
        limits.grade_contrast(readings.grey_level()),
        limits.grade_noise(noise(scan, readings)),
        limits.grade_symmetry(left + right, darker if sides_known else limits.UNKNOWN_SIDE),
        limits.grade_evenness(readings.unevenness()),
    ]


def passed(checks: list[Check], to_mni: Array) -> Quality:
    """The first check to fail gives the reason: later ones mean little once it has."""
    quality = limits.overall(checks)
    for check in checks:
        if check.grade == "C":
            raise Refusal(check.note, quality, to_mni)
    return quality


def _corrected(scan: Volume, field: Volume, grid: Grid) -> Array:
    return scan.on(grid) / field.on(grid, outside=None)
