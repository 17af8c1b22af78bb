"""Each scan gets the row of its own subject and visit, or the reason why it gets none."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ad_viewer.runtime.words import counted
from trainer.cohort.causes import Cause, Miss, leave_out
from trainer.cohort.classes import value_key
from trainer.cohort.entries import Cohort, Entry
from trainer.cohort.matching import Match, id_key, match_ids, subject_in
from trainer.cohort.options import CohortOptions
from trainer.cohort.problems import examples
from trainer.cohort.rows.columns import names_people
from trainer.cohort.tables import Table, find_column, is_missing
from trainer.cohort.visits.carrying import is_of_baseline, mark_earlier_labels, parse_age, set_ages
from trainer.cohort.visits.joining import Link, Rules, VisitRow, join_person
from trainer.cohort.visits.origins import Origins
from trainer.cohort.visits.when import When, is_one_visit, of_rows, of_scans

_SEXES = {"f": "F", "female": "F", "m": "M", "male": "M"}

Rows = dict[str, list[VisitRow]]  # by `id_key`


class Linker:
    """Rows that the filter drops still claim their scans, which another row might take."""

    def __init__(
        self, cohort: Cohort, table: Table, options: CohortOptions, wanted: dict[str, set[str]]
    ) -> None:
        roles = cohort.roles
        self._cohort, self._roles, self._options = cohort, roles, options
        self._visit_is_filtered = any(roles.get(role) in wanted for role in ("session", "date"))
        whens = of_rows(table.rows, roles, options.date_order)
        self.rows = [
            VisitRow(
                row,
                when,
                "" if is_missing(label := row.cells[roles["label"]]) else value_key(label),
                all(value_key(row.cells[column]) in allowed for column, allowed in wanted.items()),
            )
            for row, when in zip(table.rows, whens, strict=True)
        ]
        self._sessions = {when.session for when in whens if when.session}
        people = [
            part
            for key, rows in self._by(roles.get("subject", roles["scan"])).items()
            for part in ([[row] for row in rows] if is_missing(key) else [rows])
        ]
        mark_earlier_labels(people, roles["label"])
        if "age" in roles:
            cohort.notes += filter(None, [set_ages(people, table, roles["age"])])

    def label(self, scans: Mapping[str, str], origins: Origins) -> list[Link]:
        """Fill the cohort from `scans`, which are names by source. Returns the entries' links."""
        images = self._listed_images(scans)
        matches, rows = self._match(scans, self._roles["subject" if images else "scan"])
        found = of_scans(
            [scans[source] for source in matches],
            [match.key for match in matches.values()],
            [origins.of(source).date for source in matches],
            self._sessions,
            self._options.date_order,
        )
        whens = dict(zip(matches, found, strict=True))
        groups = defaultdict(list)
        for source, match in matches.items():
            groups[match.key].append(source)
        shared = {source for sources in groups.values() if len(sources) > 1 for source in sources}
        outcomes = self._join(groups, matches, whens, rows) | images
        misses, links = [], []
        for source, name in scans.items():
            outcome, when = outcomes.get(source, Miss(Cause.NO_ROW)), whens.get(source, When())
            if isinstance(outcome, Link):
                outcome = self._usable(outcome, when)
            if isinstance(outcome, Miss):
                misses.append((name, outcome))
            else:
                links.append(outcome)
                entry = self._entry(source, name, outcome, when, source in shared)
                self._cohort.entries.append(entry)
        leave_out(self._cohort, misses, self._options.window_days)
        return links

    def _by(self, column: str) -> Rows:
        rows = defaultdict(list)
        for row in self.rows:
            rows[id_key(row.row.cells[column])].append(row)
        return dict(rows)

    def _listed_images(self, scans: Mapping[str, str]) -> dict[str, Link]:
        """ADNIMERGE lists one processed image a visit. Its subjects and dates find the others."""
        column = find_column(self._cohort.columns, "imageuid")
        if not column or self._options.scan_column or not {"subject", "date"} <= self._roles.keys():
            return {}
        rows = self._by(column)
        found = zip(scans, match_ids(filter(None, rows), list(scans.values())), strict=True)
        return {source: Link(rows[m.key]) for source, m in found if m and not m.doubtful}

    def _match(self, scans: Mapping[str, str], column: str) -> tuple[dict[str, Match], Rows]:
        rows = self._by(column)
        people = names_people(column, self._cohort) or not all(
            is_one_visit([row.when for row in own]) for key, own in rows.items() if key
        )
        found = match_ids(filter(None, rows), list(scans.values()), people)
        claimed = {match.key for match in found if match}
        lost = [
            row.row for key, own in rows.items() if key not in claimed for row in own if row.kept
        ]
        if lost:
            cited = [f"{row.cells[column] or 'empty'} ({row.place})" for row in lost]
            self._cohort.complain(
                f"No scan was found for {counted(len(lost), 'row')}: {examples(cited)}.",
                "Correct the names or add the scans; until then these rows are ignored. "
                "Leading zeros count: 007 is not 7.",
            )
        return {source: match for source, match in zip(scans, found, strict=True) if match}, rows

    def _join(
        self,
        groups: Mapping[str, Sequence[str]],
        matches: Mapping[str, Match],
        whens: Mapping[str, When],
        rows: Rows,
    ) -> dict[str, Link | Miss]:
        outcomes: dict[str, Link | Miss] = {}
        for source, match in matches.items():
            if match.rival:
                outcomes[source] = Miss(Cause.SEVERAL_NUMBERS, f"{match.key} or {match.rival}")
            elif match.shared_name and not (whens[source] and match.may_be_person):
                place = rows[match.key][0].row.place
                outcomes[source] = Miss(Cause.SAME_NAME, f"{match.key}, {place}")
        clear = {
            key: {source: whens[source] for source in sources if source not in outcomes}
            for key, sources in groups.items()
        }
        people = [list(scans.values()) for scans in clear.values() if scans]
        rules = Rules.of(people, self._sessions, self._options.window_days, self._visit_is_filtered)
        for key, scans in clear.items():
            own, listed = list(scans.values()), all(matches[s].names_the_scan for s in scans)
            if listed and is_one_visit(own) and is_one_visit([row.when for row in rows[key]]):
                outcomes |= dict.fromkeys(scans, Link(rows[key]))
            else:
                outcomes |= zip(scans, join_person(own, rows[key], rules), strict=True)
        return outcomes

    def _usable(self, link: Link, when: When) -> Link | Miss:
        """The link with only the rows that the filter keeps, if they give one label."""
        if not (kept := [row for row in link.rows if row.kept]):
            return Miss(Cause.FILTERED, link.rows[0].row.place)
        if not (rows := [row for row in kept if row.label]):
            return Miss(Cause.EMPTY, kept[0].row.place)
        if len({row.label for row in rows}) > 1:
            return Miss(Cause.TORN, examples([row.row.place for row in rows], 4))
        carried = all(row.label_is_earlier for row in rows)
        carried |= when.is_follow_up and is_of_baseline(self._roles["label"])
        if (link.later or carried) and not self._options.every_visit:
            return Miss(Cause.LATER, str(when))
        return replace(link, rows=kept if link.assumed else rows)

    def _entry(self, source: str, name: str, link: Link, when: When, shared: bool) -> Entry:
        first, roles = next(row for row in link.rows if row.label), self._roles
        cells = dict(first.row.cells)
        if link.assumed:  # only what all of the visits agree on
            others = [column for column in cells if column != roles["label"]]
            cells |= {c: "" for row in link.rows for c in others if row.row.cells[c] != cells[c]}
        cell: dict[str, str] = defaultdict(str)
        cell.update({role: cells[c] for role, c in roles.items() if not is_missing(cells[c])})
        ages = {row.age for row in link.rows if row.age or link.assumed}
        stale = when.is_follow_up and not first.when and is_of_baseline(roles.get("age", ""))
        age = ages.pop() if len(ages) == 1 and not (link.later or stale) else None
        if "age" in roles and age != parse_age(cell["age"]):
            cells[roles["age"]] = f"{age:g}" if age else ""
        subject = cell["subject"] or subject_in(f"{name} {cell['scan']}")
        return Entry(
            source,
            name,
            cell["label"],
            subject or (shared and cell["scan"]) or None,
            age,
            _SEXES.get(value_key(cell["sex"]), ""),
            cells,
            session=str(when if link.later or link.assumed else first.when or when),
            site=cell["site"],
            scanner=cell["scanner"],
            split=cell["split"],
            place=examples([row.row.place for row in link.rows], 2),
            gap=link.gap,
        )
