"""What the headers of two visits say about comparing them: who, when, and on which scanner."""

from dataclasses import dataclass

from ad_viewer.analysis.visit import Visit
from ad_viewer.imaging.identity import DAYS_A_YEAR, Patient, Protocol
from ad_viewer.runtime.words import joined

_SETTINGS = {
    "repetition_ms": "repetition time",
    "echo_ms": "echo time",
    "inversion_ms": "inversion time",
    "flip_degrees": "flip angle",
}


class NotComparableError(Exception):
    """The message says why the two visits cannot be compared."""


@dataclass(frozen=True)
class Interval:
    years: float | None
    notes: tuple[str, ...] = ()


def dates_decide(earlier: Visit, later: Visit) -> bool:
    """Not if they are one and the same: anonymisers write such dates."""
    first, second = earlier.study.date, later.study.date
    return bool(first and second and first != second)


def interval(earlier: Visit, later: Visit, given: float | None) -> Interval:
    first, second = earlier.study.date, later.study.date
    if not (first and second):
        return Interval(given)
    if first > second:
        raise NotComparableError(
            f"The visits are in the wrong order: the one given as earlier is dated {first}, and "
            f"the one given as later {second}."
        )
    years = (second - first).days / DAYS_A_YEAR
    if given is None or abs(given - years) <= max(0.05, 0.02 * years):
        return Interval(years)
    if not dates_decide(earlier, later):
        return Interval(
            given, (f"Both scans are dated {first}. The {given:g} years given are used.",)
        )
    note = (
        f"The scans are dated {first} and {second}, {years:.1f} years apart. That is used, and "
        f"not the {given:g} years given."
    )
    return Interval(years, (note,))


def check_identity(first: Patient, second: Patient) -> tuple[str, ...]:
    """Notes, or NotComparableError. An ID changes with the hospital, and a name with marriage.

    No text quotes what identifies the patient.
    """
    pairs: dict[str, list[object]] = {
        "name": [
            sorted(each.name.casefold().replace(",", " ").split()) for each in (first, second)
        ],
        "ID": [each.id.casefold().lstrip("0") for each in (first, second)],
        "date of birth": [first.birth_date, second.birth_date],
        "sex": [first.sex, second.sex],
    }
    agree = {what: a == b for what, (a, b) in pairs.items() if a and b}
    if not (differing := [what for what, same in agree.items() if not same]):
        return ()
    vouching = any(agree.get(what) for what in ("name", "ID")) or "date of birth" in agree
    if differing not in (["name"], ["ID"]) or not vouching:
        raise NotComparableError(
            f"The headers name two different people: they differ in {joined(differing)}."
        )
    return (
        f"The headers differ in the patient's {joined(differing)}, but the images show one person.",
    )


def protocol_differences(first: Protocol, second: Protocol) -> list[str]:
    """What differs, of all that both headers give."""

    def differ(name: str) -> bool:
        a, b = getattr(first, name), getattr(second, name)
        if not (a and b):
            return False
        return a.casefold() != b.casefold() if isinstance(a, str) else abs(a - b) > 0.05 * max(a, b)

    found = ["scanner"] if any(map(differ, ("maker", "model", "serial"))) else []
    found += ["field strength"] if differ("tesla") else []
    return found + [title for name, title in _SETTINGS.items() if differ(name)]
