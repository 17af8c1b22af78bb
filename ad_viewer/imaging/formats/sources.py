"""A source is the text that names a scan: a file, a DICOM folder or `FOLDER#SERIESNUMBER`."""

import os
import re
from pathlib import Path

VOLUME_SUFFIXES = (
    *(".nii", ".nii.gz", ".mgz", ".mgh", ".mgh.gz"),
    *(".hdr", ".hdr.gz", ".img", ".img.gz"),
)
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
PAIR_ENDING = re.compile(r"\.(hdr|img)(\.gz)?$", re.IGNORECASE)

Stamp = tuple[str, int, int]  # a file's name, size and time of last change


def split_source(source: str | Path) -> tuple[Path, str | None]:
    """The file or folder, and the series if one is named. A real path may itself hold a '#'."""
    folder, mark, series = str(source).rpartition("#")
    if mark and not Path(source).exists() and Path(folder).is_dir() and series[:1].isdigit():
        return Path(folder), series
    return Path(source), None


def is_dicom(file: Path) -> bool:
    """Scanners export DICOM under any name, so the marker in the file counts too."""
    if file.name.lower().endswith(DICOM_SUFFIXES):
        return True
    if not (os.access(file, os.R_OK) and file.is_file()):  # opening a pipe would block
        return False
    with file.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM"


def other_half(path: Path, extension: str) -> Path | None:
    """The "hdr" or "img" file of the pair that `path` belongs to, compressed or not."""
    stem = PAIR_ENDING.sub(".", path.name)
    endings = (extension, f"{extension}.gz", extension.upper(), f"{extension}.gz".upper())
    return next(filter(Path.is_file, (path.with_name(stem + end) for end in endings)), None)


def stamps(path: Path) -> tuple[Stamp, ...]:
    """What tells whether a scan changed: its file, both halves of a pair, or a DICOM folder."""
    if path.is_dir() or is_dicom(path):
        folder = path if path.is_dir() else path.parent
        files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
    elif PAIR_ENDING.search(path.name):
        files = [half for ending in ("hdr", "img") if (half := other_half(path, ending))]
    else:
        files = [path]
    facts = ((file.name, file.stat()) for file in files if file.is_file())
    return tuple((name, fact.st_size, fact.st_mtime_ns) for name, fact in facts)
