"""The sentences that go with every result a person reads."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.analysis.report.privacy import identifies
from ad_viewer.imaging.identity import Patient

if TYPE_CHECKING:  # the window reads this module at launch, before it needs SciPy or pydantic
    from ad_viewer.analysis.result import Result
    from ad_viewer.models.manifest import Manifest

RESEARCH_ONLY = "Research use only. Not for diagnosis."
GRADES = {"A": "good", "B": "check it yourself", "C": "refused"}
SEEN_NOTE = "The model saw only the dotted area; the rest was not examined."


def percent(probability: float) -> str:
    """Never 0% or 100%: no model of this size is that sure."""
    if probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def headline(result: Result) -> str:
    """One sentence, which leads with normal or not where the classes have a normal one."""
    if result.label is None:
        return f"Not scored. {result.reason}"
    manifest, probabilities = result.manifest, result.probabilities
    title = manifest.class_titles[result.label]
    if not manifest.ordered:
        lead = "Inconclusive: nearest to" if result.inconclusive else "Most like"
        return f"{lead} the {title} group ({percent(probabilities[result.label])})."
    normal = manifest.classes[0]
    chance = percent(probabilities[normal])
    chance += f", allowing for age {int(result.age)}" if result.age and result.age_used else ""
    group = f"the normal group, {manifest.class_titles[normal]}"
    if result.inconclusive:
        return f"Inconclusive: the match with {group}, is {chance}."
    if result.label == normal:
        return f"Resembles {group}: {chance}."
    return f"Does not resemble the normal group ({normal} {chance}). Nearest group: {title}."


def accuracy(manifest: Manifest) -> str:
    figures = manifest.card.performance
    if "auc" not in figures or "balanced_accuracy" not in figures:
        return "This model's accuracy has not been measured."
    question = f"{manifest.classes[0]} or not, " if manifest.ordered else ""
    return (
        f"Measured on {sum(manifest.card.subjects.values())} people, each unseen in training: "
        f"{question}balanced accuracy {figures['balanced_accuracy'].value:.0%}, "
        f"AUC {figures['auc']}."
    )


def limits(manifest: Manifest) -> list[str]:
    card = manifest.card
    ages = f" aged {card.ages[0]:.0f} to {card.ages[1]:.0f}" if card.ages else ""
    found = [f"Compares the scan with {card.population}{ages}."]
    if manifest.ordered:
        found.append(f"{manifest.classes[0]} does not mean a normal scan.")
    return [*found, "Other diseases are not detected."]


def scan_name(source: str, hide: Patient | None = None) -> str:
    """The last part of a source. Exported folders are often named after the patient."""
    name = Path(source).absolute().name
    return "name withheld" if hide and identifies(name, hide) else name


def fusion_title(rule: str) -> str:
    return rule.replace("_", " ").capitalize()


def agreement(result: Result) -> str:
    votes = {name: count for name, count in result.votes.items() if count}
    total = sum(votes.values())
    if len(votes) > 1:
        return "The members disagree: " + ", ".join(f"{n} for {c}" for c, n in votes.items()) + "."
    everyone = {1: "The one member says", 2: "Both members say"}.get(
        total, f"All {total} members say"
    )
    return f"{everyone} {next(iter(votes))}."


def slices_used(result: Result) -> str:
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
