"""Which DICOM series a set of files holds, and what each is called."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from ad_viewer.imaging.finding.unread import OTHER, format_of
from ad_viewer.imaging.formats.dicom.headers import Header
from ad_viewer.imaging.formats.dicom.repeats import Repeats
from ad_viewer.imaging.formats.sources import DICOM_SUFFIXES, MARK_BYTES, starts_as_dicom
from ad_viewer.imaging.formats.storage import UNPACKING_ERRORS, Opener, StoredFile
from ad_viewer.imaging.scan import UnreadableScanError

RESENT = 8  # images that two parts of one series may share, however small they are
NEIGHBOURS = 8  # how many earlier pieces one is tried against; keeps a cohort of equal UIDs linear


@dataclass(frozen=True, eq=False)
class Series:
    folder: Path = field(repr=False)  # the deepest that holds all of it
    label: str  # its number: "5", "5.2" for a second of that number, "5@3fa2c1d0" if spread
    alone: bool  # whether the folder's path names it without the label
    headers: list[Header] = field(repr=False)
    damaged: int = 0  # files beside it that cannot be read

    @property
    def source(self) -> str:
        return str(self.folder) if self.alone else f"{self.folder}#{self.label}"

    @property
    def spread(self) -> bool:
        return "@" in self.label


@dataclass
class Contents:
    """What a set of files turned out to be."""

    series: list[Series] = field(default_factory=list)
    damaged: dict[Path, str] = field(default_factory=dict)  # with the cause
    not_images: list[Path] = field(default_factory=list)
    not_dicom: list[Path] = field(default_factory=list)
    passing_failure: bool = False


def contents_of(files: Iterable[StoredFile]) -> Contents:
    """Each folder's own series. Headers are remembered until a file changes."""
    contents = _contents_of(tuple(files))
    if contents.passing_failure:
        _contents_of.cache_clear()
    return contents


@lru_cache(maxsize=128)  # a folder is listed, then read a series at a time
def _contents_of(files: tuple[StoredFile, ...]) -> Contents:
    contents = Contents()
    repeats = Repeats()
    by_folder: dict[tuple[str, ...], list[Header]] = defaultdict(list)
    with Opener() as opener:
        for file in files:
            claimed = file.path.name.lower().endswith(DICOM_SUFFIXES)
            try:
                if not file.size:
                    raise UnreadableScanError("It is empty.")
                with opener.stream(file) as stream:
                    start = stream.read(MARK_BYTES)
                    if not (claimed or starts_as_dicom(start)):
                        contents.not_dicom.append(file.path)
                        continue
                    claimed |= start.endswith(b"DICM")
                    header = repeats.read(file, stream, start)
                if header:
                    by_folder[file.path.parts[:-1]].append(header)  # quicker than `parent`
                else:
                    contents.not_images.append(file.path)
            except Exception as error:  # each stage of pydicom has its own ways to fail
                unreachable = isinstance(error, OSError) and error.errno is not None
                contents.passing_failure |= unreachable or isinstance(error, MemoryError)
                if claimed or (unreachable and format_of(file.path) == OTHER):
                    contents.damaged[file.path] = _cause(error)
                else:
                    contents.not_dicom.append(file.path)
    damaged = Counter(path.parent for path in contents.damaged)
    for headers in by_folder.values():
        folder = headers[0].file.path.parent
        contents.series += _series_in(folder, headers, damaged[folder])
    return contents


def _cause(error: Exception) -> str:
    """pydicom's own message may quote a patient's details."""
    if isinstance(error, OSError) and error.strerror:
        return f"The file cannot be read: {error.strerror}."
    if isinstance(error, UnreadableScanError):
        return str(error) if "limit" in str(error) else f"The DICOM file is damaged. {error}"
    if isinstance(error, (*UNPACKING_ERRORS, EOFError)):
        return "The DICOM file is truncated or damaged."
    return "The DICOM file is damaged. Its header cannot be parsed."


def _owner(header: Header) -> tuple[str, ...]:
    return header.patient.id, header.patient.name, str(header.patient.birth_date)


def _series_in(folder: Path, headers: list[Header], damaged: int) -> list[Series]:
    by_uid: dict[tuple[int, str, tuple[str, ...]], list[Header]] = defaultdict(list)
    for header in headers:
        study = header.study
        owner = _owner(header) if study.series_uid else (*_owner(header), study.uid)
        by_uid[abs(study.series_number or 0), study.series_uid, owner].append(header)
    groups: dict[tuple[int, str, tuple[str, ...]], list[Header]] = defaultdict(list)
    for (number, uid, owner), group in by_uid.items():
        if len(group) == len(group[0].slices) == 1:
            # Some anonymisers give every file its own series UID. The rest still tells the series.
            study = group[0].study
            uid, owner = (
                "",
                (*_owner(group[0]), study.uid, str(study.date), study.series_description),
            )
        groups[number, uid, owner] += group
    found = []
    seen: Counter[int] = Counter()
    for (number, _, _), group in sorted(groups.items()):
        seen[number] += 1
        label = f"{number}.{seen[number]}" if seen[number] > 1 else str(number)
        found.append(Series(folder, label, len(groups) == 1, group, damaged))
    return found


@dataclass
class _Piece:
    """The parts of one series that have been found to belong together."""

    parts: list[Series]
    folder: Path  # where they met

    @cached_property
    def marks(self) -> tuple[set[Hashable], set[Hashable]]:
        """Two ways to tell its images: by their places, and by their instance numbers."""
        slices = [each for header in self.parts[0].headers for each in header.slices]
        numbers = {each.rank[1] for each in slices}
        return (
            {
                (*(round(mm, 1) for mm in each.position), each.echo[1], each.component)
                for each in slices
            },
            {(each.rank, each.echo[1], each.component) for each in slices if len(numbers) > 1},
        )

    def take(self, other: "_Piece", folder: Path) -> bool:
        """Add the other's parts, unless it repeats many of these images: then it is a copy."""
        pairs = list(zip(self.marks, other.marks, strict=True))
        for mine, theirs in pairs:
            smaller = min(len(mine), len(theirs))
            if len(mine & theirs) > min(smaller / 2, max(RESENT, smaller / 10)):
                return False
        for mine, theirs in pairs:
            mine |= theirs
        self.parts += other.parts
        self.folder = folder
        return True


def join_spread(found: Iterable[Series], top: Path) -> list[Series]:
    """Join the parts of each series that is spread over folders below `top`, nearest first."""
    by_series: dict[Hashable, list[_Piece]] = defaultdict(list)
    for series in sorted(found, key=lambda each: each.folder):
        first = series.headers[0]
        known = first.study.series_uid and first.slices[0].placed
        key = (
            _owner(first),
            first.study.uid,
            first.study.date,
            first.study.series_uid,
            first.study.series_number,
        )
        by_series[key if known else series].append(_Piece([series], series.folder))
    joined = []
    for pieces in by_series.values():
        deepest = max(len(piece.folder.parts) for piece in pieces)
        for depth in range(deepest, len(top.parts) - 1, -1) if len(pieces) > 1 else ():
            pieces = _join_at(pieces, depth)
        joined += [_whole(piece) for piece in pieces]
    return joined


def _join_at(pieces: list[_Piece], depth: int) -> list[_Piece]:
    by_ancestor: dict[Path, list[_Piece]] = defaultdict(list)
    for piece in pieces:
        ancestor = Path(*piece.folder.parts[:depth])
        near = by_ancestor[ancestor]
        if not any(each.take(piece, ancestor) for each in reversed(near[-NEIGHBOURS:])):
            near.append(piece)
    return [piece for near in by_ancestor.values() for piece in near]


def _whole(piece: _Piece) -> Series:
    first = piece.parts[0]
    if len(piece.parts) == 1:
        return first
    study = first.headers[0].study
    facts = study.series_uid, first.folder.relative_to(piece.folder).parts, first.label
    code = hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]
    return Series(
        piece.folder,
        f"{abs(study.series_number or 0)}@{code}",
        False,
        [header for part in piece.parts for header in part.headers],
        sum(part.damaged for part in piece.parts),
    )
