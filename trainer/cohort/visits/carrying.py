"""Cells that a table carries over from the first visit: such an age grows, such a label lapses."""

import re
from collections.abc import Mapping, Sequence

from ad_viewer.imaging.identity import DAYS_A_YEAR
from trainer.cohort.tables import Table, find_column, name_key, parse_number
from trainer.cohort.visits.joining import VisitRow
from trainer.cohort.visits.when import at_first_visit

_PER_YEAR = {"years_bl": 1, "years since baseline": 1, "month_bl": 12, "months since baseline": 12}
_OF_BASELINE = re.compile(r"[\W_](bl|sc)$|^bl[\W_]|baseline|entry|enrol", re.IGNORECASE)
_MOSTLY = 0.9

People = Sequence[Sequence[VisitRow]]


def parse_age(text: str) -> float | None:
    age = parse_number(re.sub(r"(?i)\s*(y|yrs?|years?|\+)$", "", text))
    return age if age is not None and 0 < age <= 120 else None


def is_of_baseline(column: str) -> bool:
    return bool(_OF_BASELINE.search(column))


def mark_earlier_labels(people: People, column: str) -> None:
    by_name = is_of_baseline(column)
    for rows in people:
        if by_name or any(column in row.row.inherited for row in rows):
            for row, first in zip(rows, _first(rows), strict=True):
                carried = by_name or column in row.row.inherited
                later = not first or (by_name and row.when.is_follow_up)
                row.label_is_earlier = carried and later


def set_ages(people: People, table: Table, column: str) -> str:
    """Give each row the age at its own visit. Returns a note, if that is not the cell's."""
    since = {c: n for name, n in _PER_YEAR.items() if (c := find_column(table.columns, name))}
    for rows in people:
        for row in rows:
            row.age = parse_age(row.row.cells[column])
    years = [_years_since_first(rows, since) for rows in people]
    carried = is_of_baseline(column) or (
        not re.search("scan|visit|mri|exam", name_key(column))
        and _stands_still(people, years, bool(since))
    )
    changed = False
    for rows, passed in zip(people, years, strict=True):
        for row, time, first in zip(rows, passed, _first(rows), strict=True):
            if row.age and time != 0 and (carried or (column in row.row.inherited and not first)):
                row.age, changed = None if time is None else round(row.age + time, 2), True
    if not changed:
        return ""
    added = next(iter(since), "the time since, where that is known,")
    return f"Column {column} is the age at the first visit, so {added} is added to it."


def _first(rows: Sequence[VisitRow]) -> list[bool]:
    return at_first_visit([row.when for row in rows]) or [False] * len(rows)


def _years_since_first(rows: Sequence[VisitRow], since: Mapping[str, int]) -> list[float | None]:
    first = _first(rows)
    start = next((r.when for r, is_first in zip(rows, first, strict=True) if is_first), None)

    def years(row: VisitRow, is_first: bool) -> float | None:
        when = row.when
        for column, per_year in since.items():
            if (number := parse_number(row.row.cells[column])) is not None:
                return number / per_year
        if when.day is not None:
            return when.day / DAYS_A_YEAR
        if is_first and not when.is_follow_up:
            return 0
        if start and not start.is_follow_up and (days := when.days_after(start)) is not None:
            return days / DAYS_A_YEAR
        if when.session and when.session.scheme == "month":
            return when.session.number / 12
        return None

    return list(map(years, rows, first))


def _stands_still(people: People, years: Sequence[Sequence[float | None]], default: bool) -> bool:
    """Whether people keep their age while years pass. `default` is for a table that cannot show."""
    still = []
    for rows, passed in zip(people, years, strict=True):
        times = [time for row, time in zip(rows, passed, strict=True) if row.age]
        known = [time for time in times if time is not None]
        ages = {row.age for row in rows if row.age}
        if len(ages) > 1 or (len(times) > 1 and (known != times or max(known) - min(known) >= 1)):
            still.append(len(ages) == 1)
    return sum(still) >= _MOSTLY * len(still) if still else default
