"""Where a volume file's voxels lie, and how far its header can be believed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from nibabel import Nifti1Header
from nibabel.freesurfer.mghformat import MGHHeader
from nibabel.orientations import axcodes2ornt

from ad_viewer.imaging.formats.assembly import is_usable
from ad_viewer.imaging.scan import Array, UnreadableScanError

SCANNER_CODE, MNI_CODE = 1, 4
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
UNIT_NAMES = {1.0: "millimetres", 1000.0: "metres", 0.001: "microns"}
ANY_SCAN_MM = (5, 1000)  # the longest side of the field of view; only one unit can fit
HEAD_SCAN_MM = (140, 420)
CONFLICT = 0.03  # of a voxel's volume
# Analyze's `orient` byte: the direction in which each of the file's axes runs.
ANALYZE_AXES = {1: "LSA", 2: "ASL", 3: "LPS", 4: "LIA", 5: "AIL"}
NO_ORIENTATION = "the header stores no orientation"
IDENTITY = "the header holds only an identity matrix"


@dataclass(frozen=True)
class Placement:
    affine: Array
    claims_mni: bool = False
    doubt: str | None = None  # why left and right cannot be told
    notes: tuple[str, ...] = ()
    unscorable: str | None = None

    def facts(self, warnings: list[str]) -> dict[str, Any]:
        """For `oriented_scan`."""
        sides = [f"Left and right are unknown: {self.doubt}."] if self.doubt else []
        return {
            "sides_known": self.doubt is None,
            "claims_mni": self.claims_mni,
            "warnings": (*warnings, *self.notes, *sides),
            "unscorable": self.unscorable,
        }


def place(header: Any, start: bytes, shape: tuple[int, ...]) -> Placement:
    """From nibabel's header of a NIfTI, MGH or Analyze file, and the file's first bytes."""
    if isinstance(header, Nifti1Header):  # NIfTI-2's is a subclass
        unit = MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
        return in_millimetres(_place_nifti(header, shape, unit), shape, unit)
    if isinstance(header, MGHHeader):
        affine = header.get_affine().astype(float)
        oriented = start[28:30] != b"\0\0"  # goodRASFlag, which nibabel overwrites
        doubt = (IDENTITY if _is_identity(affine) else None) if oriented else NO_ORIENTATION
        return in_millimetres(Placement(affine, doubt=doubt), shape)
    analyze = Placement(_analyze_affine(header), doubt="Analyze files do not record them")
    return in_millimetres(analyze, shape)


def in_millimetres(placement: Placement, shape: tuple[int, ...], unit: float = 1.0) -> Placement:
    """Convert from the header's unit, or from the only one that gives a size that a scan has."""
    if not is_usable(placement.affine):
        raise UnreadableScanError("The header gives no usable voxel size or orientation.")
    side = _longest_side(placement.affine, shape)
    fitting = (each for each in UNIT_NAMES if ANY_SCAN_MM[0] <= side * each <= ANY_SCAN_MM[1])
    true_unit, notes = next(fitting, unit), placement.notes
    if true_unit != unit:
        notes += (
            f"The header's sizes are in {UNIT_NAMES[unit]}, which makes the image "
            f"{side * unit:,.6g} mm long. They are read as {UNIT_NAMES[true_unit]}.",
        )
    affine = np.diag([true_unit, true_unit, true_unit, 1.0]) @ placement.affine
    return replace(placement, affine=affine, notes=notes)


def _spacing(affine: Array) -> Array:
    return np.linalg.norm(affine[:3, :3], axis=0)


def _longest_side(affine: Array, shape: tuple[int, ...]) -> float:
    return float((_spacing(affine) * (*shape, 1, 1)[:3]).max())


def _is_identity(affine: Array) -> bool:
    """What a script writes when it has lost the geometry, in nibabel's axes or in ITK's."""
    return any(np.allclose(affine, np.diag([sign, sign, 1, 1]), atol=1e-6) for sign in (1, -1))


def _place_nifti(header: Any, shape: tuple[int, ...], unit: float) -> Placement:
    stated: list[Any] = [header.get_sform(coded=True), (None, 0)]
    if np.linalg.norm([header[f"quatern_{part}"] for part in "bcd"]) <= 1 + 1e-7:
        stated[1] = header.get_qform(coded=True)
    coded = [(affine, code) if code and is_usable(affine) else None for affine, code in stated]
    sform, qform = (None if form is None or _is_identity(form[0]) else form for form in coded)
    if not (best := sform or qform):
        if not (identity := coded[0] or coded[1]):
            return Placement(header.get_base_affine(), doubt=NO_ORIENTATION)
        sized = np.abs(header["pixdim"][1:4]).astype(float)  # set with care where the form was not
        return Placement(identity[0] @ np.diag([*sized, 1]), doubt=IDENTITY)
    placement = Placement(best[0], best[1] == MNI_CODE)
    if sform and qform and np.linalg.det(sform[0]) * np.linalg.det(qform[0]) < 0:
        placement = replace(placement, doubt="the header's qform and sform are mirror images")
    if not sform:
        return placement

    pixdim, spacing = header["pixdim"][1:4].astype(float), _spacing(sform[0])
    long_axes = np.array((*shape, 1, 1)[:3]) > 1
    volumes = abs(np.linalg.det(sform[0])) / pixdim.prod(), (spacing / pixdim)[long_axes].prod()
    if not np.isfinite(pixdim).all() or any(abs(ratio - 1) <= CONFLICT for ratio in volumes):
        return placement
    conflict = (
        f"The header's sform gives a voxel size of {_size(spacing)}, which contradicts the "
        f"{_size(pixdim)} of its {'qform and pixdim' if qform else 'pixdim'}."
    )
    rival = qform[0] if qform else sform[0] @ np.diag([*(pixdim / spacing), 1])
    sform_fits, rival_fits = (
        HEAD_SCAN_MM[0] <= unit * _longest_side(each, shape) <= HEAD_SCAN_MM[1]
        for each in (sform[0], rival)
    )
    # By the standard, a scanner's qform is true to size, and an aligned sform need not be.
    by_design = qform and qform[1] == SCANNER_CODE != sform[1]
    if rival_fits and (by_design or not sform_fits):
        note = f"{conflict} The {'qform' if qform else 'pixdim'} is used."
        return replace(placement, affine=rival, claims_mni=False, notes=(note,))
    if sform_fits and (not rival_fits or (not qform and (pixdim == 1).all())):  # never filled in
        return replace(placement, notes=(f"{conflict} The sform is used.",))
    reason = f"{conflict} The true size cannot be told."
    return replace(placement, notes=(reason,), unscorable=reason)


def _size(spacing: Array) -> str:
    return " x ".join(f"{side:.3g}" for side in spacing)


def _analyze_affine(header: Any) -> Array:
    axes = ANALYZE_AXES.get(int.from_bytes(header["orient"].item(), "little"), "LAS")
    turn = np.diag([0.0, 0.0, 0.0, 1.0])
    for column, (row, sign) in enumerate(axcodes2ornt(axes)):
        turn[int(row), column] = sign
    return turn @ np.diag([-1, 1, 1, 1]) @ header.get_origin_affine()  # nibabel assumes LAS
