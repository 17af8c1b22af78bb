"""The worklist. Every write is committed at once, and every failure is a WorklistError."""

from __future__ import annotations

import datetime
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING

from ad_viewer.analysis.findings import Findings
from ad_viewer.clinic.cache import forget_series
from ad_viewer.clinic.worklist import visits
from ad_viewer.clinic.worklist.database import Database, WorklistError, default_path
from ad_viewer.clinic.worklist.notes import read_findings, write_changes
from ad_viewer.clinic.worklist.ordering import Changes, Key
from ad_viewer.clinic.worklist.recognising import content_key, lone_key
from ad_viewer.clinic.worklist.rows import Listed, Sighting, State, Summary
from ad_viewer.imaging.identity import DAYS_A_YEAR
from ad_viewer.imaging.scan import Scan

if TYPE_CHECKING:
    from ad_viewer.analysis.result import Result
    from ad_viewer.analysis.visits.change import PastVisit

_OPEN_AT_ONCE = 8  # visits whose findings are remembered as last read or written
_YEAR = datetime.timedelta(days=DAYS_A_YEAR)


class Worklist:
    """Making one touches no file, and reading creates none. Any thread may call it."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or default_path()
        self._database = Database(self.path)
        self._known: dict[int, Findings] = {}

    def close(self) -> None:
        self._database.close()

    def get(self, id: int) -> Listed | None:
        rows = self._database.read(f"{visits.SELECT} WHERE id = ?", id)
        return visits.listed(rows[0]) if rows else None

    def keys(self) -> list[Key]:
        return self.changes().keys

    def changes(self, since: int = 0) -> Changes:
        """What any window did to the list after that revision."""
        # A column comes as one value: row by row, each would wait for Python's lock.
        columns = ", ".join(f"json_group_array({name})" for name in Key._fields[1:])
        query = (
            f"SELECT max(revision), json_group_array(visit), {columns} "
            "FROM changes LEFT JOIN visits ON id = visit WHERE revision > ?"
        )
        for revision, *texts in self._database.read(query, since):
            keys = list(map(Key._make, zip(*map(json.loads, texts), strict=True)))
            removed = [key.id for key in keys if key.state is None]
            kept = [key for key in keys if key.state] if removed else keys
            return Changes(revision or since, kept, removed)
        return Changes(since, [], [])

    def find(self, source: str, scan: Scan) -> Listed | None:
        """The row of this very scan. It notes where the scan now lies."""
        id = visits.claim(self._database, _sighting(source, scan), content_key(scan))
        return None if id is None else self.get(id)

    def add(self, source: str, scan: Scan) -> Listed:
        """As `find`, but a scan that is not listed gets a row."""
        seen, content = _sighting(source, scan), content_key(scan)
        with self._database.writing():
            found = self.find(source, scan)
            return found or self._present(visits.insert(self._database, seen, content))

    def add_unread(self, sightings: Iterable[Sighting]) -> int:
        """Returns how many were not listed yet. What a row already holds is kept."""
        new = 0
        with self._database.writing():
            for seen in sightings:
                seen = replace(seen, source=_absolute(seen.source))
                id, is_new = visits.enter(self._database, seen)
                new += is_new
                if seen.result:
                    row = self._present(id)
                    if not (row.typed or (row.result and row.result.volumes)):
                        self.save_person(id, **seen.typed)
                        self.save_summary(id, seen.result)
        return new

    def findings(self, id: int) -> Findings:
        return self._remember(id, read_findings(self._database, id))

    def written_findings(self, id: int) -> Findings:
        """Without the key images, for a table."""
        return read_findings(self._database, id, key_images=False)

    def save_findings(self, id: int, findings: Findings) -> None:
        """Writes what changed since this object last read or wrote them. Unread becomes draft."""
        before = self._known[id] if id in self._known else self.findings(id)
        if findings != before:
            with self._database.writing() as link:
                if self._present(id).state == "unread":
                    link.execute("UPDATE visits SET state = 'draft' WHERE id = ?", (id,))
                write_changes(self._database, id, before, findings)
            self._remember(id, findings)

    def save_person(
        self, id: int, *, age: float | EllipsisType | None = ..., sex: str | EllipsisType = ...
    ) -> None:
        """What is not given stays as it is. None and "" say that the header's is wrong."""
        given = {name: value for name, value in (("age", age), ("sex", sex)) if value is not ...}
        with self._database.writing() as link:
            if (typed := {**(before := self._present(id).typed), **given}) != before:
                link.execute("UPDATE visits SET typed = ? WHERE id = ?", (json.dumps(typed), id))

    def save_result(self, id: int, result: Result) -> None:
        """One on slices that the user chose is not kept, and one that is not measured yet keeps
        the volumes of the last."""
        from ad_viewer.analysis.exports import to_json

        if result.selection != result.default_selection and result.status == "scored":
            return
        manifest = result.manifest
        normal = manifest.classes[0] if manifest.ordered else None
        summary = Summary.of(to_json(result), manifest.name, normal)
        if result.visit.anatomy is None and not result.visit.refusal:
            last = (row := self.get(id)) and row.result
            kept = last if last and last.volumes else replace(summary, measured=False)
            summary = replace(
                summary, volumes=kept.volumes, percentile=kept.percentile, measured=kept.measured
            )
        self.save_summary(id, summary)

    def save_summary(self, id: int, summary: Summary) -> None:
        """A failure says nothing of the scan, and so replaces no result."""
        if (row := self.get(id)) is None or row.result == summary:
            return
        if summary.status != "failed" or not row.result or row.result.status == "failed":
            visits.set_result(self._database, id, summary)

    def set_state(self, id: int, state: State) -> None:
        self.set_states([id], state)

    def set_states(self, ids: Sequence[int], state: State) -> None:
        with self._database.writing() as link:
            query = "UPDATE visits SET state = ? WHERE id IN (SELECT value FROM json_each(?))"
            link.execute(query, (state, json.dumps(ids)))

    def visits_of(self, id: int) -> list[Listed]:
        """All of this visit's patient, itself too: by date, or else by age, or else by path."""
        query = f"{visits.SELECT} WHERE patient_key = (SELECT patient_key FROM visits WHERE id = ?)"
        return in_time_order(map(visits.listed, self._database.read(query, id)))

    def history(self, id: int) -> list[PastVisit]:
        """The patient's other visits that have volumes, and an age or a date that gives one."""
        from ad_viewer.analysis.visits.change import PastVisit

        rows, found = self.visits_of(id), []
        now = next((row for row in rows if row.id == id), None)
        for row in rows:
            age = row.age
            if now and now.age is not None and now.study.date and row.study.date:
                age = now.age + (row.study.date - now.study.date) / _YEAR  # headers round theirs
            if row is not now and age is not None and row.result and row.result.volumes:
                found.append(PastVisit(age, row.result.volumes, row.study.date))
        return found

    def join(self, ids: Sequence[int]) -> None:
        """These visits' patients are one person. Visits that are added later follow."""
        with self._database.writing() as link:
            first, *others = (self._present(id).patient_key for id in ids)
            for other in others:
                visits.join(link, first, other)

    def separate(self, id: int) -> None:
        """This visit is not of the same person as the others."""
        with self._database.writing() as link:
            query = "UPDATE visits SET patient_key = :key, origin = :key WHERE id = :id"
            link.execute(query, {"key": lone_key(), "id": id})

    def remove_patients(self, ids: Sequence[int]) -> list[str]:
        """Erase these visits' patients, and our copies of what an archive sent of them. Returns
        their sources. The user's own scans are not touched. It rewrites the whole store."""
        with self._database.writing() as link:
            rows = link.execute(
                "DELETE FROM visits WHERE patient_key IN (SELECT patient_key FROM visits "
                "WHERE id IN (SELECT value FROM json_each(?))) RETURNING id, source",
                (json.dumps(ids),),
            ).fetchall()
            for id, source in rows:
                self._known.pop(id, None)
                forget_series(os.fsdecode(source))
        self._database.scrub()
        return [os.fsdecode(source) for _, source in rows]

    def export_csv(
        self, path: Path, ids: Sequence[int] | None = None, identity: bool = False
    ) -> None:
        """These visits in this order, or else all. Raises OSError if `path` cannot be written."""
        from ad_viewer.clinic.worklist.exporting import write_table

        ids = [key.id for key in self.keys()] if ids is None else ids
        rows = filter(None, map(self.get, ids))
        write_table(path, [(row, self.written_findings(row.id)) for row in rows], identity)

    def _present(self, id: int) -> Listed:
        if row := self.get(id):
            return row
        raise WorklistError("This visit has been removed from the worklist.")

    def _remember(self, id: int, findings: Findings) -> Findings:
        self._known.pop(id, None)
        self._known[id] = replace(findings, ratings=dict(findings.ratings))
        if len(self._known) > _OPEN_AT_ONCE:
            del self._known[next(iter(self._known))]
        return findings


def in_time_order(rows: Iterable[Listed]) -> list[Listed]:
    found = sorted(rows, key=lambda row: row.source)
    if all(row.age is not None for row in found):
        found.sort(key=lambda row: row.age or 0)
    return sorted(found, key=lambda row: row.study.date or datetime.date.min)


def _absolute(source: str) -> str:
    return os.path.abspath(source)  # noqa: PTH100 (it also takes out "..")


def _sighting(source: str, scan: Scan) -> Sighting:
    return Sighting(_absolute(source), scan.patient, scan.study)
