"""Short texts that the window and the report share."""

import re
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.imaging.scan import Patient

if TYPE_CHECKING:
    from ad_viewer.analysis.result import Result
    from ad_viewer.models.norms import Standing

GRADES = {"A": "good", "B": "check it yourself", "C": "refused"}
SEEN_NOTE = "The model saw only the outlined area; the rest was not examined."
BANDS_NOTE = (
    "Bands: percentiles 5, 25, 50, 75 and 95 of the normal group. Higher is more atrophy. "
    "Voxels or contrast unlike that group's shift the percentile."
)


def scan_name(source: str, hide: Patient | None = None) -> str:
    """The last part of a source. Exported folders are often named after the patient."""
    name = Path(source).absolute().name
    words = re.findall(r"[^\W_]{2,}", f"{hide.name} {hide.id}") if hide else []
    return "name withheld" if any(word.lower() in name.lower() for word in words) else name


def fusion_title(rule: str) -> str:
    return rule.replace("_", " ").capitalize()


def agreement(result: "Result") -> str:
    votes = {name: count for name, count in result.votes.items() if count}
    total = sum(votes.values())
    if len(votes) > 1:
        return "The members disagree: " + ", ".join(f"{n} for {c}" for c, n in votes.items()) + "."
    everyone = {1: "The one member says", 2: "Both members say"}.get(
        total, f"All {total} members say"
    )
    return f"{everyone} {next(iter(votes))}."


def slices_used(result: "Result") -> str:
    if result.manifest.slicing.pictures:
        return "The picture as it is."
    by_plane = defaultdict(list)
    for level in result.selection:
        by_plane[level.plane].append(round(level.mm))
    parts = [
        f"{len(mm)} {plane} ({mm[0]}{f' to {mm[-1]}' if len(mm) > 1 else ''} mm)"
        for plane, mm in by_plane.items()
    ]
    default = result.selection == result.default_selection
    return f"{'Default' if default else 'Chosen'} slices: {', '.join(parts)}."


def by_measure(result: "Result") -> dict[str, list["Standing"]]:
    """Title -> its standings, one a side."""
    grouped = defaultdict(list)
    for standing in result.standings:
        grouped[standing.title].append(standing)
    return dict(grouped)


def standing_text(standing: "Standing") -> str:
    side = "Mean of both sides" if standing.side == "both" else standing.side.capitalize()
    gap = "" if standing.unit.startswith("%") else " "
    text = f"{side} {standing.value:.{1 if standing.value < 100 else 0}f}{gap}{standing.unit}"
    return text if standing.percentile is None else f"{text}, percentile {standing.percentile:.0f}"


def anatomy_summary(result: "Result") -> str:
    """Always with units: a bare number after "medial temporal atrophy" reads as an MTA score."""
    lines = []
    for title, standings in by_measure(result).items():
        lines += [title, *(f"    {standing_text(standing)}" for standing in standings)]
    return "\n".join(lines)


def reference_text(standing: "Standing") -> str:
    return standing.note or f"Among {standing.visits} normal visits near this age."
