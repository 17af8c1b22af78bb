"""What every reader shares: the voxels' type, and the turn from a file's axis order to RAS."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation

from ad_viewer.imaging.formats.overlay import FileGrid, Forms
from ad_viewer.imaging.scan import Array, Grid, Scan

PIECE = 1 << 20  # voxels converted at a time
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def voxel_type(stored: np.dtype[Any], scaled: bool = False) -> np.dtype[Any]:
    as_stored = stored.names or (stored.kind in "iu" and not scaled)
    return stored.newbyteorder("=") if as_stored else np.dtype(np.float32)


def gather(pieces: Iterable[Array], count: int, kind: np.dtype[Any]) -> tuple[Array, list[str]]:
    """`count` finite, real voxels from pieces of any type, and warnings of what that changed."""
    values = np.zeros(count, kind)  # takes no memory until written, so padding is left unwritten
    filled, not_finite, is_complex = 0, 0, False
    for raw in pieces:
        piece = values[filled : filled + raw.size]
        filled += raw.size
        is_complex = raw.dtype.kind == "c"
        if not raw.view(np.uint8).max():
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            piece[:] = np.abs(raw) if is_complex else raw
        if kind.kind == "f" and not (finite := np.isfinite(piece)).all():
            piece[~finite] = 0
            not_finite += piece.size - int(np.count_nonzero(finite))
    warnings = ["The voxels are complex numbers; their magnitude is used."] * is_complex
    if not_finite:
        warnings.append(f"{not_finite:,} voxels are NaN or infinite, and are treated as zero.")
    return values, warnings


def is_usable(affine: Array) -> bool:
    """Whether the affine is finite and spreads the voxels over three dimensions."""
    if not np.isfinite(affine).all():
        return False
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    return bool(spacing.all() and abs(np.linalg.det(affine[:3, :3] / spacing)) > 1e-3)


def split_colour(rgb: Array) -> tuple[Array, Array | None]:
    """Luminance of (..., 3) bytes, and the bytes themselves unless they only hold grey.

    JPEG noise or a small coloured annotation does not make a grey image a colour one.
    """
    luminance = np.rint(np.einsum("...c,c->...", rgb, LUMA)).astype(np.uint8)
    red, green, blue = np.moveaxis(rgb, -1, 0)
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    coloured = np.count_nonzero(chroma > 16) > 0.005 * chroma.size
    return luminance, rgb if coloured else None


def oriented_scan(
    voxels: Array,
    affine: Array,
    colour: Array | None = None,
    forms: Forms | None = None,
    **facts: Any,
) -> Scan:
    """A Scan from (i, j, k, frame) voxels in the file's order. Views only: nothing is copied."""
    i, j, k = voxels.shape[:3]
    turn = io_orientation(affine)
    return Scan(
        voxels=apply_orientation(voxels, turn),
        affine=affine @ inv_ornt_aff(turn, (i, j, k)),
        stored=FileGrid((i, j, k), affine, forms) if forms else Grid((i, j, k), affine),
        colour=None if colour is None else apply_orientation(colour, turn),
        **facts,
    )
