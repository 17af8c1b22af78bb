"""The model's answer and a change between visits, for a referrer who has never seen the app."""

import re
from collections import defaultdict

from ad_viewer.analysis.change import Change
from ad_viewer.analysis.change_wording import signed_percent, verdict
from ad_viewer.analysis.report.wording import allowance, percent, stage
from ad_viewer.analysis.result import Result
from ad_viewer.models.manifest import Manifest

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
    "MNI": "the standard brain's coordinates (Montreal Neurological Institute)",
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
    if figure := card.performance.get("balanced_accuracy"):
        what = "on normal or not " * manifest.ordered
        tested = (
            f"Tested on {sum(card.subjects.values())} people, it was right {what}"
            f"for {figure.value:.0%} of each group on average."
        )
    reassurance = "A normal answer does not mean a normal scan. " * manifest.ordered
    meaning = "The figures measure resemblance, not this person's risk."
    caveats = f"{meaning} {tested} {reassurance}Other diseases are not detected."
    return f"{stage(result, class_in_words)} {caveats}".strip()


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
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for key, row in change.volumes.items():
        if verdicts[key].marked:
            side = f"{row.side} " if row.side in ("left", "right") else ""
            found[verdicts[key].text][row.title.lower()].append(side + signed_percent(row.percent))
    sentences = [
        f"{words}: {', '.join(f'{title} ({_listed(sides)})' for title, sides in titles.items())}."
        for words, titles in found.items()
    ]
    if sentences:
        return " ".join(sentences), True
    kinds = {each.kind for each in verdicts.values()}
    if "ageing" in kinds:
        return "No measured structure has changed faster than in normal ageing.", False
    if "reverse" in kinds:
        return "No measured structure shows atrophy beyond rescan noise.", False
    if not kinds:
        return "No structure could be compared.", False
    return "No measured structure has changed by more than rescan noise.", False


_listed = ", ".join
