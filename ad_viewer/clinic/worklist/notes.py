"""A reader's findings as rows of the store."""

import json
from dataclasses import asdict
from typing import Any

from ad_viewer.analysis.findings import Findings, KeyImage, Measurement
from ad_viewer.clinic.worklist.database import Database


def read_findings(database: Database, visit: int, key_images: bool = True) -> Findings:
    rows = database.read("SELECT name, value FROM findings WHERE visit = ?", visit)
    parts = {name: json.loads(value) for name, value in rows}
    impression = parts.pop("impression", "")
    measurements = tuple(
        Measurement(**each | {"points": tuple(map(tuple, each["points"]))})
        for each in parts.pop("measurements", ())
    )
    images = _key_images(database, visit).values() if key_images else ()
    return Findings(parts, impression, measurements, tuple(images))


def write_changes(database: Database, visit: int, before: Findings, now: Findings) -> None:
    """Only what differs: a keystroke costs one small row, and undoes nothing that another window
    has recorded in the meantime."""
    old, new = _parts(before), _parts(now)
    with database.writing() as link:
        for name in old.keys() - new.keys():
            link.execute("DELETE FROM findings WHERE visit = ? AND name = ?", (visit, name))
        for name, value in new.items() - old.items():
            link.execute("REPLACE INTO findings VALUES (?, ?, ?)", (visit, name, value))
        if now.key_images == before.key_images:
            return
        known = {image.png for image in (*before.key_images, *now.key_images)}
        stored = _key_images(database, visit)
        ours = [row for row, image in stored.items() if image.png in known]
        kept = 0  # those at the start that stay as they are
        while kept < min(len(ours), len(now.key_images)):
            if stored[ours[kept]] != now.key_images[kept]:
                break
            kept += 1
        link.executemany("DELETE FROM key_images WHERE id = ?", [(row,) for row in ours[kept:]])
        for image in now.key_images[kept:]:
            facts = {name: value for name, value in vars(image).items() if name != "png"}
            link.execute(
                "INSERT INTO key_images (visit, value, png) VALUES (?, ?, ?)",
                (visit, _dumps(facts), image.png),
            )


def _parts(findings: Findings) -> dict[str, str]:
    parts: dict[str, Any] = dict(findings.ratings)
    if findings.impression:
        parts["impression"] = findings.impression
    if findings.measurements:
        parts["measurements"] = [asdict(each) for each in findings.measurements]
    return {name: _dumps(value) for name, value in parts.items()}


def _key_images(database: Database, visit: int) -> dict[int, KeyImage]:
    found = {}
    query = "SELECT id, value, png FROM key_images WHERE visit = ? ORDER BY id"
    for row, value, png in database.read(query, visit):
        facts = json.loads(value)
        found[row] = KeyImage(png, **facts | {"point": tuple(facts["point"])})
    return found


def _dumps(value: Any) -> str:
    return json.dumps(value, default=lambda number: number.tolist())  # NumPy's
