"""NIfTI-1, NIfTI-2, Analyze and MGH files.

nibabel parses the headers. The voxels are streamed in small pieces into their final type, so a
read needs no more memory than its result and never holds the interpreter lock for long.
"""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from nibabel import Nifti1Header, Nifti2Header, Spm2AnalyzeHeader
from nibabel.freesurfer.mghformat import MGHHeader
from nibabel.spatialimages import HeaderDataError

from ad_viewer.imaging.formats.assembly import check_size, oriented_scan, split_colour
from ad_viewer.imaging.formats.overlay import Forms, forms_for, forms_in
from ad_viewer.imaging.formats.placement import place
from ad_viewer.imaging.formats.sources import PAIR_ENDING, other_half
from ad_viewer.imaging.formats.storage import Opener, locate
from ad_viewer.imaging.scan import Array, Scan, UnreadableScanError

PIECE = 1 << 20  # voxels converted at a time

_header_repairs = logging.Logger("header repairs", level=100)  # nibabel would print each one


def read_volume(path: Path) -> Scan:
    """Read a single file, or a pair given by either half."""
    paired = PAIR_ENDING.search(path.name) is not None
    with _open(_half(path, "hdr") if paired else path) as stream:
        start = stream.read(Nifti2Header.sizeof_hdr)
    header = _parse_header(start)
    shape = tuple(int(length) for length in header.get_data_shape())
    check_size(shape)
    placement = place(header, start, shape)
    offset = int(header.get_data_offset())
    if not paired and offset == 0:
        offset = header.sizeof_hdr + 4  # some writers leave the field unset
    with _open(_half(path, "img") if paired else path) as stream:
        stream.seek(offset)
        values, warnings = _read_values(stream, header, math.prod(shape))
        stream.read(PIECE)  # reaching the end makes gzip verify its checksum

    if sum(length > 1 for length in shape[3:]) > 1:
        warnings.append(
            f"The file has {len(shape)} axes; those past the third are shown as frames."
        )
    voxels = values.reshape((*(*shape, 1, 1)[:3], -1), order="F")
    colour = None
    if voxels.dtype.names:
        voxels, frames = split_colour(np.stack([voxels[name] for name in "RGB"], axis=-1))
        colour = None if frames is None else frames[:, :, :, 0]
    forms = _forms(header, start)
    return oriented_scan(voxels, placement.affine, colour, forms, **placement.facts(warnings))


def _half(path: Path, extension: str) -> Path:
    if half := other_half(path, extension):
        return half
    raise UnreadableScanError(f"The .{extension} half of this .hdr/.img pair is missing.")


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    with Opener() as opener, opener.stream(locate(path)) as stream:
        yield stream


def _parse_header(start: bytes) -> Any:
    if start[:4] == b"\0\0\0\1" and len(start) >= MGHHeader.template_dtype.itemsize:
        return MGHHeader(start, check=False)
    for kind in (Nifti2Header, Nifti1Header, Spm2AnalyzeHeader):
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr], check=False)
            header.check_fix(_header_repairs, error_level=100)
            return header
    raise UnreadableScanError("The file does not start with a NIfTI, Analyze or MGH header.")


def _forms(header: Any, start: bytes) -> Forms:
    if isinstance(header, Nifti1Header):  # as written, before nibabel's repairs
        return forms_in(type(header)(start[: header.sizeof_hdr], check=False))
    return forms_for(header.get_best_affine())


def _read_values(stream: IO[bytes], header: Any, count: int) -> tuple[Array, list[str]]:
    try:
        stored = header.get_data_dtype()
        slope, intercept = header.get_slope_inter()
    except (KeyError, HeaderDataError) as error:
        raise UnreadableScanError(
            f"The header's voxel type or scaling is invalid: {error}"
        ) from error
    if stored.itemsize == 0:
        raise UnreadableScanError("The voxel type (1-bit or 128-bit) is not supported.")
    slope, intercept = slope or 1.0, intercept or 0.0
    scaled = (slope, intercept) != (1.0, 0.0) and not stored.names
    as_stored = stored.names or (stored.kind in "iu" and not scaled)
    values = np.empty(count, stored.newbyteorder("=") if as_stored else np.float32)
    not_finite = 0
    for first in range(0, count, PIECE):
        piece = values[first : first + PIECE]
        data = stream.read(piece.size * stored.itemsize)
        if len(data) < piece.size * stored.itemsize:
            raise EOFError
        raw = np.frombuffer(data, stored)
        with np.errstate(over="ignore", invalid="ignore"):
            if scaled:
                raw = raw * np.float64(slope) + intercept
            piece[:] = np.abs(raw) if stored.kind == "c" else raw
        if not as_stored and not (finite := np.isfinite(piece)).all():
            piece[~finite] = 0
            not_finite += piece.size - int(np.count_nonzero(finite))
    warnings = ["The voxels are complex numbers; their magnitude is used."] * (stored.kind == "c")
    if not_finite:
        warnings.append(f"{not_finite:,} voxels are NaN or infinite, and are treated as zero.")
    return values, warnings
