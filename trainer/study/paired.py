"""Two runs tested against each other, on the subjects that both scored."""

import csv
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ad_viewer.analysis.batch.journal import EVALUATION
from ad_viewer.imaging.scan import Array
from ad_viewer.models.manifest import MANIFEST, confound_words
from ad_viewer.runtime.spreadsheet import as_text
from ad_viewer.runtime.words import counted
from trainer.cohort.classes import value_key
from trainer.cohort.problems import examples
from trainer.evaluate import statistics as stats
from trainer.evaluate.cases import Cases
from trainer.evaluate.statistics import estimate, shown
from trainer.evaluate.verdicts import p_words

Comparison = dict[str, Any]
MEASURES = {"auc": "AUC", "balanced_accuracy": "Balanced accuracy", "accuracy": "Accuracy"}
TABLE_HEADINGS = ("", "First", "Second", "Second less first", "p")
Scans = dict[str, list[float]]  # by name: the probabilities


class ComparisonError(Exception):
    """The runs cannot be compared. The message says why."""


@dataclass(frozen=True)
class _Run:
    folder: Path
    classes: list[str]
    ordered: bool
    confounded_by: list[str] | None  # None: it was never checked
    cases: dict[tuple[str, int], Scans]  # by subject and class index


def compare(first: Path, second: Path) -> Comparison:
    """Differences are the second's figure less the first's. Raises ComparisonError."""
    runs = _read(first), _read(second)
    notes: list[str] = []
    classes, maps = _common_question(*runs, notes)
    ordered = all(run.ordered for run in runs) and maps[1][0, 0] == 1
    regrouped = _regrouped(runs[0], maps[0]), _regrouped(runs[1], maps[1])
    keys = _common_cases(*regrouped, notes)
    cases = Cases(classes, ordered, [who for who, _ in keys], np.array([c for _, c in keys]))
    sizes = np.bincount(cases.labels, minlength=len(classes)).tolist()
    if sum(size > 1 for size in sizes) < 2:
        people = ", ".join(f"{size} {name}" for name, size in zip(classes, sizes, strict=True))
        need = f"A test needs two subjects in each of two classes, and the runs share {people}."
        raise ComparisonError(" ".join([need, *notes]))
    scores = [cases.pool(each) for each in _on_the_same_scans(*regrouped, keys, notes)]
    before, after = (cases.headline(each, cases.weights) for each in scores)
    figures = {
        name: {
            "first": estimate(before[name]),
            "second": estimate(after[name]),
            "difference": estimate(after[name] - before[name]),
            "p": stats.bootstrap_p(after[name] - before[name]),
        }
        for name in MEASURES
    }
    figures["accuracy"]["p"] = stats.mcnemar(*map(cases.right, scores))
    for place, run in zip(("first", "second"), runs, strict=True):
        if run.confounded_by is None:
            notes.append(f"The {place} is of an earlier version, which did not look for confounds.")
    if min(filter(None, sizes)) < 10:
        notes.append("A class has fewer than 10 subjects, so even the intervals are uncertain.")
    return {
        "runs": [{"folder": str(run.folder), "confounded_by": run.confounded_by} for run in runs],
        "classes": classes,
        "ordered": bool(ordered),
        "subjects": len(set(cases.subjects)),
        "class_subjects": dict(zip(classes, sizes, strict=True)),
        **figures,
        **_verdict(figures["auc"], runs),
        "notes": notes,
    }


def table_rows(found: Comparison) -> list[list[str]]:
    """Under TABLE_HEADINGS."""
    return [
        [
            title,
            *(shown(found[name][key]) for key in ("first", "second", "difference")),
            p_words(found[name]["p"]).removeprefix("= "),
        ]
        for name, title in MEASURES.items()
    ]


def method(found: Comparison) -> str:
    classes = found["classes"]
    people = ", ".join(f"{count} {name}" for name, count in found["class_subjects"].items())
    auc = f"of {classes[0]} against the rest" if found["ordered"] else "the mean over classes"
    return (
        f"On the {counted(found['subjects'], 'subject')} that both scored ({people}). The AUC is "
        f"{auc}. Ranges are 95% intervals of a paired bootstrap, which also gives p; for accuracy, "
        "p is McNemar's exact test. Neither counts the variation of training itself."
    )


def _verdict(auc: dict[str, Any], runs: tuple[_Run, _Run]) -> dict[str, Any]:
    """Nothing is called better for an AUC that is owed to a confound."""
    gain, better = auc["difference"], None
    figures = f"a difference of {shown(gain)}, p {p_words(auc['p'])}"
    text = f"Neither run is shown to have the higher AUC: {figures}."
    if gain["low"] > 0 or gain["high"] < 0:
        better = "second" if gain["low"] > 0 else "first"
        text = f"The {better} run has the higher AUC: {figures}."
    for place, run in zip(("first", "second"), runs, strict=True):
        if run.confounded_by:
            names = confound_words(run.confounded_by)
            text += f" The {place} is confounded by {names}, so its AUC is no measure of skill."
            better = None if better == place else better
    return {"better": better, "verdict": text}


def _read(given: Path) -> _Run:
    """A run's folder, a batch's, or the model or a file inside a run's."""
    inside = given.is_file() or (given / MANIFEST).is_file()
    places = [given, given / EVALUATION, *([given.absolute().parent] if inside else [])]
    folder = next((place for place in places if (place / "predictions.csv").is_file()), None)
    if folder is None:
        raise ComparisonError(
            f"{given} holds no predictions.csv. Give the --out folder of a finished --train or "
            "--evaluate. A model alone names no subjects: evaluate it on the cohort first."
        )
    cases: dict[tuple[str, int], Scans] = defaultdict(dict)
    name = "metrics.json"
    try:
        metrics = json.loads((folder / name).read_bytes())
        classes, ordered = list(metrics["classes"]), bool(metrics["ordered"])
        index, name = {as_text(c): k for k, c in enumerate(classes)}, "predictions.csv"
        with (folder / name).open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                chances = [float(row[f"p_{c}"]) for c in classes]
                if not all(0 <= chance <= 1 for chance in chances):
                    raise ValueError(f"{chances} are no probabilities")
                cases[row["subject"], index[row["label"]]][row["scan"]] = chances
    except OSError as error:
        raise ComparisonError(f"{folder / name} cannot be read: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, csv.Error) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ComparisonError(f"{folder / name} is not as its run wrote it: {fault}.") from error
    if not cases:
        raise ComparisonError(f"The run in {folder} scored nobody.")
    return _Run(folder, classes, ordered, metrics.get("confounded_by"), cases)


def _common_question(first: _Run, second: _Run, notes: list[str]) -> tuple[list[str], list[Array]]:
    """The classes to compare on, and for each run the (own, common) matrix that maps to them."""
    keys = [[value_key(name) for name in run.classes] for run in (first, second)]
    if sorted(keys[0]) == sorted(keys[1]):
        same = np.eye(len(keys[0]))
        return first.classes, [same, same[[keys[0].index(key) for key in keys[1]]]]
    both = f"{', '.join(first.classes)} against {', '.join(second.classes)}"
    if not (first.ordered and second.ordered):
        raise ComparisonError(f"The runs have different classes, and no normal one: {both}.")
    notes.append(f"The classes differ ({both}), so the runs are compared on normal or not.")
    maps = [np.eye(2)[[0] + [1] * (len(own) - 1)] for own in keys]
    return [first.classes[0], "other"], maps


def _regrouped(run: _Run, to_common: Array) -> dict[tuple[str, int], Scans]:
    found: dict[tuple[str, int], Scans] = defaultdict(dict)
    for (subject, label), scans in run.cases.items():
        own = {name: (chances @ to_common).tolist() for name, chances in scans.items()}
        found[subject, int(to_common[label].argmax())] |= own
    return found


def _common_cases(
    first: dict[tuple[str, int], Scans], second: dict[tuple[str, int], Scans], notes: list[str]
) -> list[tuple[str, int]]:
    people = [{who for who, _ in each} for each in (first, second)]
    if not (both := people[0] & people[1]):
        raise ComparisonError(
            "The runs have no subject in common. The first has "
            f"{examples(sorted(people[0]), 3)}; the second {examples(sorted(people[1]), 3)}."
        )
    keys = sorted(first.keys() & second.keys())
    for place, own in zip(("first", "second"), people, strict=True):
        if alone := len(own - both):
            notes.append(f"Left out, as only the {place} scored them: {counted(alone, 'subject')}.")
    if torn := sorted(both - {who for who, _ in keys}):
        if not keys:
            raise ComparisonError("The runs give every common subject different labels.")
        notes.append(
            f"Left out, as the runs label them differently: {counted(len(torn), 'subject')} "
            f"({examples(torn)})."
        )
    return keys


def _on_the_same_scans(
    first: dict[tuple[str, int], Scans],
    second: dict[tuple[str, int], Scans],
    keys: list[tuple[str, int]],
    notes: list[str],
) -> list[Array]:
    """Each run's (case, class) means over the scans that both have, or else over its own."""
    shared = {key: sorted(first[key].keys() & second[key].keys()) for key in keys}
    if apart := len({who for (who, _), scans in shared.items() if not scans}):
        notes.append(
            f"The runs scored scans of different names for {counted(apart, 'subject')}. Check "
            "that equal IDs are the same people."
        )
    return [
        np.array([np.mean([run[k][scan] for scan in shared[k] or run[k]], axis=0) for k in keys])
        for run in (first, second)
    ]
