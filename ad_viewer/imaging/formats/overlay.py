"""Write an array as a NIfTI file that overlays the scan it was made from, in any program."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from ad_viewer.imaging.scan import Array, Grid
from ad_viewer.runtime.files import atomic_path

Forms = dict[str, Array]  # NIfTI header fields, by name
FORM_FIELDS = (
    *("qform_code", "sform_code", "pixdim", "xyzt_units", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


@dataclass(frozen=True, eq=False)
class FileGrid(Grid):
    """A file's grid as we read it, with its placement as the file words it, faults included.

    Programs settle a header's faults differently. Only the same faults give the same place.
    """

    forms: Forms


def forms_in(header: Any) -> Forms:
    return {name: np.array(header[name]) for name in FORM_FIELDS}


def forms_for(affine: Array) -> Forms:
    """For a format that has one affine. ITK takes the qform where the sform is sheared."""
    header = nib.Nifti1Header()
    header.set_sform(affine, "scanner")
    header.set_qform(affine, "scanner")
    header.set_xyzt_units("mm")
    return forms_in(header)


def write_overlay(
    values: Array, stored: Grid, path: Path, description: str, labels: bool = False
) -> None:
    """Write (i, j, k) `values`, which lie on a scan's `stored` grid, atomically and unscaled.

    Nothing else comes from the input's header: not its type, its scaling or its names.
    """
    if values.shape != stored.shape:
        raise ValueError(f"The values have the shape {values.shape}, not {stored.shape}.")
    header = nib.Nifti1Header()
    header.set_data_dtype(values.dtype)
    header.set_data_shape(values.shape)
    forms = stored.forms if isinstance(stored, FileGrid) else forms_for(stored.affine)
    for name, value in forms.items():
        header[name] = value
    header["descrip"] = description
    header["cal_max"] = values.max()
    header.set_intent("label" if labels else "none")
    with atomic_path(path) as scratch:
        nib.Nifti1Image(values, None, header).to_filename(scratch)
