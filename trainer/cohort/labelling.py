"""A cohort: which scans there are, with whose and which class each is. No voxels are read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ad_viewer.imaging.formats.discovery import search
from ad_viewer.imaging.formats.unread import format_of, passed_over_sentence
from trainer.cohort.classes import (
    MAX_CLASSES,
    check_class_count,
    check_class_sizes,
    have_order,
    is_normal,
    map_values,
    order_classes,
    spellings,
    value_key,
)
from trainer.cohort.entries import Cohort, Entry, Exclusion
from trainer.cohort.matching import (
    best_column,
    class_folders,
    id_key,
    match_ids,
    short_names,
    subject_in,
)
from trainer.cohort.options import CohortOptions, Names
from trainer.cohort.problems import Problem, counted, examples, set_option
from trainer.cohort.tables import (
    Row,
    Table,
    TableError,
    find_column,
    is_missing,
    parse_number,
    read_table,
)

__all__ = ["Cohort", "CohortOptions", "Entry", "Exclusion", "Names", "cohort_of", "find_cohort"]

DEFAULT_TABLES = ("labels.csv", "labels.tsv", "labels.xlsx", "participants.tsv")
_SUBJECT_COLUMNS = ("subject", "subject id", "participant_id", "participant", "ptid", "patient id")
# Each role's usual column names, best first; they cover BIDS and ADNI's and OASIS's own tables.
USUAL_COLUMNS = {
    "scan": (
        *("scan", "scan id", "file", "file name", "path", "image", "image data id", "image id"),
        *("imageuid", "mri id", *_SUBJECT_COLUMNS, "id"),
    ),
    "label": ("label", "class", "diagnosis", "dx", "group", "research group", "cdr"),
    "subject": (*_SUBJECT_COLUMNS, "patient", "rid"),
    "age": ("age", "age (years)", "age at scan"),
    "sex": ("sex", "gender", "m/f", "ptgender"),
    "site": ("site",),
    "scanner": ("scanner",),
    "split": ("split", "fold"),
}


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
) -> Cohort:
    """`find_cohort` for scans already found. `passed_over` counts the search's other files."""
    table, unused = labels or default_table(data), Counter(passed_over)
    places = (table.resolve(), table.parent.resolve()) if table else ()  # it may be a link
    if table and any(place.is_relative_to(data.resolve()) for place in places):
        unused -= Counter([format_of(table)])
    account = passed_over_sentence(unused)
    if not sources:
        fault = "holds no scans" if data.is_dir() else "is not a folder"
        remedy = "Choose a folder of volumes, DICOM series or pictures."
        return Cohort(problems=[Problem(f"{data} {fault}. {account}".strip(), remedy, fatal=True)])
    found, everything = len(sources), short_names(sources, data)
    if (data / "participants.tsv").is_file() or (data / "dataset_description.json").is_file():
        names = short_names(sources, data)
        bids = [s for s, n in zip(sources, names, strict=True) if re.match(r"sub-.*_T1w\.", n)]
        sources = bids or sources
    if table:
        cohort = label_scans(sources, table, options, data)
    else:
        cohort = _label_by_folder(sources, data, options)
    if others := found - len(sources):
        cohort.notes.append(f"In BIDS but not named T1w, so left out: {counted(others, 'scan')}.")
    if folds and cohort.usable:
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
    kept = {entry.name for entry in cohort.entries}
    cohort.exclusions = [
        Exclusion(n, "It has no usable label.") for n in everything if n not in kept
    ]
    cohort.notes += filter(None, [account])
    return cohort


def default_table(data: Path) -> Path | None:
    return next((data / name for name in DEFAULT_TABLES if (data / name).is_file()), None)


def label_scans(
    sources: Sequence[str], path: Path, options: CohortOptions, root: Path | None = None
) -> Cohort:
    """Match the table at `path` to `sources`. An unreadable table is a fatal problem."""
    cohort = Cohort(table=path)
    named = [name for role in USUAL_COLUMNS if (name := getattr(options, f"{role}_column"))]
    usual = [name for names in USUAL_COLUMNS.values() for name in names]
    try:
        table = read_table(path, [*named, *options.filter, *usual])
    except TableError as error:
        cohort.complain(str(error), "Correct the table, or choose another.", fatal=True)
        return cohort
    cohort.columns = table.columns
    names = short_names(sources, root)
    _choose_columns(cohort, table, options, names)
    wanted = _read_filter(cohort, table, options)
    if not cohort.usable:
        return cohort

    rows, filtered = defaultdict(list), set()
    for row in table.rows:
        key = id_key(row.cells[cohort.roles["scan"]])
        if all(value_key(row.cells[column]) in allowed for column, allowed in wanted.items()):
            rows[key].append(row)
        else:
            filtered.add(key)
    # Rows that the filter drops still claim their scans, which a vaguer ID might otherwise take.
    matches, ambiguous = match_ids([key for key in (*rows, *filtered) if key], names)
    _report_unmatched(cohort, rows, names, matches, ambiguous)
    if dropped := sum(key in filtered and key not in rows for key in matches):
        cohort.notes.append(f"The filter leaves out {counted(dropped, 'scan')}.")
    shares = Counter(matches)
    chosen = _one_row_each(cohort, {key: rows[key] for key in rows if key in shares})
    for source, name, match in zip(sources, names, matches, strict=True):
        if match in chosen:
            entry = _entry(source, name, chosen[match], cohort.roles, shares[match] > 1)
            cohort.entries.append(entry)
    _report_gaps(cohort)
    if not cohort.entries:
        cohort.complain(
            f"No scan has a label in {path.name}.",
            f"Column {cohort.roles['scan']} must hold file or folder names such as {names[0]}, "
            f"and column {cohort.roles['label']} their classes.",
            fatal=True,
        )
    _assign_classes(cohort, options)
    return cohort


def _choose_columns(
    cohort: Cohort, table: Table, options: CohortOptions, names: Sequence[str]
) -> None:
    for role, usual in USUAL_COLUMNS.items():
        named = getattr(options, f"{role}_column")
        found = (find_column(table.columns, name) for name in ([named] if named else usual))
        if present := list(filter(None, found)):
            column = best_column(table, present, names) if role == "scan" else present[0]
            cohort.roles[role] = column
            if column in table.repeated:
                message = f"The table has several columns named {column}, and they differ."
                cohort.complain(message, "Rename or delete all but one.", fatal=True)
        elif named or role in ("scan", "label"):
            cohort.complain(
                f"The table has no column {named or role}. It has: {examples(table.columns, 30)}.",
                f"Name the {role} column with {set_option(f'{role}_column', 'NAME')}.",
                fatal=True,
            )


def _read_filter(cohort: Cohort, table: Table, options: CohortOptions) -> dict[str, set[str]]:
    wanted = {}
    for name, allowed in options.filter.items():
        column = find_column(table.columns, name)
        if column is None:
            message = f"The filter names the column {name}, which the table lacks."
            cohort.complain(message, f"Use one of: {examples(table.columns, 30)}.", fatal=True)
            continue
        wanted[column] = set(map(value_key, allowed))
        present = spellings(row.cells[column] for row in table.rows)
        if absent := [value for value in allowed if value_key(value) not in present]:
            cohort.complain(
                f"No row has {examples(absent)} in column {column}.",
                f"Filter on one of: {examples(sorted(present.values()))}.",
                fatal=len(absent) == len(allowed),
            )
    return wanted


def _report_unmatched(
    cohort: Cohort,
    rows: dict[str, list[Row]],
    names: Sequence[str],
    matches: Sequence[str | None],
    ambiguous: set[str],
) -> None:
    def cite(keys: Iterable[str]) -> list[str]:
        column = cohort.roles["scan"]
        return [f"{r.cells[column] or 'empty'} (line {r.line})" for key in keys for r in rows[key]]

    claimed = {*matches, *ambiguous}
    if lost := cite(key for key in rows if key not in claimed):
        cohort.complain(
            f"No scan was found for {counted(len(lost), 'row')}: {examples(lost)}.",
            "Correct the names or add the scans; until then these rows are ignored. "
            "Leading zeros count: 007 is not 7.",
        )
    if vague := cite(key for key in rows if key in ambiguous):
        cohort.complain(
            f"Several files have the name given in {counted(len(vague), 'row')}: "
            f"{examples(vague)}.",
            "Write each file's folder and extension too; until then these scans are left out.",
        )
    if orphans := [name for name, match in zip(names, matches, strict=True) if match is None]:
        cohort.complain(
            f"The table has no row for {counted(len(orphans), 'scan')}: {examples(orphans)}.",
            "Add rows for them; until then they are left out.",
        )


def _one_row_each(cohort: Cohort, rows: dict[str, list[Row]]) -> dict[str, Row]:
    """The labelled row of each ID, unless there is none or its rows disagree."""
    label, scan = cohort.roles["label"], cohort.roles["scan"]
    chosen, unlabelled, torn = {}, [], []
    for key, group in rows.items():
        labelled = [row for row in group if not is_missing(row.cells[label])]
        if not labelled:
            unlabelled.append(f"{group[0].cells[scan]} (line {group[0].line})")
        elif len({value_key(row.cells[label]) for row in labelled}) > 1:
            lines = examples([str(row.line) for row in labelled], 4)
            torn.append(f"{group[0].cells[scan]} (lines {lines})")
        else:
            chosen[key] = labelled[0]
    if unlabelled:
        cohort.complain(
            f"Column {label} is empty in {counted(len(unlabelled), 'row')}: "
            f"{examples(unlabelled)}.",
            "Fill it in; until then these scans are left out.",
        )
    if torn:
        cohort.complain(
            f"Rows disagree about the label of {counted(len(torn), 'ID')}: {examples(torn)}.",
            f"Keep one row each, filter on a visit with {set_option('filter.COLUMN', 'VALUE')}, "
            "or choose a column that names single scans; until then these scans are left out.",
        )
    return chosen


def _entry(source: str, name: str, row: Row, roles: dict[str, str], shared: bool) -> Entry:
    cell: dict[str, str] = defaultdict(str)
    cell.update({r: row.cells[c] for r, c in roles.items() if not is_missing(row.cells[c])})
    subject = cell["subject"] or subject_in(f"{name} {cell['scan']}") or (shared and cell["scan"])
    age = parse_number(re.sub(r"(?i)\s*(y|yrs?|years?|\+)$", "", cell["age"]))
    sex = {"f": "F", "female": "F", "m": "M", "male": "M"}.get(cell["sex"].casefold(), "")
    known_age = age if age is not None and 0 < age <= 120 else None
    return Entry(
        source,
        name,
        cell["label"],
        subject or None,
        known_age,
        sex,
        row.cells,
        "",
        cell["site"],
        cell["scanner"],
        cell["split"],
    )


def _report_gaps(cohort: Cohort) -> None:
    if column := cohort.roles.get("age"):
        cells = [(entry.row[column], entry.name) for entry in cohort.entries if entry.age is None]
        if odd := [f"{text} ({name})" for text, name in cells if not is_missing(text)]:
            message = f"Column {column} holds values that are not ages: {examples(odd)}."
            cohort.complain(message, "Give ages in years; until then these count as unknown.")
    nameless = [entry.name for entry in cohort.entries if not entry.subject]
    if "subject" in cohort.roles and nameless:
        cohort.complain(
            f"No subject is given for {counted(len(nameless), 'scan')}: {examples(nameless)}.",
            "Fill in the subjects; until then these scans are told apart by their images.",
        )


def _label_by_folder(sources: Sequence[str], data: Path, options: CohortOptions) -> Cohort:
    cohort = Cohort()
    names = short_names(sources, data)
    paths, pooled = class_folders(sources, names)
    if pooled:
        cohort.notes.append(
            "The given train and test folders are pooled and split again by subject: "
            "such splits often put one person on both sides."
        )
    for source, name, path in zip(sources, names, paths, strict=True):
        if path:
            label, folder = path[0], "".join(path[1:2])
            folder = f"{label}/{folder}" if folder.isdigit() else folder  # each class counts from 1
            cohort.entries.append(Entry(source, name, label, subject_in(name) or folder or None))
    if any(entry.subject and not subject_in(entry.name) for entry in cohort.entries):
        cohort.notes.append("Each folder inside a class's folder is taken as one subject.")
    if loose := [name for name, path in zip(names, paths, strict=True) if not path]:
        cohort.complain(
            f"No class folder holds {counted(len(loose), 'scan')}: {examples(loose)}.",
            "Move them into one; until then they are left out.",
        )
    if options.filter:
        cohort.complain("A filter needs a label table.", "Give one, or drop the filter.", True)
    _assign_classes(cohort, options)
    if not cohort.values or len(cohort.classes) > 2 * MAX_CLASSES:
        remedy = (
            "Give a label table with the columns scan and label, or save one in the folder as "
            "labels.csv, or sort the scans into one folder a class."
        )
        return Cohort(problems=[Problem(f"{data} has no labels.", remedy, fatal=True)])
    return cohort


def _assign_classes(cohort: Cohort, options: CohortOptions) -> None:
    """Replace each entry's label value by its class, and drop those outside `options.classes`."""
    spelled = spellings(entry.label for entry in cohort.entries)
    values = [spelled[value_key(entry.label)] for entry in cohort.entries]
    counts = Counter(values)
    cohort.values = {value: counts[value] for value in order_classes(counts)}
    class_of = map_values(counts, options.label_map, options.classes)
    present = set(class_of.values())
    merged = {value_key(value) for value in options.label_map}
    asked = [name for name in options.classes if name in present or value_key(name) not in merged]
    cohort.classes = tuple(dict.fromkeys(asked)) or order_classes(present)
    named = have_order(cohort.classes, cohort.roles.get("label", ""))
    cohort.in_order = named if options.in_order is None else options.in_order
    people = {id_key(name): name for name in sorted(e.subject or "" for e in cohort.entries)[::-1]}
    entries = [
        replace(entry, label=class_of[value], subject=people[id_key(entry.subject or "")] or None)
        for entry, value in zip(cohort.entries, values, strict=True)
    ]
    cohort.entries = [entry for entry in entries if entry.label in cohort.classes]
    cohort.other_classes = [entry for entry in entries if entry.label not in cohort.classes]
    if others := order_classes(present - set(cohort.classes)):
        dropped = counted(len(cohort.other_classes), "scan")
        cohort.notes.append(f"Not among the classes, so left out: {examples(others)} ({dropped}).")
