"""How fast volumes change in normal ageing, and in Alzheimer's disease, in percent a year."""

import numpy as np

from ad_viewer.anatomy.norms import AGES, USUAL_HEAD_ML, bundled_norms

USUAL_AGE = 75.0  # in a memory clinic; taken where the age is unknown
# Barnes and others, Neurobiology of Aging 30, 2009: a meta-analysis of people of about 70 to 80.
_HIPPOCAMPUS_USUAL, _HIPPOCAMPUS_DISEASE = -1.4, -4.7
_ELDERLY = (50, 65)  # between these ages, that figure takes over from the norms' slope
_SPAN = 10  # years on either side: the curves' slope at one age is less sure than they are


def usual_per_year(keys: list[str], age: float | None, fluid: bool) -> float | None:
    """For the sum of these volumes. Never against atrophy, and None where there is no norm."""
    age = USUAL_AGE if age is None else age
    if not (bundled_norms().curves.keys() >= set(keys) and age >= AGES[0]):
        return None
    slope = _slope(keys, age)
    if fluid:
        return max(slope, 0)
    # Norms compare different people, and the old who stayed healthy hide much of each one's loss.
    # The hippocampus, whose true rate is known, tells how much.
    hidden = _HIPPOCAMPUS_USUAL / _slope(["hippocampus_left", "hippocampus_right"], USUAL_AGE)
    elderly = _HIPPOCAMPUS_USUAL if disease_per_year(keys) else slope * hidden
    return min(float(np.interp(age, _ELDERLY, (slope, elderly))), 0)


def disease_per_year(keys: list[str]) -> float | None:
    return _HIPPOCAMPUS_DISEASE if keys[0].startswith("hippocampus") else None


def _slope(keys: list[str], age: float) -> float:
    ages = np.clip(min(age, AGES[1]) + np.array([-_SPAN, _SPAN]), *AGES)
    curves = bundled_norms().curves
    before, after = np.sum([curves[key].volumes(50, ages, "", USUAL_HEAD_ML) for key in keys], 0)
    return float(100 * np.log(after / before) / np.ptp(ages))
