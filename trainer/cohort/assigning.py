"""From the label values of a cohort's entries to their classes."""

from collections import Counter
from dataclasses import replace

from ad_viewer.runtime.words import counted
from trainer.cohort.classes import (
    have_order,
    is_normal,
    map_values,
    missing_codes,
    order_classes,
    spellings,
    value_key,
)
from trainer.cohort.entries import Cohort
from trainer.cohort.matching import id_key
from trainer.cohort.options import CohortOptions
from trainer.cohort.problems import examples, set_option

IMPAIRED = "Impaired"


def assign_classes(cohort: Cohort, options: CohortOptions) -> None:
    """Replace each entry's label value by its class, and drop those outside `options.classes`."""
    spelled = spellings(entry.label for entry in cohort.entries)
    cohort.entries = [replace(e, label=spelled[value_key(e.label)]) for e in cohort.entries]
    counts = Counter(entry.label for entry in cohort.entries)
    cohort.values = {value: counts[value] for value in order_classes(counts)}
    if cohort.table:
        _drop_missing_codes(cohort, options)
    class_of = map_values({e.label for e in cohort.entries}, options.label_map, options.classes)
    present = set(class_of.values())
    merged = {value_key(value) for value in options.label_map}
    asked = [name for name in options.classes if name in present or value_key(name) not in merged]
    cohort.classes = tuple(dict.fromkeys(asked)) or order_classes(present)
    named = have_order(cohort.classes, cohort.roles.get("label", ""))
    cohort.in_order = named if options.in_order is None else options.in_order
    renamed = _two_classes(cohort, options)
    class_of = {value: renamed.get(name, name) for value, name in class_of.items()}
    people = {id_key(name): name for name in sorted(e.subject or "" for e in cohort.entries)[::-1]}
    entries = [
        replace(e, label=class_of[e.label], subject=people[id_key(e.subject or "")] or None)
        for e in cohort.entries
    ]
    cohort.entries = [entry for entry in entries if entry.label in cohort.classes]
    cohort.other_classes = [entry for entry in entries if entry.label not in cohort.classes]
    for entry in cohort.other_classes:
        cohort.exclude(entry.name, f"Its label, {entry.label}, is not among the classes.")
    if others := order_classes(entry.label for entry in cohort.other_classes):
        dropped = counted(len(cohort.other_classes), "scan")
        cohort.notes.append(f"Not among the classes, so left out: {examples(others)} ({dropped}).")


def _drop_missing_codes(cohort: Cohort, options: CohortOptions) -> None:
    """Unless the user has named them, as a class or in the map."""
    cohort.codes = missing_codes(cohort.values)
    meant = set(map(value_key, (*options.classes, *options.label_map)))
    codes = [code for code in cohort.codes if value_key(code) not in meant]
    if coded := [entry for entry in cohort.entries if entry.label in codes]:
        cohort.entries = [entry for entry in cohort.entries if entry.label not in codes]
        for entry in coded:
            cohort.exclude(entry.name, f"Its label, {entry.label}, is likely a missing-value code.")
        cohort.complain(
            f"Column {cohort.roles['label']} holds likely missing-value codes, for "
            f"{counted(len(coded), 'scan')}: {examples(codes)}.",
            "These scans are left out. If a code is a class after all, give it a name with "
            f"{set_option(f'label_map.{codes[0]}', 'CLASS')}.",
        )


def _two_classes(cohort: Cohort, options: CohortOptions) -> dict[str, str]:
    """Narrow the classes to the recipe's task. Returns those that are merged, with the new name."""
    first, *rest = cohort.classes or ("",)
    if options.task == "all" or len(rest) < 2:
        return {}
    merging = options.task == "normal-vs-rest"
    if not (is_normal(first) or options.classes) or not (merging or cohort.in_order):
        lacking = "a normal class" if merging else "a normal class and a worst"
        cohort.notes.append(f"This recipe's two classes need {lacking}, so all classes are kept.")
        return {}
    cohort.classes, cohort.in_order = (first, IMPAIRED if merging else rest[-1]), True
    cohort.notes.append(
        f"This recipe has two classes, {' and '.join(cohort.classes)}. You can keep them all with "
        f"{set_option('task', 'all')}."
    )
    return dict.fromkeys(rest, IMPAIRED) if merging else {}
