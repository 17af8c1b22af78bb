"""Where and when a scan was taken, from its DICOM header or its sidecars. No voxels are read."""

import datetime
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

from ad_viewer.imaging.formats.sources import PICTURE_SUFFIXES, VOLUME_SUFFIXES
from trainer.cohort.bids import is_root
from trainer.cohort.matching import without_extension
from trainer.cohort.tables import TableError, is_missing, parse_number, read_table, tidy
from trainer.cohort.visits.dates import read_dates

_PLACEHOLDER = re.compile(r"anon.*|unknown|none|removed|redacted|de-?identified|x+|0+", re.I)
_BIDS_DEPTH = 4  # anat, the session, the subject and the root
_MOST_ENTITIES = 8


@dataclass(frozen=True)
class Origin:
    date: datetime.date | None = None
    site: str = ""
    scanner: str = ""


class Origins:
    """Reads each file once, however often the columns are changed."""

    def __init__(self) -> None:
        self.of = cache(self._read)
        self._sidecars = cache(lambda folder: {path.name for path in folder.glob("*.json")})
        self._json, self._times, self._is_root = cache(_json), cache(_times), cache(is_root)

    def _read(self, source: str) -> Origin:
        if source.lower().endswith(PICTURE_SUFFIXES):
            return Origin()
        if not source.lower().endswith(VOLUME_SUFFIXES):
            from ad_viewer.imaging.formats.dicom.equipment import equipment_of  # slow to import

            fields, date = equipment_of(source)
            return Origin(date, _text(fields, "InstitutionName"), _scanner(fields))
        path = Path(source).absolute()
        fields = self._inherited(path)
        stated = _text(fields, "AcquisitionDateTime", "AcquisitionDate", "StudyDate")
        written = self._acquired(path) or stated
        date = read_dates([written], None).get(written)
        return Origin(date, _text(fields, "InstitutionName"), _scanner(fields))

    def _inherited(self, path: Path) -> dict[str, Any]:
        """Each sidecar that names no entity but the scan's applies; a nearer one overrides."""
        stem = without_extension(path.name)
        *entities, suffix = stem.split("_")
        folders = list(path.parents)[:_BIDS_DEPTH]
        depth = next((n for n, folder in enumerate(folders) if self._is_root(folder)), None)
        names = [f"{stem}.json"]
        if depth is not None and len(entities) <= _MOST_ENTITIES:
            subsets = (c for size in range(len(entities) + 1) for c in combinations(entities, size))
            names = ["_".join((*subset, f"{suffix}.json")) for subset in subsets]
        fields: dict[str, Any] = {}
        for folder in reversed(folders[: (depth or 0) + 1]):
            for name in filter(self._sidecars(folder).__contains__, names):
                fields |= self._json(folder / name)
        return fields

    def _acquired(self, path: Path) -> str:
        """By BIDS's list of the session's scans, or else of the subject's sessions."""
        if not (named := re.match(r"(sub-[^_]+)(?:_(ses-[^_]+))?_", path.name)):
            return ""
        home, (subject, session) = path.parent.parent, named.groups()
        scans = self._times(home / f"{named[0]}scans.tsv", "filename")
        sessions = self._times(home.parent / f"{subject}_sessions.tsv", "session_id")
        return scans.get(f"{path.parent.name}/{path.name}") or sessions.get(session, "")


def _json(path: Path) -> dict[str, Any]:
    """Without its lists, which are long. A sidecar that cannot be read says nothing."""
    with suppress(OSError, ValueError):
        if isinstance(fields := json.loads(path.read_bytes()), dict):
            return {key: value for key, value in fields.items() if not isinstance(value, list)}
    return {}


def _times(path: Path, key: str) -> dict[str, str]:
    with suppress(TableError, KeyError):
        cells = (row.cells for row in read_table(path, [key, "acq_time"]).rows)
        return {each[key]: each["acq_time"] for each in cells if not is_missing(each["acq_time"])}
    return {}


def _text(fields: Mapping[str, Any], *keys: str) -> str:
    """The first that says something. Converters write underscores for DICOM's spaces."""
    texts = (tidy(str(fields.get(key) or "").replace("_", " ")) for key in keys)
    return next((t for t in texts if not (is_missing(t) or _PLACEHOLDER.fullmatch(t))), "")


def _scanner(fields: Mapping[str, Any]) -> str:
    tesla = parse_number(_text(fields, "MagneticFieldStrength")) or 0
    tesla = tesla / 10_000 if tesla > 100 else tesla  # some give gauss
    tesla = round(2 * tesla) / 2 if tesla > 1 else round(tesla, 2)  # 2.89 is sold as 3
    unit = _text(fields, "DeviceSerialNumber", "StationName")
    parts = (
        _text(fields, "Manufacturer").partition(" ")[0],
        _text(fields, "ManufacturersModelName", "ManufacturerModelName"),
        f"{tesla:g} T" if tesla else "",
        unit and f"({unit})",
    )
    return " ".join(filter(None, parts))
