"""NRRD and MetaImage files, by SimpleITK."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ad_viewer.imaging.formats.assembly import (
    PIECE,
    gather,
    oriented_scan,
    split_colour,
    voxel_type,
)
from ad_viewer.imaging.formats.overlay import forms_for
from ad_viewer.imaging.formats.placement import IDENTITY, Placement, in_millimetres
from ad_viewer.imaging.formats.size_limits import check_volume
from ad_viewer.imaging.formats.sources import detached_data
from ad_viewer.imaging.formats.storage import Opener, locate
from ad_viewer.imaging.scan import Scan, UnreadableScanError


def read_nrrd_or_mha(path: Path) -> Scan:
    kind, io = (
        ("NRRD", "NrrdImageIO") if path.suffix.lower()[1] == "n" else ("MetaImage", "MetaImageIO")
    )
    try:
        files = [locate(each) for each in (path, *detached_data(path))]
    except FileNotFoundError:
        raise UnreadableScanError(
            f"The data file that this {kind} header names is missing."
        ) from None
    packed = sum(file.packed_size for file in files)
    if not files[0].archive:
        return _read(path, kind, io, packed)
    # ITK reads only from disk. The folder is private, and gone when the voxels are in memory.
    with tempfile.TemporaryDirectory() as folder, Opener() as opener:
        for file in files:
            if file.path.parent != path.parent:
                raise UnreadableScanError(
                    f"This {kind} header's data lies in another folder. Unpack the archive first."
                )
            with opener.raw(file) as member, Path(folder, file.path.name).open("wb") as copy:
                shutil.copyfileobj(member, copy)
        return _read(Path(folder, path.name), kind, io, packed)


def _read(path: Path, kind: str, io: str, packed_bytes: int) -> Scan:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(io)
    reader.SetFileName(str(path))
    fault = f"The file does not start with a valid {kind} header."
    try:
        reader.ReadImageInformation()
        components = reader.GetNumberOfComponents()
        voxel_bytes = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
        claimed = (*reader.GetSize(), *[components] * (components > 1))
        check_volume(claimed, voxel_bytes, packed_bytes)
        fault = f"The {kind} file's voxels are truncated or damaged."
        image = reader.Execute()
    except RuntimeError:
        raise UnreadableScanError(fault) from None  # ITK's message quotes the path

    axes, shape = image.GetDimension(), (*image.GetSize(), 1)[:3]
    spatial = min(axes, 3)
    direction = np.reshape(image.GetDirection(), (axes, axes))[:spatial, :spatial]
    lps = np.eye(4)
    lps[:spatial, :spatial] = direction * image.GetSpacing()[:spatial]
    lps[:spatial, 3] = image.GetOrigin()[:spatial]
    affine = np.diag([-1.0, -1.0, 1.0, 1.0]) @ lps
    unset = np.array_equal(direction, np.eye(spatial)) and not lps[:3, 3].any()
    placement = in_millimetres(Placement(affine, doubt=IDENTITY if unset else None), shape)

    stored = sitk.GetArrayViewFromImage(image).reshape(-1)
    pieces = (stored[first : first + PIECE] for first in range(0, stored.size, PIECE))
    values, warnings = gather(pieces, stored.size, voxel_type(stored.dtype))
    components = image.GetNumberOfComponentsPerPixel()
    voxels = (
        values.reshape(-1, *shape[::-1], components).transpose(3, 2, 1, 0, 4).reshape(*shape, -1)
    )
    colour = None
    if components == voxels.shape[3] == 3 and voxels.dtype == np.uint8:
        grey, colour = split_colour(voxels)
        voxels = grey[..., None]
    return oriented_scan(
        voxels, placement.affine, colour, forms_for(affine), **placement.facts(warnings)
    )
