"""Find the scans under files, folders and archives, and the files behind a source."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.imaging.finding.unread import format_of, passed_over_sentence
from ad_viewer.imaging.formats.sources import (
    DISC_INDEX,
    PAIR_ENDING,
    PICTURE_SUFFIXES,
    VOLUME_SUFFIXES,
    holds_only_results,
    may_be_dicom,
    other_half,
    split_source,
    without_own_results,
)
from ad_viewer.imaging.formats.storage import (
    ARCHIVE_SUFFIXES,
    StoredFile,
    archive_of,
    members,
    on_disk,
)
from ad_viewer.imaging.identity import Patient
from ad_viewer.imaging.scan import UnreadableScanError

if TYPE_CHECKING:
    from ad_viewer.imaging.formats.dicom.series import Contents, Series


@dataclass(frozen=True)
class Findings:
    scans: dict[str, "Series | None"] = field(repr=False)  # by source, sorted; None if not DICOM
    passed_over: Counter[str]  # files, by format

    @property
    def sources(self) -> list[str]:
        return list(self.scans)

    @property
    def account(self) -> str:
        """A sentence on the files that are in no scan; empty if there are none."""
        return passed_over_sentence(self.passed_over)

    def patient(self, source: str) -> Patient:
        """Nobody, for a scan that is not DICOM or cannot be read."""
        try:
            found = self.scans[source] or resolve(source)
        except (OSError, UnreadableScanError):
            return Patient()
        return Patient() if isinstance(found, Path) else found.headers[0].patient


def search(paths: Iterable[str | Path], exclude: Iterable[Path] = ()) -> Findings:
    """Folders and archives are searched recursively, each once, whatever links lead to it.

    Hidden files, our own results and what is excluded are left alone. Any other path is kept as
    given, and so is anything that looks like a scan but cannot be opened: reading it says why.
    """
    given = {str(path): _as_folder(Path(path)) for path in paths}
    roots = list(dict.fromkeys(folder for folder in given.values() if folder))
    walk = _Walk({path.resolve() for path in exclude} - {root.resolve() for root in roots})
    for root in roots:
        walk.enter(root)
    while walk.links:
        walk.enter(walk.links.pop(0))
    scans: dict[str, Series | None] = dict.fromkeys(walk.files)
    scans |= {series.source: series for series in walk.whole_series(roots)}
    scans |= dict.fromkeys(
        _one_file_a_series({name for name, folder in given.items() if not folder})
    )
    if not scans:  # a file given by name gets a reason
        scans = dict.fromkeys(name for name, folder in given.items() if Path(name).is_file())
    return Findings(dict(sorted(scans.items())), walk.passed_over)


def resolve(source: str | Path) -> "Series | Path":
    """The DICOM series that a source names, or else its file. Raises UnreadableScanError."""
    path, label = split_source(source)
    if (folder := _as_folder(path)) is None:
        return _resolve_file(path)
    contents = _contents(folder)
    direct = {one.label: one for one in contents.series if one.folder == folder}
    damaged = [cause for file, cause in contents.damaged.items() if file.parent == folder]
    if label in direct:
        return direct[label]
    findings = search([folder])
    below = {one.label: one for one in findings.scans.values() if one and one.folder == folder}
    kind = "archive" if archive_of(folder) else "folder"
    if label in below:
        return below[label]
    if label:
        raise UnreadableScanError(f"The {kind} holds no DICOM series {label}.")
    if whole := findings.scans.get(str(folder)):
        return whole
    if len(direct) == 1:
        return next(iter(direct.values()))
    if direct:
        raise UnreadableScanError(
            f"The {kind} holds the DICOM series {', '.join(direct)}. Choose one, as FOLDER#NUMBER."
        )
    if damaged:
        raise UnreadableScanError(min(damaged))
    if len(findings.scans) > 1:
        raise UnreadableScanError(f"The {kind} holds {len(findings.scans)} scans. Choose one.")
    for only, series in findings.scans.items():
        if only != str(folder):
            return series or resolve(only)
    raise UnreadableScanError(f"The {kind} holds no scan. {findings.account}".strip())


def is_dicom(source: str | Path) -> bool:
    with suppress(OSError, UnreadableScanError):
        return not isinstance(resolve(source), Path)
    return False


def _resolve_file(path: Path) -> "Series | Path":
    if not may_be_dicom(path.name) or (PAIR_ENDING.search(path.name) and other_half(path, "hdr")):
        return path
    contents = _contents(path.parent)
    if path in contents.damaged:
        raise UnreadableScanError(contents.damaged[path])
    if path in contents.not_images:
        raise UnreadableScanError("The DICOM file holds no image.")
    owners = (one for one in contents.series if any(h.file.path == path for h in one.headers))
    return next(owners, path)


def _as_folder(path: Path) -> Path | None:
    """What to search for a path that is a folder, an archive, a folder in one, or a DICOMDIR."""
    try:
        if DISC_INDEX.fullmatch(path.name) and path.is_file():
            return path.parent
        archive = archive_of(path)
        if path.is_dir() or path == archive:
            return path
        return path if archive and path not in members(archive) and _below(archive, path) else None
    except (OSError, UnreadableScanError):  # reading it will name the cause
        return None


def _below(archive: Path, folder: Path) -> list[StoredFile]:
    parts = folder.parts
    return [file for path, file in members(archive).items() if path.parts[: len(parts)] == parts]


def _contents(folder: Path) -> "Contents":
    """Of the files directly in a folder; in an archive, of those further down too, in one go."""
    if archive := archive_of(folder):
        return _examine(_below(archive, folder))
    return _examine(_on_disk(folder, [file.name for file in folder.iterdir() if not file.is_dir()]))


def _on_disk(folder: Path, names: Iterable[str]) -> list[StoredFile]:
    files = []
    for name in sorted(filter(may_be_dicom, names)):
        try:
            files.append(on_disk(folder / name))
        except OSError:  # a dangling link
            files.append(StoredFile(folder / name, 0, ()))
    return files


def _examine(files: Iterable[StoredFile]) -> "Contents":
    from ad_viewer.imaging.formats.dicom.series import contents_of  # pydicom is slow to import

    return contents_of(file for file in files if may_be_dicom(file.path.name))


@dataclass
class _Walk:
    visited: set[Path]
    links: list[Path] = field(default_factory=list)  # followed last, so real names come first
    files: set[str] = field(default_factory=set)
    parts: list["Series"] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)

    def enter(self, root: Path) -> None:
        if archive := archive_of(root):
            return self._enter_archive(archive, root)
        for name, folders, files in os.walk(
            root, onerror=lambda e: self.files.add(str(e.filename))
        ):
            folder = Path(name)
            if (holds_only_results(files) and folder != root) or not self._first_visit(folder):
                folders.clear()
                continue
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            files = without_own_results(files)
            self.links += [folder / name for name in folders if (folder / name).is_symlink()]
            packed = {name for name in files if name.lower().endswith(ARCHIVE_SUFFIXES)}
            for name in sorted(name for name in packed if not name.startswith(".")):
                self._enter_archive(folder / name, folder / name)
            others = [
                folder / name for name in files if not may_be_dicom(name) and name not in packed
            ]
            self._sort(_on_disk(folder, files), others, VOLUME_SUFFIXES + PICTURE_SUFFIXES)

    def _first_visit(self, path: Path) -> bool:
        real = path.resolve()
        first = real not in self.visited
        self.visited.add(real)
        return first

    def _enter_archive(self, archive: Path, root: Path) -> None:
        if not self._first_visit(root):
            return
        try:
            files = _below(archive, root)
        except (OSError, UnreadableScanError):
            self.files.add(str(archive))
            return
        others = [file.path for file in files if not may_be_dicom(file.path.name)]
        self._sort(files, others, VOLUME_SUFFIXES)  # its pictures are a viewer's previews and logos
        if not files:
            self.passed_over[format_of(archive)] += 1

    def _sort(self, files: list[StoredFile], others: list[Path], wanted: tuple[str, ...]) -> None:
        """Sort into scans and the rest: `files` by their content, `others` by their names."""
        if files:
            contents = _examine(files)
            self.parts += contents.series
            with_series = {one.folder for one in contents.series}
            for path in contents.damaged:
                if path.parent in with_series:
                    self.passed_over["unreadable"] += 1
                else:
                    self.files.add(str(path.parent))
            self.passed_over["DICOM without an image"] += sum(
                not DISC_INDEX.fullmatch(path.name) for path in contents.not_images
            )
            others = others + contents.not_dicom
        for path in others:
            lower = path.name.lower()
            if lower.startswith(".") or DISC_INDEX.fullmatch(lower) or _is_second_half(path):
                continue
            if lower.endswith(wanted):
                self.files.add(str(path))
            elif (kind := format_of(path)) != "table" or path.resolve() not in self.visited:
                self.passed_over[kind] += 1

    def whole_series(self, roots: list[Path]) -> list["Series"]:
        """Parts are joined within each root, and across roots that lie side by side."""
        if not self.parts:
            return []
        from ad_viewer.imaging.formats.dicom.series import join_spread

        siblings = Counter(root.parent for root in roots)
        tops = {root.parent if siblings[root.parent] > 1 else root for root in roots}
        by_top: dict[Path, list[Series]] = defaultdict(list)
        for part in self.parts:
            lineage = (*reversed(part.folder.parents), part.folder)
            by_top[next(filter(tops.__contains__, lineage), part.folder)].append(part)
        found = [series for top, parts in by_top.items() for series in join_spread(parts, top)]
        if not any(series.spread for series in found):
            return found
        homes = [*(series.folder for series in found), *map(Path, self.files)]
        below = Counter(folder for home in homes for folder in (home, *home.parents))
        searched = set(roots)
        return [
            replace(
                one,
                alone=below[one.folder] == 1
                and not searched.isdisjoint((one.folder, *one.folder.parents)),
            )
            if one.spread
            else one
            for one in found
        ]


def _is_second_half(path: Path) -> bool:
    """A header and its voxels are one scan, named by the header."""
    if path.name.lower().endswith((".img", ".img.gz")):
        return other_half(path, "hdr") is not None
    stem, raw, _ = path.name.replace(".zraw", ".raw").rpartition(".raw")
    return bool(raw) and any(path.with_name(stem + end).is_file() for end in (".nhdr", ".mhd"))


def _one_file_a_series(sources: set[str]) -> set[str]:
    """A shell turns `*.dcm` into every slice, yet each series is one scan."""
    by_folder: dict[Path, dict[Path, str]] = defaultdict(dict)
    for source in sources:
        if may_be_dicom((file := Path(source)).name) and os.path.isfile(source):  # noqa: PTH113 (never raises)
            by_folder[file.parent][file] = source
    for folder, named in by_folder.items():
        for series in _contents(folder).series if len(named) > 1 else []:
            slices = sorted(named[h.file.path] for h in series.headers if h.file.path in named)
            sources = sources.difference(slices[1:])
    return sources
