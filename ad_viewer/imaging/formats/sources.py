"""A source is the text that names a scan.

It is a file, a DICOM folder, `FOLDER#NUMBER` for one of several series directly in a folder, or
`FOLDER#NUMBER@CODE` for one spread over the folders below it. Paths may lead into archives.
"""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ad_viewer.imaging.formats.storage import ARCHIVE_SUFFIXES, Opener, archive_of, locate

ITK_SUFFIXES = (".nrrd", ".nhdr", ".mha", ".mhd")
VOLUME_SUFFIXES = (
    *(".nii", ".nii.gz", ".mgz", ".mgh", ".mgh.gz"),
    *(".hdr", ".hdr.gz", ".img", ".img.gz"),
    *ITK_SUFFIXES,
)
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima", ".dcm.gz", ".dicom.gz", ".ima.gz")
PAIR_ENDING = re.compile(r"\.(hdr|img)(\.gz)?$", re.IGNORECASE)
OUTPUT_MARKER = ".ad-viewer-output"  # a folder that holds this file holds results, not scans
JOURNAL = ".journal.jsonl"  # in a batch's output folder, which may also be that of its scans
_BATCH_TABLE = re.compile(r"(results.*|table)\.(csv|xlsx)")
_EVALUATION = {"metrics.json", "predictions.csv", "report.html"}
_RUN = {"run.json", "events.jsonl"}  # of training or evaluating, whose folder holds nothing else
DISC_INDEX = re.compile(r"dicomdir\.?(;1)?", re.IGNORECASE)  # as ISO 9660 may spell it
MARK_BYTES = 132

# Without a preamble, a file starts with an early element of group 2 or 8, and its type or length.
_BARE_DICOM = re.compile(
    rb"[\x02\x08]\0[\0-\x20]\0([A-Z]{2}|.\0\0\0)|\0\x08\0[\0-\x20][A-Z]{2}", re.S
)
_DATA_FILE = re.compile(rb"^(?:data ?file:|ElementDataFile *=) *(.+?)\s*$", re.MULTILINE)
_NOT_DICOM = tuple(
    {*VOLUME_SUFFIXES, *PICTURE_SUFFIXES, *ARCHIVE_SUFFIXES} - {".img", ".img.gz"}  # GE uses .img
)

Stamp = tuple[str, int, int]  # a file's name, size and time of last change


def split_source(source: str | Path) -> tuple[Path, str | None]:
    """The file or folder, and the series if one is named. A real path may itself hold a '#'."""
    folder, mark, series = str(source).rpartition("#")
    if mark and re.fullmatch(r"\d[\d.]*(@\w+)?", series) and not Path(source).exists():
        path = Path(folder)
        if path.is_dir() or archive_of(path):
            return path, series
    return Path(source), None


def may_be_dicom(name: str) -> bool:
    """Scanners export DICOM under any name but those of the other formats."""
    return not (name.startswith(".") or name.lower().endswith(_NOT_DICOM))


def holds_only_results(files: Collection[str]) -> bool:
    """Whether a folder with these files is one of AD Viewer's own."""
    return OUTPUT_MARKER in files or _RUN.issubset(files)


def without_own_results(files: Collection[str]) -> list[str]:
    """One folder's files, less a batch's tables and evaluation."""
    own = set(filter(_BATCH_TABLE.fullmatch, files)) if JOURNAL in files else set()
    own |= _EVALUATION if _EVALUATION.issubset(files) else set()
    return [name for name in files if name not in own]


def starts_as_dicom(start: bytes) -> bool:
    return start[128:MARK_BYTES] == b"DICM" or _BARE_DICOM.match(start) is not None


def other_half(path: Path, extension: str) -> Path | None:
    """The "hdr" or "img" file of the pair that `path` belongs to, compressed or not."""
    stem = PAIR_ENDING.sub(".", path.name)
    for ending in (extension, f"{extension}.gz", extension.upper(), f"{extension}.gz".upper()):
        try:
            return locate(path.with_name(stem + ending)).path
        except OSError:
            continue
    return None


def detached_data(header: Path) -> list[Path]:
    """The file in which an NRRD or MetaImage header says that its voxels are."""
    with Opener() as opener, opener.stream(locate(header)) as stream:
        named = _DATA_FILE.search(stream.read(1 << 16))
    if not named or named[1].upper().startswith((b"LOCAL", b"LIST")) or b"%" in named[1]:
        return []
    return [header.parent / os.fsdecode(named[1])]


def stamps(path: Path) -> tuple[Stamp, ...]:
    """What tells whether a scan changed: its file or files, its archive, or a DICOM folder.

    Names are relative to `path` if it is a folder, or else to its parent. An archive's is absolute.
    """
    folder = path if path.is_dir() else path.parent
    if archive := archive_of(path):
        fact = archive.stat()
        return ((str(archive.absolute()), fact.st_size, fact.st_mtime_ns),)
    if path.is_dir():
        files = [*_directly_in(folder), *sorted(_further_down(folder))]
    elif PAIR_ENDING.search(path.name) and other_half(path, "hdr"):
        files = [half for ending in ("hdr", "img") if (half := other_half(path, ending))]
    elif path.name.lower().endswith(ITK_SUFFIXES) and path.is_file():
        files = [path, *detached_data(path)]
    elif may_be_dicom(path.name) and path.is_file():
        below = sorted(_further_down(folder)) if DISC_INDEX.fullmatch(path.name) else []
        files = [*_directly_in(folder), *below]
    else:
        files = [path]
    facts = ((os.path.relpath(file, folder), file.stat()) for file in files if file.is_file())
    return tuple((name, fact.st_size, fact.st_mtime_ns) for name, fact in facts)


def _directly_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if not file.name.startswith("."))


def _further_down(folder: Path) -> Iterator[Path]:
    """The files that could belong to a series spread over the folders below this one."""
    visited = set()
    for name, folders, files in os.walk(folder, followlinks=True):
        here = Path(name)
        if here.resolve() in visited or (here != folder and holds_only_results(files)):
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        if here != folder:
            yield from (here / file for file in files if may_be_dicom(file))
