"""What BIDS adds to a folder of scans: which are T1s, and tables that lie in several files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trainer.cohort.matching import id_key
from trainer.cohort.tables import Row, Table, find_column, name_key, read_table

PARTICIPANTS = "participants.tsv"
_PERSON, _SESSION = "participant_id", "session_id"
_NOT_MAGNITUDE = re.compile(r"(?<![a-z])part-(phase|real|imag)(?![a-z])", re.IGNORECASE)


def is_root(folder: Path) -> bool:
    return (folder / PARTICIPANTS).is_file() or (folder / "dataset_description.json").is_file()


def why_unfit(names: Sequence[str], data: Path) -> list[str]:
    """For each scan, why its name keeps it out of a cohort; empty if it does not."""
    raw_t1 = [bool(re.match(r"sub-.*_T1w\.", name)) for name in names]
    strict = is_root(data) and any(raw_t1)

    def reason(name: str, is_t1: bool) -> str:
        if strict and not is_t1:
            return "In BIDS but not named T1w"
        return "Not a magnitude image" if _NOT_MAGNITUDE.search(name) else ""

    return list(map(reason, names, raw_t1))


def session_files(root: Path) -> list[Path]:
    return [*root.glob("sessions.tsv"), *sorted(root.glob("sub-*/sub-*_sessions.tsv"))]


def read_with_sessions(path: Path, expected: Sequence[str]) -> Table | None:
    """participants.tsv and the sessions files as one table, with a row for each visit.

    None unless `path` is one of these, and there are sessions files to add.
    """
    root = path.parent.parent if path.name.endswith("_sessions.tsv") else path.parent
    files = session_files(root)
    if not files or path not in (root / PARTICIPANTS, *files):
        return None
    people = Table((_PERSON,), (), frozenset())
    if (root / PARTICIPANTS).is_file():
        people = read_table(root / PARTICIPANTS, expected)
    person = find_column(people.columns, _PERSON)
    if not person or find_column(people.columns, _SESSION):  # it has a row a visit already
        return None
    columns, repeated = {name_key(name): name for name in people.columns}, people.repeated
    visits: dict[str, list[Row]] = defaultdict(list)
    for file in files:
        table = read_table(file, expected)
        repeated |= table.repeated
        for row in table.rows:
            cells = {columns.setdefault(name_key(c), c): cell for c, cell in row.cells.items()}
            owner = cells.setdefault(person, file.parent.name)
            visits[id_key(owner)].append(Row(row.line, cells, file.name))
    blank, rows = dict.fromkeys(columns.values(), ""), []
    listed = {id_key(row.cells[person]) for row in people.rows}
    for row in people.rows:
        own = visits.get(id_key(row.cells[person]))
        rows += [_merged(row, visit, blank) for visit in own or ()]
        rows += [] if own else [Row(row.line, blank | row.cells, PARTICIPANTS)]
    rest = (row for key, own in visits.items() if key not in listed for row in own)
    rows += [replace(row, cells=blank | row.cells) for row in rest]
    return Table(tuple(blank), tuple(rows), repeated)


def _merged(person: Row, visit: Row, blank: dict[str, str]) -> Row:
    inherited = frozenset(person.cells.keys() - visit.cells.keys())
    return replace(visit, cells=blank | person.cells | visit.cells, inherited=inherited)
