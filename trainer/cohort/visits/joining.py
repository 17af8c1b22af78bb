"""Which of one person's rows is of the visit at which each of their scans was taken."""

from collections.abc import Sequence
from dataclasses import dataclass

from ad_viewer.runtime.words import counted
from trainer.cohort.causes import Cause, Miss
from trainer.cohort.problems import examples
from trainer.cohort.tables import Row
from trainer.cohort.visits.naming import BASELINE, SCREENING, Session
from trainer.cohort.visits.when import SAME_VISIT_DAYS, When, at_first_visit, is_one_visit


@dataclass(eq=False)
class VisitRow:
    row: Row
    when: When
    label: str  # its `value_key`; empty if there is none
    kept: bool  # by the filter
    age: float | None = None  # at this visit
    label_is_earlier: bool = False  # the row only repeats the first visit's label


@dataclass(frozen=True)
class Link:
    rows: Sequence[VisitRow]
    gap: int | None = None  # days from the row's visit to the scan
    assumed: bool = False  # the table has visits, but nothing says which the scan is of
    later: bool = False  # the row is of the first visit, and the scan is not


@dataclass(frozen=True)
class Rules:
    """What holds for the whole cohort."""

    window: int
    visit_is_filtered: bool  # the user has said which visit is wanted
    openings: frozenset[Session]  # the names that the first visit goes by, on either side
    follow_ups: frozenset[Session]  # those of the scans that are known to be later visits

    @classmethod
    def of(
        cls, people: Sequence[Sequence[When]], rows: set[Session], window: int, filtered: bool
    ) -> "Rules":
        """`people` holds each person's scans, and `rows` the table's visits."""
        scans = {when.session for whens in people for when in whens if when.session}
        counts = [{s for s in side if s.scheme == "count"} for side in (scans, rows)]
        openings = {BASELINE, SCREENING}
        if not all(counts):  # one side counts visits, and the other names them
            openings |= {min(side) for side in counts if side and min(side).number <= 1}
        later = set()
        if not all(map(is_one_visit, people)):
            later = {session for session in scans if session.is_follow_up}
            later |= {s for s in counts[0] if min(counts[0]).number <= 1 and s > min(counts[0])}
        return cls(window, filtered, frozenset(openings), frozenset(later))


def join_person(scans: Sequence[When], rows: Sequence[VisitRow], rules: Rules) -> list[Link | Miss]:
    placed = {scan: _place(scan, rows, rules) for scan in set(scans)}
    if not any(placed.values()):
        return _without_comparing(scans, rows, rules)
    nearest: dict[VisitRow, int] = {}
    for link in placed.values():
        if isinstance(link, Link) and link.gap is not None:
            nearest[link.rows[0]] = min(link.gap, nearest.get(link.rows[0], link.gap), key=abs)

    def outcome(scan: When) -> Link | Miss:
        link = placed[scan] or _unplaced(scan, rows)
        if isinstance(link, Link) and link.gap is not None:
            visit = link.rows[0].when
            apart = abs(link.gap - nearest[link.rows[0]]) > SAME_VISIT_DAYS
            # A named visit has one sitting in the scanner. Another is of a visit without a row.
            if apart and visit.session and visit.session != scan.session:
                return Miss(Cause.NO_VISIT, f"{scan}; a nearer scan is that of {visit}")
        return link

    return list(map(outcome, scans))


def _place(scan: When, rows: Sequence[VisitRow], rules: Rules) -> Link | Miss | None:
    """By the visit's name, or else the nearest date. None where neither can be compared."""
    named = [row for row in rows if scan.session and row.when.session == scan.session]
    if not named and (scan.date or scan.unclear):
        dated = [row.when for row in rows if row.when.date or row.when.unclear]
        if dated and (unclear := [when.unclear for when in (scan, *dated) if when.unclear]):
            return Miss(Cause.UNCLEAR_DATE, unclear[0])
    gaps = {row: gap for row in named or rows if (gap := scan.days_after(row.when)) is not None}
    if gaps:
        return _nearest(scan, gaps, rules)
    if named:
        return Link(named)
    if not (scan.session and any(row.when.session for row in rows)):
        return None
    if scan.session in rules.openings:
        for opening in sorted(rules.openings, reverse=True):
            if alike := [row for row in rows if row.when.session == opening]:
                return Link(alike)
    return Miss(Cause.NO_VISIT, f"{scan}; the table has {_visits(rows)}")


def _nearest(scan: When, gaps: dict[VisitRow, int], rules: Rules) -> Link | Miss:
    """Rows without a label, and those that the filter drops, still claim their scans."""
    least = min(map(abs, gaps.values()))
    near = [row for row, gap in gaps.items() if abs(gap) == least]
    if least > rules.window:
        return Miss(Cause.FAR, f"the nearest, {near[0].row.place}, is {counted(least, 'day')} away")
    if len({gaps[row] for row in near}) > 1 and len({(row.label, row.kept) for row in near}) > 1:
        return Miss(Cause.TIE, f"{_visits(near)}, each {counted(least, 'day')} away")
    gap = max(gaps[row] for row in near)  # of two that agree, the earlier
    near = [row for row in near if gaps[row] == gap]
    own, its = scan.session, near[0].when.session
    scheduled = own and its and own.scheme == its.scheme == "month"
    if scheduled and own != its and not rules.openings.issuperset((own, its)):
        return Miss(Cause.NO_VISIT, f"{scan}; the nearest row is of {near[0].when}")
    return Link(near, gap)


def _without_comparing(
    scans: Sequence[When], rows: Sequence[VisitRow], rules: Rules
) -> list[Link | Miss]:
    """A person's only row is of their first visit. Of several, nothing says which is meant."""
    whens, one_sitting = [row.when for row in rows], is_one_visit(scans)
    kept = [row for row in rows if row.kept]
    if not kept:
        return [Link(rows)] * len(scans)
    if rules.visit_is_filtered and not one_sitting:
        opening = zip(rows, at_first_visit(whens) or (), strict=False)
        if kept == [row for row, is_first in opening if is_first]:
            rows, whens = kept, [row.when for row in kept]
    if not is_one_visit(whens):
        if rules.visit_is_filtered and one_sitting and (len(scans) == 1 or all(scans)):
            rows = kept
        agree = len({(row.label, row.kept) for row in rows if row.label}) < 2
        if one_sitting and agree:
            return [Link(rows, assumed=True)] * len(scans)
        return [_unplaced(scan, rows) for scan in scans]
    first = at_first_visit(scans)
    several_rows = len({(row.label, row.age, row.kept) for row in rows}) > 1
    if not one_sitting and (several_rows or any(when.is_follow_up for when in whens)):
        return [_unplaced(scan, rows) for scan in scans]
    return [
        Link(rows, later=not is_first or scan.session in rules.follow_ups)
        for scan, is_first in zip(scans, first or [False] * len(scans), strict=True)
    ]


def _unplaced(scan: When, rows: Sequence[VisitRow]) -> Miss:
    own = f"the scan is of {scan}" if scan else "the scan has no visit or date"
    return Miss(Cause.UNPLACED, f"{own}, and the table has {_visits(rows)}")


def _visits(rows: Sequence[VisitRow]) -> str:
    return examples(list(dict.fromkeys(str(row.when) or row.row.place for row in rows)), 4)
