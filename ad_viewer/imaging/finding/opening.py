"""From what the user picked or dropped to a scan, or to plain data for choosing among several."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os.path import isdir  # unlike Path.is_dir, it never raises
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ad_viewer.imaging.finding.discovery import Findings, search
from ad_viewer.imaging.formats.sources import DISC_INDEX
from ad_viewer.imaging.formats.storage import ARCHIVE_SUFFIXES, Opener
from ad_viewer.imaging.identity import Patient, Study
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, Scan, UnreadableScanError

if TYPE_CHECKING:
    from ad_viewer.imaging.formats.dicom.preview import Preview
    from ad_viewer.imaging.formats.dicom.series import Series


@dataclass(frozen=True)
class Candidate:
    """One scan on offer. Only DICOM fills in more than its source and name."""

    source: str = field(repr=False)
    name: str = field(repr=False)
    description: str = ""
    slices: str = ""
    patient: Patient = field(default_factory=Patient)
    study: Study = field(default_factory=Study)
    preview: "Preview | None" = field(default=None, compare=False)  # size, contrast, modality
    preselected: bool = False  # true for exactly one of a list


@dataclass(frozen=True)
class StudyListing:
    date: datetime.date | None
    series: list[Candidate]  # by number


@dataclass(frozen=True)
class PatientListing:
    patient: Patient  # an empty one holds the files that name nobody
    studies: list[StudyListing]  # newest first


def needs_search(source: str) -> bool:
    """Whether it is a folder, disc or archive, whose scan is not known until it is searched."""
    packed = source.lower().endswith(ARCHIVE_SUFFIXES)
    return packed or bool(DISC_INDEX.fullmatch(Path(source).name)) or isdir(source)  # noqa: PTH112


def read_or_list(
    source: str, findings: Findings | None = None
) -> tuple[str, Scan] | list[Candidate]:
    """A folder, disc or archive is searched at any depth. Pass `findings` if it already was."""
    findings = findings or search([source])
    if not findings.scans:
        raise UnreadableScanError(f"The folder holds no scan. {findings.account}".strip())
    if len(findings.scans) == 1:
        return findings.sources[0], read_scan(findings.sources[0])
    root = Path(source)
    return candidates_of(
        findings, root.parent if DISC_INDEX.fullmatch(root.name) and root.is_file() else root
    )


def candidates_of(findings: Findings, root: Path) -> list[Candidate]:
    """In the order of their folders and numbers, with the newest plain 3D T1 preselected."""
    candidates = [_candidate(source, series, root) for source, series in findings.scans.items()]
    candidates.sort(key=lambda one: (one.source.rsplit("#", 1)[0], one.study.series_number or 0))
    best = max(candidates, key=_merit, default=None)
    return [replace(one, preselected=one is best) for one in candidates]


def by_patient(candidates: Iterable[Candidate]) -> list[PatientListing]:
    tree: dict[Any, dict[Any, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for one in sorted(candidates, key=_when, reverse=True):
        who = one.patient.name, one.patient.id, str(one.patient.birth_date)
        tree[who][one.study.date, one.study.uid].append(one)
    return [
        PatientListing(
            next(iter(studies.values()))[0].patient,
            [
                StudyListing(date, sorted(series, key=lambda one: one.study.series_number or 0))
                for (date, _), series in studies.items()
            ],
        )
        for _, studies in sorted(tree.items())
    ]


def thumbnails(candidates: Iterable[Candidate]) -> Iterator[tuple[Candidate, Array]]:
    """The middle slice of each DICOM series that has a readable one, as upright grey bytes."""
    with Opener() as opener:
        for one in candidates:
            with suppress(Exception):  # opening the series names the cause
                if one.preview:
                    yield one, one.preview.thumbnail(opener)


def _candidate(source: str, series: "Series | None", root: Path) -> Candidate:
    if series is None:
        return Candidate(source, str(Path(source).relative_to(root)))
    from ad_viewer.imaging.formats.dicom.preview import preview_of

    header, preview = series.headers[0], preview_of(series)
    prefix = "" if series.folder == root else f"{series.folder.relative_to(root)}, "
    return Candidate(
        source,
        f"{prefix}Series {series.label.partition('@')[0]}",
        header.study.series_description,
        str(preview.shape[2]),
        header.patient,
        header.study,
        preview,
    )


def _when(one: Candidate) -> tuple[datetime.date, str]:
    return (
        one.study.date or datetime.date.min,
        one.preview.sequence.study_time if one.preview else "",
    )


def _merit(one: Candidate) -> tuple[Any, ...]:
    """Only where the highlight starts: whether a scan is a T1 is judged from its voxels."""
    if not (preview := one.preview):
        return False, "t1" in one.name.lower()
    t1, volume = preview.sequence.t1, preview.is_volume
    original = not preview.sequence.derived
    return t1 and volume, t1, volume, not preview.contrast, _when(one), original, preview.shape[2]
