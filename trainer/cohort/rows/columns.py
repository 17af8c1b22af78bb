"""What each column of a label table is for."""

from collections.abc import Iterable, Sequence

from trainer.cohort.classes import spellings, value_key
from trainer.cohort.entries import Cohort
from trainer.cohort.matching import best_column
from trainer.cohort.options import CohortOptions
from trainer.cohort.problems import examples, set_option
from trainer.cohort.tables import Table, find_column, name_key

NO_COLUMN = "none"  # as an option's value: the table has no such column, whatever it seems
REQUIRED = ("scan", "label")
_PEOPLE = (
    *("subject", "subject id", "participant_id", "participant", "ptid", "patient id"),
    "oasisid",
)
# Each role's usual column names, best first; they cover BIDS and ADNI's and OASIS's own tables.
USUAL_COLUMNS = {
    "scan": (
        *("scan", "scan id", "file", "file name", "path", "image", "image data id", "image id"),
        *("imageuid", "mri id", *_PEOPLE, "id", "patient", "rid"),
    ),
    "label": ("label", "class", "diagnosis", "dx", "group", "research group", "cdr", "cdrtot"),
    "subject": (*_PEOPLE, "patient", "rid"),
    "age": (
        *("age", "age (years)", "age at scan", "age at visit", "age at mri"),
        *("age_bl", "baseline age", "age at baseline", "age at entry"),
    ),
    "sex": ("sex", "gender", "m/f", "ptgender"),
    "session": (
        *("session_id", "session", "ses", "viscode2", "viscode", "visit", "visit id", "visit code"),
        *("visit name", "visit number", "event id", "timepoint", "wave", "month"),
        *("oasis_session_label", "adrc_adrcclinicaldata id"),
    ),
    "date": (
        *("examdate", "visit date", "date of visit", "visdate", "assessment date", "scan date"),
        *("mri date", "study date", "session date", "acq date", "acq_time", "date"),
        *("days_to_visit", "days since baseline", "days from baseline", "days"),
    ),
    "site": ("site", "site id", "site name", "centre", "center", "institution", "hospital"),
    "scanner": ("scanner", "scanner id", "scanner name", "scanner model", "manufacturer", "vendor"),
    "split": ("split", "fold"),
}


def _names(role: str, options: CohortOptions) -> Sequence[str]:
    named = getattr(options, f"{role}_column")
    return [named] if named else USUAL_COLUMNS[role]


def expected_names(options: CohortOptions) -> list[str]:
    named = (name for role in USUAL_COLUMNS for name in _names(role, options))
    return [*named, *options.filter, *(name for names in USUAL_COLUMNS.values() for name in names)]


def could_label(header: Iterable[str], options: CohortOptions) -> bool:
    keys = set(map(name_key, header))
    return all(keys.intersection(map(name_key, _names(role, options))) for role in REQUIRED)


def names_people(column: str, cohort: Cohort) -> bool:
    return column == cohort.roles.get("subject") or name_key(column) == "id"


def choose_columns(
    cohort: Cohort, table: Table, options: CohortOptions, scans: Sequence[str]
) -> None:
    inherited = frozenset().union(*(row.inherited for row in table.rows))
    for role in USUAL_COLUMNS:
        named = getattr(options, f"{role}_column")
        found = (find_column(table.columns, name) for name in _names(role, options))
        if present := list(filter(None, found)):
            own = min(present, key=inherited.__contains__)  # a visit's own cell comes first
            column = best_column(table, present, scans) if role == "scan" else own
            cohort.roles[role] = column
            if column in table.repeated:
                message = f"The table has several columns named {column}, and they differ."
                cohort.complain(message, "Rename or delete all but one.", fatal=True)
        elif role in REQUIRED or (named and named.casefold() != NO_COLUMN):
            cohort.complain(
                f"The table has no column {named or role}. It has: {examples(table.columns, 30)}.",
                f"Name the {role} column with {set_option(f'{role}_column', 'NAME')}.",
                fatal=True,
            )


def read_filter(cohort: Cohort, table: Table, options: CohortOptions) -> dict[str, set[str]]:
    """The `value_key`s that each column must have."""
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
