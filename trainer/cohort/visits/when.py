"""When a scan was taken, or a row's visit took place, as far as either says."""

import datetime
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from trainer.cohort.matching import without_extension
from trainer.cohort.tables import Row, is_missing, parse_number
from trainer.cohort.visits.dates import IN_PATH, read_dates
from trainer.cohort.visits.naming import (
    BASELINE,
    SCREENING,
    Session,
    day_in,
    session_in,
    session_of,
    without_id,
)

SAME_VISIT_DAYS = 30  # a repeat within this is not another visit
_SERIES_NUMBER = re.compile(r"(/\d{1,3})?(#[\d.]+(@\w+)?)?$")  # of a DICOM folder: not a visit
_MOST_DAYS = 30_000  # a larger number is a date
_NOT_OF_THE_SCAN = re.compile("export|download|backup|copy|convert|processed", re.IGNORECASE)


@dataclass(frozen=True)
class When:
    name: str = ""  # the visit's, as written
    session: Session | None = None
    date: datetime.date | None = None
    day: int | None = None  # since entering the study
    unclear: str = ""  # a date whose day and month could be either way round

    def __bool__(self) -> bool:
        return bool(self.session or self.date or self.unclear) or self.day is not None

    def __str__(self) -> str:
        day = "" if self.day is None else f"day {self.day}"
        return self.name or str(self.date or self.unclear or day)

    @property
    def is_follow_up(self) -> bool:
        return bool(self.session and self.session.is_follow_up)

    def days_after(self, other: "When") -> int | None:
        if self.date and other.date:
            return (self.date - other.date).days
        return None if self.day is None or other.day is None else self.day - other.day


def of_rows(rows: Sequence[Row], roles: Mapping[str, str], order: str | None) -> list[When]:
    """The date column may hold dates, or days since entering the study."""

    def cells(role: str) -> list[str]:
        texts = (row.cells[roles[role]] if role in roles else "" for row in rows)
        return ["" if is_missing(text) else text for text in texts]

    names, texts = cells("session"), cells("date")
    in_days = bool(re.search("day|delay", roles.get("date", ""), re.IGNORECASE))
    whens = []
    written = [text or _date_in(name) for name, text in zip(names, texts, strict=True)]
    days = [_days(text) if in_days else None for text in texts]
    dates = read_dates((t for t, day in zip(written, days, strict=True) if day is None), order)
    for name, text, day in zip(names, written, days, strict=True):
        since = day_in(name) if day is None else round(day)
        whens.append(_when(name, roles.get("session", ""), text, dates, since))
    return whens


def of_scans(
    names: Sequence[str],
    keys: Sequence[str],
    recorded: Sequence[datetime.date | None],
    known: Collection[Session],
    order: str | None,
) -> list[When]:
    """`keys` are the scans' IDs, `recorded` their headers' dates and `known` the table's visits."""
    stems = [
        _SERIES_NUMBER.sub("", stem) if stem == name else stem
        for name, stem in zip(names, map(without_extension, names), strict=True)
    ]
    paths = [without_id(stem, key) for stem, key in zip(stems, keys, strict=True)]
    written = list(map(_date_in, paths))
    dummy = len(set(filter(None, recorded))) == 1 and len(set(filter(None, written))) > 1
    written = [
        str((text or day if dummy else day or text) or "")
        for day, text in zip(recorded, written, strict=True)
    ]
    dates = read_dates(written, order)
    return [
        _when(session_in(stem, key, known), "", text, dates, day_in(path))
        for stem, key, path, text in zip(stems, keys, paths, written, strict=True)
    ]


def _when(
    name: str, unit: str, text: str, dates: Mapping[str, datetime.date | None], day: int | None
) -> When:
    timed = day_in(name) is not None or read_dates([_date_in(name)], None)
    unclear = text if text in dates and not dates[text] else ""
    return When(name, None if timed else session_of(name, unit), dates.get(text), day, unclear)


def _date_in(path: str) -> str:
    """The deepest folder's comes before the file's, which may say when it was processed."""
    folders, _, file = path.rpartition("/")
    kept = "/".join(part for part in folders.split("/") if not _NOT_OF_THE_SCAN.search(part))
    found = [*IN_PATH.finditer(f"{kept}/")][-1:] or [*IN_PATH.finditer(file)][:1]
    return found[0][0] if found else ""


def at_first_visit(whens: Sequence[When]) -> list[bool] | None:
    """Which of one person's scans or rows are of their first visit; None if there is no telling."""
    marked = set(filter(None, whens))
    first = _earliest(marked)
    if first is None:
        return None
    if not all(whens) and marked and all(when.is_follow_up for when in marked):
        return [not when for when in whens]
    return [when in first if when else first == marked for when in whens]


def is_one_visit(whens: Sequence[When]) -> bool:
    return all(at_first_visit(whens) or [False])


def _earliest(whens: set[When]) -> set[When] | None:
    """Both the dates and the names must say so, as anonymisers may give all scans one date."""
    if len(whens) < 2:
        return whens
    found = [first for first in (_by_date(whens), _by_name(whens)) if first]
    return (set.intersection(*found) or None) if found else None


def _by_date(whens: set[When]) -> set[When]:
    some = next(iter(whens))
    days = {when: day for when in whens if (day := when.days_after(some)) is not None}
    if len(days) < len(whens):
        return set()
    last = min(days.values()) + SAME_VISIT_DAYS
    return {when for when in whens if days[when] <= last}


def _by_name(whens: set[When]) -> set[When]:
    sessions = {when.session for when in whens if when.session}
    if not all(when.session for when in whens):
        return set()
    opening = sessions & {BASELINE, SCREENING}
    if not opening and len({session.scheme for session in sessions}) == 1:
        opening = {min(sessions)}
    return {when for when in whens if when.session in opening}


def _days(text: str) -> float | None:
    """1,461 and 1.461 are four years: nobody counts days to three decimals."""
    if re.fullmatch(r"-?[1-9]\d?[,.' ]\d{3}([.,]0+)?", text):
        text = re.sub(r"[,.' ]", "", text, count=1)
    days = parse_number(text)
    return days if days is not None and abs(days) < _MOST_DAYS else None
