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

from ad_viewer.imaging.formats.assembly import (
    PIECE,
    gather,
    oriented_scan,
    split_colour,
    voxel_type,
)
from ad_viewer.imaging.formats.overlay import Forms, forms_for, forms_in
from ad_viewer.imaging.formats.placement import place
from ad_viewer.imaging.formats.size_limits import MAX_HEADER_BYTES, check_size, check_volume
from ad_viewer.imaging.formats.sources import PAIR_ENDING, other_half
from ad_viewer.imaging.formats.storage import Opener, locate
from ad_viewer.imaging.scan import Array, Scan, UnreadableScanError

Scaling = tuple[float, float] | None  # slope and intercept

_header_repairs = logging.Logger("header repairs", level=100)  # nibabel would print each one


def read_volume(path: Path, every_frame: bool = True) -> Scan:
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
    if offset > MAX_HEADER_BYTES:  # seeking in gzip unpacks all that it passes
        raise UnreadableScanError(f"The header claims to be {offset:,} bytes long.")
    stored, scaling = _voxel_format(header)
    kind, data = voxel_type(stored, bool(scaling)), _half(path, "img") if paired else path
    check_volume(shape, stored.itemsize, locate(data).packed_size)
    frames = math.prod(shape[3:])
    count = math.prod(shape if every_frame else shape[:3])
    with _open(data) as stream:
        stream.seek(offset)
        values, warnings = gather(_pieces(stream, stored, scaling, count), count, kind)
        stream.read(PIECE)  # reaching the end makes gzip verify its checksum

    if sum(length > 1 for length in shape[3:]) > 1:
        warnings.append(
            f"The file has {len(shape)} axes; those past the third are shown as frames."
        )
    voxels = values.reshape((*(*shape, 1, 1)[:3], -1), order="F")
    colour = None
    if voxels.dtype.names:
        voxels, colours = split_colour(np.stack([voxels[name] for name in "RGB"], axis=-1))
        colour = None if colours is None else colours[:, :, :, 0]
    if voxels.shape[3] < frames:
        voxels = np.broadcast_to(voxels, (*voxels.shape[:3], frames))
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


def _voxel_format(header: Any) -> tuple[np.dtype[Any], Scaling]:
    try:
        stored = header.get_data_dtype()
        slope, intercept = header.get_slope_inter()
    except (KeyError, HeaderDataError) as error:
        raise UnreadableScanError(
            f"The header's voxel type or scaling is invalid: {error}"
        ) from error
    if stored.itemsize == 0:
        raise UnreadableScanError("The voxel type (1-bit or 128-bit) is not supported.")
    scaling = slope or 1.0, intercept or 0.0
    return stored, None if scaling == (1.0, 0.0) or stored.names else scaling


def _pieces(
    stream: IO[bytes], stored: np.dtype[Any], scaling: Scaling, count: int
) -> Iterator[Array]:
    for first in range(0, count, PIECE):
        length = min(PIECE, count - first) * stored.itemsize
        if len(data := stream.read(length)) < length:
            raise EOFError
        raw = np.frombuffer(data, stored)
        if scaling:
            with np.errstate(over="ignore", invalid="ignore"):
                raw = raw * np.float64(scaling[0]) + scaling[1]
        yield raw
