"""Labels from a table, with all that is wrong with it."""

from collections.abc import Sequence
from pathlib import Path

from ad_viewer.runtime.words import counted
from trainer.cohort.bids import read_with_sessions
from trainer.cohort.entries import Cohort
from trainer.cohort.options import CohortOptions
from trainer.cohort.problems import examples, set_option
from trainer.cohort.rows.columns import (
    choose_columns,
    could_label,
    expected_names,
    read_filter,
)
from trainer.cohort.rows.linking import Linker
from trainer.cohort.tables import SheetError, Table, TableError, is_missing, read_table
from trainer.cohort.visits.joining import Link, VisitRow
from trainer.cohort.visits.origins import Origins


def label_by_table(
    cohort: Cohort, path: Path, scans: dict[str, str], options: CohortOptions, origins: Origins
) -> None:
    """`scans` are names by source. An unreadable table is a fatal problem."""
    if not (table := _read(cohort, path, options)):
        return
    names = list(scans.values())
    choose_columns(cohort, table, options, names)
    wanted = read_filter(cohort, table, options)
    if not cohort.usable:
        return
    linker = Linker(cohort, table, options, wanted)
    _report_links(cohort, linker.label(scans, origins), options.window_days)
    _report_dates(cohort, linker.rows)
    _report_gaps(cohort)
    if not cohort.entries and cohort.usable:
        cohort.complain(
            f"No scan has a label in {path.name}.",
            f"Column {cohort.roles['scan']} must hold file or folder names such as {names[0]}, "
            f"and column {cohort.roles['label']} their classes. Other problems may say more.",
            fatal=True,
        )


def _read(cohort: Cohort, path: Path, options: CohortOptions) -> Table | None:
    expected = expected_names(options)
    try:
        table = read_with_sessions(path, expected) or read_table(
            path, expected, options.sheet, lambda header: could_label(header, options)
        )
    except SheetError as error:
        cohort.sheets = error.sheets
        cohort.complain(str(error), f"Choose the sheet with {set_option('sheet', 'NAME')}.", True)
        return None
    except TableError as error:
        cohort.complain(str(error), "Correct the table, or choose another.", fatal=True)
        return None
    cohort.columns, cohort.sheets, cohort.sheet = table.columns, table.sheets, table.sheet
    if len(table.sheets) > 1:
        cohort.notes.append(f"The labels are from the sheet {table.sheet}.")
    return table


def _report_links(cohort: Cohort, links: Sequence[Link], window: int) -> None:
    if gaps := [abs(link.gap) for link in links if link.gap is not None]:
        cohort.notes.append(
            f"Joined to a visit within {counted(window, 'day')}: {counted(len(gaps), 'scan')}. "
            f"The longest gap is {counted(max(gaps), 'day')}."
        )
    if assumed := sum(link.assumed for link in links):
        cohort.notes.append(
            f"Nothing gives the visit of {counted(assumed, 'scan')}. Each has the label that all "
            "of its subject's remaining rows share, and an age only if they share that too."
        )


def _report_dates(cohort: Cohort, rows: Sequence[VisitRow]) -> None:
    if column := cohort.roles.get("date"):
        undated = (
            r.row for r in rows if not (r.when.date or r.when.unclear) and r.when.day is None
        )
        if odd := [
            f"{r.cells[column]} ({r.place})" for r in undated if not is_missing(r.cells[column])
        ]:
            message = f"Column {column} holds values that are not dates: {examples(odd, 4)}."
            cohort.complain(message, "Write them as 2024-01-31; until then they count as unknown.")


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
