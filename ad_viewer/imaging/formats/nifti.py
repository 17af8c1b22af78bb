"""NIfTI-1, NIfTI-2, Analyze and MGH files.

nibabel parses the headers. The voxels are streamed in small pieces into their final type, so a
read needs no more memory than its result and never holds the interpreter lock for long.
"""

import gzip
import logging
import math
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np
from nibabel import Nifti1Header, Nifti2Header, Spm2AnalyzeHeader
from nibabel.freesurfer.mghformat import MGHHeader
from nibabel.orientations import axcodes2ornt
from nibabel.spatialimages import HeaderDataError

from ad_viewer.imaging.formats.assembly import check_size, is_usable, oriented_scan, split_colour
from ad_viewer.imaging.formats.sources import PAIR_ENDING, other_half
from ad_viewer.imaging.scan import Array, Scan, UnreadableScanError

PIECE = 1 << 20  # voxels converted at a time
MNI_CODE = 4
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
# Analyze's `orient` byte: the direction in which each of the file's axes runs.
ANALYZE_AXES = {1: "LSA", 2: "ASL", 3: "LPS", 4: "LIA", 5: "AIL"}

_header_repairs = logging.Logger("header repairs", level=100)  # nibabel would print each one


@dataclass(frozen=True)
class _Placement:
    affine: Array
    claims_mni: bool = False
    doubt: str | None = None  # why left and right cannot be told


def read_volume(path: Path) -> Scan:
    """Read a single file, or a pair given by either half."""
    paired = PAIR_ENDING.search(path.name) is not None
    with _open(_half(path, "hdr") if paired else path) as stream:
        start = stream.read(Nifti2Header.sizeof_hdr)
    header = _parse_header(start)
    shape = tuple(int(length) for length in header.get_data_shape())
    check_size(shape)
    placement = _place(header, start)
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
    if placement.doubt:
        warnings.append(f"Left and right are unknown: {placement.doubt}.")
    voxels = values.reshape((*(*shape, 1, 1)[:3], -1), order="F")
    colour = None
    if voxels.dtype.names:
        voxels, frames = split_colour(np.stack([voxels[name] for name in "RGB"], axis=-1))
        colour = None if frames is None else frames[:, :, :, 0]
    return oriented_scan(
        voxels,
        placement.affine,
        colour,
        sides_known=placement.doubt is None,
        claims_mni=placement.claims_mni,
        warnings=tuple(warnings),
    )


def _half(path: Path, extension: str) -> Path:
    if half := other_half(path, extension):
        return half
    raise UnreadableScanError(f"The .{extension} half of this .hdr/.img pair is missing.")


def _open(path: Path) -> BufferedIOBase:
    # Browsers unpack downloads and keep the .gz name, so the content decides.
    with path.open("rb") as stream:
        compressed = stream.read(2) == b"\x1f\x8b"
    return gzip.open(path) if compressed else path.open("rb")


def _parse_header(start: bytes) -> Any:
    if start[:4] == b"\0\0\0\1" and len(start) >= MGHHeader.template_dtype.itemsize:
        return MGHHeader(start, check=False)
    for kind in (Nifti2Header, Nifti1Header, Spm2AnalyzeHeader):
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr], check=False)
            header.check_fix(_header_repairs, error_level=100)
            return header
    raise UnreadableScanError("The file does not start with a NIfTI, Analyze or MGH header.")


def _place(header: Any, start: bytes) -> _Placement:
    if isinstance(header, Nifti1Header):  # NIfTI-2's is a subclass
        placement = _place_nifti(header)
    elif isinstance(header, MGHHeader):
        oriented = start[28:30] != b"\0\0"  # goodRASFlag, which nibabel overwrites
        doubt = None if oriented else "the header stores no orientation"
        placement = _Placement(header.get_affine().astype(float), doubt=doubt)
    else:
        placement = _Placement(_analyze_affine(header), doubt="Analyze files do not record them")
    if not is_usable(placement.affine):
        raise UnreadableScanError("The header gives no usable voxel size or orientation.")
    return placement


def _place_nifti(header: Any) -> _Placement:
    forms = [header.get_sform(coded=True)]
    if np.linalg.norm([header[f"quatern_{part}"] for part in "bcd"]) <= 1 + 1e-7:
        forms.append(header.get_qform(coded=True))
    forms = [(affine, code) for affine, code in forms if code and is_usable(affine)]
    affine, code = forms[0] if forms else (header.get_base_affine(), 0)
    doubt = None
    if not forms:
        doubt = "the header stores no orientation"
    elif np.linalg.det(affine) * np.linalg.det(forms[-1][0]) < 0:
        doubt = "the header's qform and sform are mirror images"
    scale = MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    if scale > 1 and np.abs(affine[:3, :3]).max() > 0.1:
        scale = 1.0  # no scanner has voxels of 10 cm: these are millimetres, mislabelled
    return _Placement(np.diag([scale, scale, scale, 1.0]) @ affine, code == MNI_CODE, doubt)


def _analyze_affine(header: Any) -> Array:
    axes = ANALYZE_AXES.get(int.from_bytes(header["orient"].item(), "little"), "LAS")
    turn = np.diag([0.0, 0.0, 0.0, 1.0])
    for column, (row, sign) in enumerate(axcodes2ornt(axes)):
        turn[int(row), column] = sign
    return turn @ np.diag([-1, 1, 1, 1]) @ header.get_origin_affine()  # nibabel assumes LAS


def _read_values(stream: BufferedIOBase, header: Any, count: int) -> tuple[Array, list[str]]:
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
