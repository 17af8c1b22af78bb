"""Whether a scan is still the one that a result was made from."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from ad_viewer.imaging.formats.sources import split_source, stamps
from ad_viewer.runtime.files import SEGMENTER

_PEEK = 4096  # bytes
# Label tables and our own results often lie in a DICOM folder, and are no part of its scan.
_DOCUMENTS = (".csv", ".tsv", ".xlsx", ".html", ".jsonl", "metrics.json", "run.json")


@dataclass(frozen=True)
class Content:
    digest: str  # of every byte of the scan's files
    glance: str  # quick to take, and the same only while nobody has touched the files


def short_hash(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:20]


@cache
def segmenter_identity(folder: Path = SEGMENTER) -> str:
    """Changes with the segmenter's weights and with its norms."""
    return _digest(tuple(sorted(file for file in folder.iterdir() if file.is_file())), "")


def read_content(source: str, known: Content | None = None) -> Content | None:
    """None if a file cannot be read now. Files untouched since `known` are not read through."""
    try:
        path = split_source(source)[0]
        folder = path if path.is_dir() else path.parent
        names = (name for name, _size, _time in stamps(path))
        files = tuple(folder / name for name in names if not name.lower().endswith(_DOCUMENTS))
        if not files:
            return None
        glance = _glance(files)
        if known and known.glance == glance:
            return known
        return Content(_digest(files, glance), glance)
    except OSError:
        return None


def _glance(files: tuple[Path, ...]) -> str:
    """A swap keeps size and time, but a renamed file has another inode, and a rewritten one
    another ctime. For file systems that have neither, some bytes of one file count too."""
    facts = [file.stat() for file in files]
    middle = len(files) // 2
    size, peeks = facts[middle].st_size, []
    with files[middle].open("rb") as stream:
        for place in (0, size // 2, max(size - _PEEK, 0)):  # gzip ends with the whole's checksum
            stream.seek(place)
            peeks.append(hashlib.sha256(stream.read(_PEEK)).hexdigest())
    marks = [(fact.st_size, fact.st_mtime_ns, fact.st_ctime_ns, fact.st_ino) for fact in facts]
    return short_hash([file.name for file in files], marks, peeks)


@lru_cache(maxsize=4)  # the series of one folder share its files
def _digest(files: tuple[Path, ...], _glance: str) -> str:
    total = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            total.update(os.fsencode(file.name) + hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()[:32]
