"""A cohort as plain data: the scans that are in it, those that are not, and why."""

from dataclasses import dataclass, field
from pathlib import Path

from trainer.cohort.problems import Problem


@dataclass(frozen=True)
class Entry:
    source: str  # for `read_scan`
    name: str  # its path within the cohort's folder
    label: str
    subject: str | None = None
    age: float | None = None
    sex: str = ""  # "F", "M" or unknown
    row: dict[str, str] = field(default_factory=dict)
    session: str = ""  # the visit's name or date. This and the rest are empty where unknown.
    site: str = ""
    scanner: str = ""
    split: str = ""  # the cell of the table's split or fold column, as written
    place: str = ""  # of its row, such as "line 4"
    gap: int | None = None  # days from its row's visit to the scan


@dataclass(frozen=True)
class Exclusion:
    name: str  # the scan's path within the cohort's folder
    reason: str  # a sentence


@dataclass
class Cohort:
    classes: tuple[str, ...] = ()
    entries: list[Entry] = field(default_factory=list)
    other_classes: list[Entry] = field(default_factory=list)  # labelled, but left out
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    table: Path | None = None
    sheets: tuple[str, ...] = ()  # of a workbook
    sheet: str = ""  # the one used
    columns: tuple[str, ...] = ()  # all of the table's
    roles: dict[str, str] = field(default_factory=dict)  # "scan", "label"... -> the column used
    values: dict[str, int] = field(default_factory=dict)  # scans for each label value, unmapped
    codes: tuple[str, ...] = ()  # the values that look like codes for a missing label
    exclusions: list[Exclusion] = field(default_factory=list)  # each scan that is not an entry
    in_order: bool = True  # whether the classes are stages of one decline, mildest first

    @property
    def usable(self) -> bool:
        return not any(problem.fatal for problem in self.problems)

    def complain(self, message: str, remedy: str, fatal: bool = False) -> None:
        self.problems.append(Problem(message, remedy, fatal))

    def exclude(self, name: str, reason: str) -> None:
        self.exclusions.append(Exclusion(name, reason))
