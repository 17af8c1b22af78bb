"""From two visits to their Change."""

from dataclasses import replace

from ad_viewer.analysis.change import Change, VolumeChange
from ad_viewer.analysis.pairing import NotComparableError, check_identity, interval
from ad_viewer.analysis.workup import VolumeWorkup, Workup
from ad_viewer.anatomy.change import ageing
from ad_viewer.anatomy.change.head import head_of
from ad_viewer.anatomy.change.registering import SAME_PERSON, match, register
from ad_viewer.anatomy.standings import standings
from ad_viewer.anatomy.structures import BY_NUMBER, STRUCTURES
from ad_viewer.anatomy.volumes import BRAIN

_TISSUE = tuple(each.number for each in STRUCTURES if not each.tissue.fluid)


def compare_visits(
    earlier: Workup, later: Workup, years: float | None = None, age: float | None = None
) -> Change:
    """A pair that cannot be compared gives a refused or failed Change.

    `years` counts only where the scans carry no dates. `age` is that at the later visit.
    """
    try:
        return _compare(earlier, later, years, age)
    except NotComparableError as error:
        return Change(earlier.visit, later.visit, "refused", str(error))
    except Exception as error:
        reason = f"The change could not be measured ({type(error).__name__}: {error})."
        return Change(earlier.visit, later.visit, "failed", reason)


def _compare(earlier: Workup, later: Workup, years: float | None, age: float | None) -> Change:
    notes = check_identity(earlier.visit.patient, later.visit.patient)
    apart = interval(earlier.visit, later.visit, years)
    heads = []
    for which, workup in (("earlier", earlier), ("later", later)):
        visit = workup.measure()
        if not (isinstance(workup, VolumeWorkup) and visit.anatomy and visit.anatomy.labels):
            why = visit.refusal or (visit.anatomy and visit.anatomy.note)
            raise NotComparableError(f"The {which} scan cannot be measured. {why}")
        heads.append(head_of(workup.prepared, visit.anatomy.labels, 0.8, 1))
    found = match((heads[0], heads[1]))
    if found.likeness < SAME_PERSON:
        raise NotComparableError("The scans show two different people: their folds do not match.")
    registration = register(found)
    sided = earlier.visit.sides_known and later.visit.sides_known and not found.mirrored
    age = later.visit.patient.age if age is None else age
    volumes, withheld = {}, {}
    rows = (
        standings(w.visit.anatomy, None, "", sided) for w in (earlier, later) if w.visit.anatomy
    )
    for before, after in zip(*rows, strict=True):
        numbers = _TISSUE if after.key == BRAIN else after.numbers
        if after.unit != "mL" or not numbers or after.key == "other_fluid":
            continue
        if reason := before.reason or after.reason:
            withheld[after.key] = reason
            continue
        keys = [BRAIN] if after.key == BRAIN else [BY_NUMBER[n].key for n in numbers]
        first, second = registration.millilitres[:, list(numbers)].sum(axis=1)
        volumes[after.key] = VolumeChange(
            after.key,
            after.title,
            after.side,
            float(200 * (second - first) / (second + first)),
            0.5 if after.key == BRAIN else 2.0,
            ageing.usual_per_year(keys, age),
            ageing.disease_per_year(keys),
            after.atrophy_is == "high",
        )
    change = Change(earlier.visit, later.visit, "compared", None, apart.years, volumes)
    return replace(
        change, to_earlier=registration.to_earlier, notes=notes + apart.notes, withheld=withheld
    )
