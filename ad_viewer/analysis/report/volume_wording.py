"""How a scan's volumes are put into words, in the window and in the report."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:  # the window reads this module at launch, before it needs SciPy or pydantic
    from ad_viewer.analysis.result import Result
    from ad_viewer.analysis.visits.change import VolumeChange
    from ad_viewer.anatomy.standings import Standing

Row = TypeVar("Row", "Standing", "VolumeChange")

MEASURING = "Measuring the volumes…"
_RATIO_NOTES = {
    "low": "The hippocampus's share of itself and its temporal horn. Atrophy lowers it.",
    None: "Left less right, as a share of their mean.",
}


def no_volumes(result: Result) -> str:
    """Why the scan has no outlines and no volumes, or nothing if it has."""
    anatomy = result.visit.anatomy
    if anatomy is None:
        return "The volumes have not been measured."
    return "" if anatomy.labels else anatomy.note or "A refused scan has no volumes."


def listed(result: Result) -> list[Standing]:
    """The abnormal first. Where sides are unknown, only their means."""
    known = result.visit.sides_known
    shown = [each for each in result.standings if known or each.side in (None, "both")]
    return sorted(shown, key=lambda each: not each.abnormal)


def by_title(standings: list[Row]) -> dict[str, list[Row]]:
    """Each structure's sides together, the left one first."""
    grouped = defaultdict(list)
    for standing in standings:
        grouped[standing.title].append(standing)
    return {title: sorted(x, key=lambda each: each.side or "") for title, x in grouped.items()}


def name(standing: Standing) -> str:
    if standing.side == "both":
        return f"{standing.title}, mean of sides"
    return (
        f"{standing.side.capitalize()} {standing.title.lower()}"
        if standing.side
        else standing.title
    )


def amount(standing: Standing) -> str:
    """With no more digits than a rescan would repeat."""
    value = standing.value
    if value is None:
        return "withheld"
    if standing.unit == "%":
        return f"{value:z.0f}%" if standing.atrophy_is or not round(value) else f"{value:+.0f}%"
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} mL"


def fault(standing: Standing) -> str:
    """The word for an abnormal volume. A large hippocampus or a narrow ventricle has none."""
    if not standing.abnormal:
        return ""
    return "small" if standing.atrophy_is == "low" else "wide"


def place(standing: Standing) -> str:
    """What follows the amount in a table: the percentile, or which side is the smaller."""
    if standing.percentile is not None:
        return ", ".join(filter(None, (str(standing.percentile), fault(standing))))
    if standing.unit == "%" and not standing.atrophy_is and round(standing.value or 0):
        return "left smaller" if (standing.value or 0) < 0 else "right smaller"
    return ""


def explanation(standing: Standing) -> str:
    """One volume in full, with the way in which it would be abnormal."""
    if standing.value is None:
        return f"{name(standing)}: withheld. {standing.reason}"
    text = f"{name(standing)}: {amount(standing)}"
    if standing.unit == "%":
        return f"{text}. {_RATIO_NOTES['low' if standing.atrophy_is else None]}"
    if standing.percentile is not None:
        text += f", percentile {standing.percentile}"
    if standing.abnormal:
        return f"{text}. Abnormally {fault(standing)}."
    way = {"low": " Atrophy would make it smaller.", "high": " Atrophy would widen it.", None: ""}
    return f"{text}.{way[standing.atrophy_is]}"


def findings(result: Result) -> str:
    """What is abnormal, or why nothing can be said."""
    from ad_viewer.anatomy.standings import missing_percentiles

    if why := no_volumes(result):
        return why
    shown, found = listed(result), []
    if why := missing_percentiles(result.age):
        sizes = [f"{name(x)} {amount(x)}." for x in by_title(shown)["Hippocampus"]]
        return " ".join([*sizes, why])
    for word in ("small", "wide"):
        if which := names([each for each in shown if fault(each) == word]):
            found.append(f"{word.capitalize()} for age: {which}.")
    if not found:
        found = ["No measured structure is abnormally small, and no fluid space abnormally wide."]
    if which := names([x for x in shown if x.value is None and x.numbers and x.unit == "mL"]):
        found.append(f"Withheld: {which}.")
    return " ".join(found)


def withheld(result: Result) -> list[str]:
    """A sentence for each reason. A ratio is withheld with its parts."""
    by_reason = defaultdict(list)
    for standing in listed(result):
        if standing.value is None and standing.unit == "mL":
            by_reason[standing.reason].append(standing)
    return [f"No volume for {names(parts)}. {reason}" for reason, parts in by_reason.items()]


def basis(result: Result) -> str:
    """Whom the volumes are compared with, and how head size was found."""
    anatomy = result.visit.anatomy
    if not (anatomy and anatomy.labels):
        return ""
    group = {"F": "women", "M": "men"}.get(result.sex, "adults")
    compared = f"Percentiles are among healthy {group} of this age and head size."
    has_any = any(each.percentile is not None for each in result.standings)
    return " ".join(filter(None, (compared * has_any, anatomy.note)))


def names(standings: list[Row]) -> str:
    found = []
    for title, parts in by_title(standings).items():
        side = "both sides" if len(parts) > 1 else parts[0].side
        found.append(title.lower() + (f" ({side})" if side not in (None, "both") else ""))
    return ", ".join(found)
