"""Read the little of a DICOM file's header that listing and stacking need."""

import zlib
from dataclasses import dataclass, field
from typing import IO, Any

import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileDataset
from pydicom.filereader import read_partial
from pydicom.pixels import as_pixel_options
from pydicom.tag import BaseTag, Tag

from ad_viewer.imaging.formats.dicom import demographics, geometry, sequences
from ad_viewer.imaging.formats.dicom.geometry import Slice
from ad_viewer.imaging.formats.size_limits import check_unpacked_file
from ad_viewer.imaging.formats.storage import StoredFile
from ad_viewer.imaging.identity import Patient, Study
from ad_viewer.imaging.scan import UnreadableScanError

# pydicom's complaints about malformed values quote them, and some of them identify a patient.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE

PIXEL_KEYWORDS = {
    0x7FE00010: "PixelData",
    0x7FE00008: "FloatPixelData",
    0x7FE00009: "DoubleFloatPixelData",
}
_KEYWORDS = (
    *("SOPClassUID", "SOPInstanceUID", "InstanceNumber", "AcquisitionNumber", "Rows", "Columns"),
    *("SamplesPerPixel", "PhotometricInterpretation", "PlanarConfiguration", "NumberOfFrames"),
    *("BitsAllocated", "BitsStored", "PixelRepresentation"),
    *(*demographics.KEYWORDS, *geometry.KEYWORDS, *sequences.KEYWORDS),
)
TAGS = [*map(Tag, _KEYWORDS), *map(Tag, geometry.PRIVATE_TAGS)]
_DERIVED_CLASSES = (uid.SegmentationStorage, uid.RTDoseStorage)  # pixels, yet not scans


@dataclass(frozen=True, eq=False, slots=True)
class Header:
    file: StoredFile
    instance_uid: str = field(repr=False)
    patient: Patient
    study: Study
    sequence: sequences.Acquisition
    syntax: uid.UID
    pixel_options: dict[str, Any] = field(repr=False)  # for pydicom's decoders
    pixel_span: tuple[int, int]  # offset and length in the file
    slices: list[Slice] = field(repr=False)


def read_header(file: StoredFile, stream: IO[bytes]) -> Header | None:
    """None for a DICOM object that is no image, such as a report or raw data."""
    stream.seek(0)
    _check_deflated(file, stream)
    pixels: list[Any] = []

    def at_pixels(tag: BaseTag, vr: str | None, length: int) -> bool:
        if tag in PIXEL_KEYWORDS:
            pixels[:] = PIXEL_KEYWORDS[tag], vr or "OW", (stream.tell(), length)
        return bool(pixels)

    data = read_partial(stream, at_pixels, force=True, specific_tags=TAGS)  # type: ignore[arg-type]
    if not pixels:
        _check_needs_no_pixels(data)
        return None
    keyword, vr, span = pixels
    if data.get("SOPClassUID") in _DERIVED_CLASSES:
        return None
    if not (data.get("Rows") and data.get("Columns")):
        raise UnreadableScanError("Its header gives no image size.")
    study = demographics.study_of(data)
    return Header(
        file,
        demographics.text(data, "SOPInstanceUID"),
        demographics.patient_of(data, study),
        study,
        sequences.sequence_of(data),
        transfer_syntax(data),
        {"samples_per_pixel": 1} | as_pixel_options(data, pixel_keyword=keyword, pixel_vr=vr),
        span,
        geometry.slices_of(data),
    )


def transfer_syntax(data: FileDataset) -> uid.UID:
    """A file without a preamble names none; pydicom has told its encoding from its bytes."""
    implicit, little = data.original_encoding
    plain = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
    stated = data.file_meta.get("TransferSyntaxUID")
    return stated or (uid.ImplicitVRLittleEndian if implicit else plain)


def _check_needs_no_pixels(data: FileDataset) -> None:
    kind = _storage_class(data, "SOPClassUID") or _storage_class(
        data.file_meta, "MediaStorageSOPClassUID"
    )
    if not kind:
        raise UnreadableScanError("It has no DICOM header.")
    if "Image Storage" in kind:
        raise UnreadableScanError("It is truncated: it ends before its pixel data.")


def _storage_class(data: Dataset, keyword: str) -> str:
    return uid.UID(demographics.text(data, keyword)).name


def _check_deflated(file: StoredFile, stream: IO[bytes]) -> None:
    """pydicom inflates a deflated file whole, whatever that comes to."""
    start = stream.read(1024)
    if uid.DeflatedExplicitVRLittleEndian.encode() in start:
        stream.seek(144 + int.from_bytes(start[140:144], "little"))  # past the meta group
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (piece := stream.read(1 << 14)):
            size += len(inflater.decompress(piece))
            check_unpacked_file(size, file.packed_size)
    stream.seek(0)
