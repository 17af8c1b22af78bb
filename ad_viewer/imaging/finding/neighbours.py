"""The other DICOM series of a scan's patient that lie with it, on its disc or beside its folder."""

import datetime
from pathlib import Path

from ad_viewer.imaging.finding.discovery import search
from ad_viewer.imaging.finding.opening import Candidate, candidates_of
from ad_viewer.imaging.formats.sources import split_source
from ad_viewer.imaging.formats.storage import archive_of
from ad_viewer.imaging.scan import Scan

_DISC_DEPTH = 8  # the most folders that DICOM allows under a DICOMDIR


def same_study(source: str, scan: Scan) -> list[Candidate]:
    return [one for one in _around(source, scan) if one.study.uid == scan.study.uid]


def other_studies(source: str, scan: Scan) -> list[Candidate]:
    """Only their 3D T1s, since no other series can be compared."""
    return [
        one
        for one in _around(source, scan)
        if one.study.uid != scan.study.uid
        and (one.preview and one.preview.sequence.t1 and one.preview.is_volume)
    ]


def _around(source: str, scan: Scan) -> list[Candidate]:
    root = _root(split_source(source)[0].absolute())
    return [
        one
        for one in candidates_of(search([root]), root)
        if one.preview
        and (one.patient.id, one.patient.name) == (scan.patient.id, scan.patient.name)
        and one.study.series_uid != scan.study.series_uid
    ]


def _root(path: Path) -> Path:
    if archive := archive_of(path):
        return archive
    folder = path.parent if path.is_file() else path
    for place in (folder, *folder.parents)[:_DISC_DEPTH]:
        if any((place / name).is_file() for name in ("DICOMDIR", "dicomdir")):
            return place
    # Nobody expects all their files to be searched.
    return folder if Path.home().is_relative_to(folder.parent) else folder.parent


def likeliest_series(candidates: list[Candidate], scan: Scan) -> Candidate:
    """A FLAIR, or else a T2, of the scan's own study."""

    def merit(one: Candidate) -> tuple[bool, ...]:
        name = f"{one.description} {one.name}".lower()
        return one.study.uid == scan.study.uid, "flair" in name, "t2" in name

    return max(candidates, key=merit)


def last_before(candidates: list[Candidate], scan: Scan) -> Candidate:
    """The patient's last plain 3D T1 before this one."""

    def merit(one: Candidate) -> tuple[object, ...]:
        date, preview = one.study.date or datetime.date.min, one.preview
        t1 = bool(preview and preview.sequence.t1 and preview.is_volume)
        before = date < (scan.study.date or datetime.date.max)
        return (
            one.patient.id == scan.patient.id,
            t1,
            before,
            date,
            not (preview and preview.contrast),
        )

    return max(candidates, key=merit)
