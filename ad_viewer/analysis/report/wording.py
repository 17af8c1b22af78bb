"""The sentences that go with every result a person reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.analysis.report.privacy import identifies
from ad_viewer.imaging.identity import Patient

if TYPE_CHECKING:  # the window reads this module at launch, before it needs SciPy or pydantic
    from ad_viewer.analysis.drawing.heatmap import Heatmap
    from ad_viewer.analysis.result import Result
    from ad_viewer.models.manifest import Manifest

RESEARCH_ONLY = "Research use only. Not for diagnosis."
GRADES = {"A": "good", "B": "check it yourself", "C": "refused"}
SEEN_NOTE = "The model saw only the dotted area; the rest was not examined."
_STAGES_TIED = 0.1  # of their probabilities


def percent(probability: float) -> str:
    """Never 0% or 100%: no model of this size is that sure."""
    if probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def headline(result: Result) -> str:
    """One sentence: normal or not where the classes have a normal one, and how sure that is."""
    if result.label is None:
        return f"Not scored. {result.reason}"
    manifest, probabilities = result.manifest, result.probabilities
    if not manifest.ordered:
        lead = "Inconclusive: nearest to" if result.inconclusive else "Most like"
        chance = percent(probabilities[result.label]) + _spread(result, result.label)
        return f"{lead} the {manifest.class_titles[result.label]} group: {chance}."
    normal = manifest.classes[0]
    lead = f"{'Resembles' if result.label == normal else 'Does not resemble'} the normal group"
    lead = "Inconclusive, normal or not" if result.inconclusive else lead
    chance = f"{normal} {percent(probabilities[normal])}{_spread(result, normal)}"
    return f"{lead}: {chance}{allowance(result)}."


def _spread(result: Result, name: str) -> str:
    """How far the parts of the evidence differ, which is less than a confidence interval."""
    if members := _range([row[name] for row in result.members.values()]):
        return f" (members {members})"
    slices = _range([result.by_level[level][name] for level in result.selection])
    return f" (single slices {slices})" if slices else ""


def _range(probabilities: list[float]) -> str:
    low, high = percent(min(probabilities)), percent(max(probabilities))
    return f"range from {low} to {high}" if low != high else ""


def allowance(result: Result) -> str:
    """The end of a sentence, which says what age the probabilities allow for."""
    if result.age is None or result.age_allowed_for is None:
        return ""
    years = int(result.age_allowed_for)
    return f", {'allowing for' if years == int(result.age) else 'judged as at'} age {years}"


def stage(result: Result, title: Callable[[str], str] = str) -> str:
    """Which class of disease is nearest, where there are several and the answer is not normal."""
    manifest = result.manifest
    normal, *stages = manifest.classes
    if not manifest.ordered or len(stages) < 2 or result.label in (None, normal):
        return ""
    chance = result.probabilities.__getitem__
    first, second = sorted(stages, key=chance, reverse=True)[:2]
    if chance(first) - chance(second) < _STAGES_TIED:
        milder, worse = sorted((first, second), key=stages.index)
        return f"The model cannot tell {title(milder)} from {title(worse)} here."
    leaning = f"{title(first)} rather than {title(second)}"
    return f"The model leans to {leaning}, which is a much weaker distinction."


def evidence_for(heatmap: Heatmap) -> str:
    """Follows "evidence" or "no evidence"."""
    name = heatmap.class_name
    kinds = {"disease": f"of disease ({name})", "normal": f"for normal ({name})"}
    return kinds.get(heatmap.tone, f"for {name}")


def looks_at(manifest: Manifest) -> dict[str, str]:
    """By member. Nothing for one that sees all the model sees, and has no words of its own."""
    found = {}
    for member in manifest.members:
        views = [view.name for view in member.views_in(manifest.slicing)]
        own = f"the views {', '.join(views)}" * (len(views) < len(manifest.slicing.views))
        found[member.name] = f"Looks at {what}" if (what := member.looks_at or own) else ""
    return found


def accuracy(manifest: Manifest, warned: bool = False) -> str:
    """A confounded model's figures mislead alone. `warned` says that its doubt is shown anyway."""
    doubt = f" {manifest.card.doubt}" if manifest.card.confounded_by and not warned else ""
    figures = manifest.card.performance
    if "auc" not in figures or "balanced_accuracy" not in figures:
        return "This model's accuracy has not been measured." + doubt
    question = f"{manifest.classes[0]} or not, " if manifest.ordered else ""
    return (
        f"Measured on {sum(manifest.card.subjects.values())} people, each unseen in training: "
        f"{question}balanced accuracy {figures['balanced_accuracy'].value:.0%}, "
        f"AUC {figures['auc']}.{doubt}"
    )


def limits(manifest: Manifest) -> list[str]:
    card = manifest.card
    ages = f" aged {card.ages[0]:.0f} to {card.ages[1]:.0f}" if card.ages else ""
    found = [f"Compares the scan with {card.population}{ages}."]
    if manifest.ordered:
        found.append(f"{manifest.classes[0]} does not mean a normal scan.")
    if weighed := ", ".join(manifest.fusion.volumes).replace("_", " "):
        found.append(f"The answer also weighs volumes ({weighed}), which the heat does not show.")
    return [*found, "Other diseases are not detected."]


def scan_name(source: str, hide: Patient | None = None) -> str:
    """The last part of a source. Exported folders are often named after the patient."""
    name = Path(source).absolute().name
    return "name withheld" if hide and identifies(name, hide) else name


def fusion_title(rule: str) -> str:
    return rule.replace("_", " ").capitalize()


def agreement(result: Result) -> str:
    """On the headline's question. Members with the same evidence agree more easily."""
    manifest, votes = result.manifest, result.votes
    if manifest.ordered:
        normal, *others = votes.values()
        votes = {"normal": normal, "not normal": sum(others)}
    votes = {name: count for name, count in votes.items() if count}
    total = sum(votes.values())
    if len(votes) > 1:
        return "The members disagree: " + ", ".join(f"{n} for {c}" for c, n in votes.items()) + "."
    everyone = {1: "The one member says", 2: "Both members say"}.get(
        total, f"All {total} members say"
    )
    alike = total > 1 and not any(looks_at(manifest).values())
    return f"{everyone} {next(iter(votes))}{', from the same slices' * alike}."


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
