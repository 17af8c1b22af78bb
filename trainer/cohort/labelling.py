"""A cohort: which scans there are, with whose and which class each is. No voxels are read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ad_viewer.imaging.finding.discovery import search
from ad_viewer.imaging.finding.unread import format_of, passed_over_sentence
from ad_viewer.runtime.words import counted
from trainer.cohort.assigning import assign_classes
from trainer.cohort.bids import PARTICIPANTS, session_files, why_unfit
from trainer.cohort.classes import (
    MAX_CLASSES,
    check_class_count,
    check_class_sizes,
    is_normal,
    spellings,
    value_key,
)
from trainer.cohort.entries import Cohort, Entry, Exclusion
from trainer.cohort.matching import class_folders, short_names, subject_in
from trainer.cohort.options import CohortOptions, Names
from trainer.cohort.problems import Problem, examples, set_option
from trainer.cohort.rows.reading import label_by_table
from trainer.cohort.visits.origins import Origins
from trainer.cohort.visits.when import of_scans

__all__ = ["Cohort", "CohortOptions", "Entry", "Exclusion", "Names", "cohort_of", "find_cohort"]

DEFAULT_TABLES = ("labels.csv", "labels.tsv", "labels.xlsx", PARTICIPANTS)


def find_cohort(
    data: Path,
    labels: Path | None,
    options: CohortOptions,
    folds: int,
    exclude: Iterable[Path] = (),
) -> Cohort:
    """The scans under `data` with their classes, and every problem that shows without voxels.

    With `folds` 0, as for scoring an existing model, classes may be of any number and size.
    """
    found = search([data] if data.is_dir() else [], exclude)
    return cohort_of(found.sources, data, labels, options, folds, found.passed_over)


def cohort_of(
    sources: Sequence[str],
    data: Path,
    labels: Path | None,
    options: CohortOptions,
    folds: int,
    passed_over: Counter[str] | None = None,
    origins: Origins | None = None,
) -> Cohort:
    """`find_cohort` for scans already found. `passed_over` counts the search's other files."""
    table, unused = labels or default_table(data), Counter(passed_over)
    places = (table.resolve(), table.parent.resolve()) if table else ()  # it may be a link
    if table and any(place.is_relative_to(data.resolve()) for place in places):
        sessions = session_files(data) if table.name == PARTICIPANTS else []
        unused -= Counter(map(format_of, [table, *sessions]))
    account = passed_over_sentence(unused)
    if not sources:
        fault = "holds no scans" if data.is_dir() else "is not a folder"
        remedy = "Choose a folder of volumes, DICOM series or pictures."
        return Cohort(problems=[Problem(f"{data} {fault}. {account}".strip(), remedy, fatal=True)])
    cohort, origins = Cohort(table=table), origins or Origins()
    scans = _fit_scans(cohort, sources, data)
    if not scans:
        cohort.complain(f"{data} holds no T1 scans.", "Add the magnitude images.", fatal=True)
    elif table:
        label_by_table(cohort, table, scans, options, origins)
    else:
        _label_by_folder(cohort, scans, options, origins)
    assign_classes(cohort, options)
    if scans and not table and (not cohort.values or len(cohort.classes) > 2 * MAX_CLASSES):
        remedy = (
            "Give a label table with the columns scan and label, or save one in the folder as "
            "labels.csv, or sort the scans into one folder a class."
        )
        return Cohort(problems=[Problem(f"{data} has no labels.", remedy, fatal=True)])
    _add_origins(cohort, origins)
    if folds and cohort.usable:
        _check_for_training(cohort, options, folds)
    cohort.exclusions.sort(key=lambda exclusion: exclusion.name)
    cohort.notes += filter(None, [account])
    return cohort


def default_table(data: Path) -> Path | None:
    tables = (data / name for name in DEFAULT_TABLES if (data / name).is_file())
    return next(tables, None) or next(iter(session_files(data)), None)


def _fit_scans(cohort: Cohort, sources: Sequence[str], data: Path) -> dict[str, str]:
    """Names by source."""
    names = short_names(sources, data)
    reasons = why_unfit(names, data)
    for name, reason in zip(names, reasons, strict=True):
        if reason:
            cohort.exclude(name, f"{reason}.")
    for reason, count in Counter(filter(None, reasons)).items():
        cohort.notes.append(f"{reason}, so left out: {counted(count, 'scan')}.")
    return {s: name for s, name, reason in zip(sources, names, reasons, strict=True) if not reason}


def _label_by_folder(
    cohort: Cohort, scans: dict[str, str], options: CohortOptions, origins: Origins
) -> None:
    sources, names = list(scans), list(scans.values())
    paths, pooled = class_folders(sources, names)
    if pooled:
        cohort.notes.append(
            "The given train and test folders are pooled and split again by subject: "
            "such splits often put one person on both sides."
        )
    dates = [origins.of(source).date for source in sources]
    whens = of_scans(names, ["".join(path[1:2]) for path in paths], dates, (), options.date_order)
    for source, name, path, when in zip(sources, names, paths, whens, strict=True):
        if path:
            label, folder = path[0], "".join(path[1:2])
            folder = f"{label}/{folder}" if folder.isdigit() else folder  # each class counts from 1
            subject = subject_in(name) or folder or None
            cohort.entries.append(Entry(source, name, label, subject, session=str(when)))
        else:
            cohort.exclude(name, "No class folder holds it.")
    if any(entry.subject and not subject_in(entry.name) for entry in cohort.entries):
        cohort.notes.append("Each folder inside a class's folder is taken as one subject.")
    if loose := [name for name, path in zip(names, paths, strict=True) if not path]:
        cohort.complain(
            f"No class folder holds {counted(len(loose), 'scan')}: {examples(loose)}.",
            "Move them into one; until then they are left out.",
        )
    if options.filter:
        cohort.complain("A filter needs a label table.", "Give one, or drop the filter.", True)


def _add_origins(cohort: Cohort, origins: Origins) -> None:
    """The table's site and scanner come first. Each gets one spelling."""
    found = [origins.of(entry.source) for entry in cohort.entries]
    pairs = list(zip(cohort.entries, found, strict=True))
    sites = _alike([entry.site or origin.site for entry, origin in pairs])
    scanners = _alike([entry.scanner or origin.scanner for entry, origin in pairs])
    cohort.entries = [
        replace(entry, site=site, scanner=scanner)
        for entry, site, scanner in zip(cohort.entries, sites, scanners, strict=True)
    ]


def _alike(names: Sequence[str]) -> list[str]:
    spelled = spellings(names)
    return [spelled[value_key(name)] for name in names]


def _check_for_training(cohort: Cohort, options: CohortOptions, folds: int) -> None:
    subjects = [entry.subject or entry.source for entry in cohort.entries]
    cohort.problems += check_class_count(cohort.classes) or check_class_sizes(
        [entry.label for entry in cohort.entries], subjects, folds, cohort.classes
    )
    if cohort.usable and not options.classes and not is_normal(cohort.classes[0]):
        cohort.notes.append(
            "No class is named like a normal one (CN, control), so all are treated alike. If "
            f"one is normal, mark it with {set_option('classes', 'NORMAL,OTHER')} "
            "--set ordered=true."
        )
    if cohort.usable and len(cohort.classes) > 2 and not cohort.in_order:
        cohort.notes.append(
            f"The classes {examples(cohort.classes)} are not known as stages of one decline, so "
            "training assumes no order and no atrophy. If they are, list them mildest first in "
            "the setting data.classes, and add data.in_order=true."
        )
