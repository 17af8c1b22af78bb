"""The model's answer and a change between visits, for a referrer who has never seen the app."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ad_viewer.analysis.report.volume_wording import by_title, names
from ad_viewer.analysis.report.wording import allowance, percent, stage
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.visits.change import Change, VolumeChange
from ad_viewer.analysis.visits.change_wording import Verdict, signed_percent, verdict
from ad_viewer.models.manifest import Manifest

_MOST_NAMED = 3
_GRAVITY = ("faster", "atrophy", "reverse", "ageing", "noise")
_NORMAL = "normal cognition"
# What cohorts commonly call their classes. Any other name is the user's own, and stands as it is.
_CLASSES = {
    **dict.fromkeys(("CN", "NC", "NL", "CU"), _NORMAL),
    "HC": "healthy controls",
    "SMC": "subjective memory concern",
    "SCD": "subjective cognitive decline",
    "MCI": "mild cognitive impairment",
    "EMCI": "early mild cognitive impairment",
    "LMCI": "late mild cognitive impairment",
    "SMCI": "stable mild cognitive impairment",
    "PMCI": "progressive mild cognitive impairment",
    "AD": "Alzheimer's disease",
    "FTD": "frontotemporal dementia",
    "DLB": "dementia with Lewy bodies",
}
_TERMS = {
    "AUC": "area under the ROC curve, where 0.5 is guessing and 1 is perfect",
    "CDR": "Clinical Dementia Rating",
    "MMSE": "Mini-Mental State Examination",
    "OASIS": "Open Access Series of Imaging Studies",
    "ADNI": "Alzheimer's Disease Neuroimaging Initiative",
}


def class_in_words(name: str) -> str:
    return _CLASSES.get(name.upper(), name)


def _group(*names: str) -> str:
    if all(name.upper() in _CLASSES and name.upper() != "HC" for name in names):
        return f"people with {' or '.join(map(class_in_words, names))}"
    quoted = [f"\N{LEFT DOUBLE QUOTATION MARK}{class_in_words(name)}”" for name in names]
    return f"the group {' or '.join(quoted)}"


def answer(result: Result) -> str:
    """`wording.headline` without its abbreviations."""
    if result.label is None:
        return f"Not scored. {result.reason}"
    chances, (normal, *others) = result.probabilities, result.manifest.classes
    if not result.manifest.ordered:
        lead = "Inconclusive. The scan is nearest to" if result.inconclusive else "Most like"
        chance = percent(chances[result.label]) + allowance(result)
        return f"{lead} scans of {_group(result.label)} ({chance})."
    well = f"{_group(normal)} ({percent(chances[normal])})"
    together = " together" * (len(others) > 1)
    ill = f"{_group(*others)} ({percent(1 - chances[normal])}{together})"
    if result.inconclusive:
        return f"Inconclusive between {well} and {ill}{allowance(result)}."
    first, second = (well, ill) if result.label == normal else (ill, well)
    return f"The scan is more like those of {first} than of {second}{allowance(result)}."


def weight_of_answer(result: Result) -> str:
    """How far the answer may be trusted, and what it is not."""
    manifest, card = result.manifest, result.manifest.card
    tested = "This model's accuracy has not been measured."
    if card.doubt:  # which stands beside the answer, and which a figure would seem to soften
        tested = ""
    elif figure := card.performance.get("balanced_accuracy"):
        task = "told normal from not normal" if manifest.ordered else "named the group"
        tested = (
            f"In tests on {sum(card.subjects.values())} people it {task} correctly about "
            f"{figure.value:.0%} of the time."
        )
    reassurance = "A normal answer does not mean a normal scan." * manifest.ordered
    meaning = "The figures measure resemblance, not this person's risk."
    said = stage(result, class_in_words), meaning, tested, reassurance
    return " ".join([*filter(None, said), "Other diseases are not detected."])


def glossary(manifest: Manifest, said: str) -> str:
    """The model's classes, and the abbreviations that occur in `said`."""
    terms = {name: words for name in manifest.classes if (words := class_in_words(name)) != name}
    terms |= {short: words for short, words in _TERMS.items() if re.search(rf"\b{short}\b", said)}
    return " ".join(f"{short}: {words}." for short, words in terms.items())


def change_summary(change: Change) -> tuple[str, bool]:
    """What changed, and whether that should catch the eye."""
    if change.status != "compared":
        return f"The visits were not compared. {change.reason or ''}".strip(), False
    verdicts = {key: verdict(change, key) for key in change.volumes}
    if marked := [key for key, each in verdicts.items() if each.marked]:
        groups = _by_verdict(change, marked).items()
        return " ".join(f"{each.text}: {_foremost(rows)}." for each, rows in groups), True
    kinds = {each.kind for each in verdicts.values()}
    if "ageing" in kinds:
        return "No measured structure has changed faster than in normal ageing.", False
    if "reverse" in kinds:
        return "No measured structure shows atrophy beyond rescan noise.", False
    if not kinds:
        return "No structure could be compared.", False
    return "No measured structure has changed by more than rescan noise.", False


def _foremost(rows: list[VolumeChange]) -> str:
    """Where all of the brain shrinks, a list of its parts would bury the hippocampus."""
    titles = sorted(by_title(rows), key=lambda title: title != "Hippocampus")
    if len(titles) <= _MOST_NAMED + 1:
        return names(rows)
    named = names([row for row in rows if row.title in titles[:_MOST_NAMED]])
    return f"{named}, and {len(titles) - _MOST_NAMED} more structures"


def changes_in_figures(change: Change, keys: Iterable[str]) -> list[tuple[str, bool]]:
    """A sentence for each verdict, and whether it should catch the eye."""
    said = []
    for each, rows in _by_verdict(change, keys).items():
        parts = [
            f"{title.lower()} ({', '.join(map(_figure, sides))})"
            for title, sides in by_title(rows).items()
        ]
        said.append((f"{each.text}: {', '.join(parts)}.", each.marked))
    return said


def _figure(row: VolumeChange) -> str:
    return f"{row.side} " * (row.side in ("left", "right")) + signed_percent(row.percent)


def _by_verdict(change: Change, keys: Iterable[str]) -> dict[Verdict, list[VolumeChange]]:
    """The gravest first."""
    found = defaultdict(list)
    for key in keys:
        found[verdict(change, key)].append(change.volumes[key])
    return dict(sorted(found.items(), key=lambda item: _GRAVITY.index(item[0].kind)))
