"""Files on disk and in zip or tar archives, read alike and in place.

An archive counts as a folder: its members have paths such as `study.zip/DICOM/IM1`.
"""

import errno
import gzip
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self, cast

from isal import igzip, isal_zlib

from ad_viewer.imaging.formats.archive_index import entries_of
from ad_viewer.imaging.formats.size_limits import check_unpacked_file
from ad_viewer.imaging.scan import UnreadableScanError

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_BUFFER_BYTES = 4096  # naming a size spares a system call for each file
UNPACKING_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    cast(type[Exception], isal_zlib.error),  # its stub takes the class for an instance
    lzma.LZMAError,
)


@dataclass(frozen=True, slots=True)
class StoredFile:
    """Equal to another only while the file is unchanged, so that it can key a cache."""

    path: Path = field(repr=False)
    size: int
    version: tuple[int, ...]
    archive: Path | None = field(default=None, repr=False)
    member: zipfile.ZipInfo | tarfile.TarInfo | None = field(
        default=None, compare=False, repr=False
    )
    packed_size: int = 0  # the room that it takes on disk; in a tar, its share of the whole


def on_disk(path: Path) -> StoredFile:
    facts = path.stat()
    size = facts.st_size if stat.S_ISREG(facts.st_mode) else 0  # opening a pipe would block
    return StoredFile(
        path, size, (facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino), packed_size=size
    )


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES) and path.is_file()


def archive_of(path: Path) -> Path | None:
    """The archive that the path is, or leads into."""
    return next(filter(is_archive, (path, *path.parents)), None)


def locate(path: Path) -> StoredFile:
    """The file on disk or in an archive. Raises FileNotFoundError."""
    if not (archive := archive_of(path.parent)):
        return on_disk(path)
    if file := members(archive).get(path):
        return file
    raise FileNotFoundError(errno.ENOENT, "No such file in the archive")


def members(archive: Path) -> dict[Path, StoredFile]:
    """The archive's visible files, in the order in which they are stored."""
    if isinstance(found := _members(on_disk(archive)), str):
        raise UnreadableScanError(found)
    return found


@lru_cache(maxsize=4)
def _members(archive: StoredFile) -> dict[Path, StoredFile] | str:
    """Or why it is refused, which is remembered too: finding that out may have taken a second."""
    try:
        entries = entries_of(archive.path)
    except UnreadableScanError as error:
        return str(error)
    except (*UNPACKING_ERRORS, EOFError):
        return "The archive is truncated or damaged."
    found = {}
    for count, (name, size, packed, member) in enumerate(entries, 1):
        parts = [
            part
            for part in PurePosixPath(name.replace("\\", "/").replace(":", "_")).parts
            if part.strip("/") not in ("", "..")
        ]
        if parts and not any(part.startswith(".") for part in parts):
            path = archive.path.joinpath(*parts)
            version = (*archive.version, count)
            while path in found:  # a flattened export repeats its names
                path = path.with_name(f"{count}_{path.name}")
            found[path] = StoredFile(path, size, version, archive.path, member, packed)
    return found


class Opener(ExitStack):
    """Opens stored files, and each archive once. A packed tar is only quick in stored order."""

    def __init__(self) -> None:
        super().__init__()
        self._archive: Path | None = None
        self._handle: Any = None

    def __enter__(self) -> Self:
        return self

    def stream(self, file: StoredFile) -> AbstractContextManager[IO[bytes]]:
        """The content, not the name, tells whether to gunzip: browsers unpack and keep the name."""
        raw = self.raw(file)
        try:
            return _gunzipped(raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        except BaseException:
            raw.close()
            raise

    def raw(self, file: StoredFile) -> Any:
        if file.archive is None:
            return file.path.open("rb", _BUFFER_BYTES)
        zipped = isinstance(file.member, zipfile.ZipInfo)
        if file.archive != self._archive:
            self.close()
            handle: Any = zipfile.ZipFile(file.archive) if zipped else tarfile.open(file.archive)  # noqa: SIM115
            self._archive, self._handle = file.archive, self.enter_context(handle)
        return self._handle.open(file.member) if zipped else self._handle.extractfile(file.member)


@contextmanager
def _gunzipped(raw: IO[bytes]) -> Iterator[IO[bytes]]:
    with raw:
        yield cast(IO[bytes], igzip.IGzipFile(fileobj=raw))  # twice as quick as gzip's


def rewound(file: StoredFile, stream: IO[bytes], start: bytes = b"") -> IO[bytes]:
    """The file from its first byte, in a form that seeks cheaply. `start` was read already."""
    if file.archive is None and not isinstance(stream, gzip.GzipFile):
        stream.seek(0)
        return stream
    check_unpacked_file(file.size, file.packed_size)
    whole = io.BytesIO()
    whole.write(start)
    while piece := stream.read(1 << 20):
        whole.write(piece)
        check_unpacked_file(whole.tell(), file.packed_size)
    whole.seek(0)
    return whole
