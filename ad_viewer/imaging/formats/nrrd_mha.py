"""NRRD and MetaImage files, by SimpleITK."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ad_viewer.imaging.formats.assembly import check_size, oriented_scan, split_colour
from ad_viewer.imaging.formats.overlay import forms_for
from ad_viewer.imaging.formats.placement import IDENTITY, Placement, in_millimetres
from ad_viewer.imaging.formats.sources import detached_data
from ad_viewer.imaging.formats.storage import archive_of
from ad_viewer.imaging.scan import Scan, UnreadableScanError


def read_nrrd_or_mha(path: Path) -> Scan:
    kind, io = (
        ("NRRD", "NrrdImageIO") if path.suffix.lower()[1] == "n" else ("MetaImage", "MetaImageIO")
    )
    if archive_of(path):
        raise UnreadableScanError(
            f"{kind} files cannot be read inside an archive. Unpack it first."
        )
    if not all(file.is_file() for file in detached_data(path)):
        raise UnreadableScanError(f"The data file that this {kind} header names is missing.")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(io)
    reader.SetFileName(str(path))
    fault = f"The file does not start with a valid {kind} header."
    try:
        reader.ReadImageInformation()
        check_size((*reader.GetSize(), reader.GetNumberOfComponents()))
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

    values, warnings = sitk.GetArrayFromImage(image), []
    if values.dtype.kind == "c":
        values = np.abs(values)
        warnings.append("The voxels are complex numbers; their magnitude is used.")
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            values = values.astype(np.float32, copy=False)
        if count := np.count_nonzero(faulty := ~np.isfinite(values)):
            values[faulty] = 0
            warnings.append(f"{count:,} voxels are NaN or infinite, and are treated as zero.")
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
