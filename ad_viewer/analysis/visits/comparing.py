"""From two visits to their Change."""

import math

import numpy as np

from ad_viewer.analysis.visits.change import Change, LossMap, VolumeChange
from ad_viewer.analysis.visits.pair_doubts import contrast_power, doubts_of
from ad_viewer.analysis.visits.pairing import NotComparableError, check_identity, interval
from ad_viewer.analysis.visits.rates import at_age
from ad_viewer.analysis.workup import VolumeWorkup, Workup
from ad_viewer.anatomy.change.head import head_of
from ad_viewer.anatomy.change.noise import Doubt, local_noise_percent, noise_percent
from ad_viewer.anatomy.change.recognising import match
from ad_viewer.anatomy.change.registering import Registration, register
from ad_viewer.anatomy.change.stretch import TISSUE_NUMBERS
from ad_viewer.anatomy.label_map import LabelMap
from ad_viewer.anatomy.standings import Standing, standings
from ad_viewer.anatomy.structures import BY_NUMBER, NUMBERS
from ad_viewer.anatomy.volumes import BRAIN, Anatomy

STRANGERS = "The scans show two different people: the folds of the brains do not match."
MIRRORED = (
    "One scan is the mirror image of the other, so one header has left and right the wrong way "
    "round. Only both sides together are given."
)
MISPLACED = "One of the scans has slices out of place here, which would pass for change."
# The outer fluid's border is the skull, which is not registered.
_UNMEASURED = ("intracranial", "other_fluid")
_MISPLACED_SHARE = 0.05


def compare_visits(
    earlier: Workup, later: Workup, years: float | None = None, age: float | None = None
) -> Change:
    """A pair that cannot be compared gives a refused or failed Change.

    `years` counts only where no dates tell the scans apart. `age` is that at the later visit.
    """
    try:
        change = _compare(earlier, later, years)
        return at_age(change, later.visit.patient.age if age is None else age)
    except NotComparableError as error:
        return Change(earlier.visit, later.visit, "refused", str(error))
    except Exception as error:
        reason = f"The change could not be measured ({type(error).__name__}: {error})."
        return Change(earlier.visit, later.visit, "failed", reason)


def _compare(earlier: Workup, later: Workup, years: float | None) -> Change:
    notes = check_identity(earlier.visit.patient, later.visit.patient)
    apart = interval(earlier.visit, later.visit, years)
    earlier, before, old_labels = _measured(earlier, "earlier")
    later, after, new_labels = _measured(later, "later")
    power = contrast_power(earlier, later) ** 0.5  # they meet halfway in contrast too
    found = match(
        (
            head_of(earlier.prepared, old_labels, power),
            head_of(later.prepared, new_labels, 1 / power),
        )
    )
    if not found.same_person:
        raise NotComparableError(STRANGERS)
    registration = register(found)
    doubts = doubts_of(earlier, later, registration)
    sided = earlier.visit.sides_known and later.visit.sides_known
    if sided and found.mirrored:
        sided, notes = False, (*notes, MIRRORED)

    volumes, withheld, signs = {}, {}, np.full(NUMBERS, np.nan)
    for old, new in zip(*(standings(a, None, "", sided) for a in (before, after)), strict=True):
        if new.unit != "mL" or new.key in _UNMEASURED:
            continue
        if reason := _why_withheld(old, new, registration):
            withheld[new.key] = reason
        else:
            row = volumes[new.key] = _row(new, registration, doubts)
            signs[list(new.numbers)] = np.sign(row.percent) * row.beyond_noise
    loss = registration.local.where_sure(signs, local_noise_percent(doubts))
    return Change(
        earlier.visit,
        later.visit,
        "compared",
        years=apart.years,
        volumes=volumes,
        to_earlier=registration.to_earlier,
        loss=LossMap(loss.values, loss.affine),
        notes=(*notes, *apart.notes, *(doubt.note for doubt in doubts)),
        withheld=withheld,
    )


def _measured(workup: Workup, which: str) -> tuple[VolumeWorkup, Anatomy, LabelMap]:
    anatomy = workup.measure().anatomy or Anatomy()
    if not (isinstance(workup, VolumeWorkup) and anatomy.labels):
        why = workup.visit.refusal or anatomy.note
        raise NotComparableError(f"The {which} scan cannot be measured. {why}")
    return workup, anatomy, anatomy.labels


def _numbers(standing: Standing) -> list[int]:
    return TISSUE_NUMBERS if standing.key == BRAIN else list(standing.numbers)


def _why_withheld(old: Standing, new: Standing, registration: Registration) -> str:
    if old.reason == new.reason != "":
        return new.reason
    if old.reason or new.reason:
        return f"{'Later' if new.reason else 'Earlier'} scan: {new.reason or old.reason}"
    if not registration.millilitres[:, _numbers(new)].sum():
        return "It is too narrow to be outlined."
    return MISPLACED if registration.local.share_misplaced(_numbers(new)) > _MISPLACED_SHARE else ""


def _row(standing: Standing, registration: Registration, doubts: list[Doubt]) -> VolumeChange:
    parts = [BY_NUMBER[number] for number in standing.numbers]
    before, after = registration.millilitres[:, _numbers(standing)].sum(axis=1).tolist()
    mean, fluid = (before + after) / 2, standing.atrophy_is == "high"
    sides = max(len(parts), 1)
    error = math.hypot(*(registration.errors.get(part.number, 0) for part in parts)) / sides
    return VolumeChange(
        standing.key,
        standing.title,
        standing.side,
        100 * (after - before) / mean,
        noise_percent(parts[0].tissue.key if parts else BRAIN, mean / sides, doubts, error),
        fluid=fluid,
    )
