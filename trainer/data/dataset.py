"""From a cohort and its prepared scans to the set that is trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ad_viewer.imaging.fingerprints import matching_pairs
from ad_viewer.imaging.formats.sources import PICTURE_SUFFIXES
from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import Slicing, View
from ad_viewer.models.manifest import read_fingerprints
from ad_viewer.runtime.words import counted
from trainer.cohort.classes import check_class_sizes
from trainer.cohort.grouping import assign_subjects
from trainer.cohort.labelling import Cohort, Entry
from trainer.cohort.problems import examples
from trainer.cohort.tables import parse_number
from trainer.data.preparation import Sample
from trainer.events import EventLog
from trainer.jobs.stages import RunError

COMMON_SHARE = 0.9  # of the scans must cover a default view, or it stops being one


@dataclass(frozen=True, eq=False)
class Dataset:
    classes: tuple[str, ...]
    slicing: Slicing
    entries: list[Entry]
    samples: list[Sample]
    subjects: Array
    labels: Array
    fingerprints: Array
    scored: Array  # False for the subjects that the starting model was trained on

    @property
    def ages(self) -> Array:
        return np.array([np.nan if e.age is None else e.age for e in self.entries], float)

    @property
    def sizes(self) -> list[dict[str, float]]:
        return [sample.sizes for sample in self.samples]


def mostly_pictures(entries: Sequence[Entry]) -> bool:
    pictures = sum(entry.source.lower().endswith(tuple(PICTURE_SUFFIXES)) for entry in entries)
    return 2 * pictures > len(entries)


def slicing_for(slicing: Slicing, entries: Sequence[Entry]) -> Slicing:
    """The recipe's slicing or, for a cohort of pictures, its views applied to whole pictures."""
    if slicing.pictures or not mostly_pictures(entries):
        return slicing
    by_channel = {view.channel: view for view in reversed(slicing.default_views)}
    kept = {"channel", "contour", "smoothing", "pixels"}
    views = [View(name=name, **view.model_dump(include=kept)) for name, view in by_channel.items()]
    return Slicing(views=tuple(views), pictures=True)


def build_dataset(
    cohort: Cohort,
    samples: list[Sample],
    slicing: Slicing,
    folds: int,
    cache: Path,
    base: Path | None,
    volumes: Sequence[str] = (),
) -> Dataset | None:
    """Adds to the cohort's problems, notes and exclusions. None if no scan is usable.

    Every scan that is kept has all of `volumes`.
    """
    pairs = []
    for entry, sample in zip(cohort.entries, samples, strict=True):
        if sample.reason:
            cohort.complain(f"{entry.name}: {sample.reason}", "It is left out until replaced.")
            cohort.exclude(entry.name, sample.reason)
        else:
            known = replace(entry, age=entry.age or sample.age, sex=entry.sex or sample.sex)
            pairs.append((known, sample))
    common = _common_slicing(cohort, slicing, [sample for _, sample in pairs])
    if not common:
        return None
    needed = {view.name for view in common.default_views}
    if lacking := [entry.name for entry, sample in pairs if not sample.tiles.keys() >= needed]:
        cohort.complain(
            f"Some default slices are missing from {counted(len(lacking), 'scan')}: "
            f"{examples(lacking)}.",
            "They are left out: scored on other slices, they could give away their class.",
        )
    for name in lacking:
        cohort.exclude(name, "It lacks some of the default slices.")
    pairs = [(entry, sample) for entry, sample in pairs if sample.tiles.keys() >= needed]
    if not (pairs := _with_volumes(cohort, pairs, volumes)):
        return None
    entries, samples = [entry for entry, _ in pairs], [sample for _, sample in pairs]
    prints = np.stack([sample.array(cache, "fingerprint") for sample in samples])
    sketches = np.stack([s.array(cache, "sketch") for s in samples]) if slicing.pictures else None
    grouping = assign_subjects(entries, prints, sketches)
    cohort.notes += grouping.notes
    names = [entry.label for entry in entries]
    if cohort.usable:
        cohort.problems += check_class_sizes(names, grouping.subjects, folds, cohort.classes)
    subjects = np.array(grouping.subjects)
    labels = np.array([cohort.classes.index(name) for name in names])
    scored = unseen_by(base, subjects, prints, cohort.notes)
    scores = [(name, who) for name, who, new in zip(names, subjects, scored, strict=True) if new]
    if cohort.usable and check_class_sizes(
        [name for name, _ in scores], [who for _, who in scores], folds, cohort.classes
    ):
        cohort.notes.append(
            "Too few subjects are new to the starting model to measure accuracy, so nobody is "
            "scored. Measure the new model on other people with --evaluate."
        )
        scored = np.zeros_like(scored)
    common = _trainable_views(cohort, common, samples, subjects, labels, folds)
    return Dataset(cohort.classes, common, entries, samples, subjects, labels, prints, scored)


def unseen_by(bundle: Path | None, subjects: Array, fingerprints: Array, notes: list[str]) -> Array:
    """False for every scan of a subject who has one that the bundle was trained on."""
    seen: set[str] = set()
    for rows, _ in matching_pairs(fingerprints, read_fingerprints(bundle)):
        seen.update(subjects[rows])
    if seen:
        notes.append(
            f"Not scored, as the model was trained on them: {counted(len(seen), 'subject')}."
        )
    return ~np.isin(subjects, list(seen))


def column_values(entries: Sequence[Entry], column: str) -> Array:
    """A column of the table, NaN where a cell is no number."""
    return np.array([parse_number(entry.row.get(column, "")) for entry in entries], float)


def report_problems(cohort: Cohort, log: EventLog) -> None:
    """Tell the user everything at once; raise RunError if any of it is fatal."""
    for note in cohort.notes:
        log.emit("note", message=note)
    for problem in cohort.problems:
        log.emit("problem", message=problem.message, remedy=problem.remedy, fatal=problem.fatal)
    if fatal := [f"{p.message} {p.remedy}" for p in cohort.problems if p.fatal]:
        raise RunError("\n".join(fatal))


def report_notes(cohort: Cohort) -> list[str]:
    problems = [f"{problem.message} {problem.remedy}" for problem in cohort.problems]
    return [*cohort.notes, *problems]


def _with_volumes(
    cohort: Cohort, pairs: list[tuple[Entry, Sample]], volumes: Sequence[str]
) -> list[tuple[Entry, Sample]]:
    """As with slices, the mere lack of a volume could give away a class."""
    lacks = {e.name: [name for name in volumes if name not in s.sizes] for e, s in pairs}
    lacking = [name for name, missing in lacks.items() if missing]
    for name in lacking:
        missing = ", ".join(lacks[name]).replace("_", " ")
        cohort.exclude(name, f"The fusion needs volumes that it lacks: {missing}.")
    if lacking:
        most = 2 * len(lacking) > len(pairs)
        cohort.complain(
            f"Some of the fusion's volumes cannot be measured in {counted(len(lacking), 'scan')}: "
            f"{examples(lacking)}.",
            "Volumes need whole, still heads. Give those, or take the volumes out of the fusion."
            if most
            else "They are left out: scored without them, they could give away their class.",
            fatal=most,
        )
    return [(entry, sample) for entry, sample in pairs if not lacks[entry.name]]


def _common_slicing(cohort: Cohort, slicing: Slicing, samples: list[Sample]) -> Slicing | None:
    """Everyone is scored on the same slices: a default view that many scans lack is demoted."""
    covers = Counter(name for sample in samples for name in sample.tiles)
    least = min(COMMON_SHARE * len(samples), max(covers[v.name] for v in slicing.default_views))
    if not least:
        cohort.complain(
            "No usable scan covers the recipe's default slices.",
            "Check the scans, or choose views that they cover.",
            fatal=True,
        )
        return None
    views = []
    for view in slicing.views:
        if view.default and covers[view.name] < least:
            cohort.notes.append(
                f"Only {covers[view.name]} of {len(samples)} scans cover the view {view.name}, "
                "so it is not among this model's default slices."
            )
            view = view.model_copy(update={"default": False})
        views.append(view)
    taken = {level for view in views if view.default for level in slicing.levels_of(view)}
    return _with_views(
        slicing, [v for v in views if v.default or taken.isdisjoint(slicing.levels_of(v))]
    )


def _trainable_views(
    cohort: Cohort,
    slicing: Slicing,
    samples: list[Sample],
    subjects: Array,
    labels: Array,
    folds: int,
) -> Slicing:
    """Without the optional views that too few subjects of some class cover."""
    views = []
    for view in slicing.views:
        has = np.array([view.name in sample.tiles for sample in samples])
        sizes = [len(set(subjects[has & (labels == k)])) for k in range(len(cohort.classes))]
        if view.default or min(sizes) >= 2 * folds:
            views.append(view)
        elif cohort.usable:
            cohort.notes.append(f"Too few scans of some class cover the view {view.name}: dropped.")
    return _with_views(slicing, views)


def _with_views(slicing: Slicing, views: list[View]) -> Slicing:
    return Slicing(**slicing.model_dump(exclude={"views"}), views=tuple(views))
