"""From measurements to grades and sentences. docs/imaging.md sets the limits beside real scans.

Each sentence speaks of the image, so that none can be taken for a finding in the patient.
"""

from collections.abc import Iterable

import numpy as np

from ad_viewer.imaging.gate.verdict import Check, Grade, Quality
from ad_viewer.imaging.scan import Array, Grid

NO_BRAIN = "No T1-weighted human brain was found"
OTHER_CONTRAST = f"{NO_BRAIN}: the contrast looks like that of a T2 scan or a diffusion map."
WARPED = (
    "The scan fits the template too well to be one person's own shape: it is an averaged "
    "template, or it was warped non-linearly, which removes atrophy."
)
NO_FINDING = "This is a check of the image, not a finding."
UNKNOWN_SIDE = "one side (the file does not tell left from right)"
MASKED = "A mask has set the fluid to zero. It was filled in again, but edges are less exact."
TOO_GOOD = 0.8  # a match that no person reaches without warping


def overall(checks: Iterable[Check]) -> Quality:
    checks = tuple(checks)
    return Quality(max(check.grade for check in checks), checks)


def _grade(value: float, a: float, b: float) -> Grade:
    """`a` and `b` are the worst values that still earn those grades. NaN earns C."""
    sign = 1 if a < b else -1
    return "A" if sign * value <= sign * a else "B" if sign * value <= sign * b else "C"


def _check(name: str, value: float, grade: Grade, fact: str, b: str, c: str) -> Check:
    return Check(name, value, grade, f"{fact} { {'A': '', 'B': b, 'C': c}[grade] }".strip())


def grade_voxels(grid: Grid) -> Check:
    longest = float(grid.spacing.max())
    sides = " x ".join(f"{side:.3g}" for side in grid.spacing)
    return _check(
        "Voxel size", longest, _grade(longest, 2.1, 2.7), f"Voxels measure {sides} mm.",
        b="The hippocampus is only a few voxels high.",
        c="The slices are too thick to judge atrophy: the limit is 2.7 mm.",
    )  # fmt: skip


def grade_alignment(match: float, to_mni: Array) -> Check:
    left, stretch, right = np.linalg.svd(np.linalg.inv(to_mni[:3, :3]))
    if match > TOO_GOOD:
        return Check("Alignment", match, "C", WARPED)
    if not (match >= 0.35 and 0.62 < stretch.min() <= stretch.max() < 1.25):
        note = (
            f"{NO_BRAIN}: the image does not fit the template. It may be another kind of scan, "
            "such as T2 or CT, another part of the body, or badly damaged."
        )
        return Check("Alignment", match, "C", note)
    fact = f"The image was fitted to the template with a score of {match:.2f}; 0.42 or more passes."
    if np.trace(left @ right) < 2:  # turned by more than 60 degrees
        doubt = "The head does not lie as its header says, so left and right may be swapped too."
        return Check("Alignment", match, "B", f"{fact} {doubt}")
    if match < 0.42:
        return Check("Alignment", match, "B", f"{fact} Look at the alignment yourself.")
    return Check("Alignment", match, "A", fact)


def grade_slab_fit(match: float, gain_by_shifting: float) -> Check:
    if match > TOO_GOOD:
        return Check("Alignment", match, "C", WARPED)
    grade = max(_grade(match, 0.42, 0.3), _grade(match - gain_by_shifting, 0.3, 0.2))
    return _check(
        "Alignment", match, grade, f"The slab fits the T1 template with a score of {match:.2f}.",
        b="Look at the alignment yourself.",
        c="Its header says MNI, but it does not fit as it lies, and it is too thin to align.",
    )  # fmt: skip


def grade_contrast(grey: float) -> Check:
    cause = "a tissue or diffusion map" if grey < 0.7 else "a FLAIR, T2, proton-density or CT scan"
    return _check(
        "Tissue contrast", grey, max(_grade(grey, 0.92, 0.96), _grade(grey, 0.56, 0.48)),
        f"The image's grey-to-white ratio is {grey:.2f}; in T1 images it is 0.56 to 0.92.",
        b="That is unusual for a T1-weighted scan.",
        c=f"That is not T1 contrast: this looks like {cause}.",
    )  # fmt: skip


def grade_noise(noise: float) -> Check:
    return _check(
        "Noise", noise, _grade(noise, 0.11, 0.18),
        f"The image's noise is {noise:.0%} of its signal; up to 11% passes.",
        b="Fine detail may be lost in it.",
        c="The scan is too noisy to judge.",
    )  # fmt: skip


def grade_evenness(unevenness: float) -> Check:
    return _check(
        "Evenness", unevenness, _grade(unevenness, 0.3, 0.5),
        f"The image's brightness varies by {unevenness:.0%} of its contrast; up to 30% passes.",
        b="Look for motion or other artefacts.",
        c="Motion or other artefacts hide the anatomy.",
    )  # fmt: skip


def grade_motion(move_mm: float) -> Check:
    fact = f"The image's edges are doubled by about {move_mm:.1f} mm."
    fact = fact if move_mm else "The image has no doubled edges."
    return _check(
        "Motion", move_mm, _grade(move_mm, 1.5, 3.3), fact,
        b="The head may have moved a little.",
        c="The head moved too far during the scan: the limit for motion is 3.3 mm.",
    )  # fmt: skip


def grade_ghosts(ghosting: float) -> Check:
    return _check(
        "Ghosts", ghosting, _grade(ghosting, 0.36, 0.42),
        f"The image's ghosts and ringing score {ghosting:.2f}; up to 0.36 passes.",
        b="Look for motion.",
        c="Motion has spread copies of the head across the image.",
    )  # fmt: skip


def grade_sharpness(blur_mm: float, template_sized: bool) -> Check:
    cause = "it was smoothed, or interpolated from thick slices"
    if template_sized:  # blur at the template's own size may mean averaging
        cause = f"it is an averaged template, or {cause}"
    return _check(
        "Sharpness", blur_mm, _grade(blur_mm, 1.1, 1.15),
        f"The image's blur is about {blur_mm:.1f} mm; up to 1.1 mm passes.",
        b="Fine detail is lost.",
        c=f"That is too coarse to judge atrophy, whatever its voxels' size: {cause}.",
    )  # fmt: skip


def grade_slices(slice_mm: float) -> Check:
    return _check(
        "True slices", slice_mm, _grade(slice_mm, 2.1, 3.85),
        f"The image was interpolated from thick slices, of about {slice_mm:.1f} mm."
        if slice_mm else "Nothing shows that the slices were thicker than the header says.",
        b="Fine detail is lost.",
        c="That is too coarse to judge atrophy: the limit is 3.8 mm.",
    )  # fmt: skip


def grade_symmetry(millilitres: float, side: str) -> Check:
    grade = _grade(millilitres, 5, 45)
    return _check(
        "Signal loss", millilitres, grade,
        "Both halves of the image have enough signal for the model to read." if grade == "A"
        else f"About {millilitres:.0f} mL of the image is far darker than across the midline.",
        b=f"Look at {side} yourself. {NO_FINDING}",
        c=f"That much, on {side}, is outside what the model can judge, be it an artefact or a "
        f"lesion. {NO_FINDING}",
    )  # fmt: skip


def grade_coverage(share: float) -> Check:
    return _check(
        "Coverage", share, _grade(share, 0.95, 0.7), f"The image covers {share:.0%} of the brain.",
        b="The alignment rests on that part alone.",
        c="That is too little coverage to align it.",
    )  # fmt: skip
