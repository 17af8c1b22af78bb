"""The plain files in a zip or tar archive. One past the limits is refused as early as can be."""

import io
import tarfile
import zipfile
from pathlib import Path
from typing import IO, NamedTuple

from ad_viewer.imaging.formats.size_limits import MAX_HEADER_BYTES, check_archive
from ad_viewer.imaging.scan import UnreadableScanError

_ZIP64_END, _ZIP64_END_BYTES = b"PK\6\6", 56 + 20 + 22  # with the two records that follow it
_LONG_HEADERS = (
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
)


class Entry(NamedTuple):
    name: str
    size: int
    packed_size: int
    handle: zipfile.ZipInfo | tarfile.TarInfo


def entries_of(archive: Path) -> list[Entry]:
    with archive.open("rb") as file:
        index = _zip_entries if archive.suffix.lower() == ".zip" else _tar_entries
        return index(file, archive.stat().st_size)


def _zip_entries(file: IO[bytes], packed: int) -> list[Entry]:
    # zipfile takes seconds over a million entries before it tells their number.
    file.seek(max(packed - _ZIP64_END_BYTES, 0))
    if (end := file.read()).startswith(_ZIP64_END):
        check_archive(int.from_bytes(end[32:40], "little"), 0, packed)
    with zipfile.ZipFile(file) as zipped:
        listed = zipped.infolist()
    check_archive(len(listed), sum(each.file_size for each in listed), packed)
    for each in listed:
        if each.flag_bits & 1:
            raise UnreadableScanError("The archive has a password. Unpack it first.")
        if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnreadableScanError(
                "The archive's compression method is not supported. Unpack it first."
            )
    return [
        Entry(each.filename, each.file_size, min(each.compress_size, packed), each)
        for each in listed
        if not each.is_dir()
    ]


class _TarHeader(tarfile.TarInfo):
    def _proc_member(self, tarred: tarfile.TarFile) -> tarfile.TarInfo:
        """tarfile's hook for subclasses, between a header and what it announces."""
        if self.type in _LONG_HEADERS and self.size > MAX_HEADER_BYTES:  # it is read whole
            raise tarfile.ReadError
        return super()._proc_member(tarred)  # type: ignore[misc]


def _tar_entries(file: IO[bytes], packed: int) -> list[Entry]:
    found, claimed = [], 0
    with tarfile.open(fileobj=file, tarinfo=_TarHeader) as tarred:
        # A tar has no index, and is unpacked to be listed. So what has been read so far must keep
        # to the limits too, and not only the whole.
        for count, entry in enumerate(tarred, 1):
            claimed += entry.size
            check_archive(count, claimed, packed)
            check_archive(count, entry.offset_data, file.tell())
            found += [entry] * entry.isfile()
        # tarfile takes a cut between two files for the end, unless a decompressor objects.
        if isinstance(plain := tarred.fileobj, io.BufferedReader):
            plain.seek(tarred.offset)
            if plain.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError
    share = min(packed / max(claimed, 1), 1)
    return [Entry(each.name, each.size, round(each.size * share), each) for each in found]
