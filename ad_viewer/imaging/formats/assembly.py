"""What every reader shares: the size limit, and the turn from a file's axis order to RAS."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation

from ad_viewer.imaging.formats.overlay import FileGrid, Forms
from ad_viewer.imaging.scan import Array, Grid, Scan, UnreadableScanError

MAX_VOXELS = 1_000_000_000  # over all frames; a 0.5 mm head has about 100 million
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def check_size(shape: Sequence[int], limit: int = MAX_VOXELS) -> None:
    """Refuse what a header claims before anything is allocated for it."""
    claimed = " x ".join(str(length) for length in shape)
    if min(shape, default=0) < 1:
        raise UnreadableScanError(f"The header gives an empty or negative size ({claimed}).")
    if math.prod(int(length) for length in shape) > limit:
        raise UnreadableScanError(
            f"The header claims {claimed} voxels, above the size limit of {limit:,}."
        )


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
