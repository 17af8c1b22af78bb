"""The table of visits: how a scan finds its row, and a row becomes a `Listed`.

A row is settled when its scan is first opened. From then on only a scan with the same header and
the same voxels finds it, wherever that lies.
"""

import datetime
import json
import os
import sqlite3
import unicodedata
from dataclasses import asdict
from typing import Any

from ad_viewer.clinic.worklist.database import Database
from ad_viewer.clinic.worklist.recognising import (
    ages_clash,
    header_key,
    header_tells_visit,
    lone_key,
    patient_key,
    stamp_of,
    title_of,
)
from ad_viewer.clinic.worklist.rows import Listed, Sighting, Summary
from ad_viewer.imaging.identity import Patient, Protocol, Study

SELECT = "SELECT visits.*, value AS result FROM visits LEFT JOIN results ON visit = id"
_KIN_ASKED = 30  # keeps a cohort with one ID linear


def listed(row: sqlite3.Row) -> Listed:
    def dated(text: str, name: str) -> dict[str, Any]:
        facts: dict[str, Any] = json.loads(text)
        return facts | {name: facts[name] and datetime.date.fromisoformat(facts[name])}

    study = dated(row["study"], "date")
    result = row["result"] and json.loads(row["result"])
    return Listed(
        row["id"],
        row["patient_key"],
        os.fsdecode(row["source"]),
        Patient(**dated(row["patient"], "birth_date")),
        Study(protocol=Protocol(**study.pop("protocol")), **study),
        row["state"],
        json.loads(row["typed"]),
        result and Summary(**result | {"warnings": tuple(result["warnings"])}),
        row["stamp"],
    )


def searchable(text: str) -> str:
    """Without case, accents, or what SQLite cannot hold."""
    apart = unicodedata.normalize("NFKD", text).casefold()
    return "".join(c for c in apart if c.isprintable() and not unicodedata.combining(c))


def claim(database: Database, seen: Sighting, content: str) -> int | None:
    """The row of a scan that has just been read."""
    header, stamp = header_key(seen.patient, seen.study), stamp_of(seen.source)
    source, trusted = os.fsencode(seen.source), header_tells_visit(seen.patient, seen.study)

    def candidates() -> tuple[list[sqlite3.Row], list[sqlite3.Row]]:
        query = (
            "SELECT id, patient_key, source, stamp FROM visits WHERE header = ? AND content IS ?"
        )
        settled = database.read(query, header, content)
        if trusted:
            return settled, database.read(query, header, None)
        return settled, database.read(f"{query} AND source = ?", header, None, source)

    settled, waiting = candidates()
    if not waiting and all((row["source"], row["stamp"]) == (source, stamp) for row in settled):
        return settled[0]["id"] if settled else None
    with database.writing() as link:
        settled, waiting = candidates()  # another window may have come first
        if not (rows := settled + waiting):
            return None
        visit = int(rows[0]["id"])
        if not (settled or trusted) and rows[0]["stamp"] != stamp:
            # What the row holds may be of the scan that lay here before.
            link.execute("UPDATE visits SET typed = '{}', state = 'unread' WHERE id = ?", (visit,))
            if not seen.patient.id:
                link.execute("UPDATE visits SET patient_key = origin WHERE id = ?", (visit,))
            set_result(database, visit, None)
        elif settled and waiting and not stamp_of(os.fsdecode(rows[0]["source"])):
            # A folder has moved and was added again: its patient is the one that we know.
            join(link, rows[0]["patient_key"], waiting[0]["patient_key"])
        link.executemany("DELETE FROM visits WHERE id = ?", [(row["id"],) for row in rows[1:]])
        link.execute("UPDATE visits SET content = ? WHERE id = ?", (content, visit))
        _relocate(link, visit, seen, stamp)
        return visit


def enter(database: Database, seen: Sighting) -> tuple[int, bool]:
    """The row of a scan that has not been read, and whether it is new."""
    header, stamp = header_key(seen.patient, seen.study), stamp_of(seen.source)
    query = "SELECT id, content, source, stamp FROM visits WHERE header = ?"
    with database.writing() as link:
        here = database.read(f"{query} AND source = ?", header, os.fsencode(seen.source))
        if same := [row for row in here if row["stamp"] == stamp or not stamp]:
            return same[-1]["id"], False
        if header_tells_visit(seen.patient, seen.study) and (
            rows := here or database.read(query, header)
        ):
            if here or stamp_of(os.fsdecode(rows[0]["source"])) != rows[0]["stamp"]:
                _relocate(link, rows[0]["id"], seen, stamp)
            return rows[0]["id"], False
        # What was listed here and never opened is gone, and nothing was recorded of it.
        gone = [(row["id"],) for row in here if row["content"] is None]
        link.executemany("DELETE FROM visits WHERE id = ?", gone)
        return insert(database, seen, None), True


def insert(database: Database, seen: Sighting, content: str | None) -> int:
    origin = patient_key(seen.source, seen.patient)
    with database.writing() as link:
        values = {
            "patient_key": _patient_for(database, seen, origin),
            "date": seen.study.date and str(seen.study.date),
            "words": _words(seen),
            "origin": origin,
            "header": header_key(seen.patient, seen.study),
            "content": content,
            "stamp": stamp_of(seen.source),
            "source": os.fsencode(seen.source),
            "patient": json.dumps(vars(seen.patient), default=str),
            "study": json.dumps(asdict(seen.study), default=str),
        }
        query = f"INSERT INTO visits ({', '.join(values)}) VALUES (:{', :'.join(values)})"
        return link.execute(query, values).lastrowid or 0


def set_result(database: Database, visit: int, result: Summary | None) -> None:
    keys = (result.probability, result.percentile) if result else (None, None)
    analysed = bool(result and result.status != "failed" and result.measured)
    with database.writing() as link:
        query = "UPDATE visits SET probability = ?, percentile = ?, analysed = ? WHERE id = ?"
        if link.execute(query, (*keys, analysed, visit)).rowcount and result:
            link.execute("REPLACE INTO results VALUES (?, ?)", (visit, json.dumps(vars(result))))
        else:
            link.execute("DELETE FROM results WHERE visit = ?", (visit,))


def join(link: sqlite3.Connection, patient: str, other: str) -> None:
    link.execute("UPDATE visits SET patient_key = ? WHERE patient_key = ?", (patient, other))


def _patient_for(database: Database, seen: Sighting, origin: str) -> str:
    """The one patient of this origin whose ages fit. A made-up ID may be shared by many."""
    query = f"{SELECT} WHERE origin = ? ORDER BY id DESC LIMIT {_KIN_ASKED}"
    kin = [listed(row) for row in database.read(query, origin)]
    mine = seen.patient, seen.study
    others = {row.patient_key for row in kin if ages_clash(mine, (row.patient, row.study))}
    fitting = {row.patient_key for row in kin} - others
    return fitting.pop() if len(fitting) == 1 else lone_key() if kin else origin


def _relocate(link: sqlite3.Connection, visit: int, seen: Sighting, stamp: str) -> None:
    link.execute(
        "UPDATE visits SET source = ?, stamp = ?, words = ? WHERE id = ?",
        (os.fsencode(seen.source), stamp, _words(seen), visit),
    )


def _words(seen: Sighting) -> str:
    """The patient's name comes first: the list sorts by these too."""
    who, study = seen.patient, seen.study
    facts = title_of(who, seen.source), who.id, who.birth_date, study.date, study.accession
    return searchable(" ".join(str(fact) for fact in (*facts, study.series_description) if fact))
