"""Inputs: the sample head as a scanner might deliver it, tilted, shaded and noisy."""

from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.eulerangles import euler2mat

from ad_viewer.imaging.mni.template import stored_map
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Grid
from ad_viewer.runtime.files import SAMPLE_SCAN, atomic_path

FIELD_OF_VIEW = np.array([176, 240, 256])  # a usual MPRAGE's


def raw_head(folder: Path, mm: float, visit: int = 0) -> Path:
    """At each `visit` it lies a little otherwise, and has other noise."""
    path = folder / f"head-{mm:g}mm{f'-{visit}' if visit else ''}.nii.gz"
    if path.exists():
        return path
    sample = read_scan(SAMPLE_SCAN)
    turn = np.radians(np.array([5, -4, 14]) - visit * np.array([2, -1, 3]))
    pose = nib.affines.from_matvec(0.9 * euler2mat(*turn), (3 - visit, 20, 15 - visit))
    affine = nib.affines.from_matvec(np.eye(3) * mm, -FIELD_OF_VIEW / 2)
    grid = Grid(tuple((FIELD_OF_VIEW / mm).astype(int)), affine)
    values = Volume(sample.volume, pose @ sample.affine).reduced(mm).on(grid, outside=0)
    values *= np.linspace(3.4, 4.6, grid.shape[1], dtype=np.float32)[:, None]
    values += 12 * np.random.default_rng(visit).standard_normal(grid.shape, np.float32)
    image = nib.Nifti1Image(np.abs(values).astype(np.int16), affine)
    image.set_qform(affine, "scanner")
    with atomic_path(path) as scratch:
        nib.save(image, scratch)
    return path


def template_file(folder: Path) -> Path:
    """Our template as NIfTI, for ANTs."""
    template, path = stored_map("t1"), folder / "template.nii"
    nib.save(nib.Nifti1Image(template.values, template.affine), path)
    return path
