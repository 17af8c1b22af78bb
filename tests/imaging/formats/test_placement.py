import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from nibabel.eulerangles import euler2mat

from ad_viewer.imaging.formats.overlay import write_overlay
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import UnreadableScanError
from tests.imaging.formats.hospital import HEAD, images, write

TRUE = nib.affines.from_matvec(euler2mat(0.1, 0.2, -0.1) * [-20, 22, 25], [110, -90, -70])
MOVED = nib.affines.from_matvec(euler2mat(0.3, 0, 0), [30, 0, 9]) @ TRUE
SHEARED = TRUE @ [[1, 0, 0.2, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


def scaled(factor):
    return np.diag([factor] * 3 + [1]) @ TRUE


def nifti(path, qform=TRUE, sform=TRUE, codes=(1, 1), unit="mm"):
    image = nib.Nifti1Image(HEAD, None)
    image.header.set_qform(qform, codes[0])
    image.header.set_sform(sform, codes[1])
    image.header.set_xyzt_units(unit)
    image.header.set_slope_inter(2, 1)
    nib.save(image, path)
    return path


@pytest.mark.parametrize(
    ("factor", "unit"), [(1, "micron"), (1, "meter"), (1e-3, "mm"), (1e3, "mm"), (1e-3, "micron")]
)
def test_a_mislabelled_unit_is_read_at_a_heads_size_with_a_note(tmp_path, factor, unit):
    scan = read_scan(nifti(tmp_path / "a.nii", scaled(factor), scaled(factor), unit=unit))
    np.testing.assert_allclose(scan.stored.affine, TRUE, atol=1e-3)
    assert "are read as" in scan.warnings[0]


@pytest.mark.parametrize(
    ("qform", "sform", "codes"),
    [(1, 1.2, (1, 2)), (1, 2, (1, 1)), (0.5, 1, (1, 1)), (1, 2, (0, 1)), (1e-3, 1, (1, 2))],
)
def test_contradictory_sizes_are_named_and_the_true_one_is_used(tmp_path, qform, sform, codes):
    scan = read_scan(nifti(tmp_path / "a.nii", scaled(qform), scaled(sform), codes))
    np.testing.assert_allclose(scan.stored.spacing, [20, 22, 25], atol=1e-3)
    assert "contradicts" in scan.warnings[0]
    assert scan.unscorable is None


def test_two_believable_sizes_give_no_score(tmp_path):
    assert "contradicts" in read_scan(nifti(tmp_path / "a.nii", sform=scaled(1.2))).unscorable


@pytest.mark.parametrize("name", ["a.nii", "a.mgz", "itk.nii", "itk.nrrd", "itk.mha"])
def test_an_identity_matrix_leaves_the_sides_unknown(tmp_path, name):
    if name.startswith("itk"):
        sitk.WriteImage(sitk.GetImageFromArray(HEAD), tmp_path / name)
    else:
        nib.save(nib.Nifti1Image(HEAD, np.eye(4)), tmp_path / name)
    scan = read_scan(tmp_path / name)
    assert not scan.sides_known
    assert "identity" in scan.warnings[0]


@pytest.mark.parametrize("name", ["Surname.nrrd", "Surname.mha"])
def test_a_truncated_nrrd_or_mha_names_its_fault_but_not_its_path(tmp_path, name):
    sitk.WriteImage(sitk.GetImageFromArray(HEAD), path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UnreadableScanError, match=r"^The \w+ file's voxels are truncated"):
        read_scan(path)


def overlay_of(source, folder):
    """The scan's own voxels, sampled on its stored grid and written as an overlay."""
    scan = read_scan(source)
    to_scan = np.linalg.inv(scan.affine) @ scan.stored.affine
    at = nib.affines.apply_affine(to_scan, np.moveaxis(np.indices(scan.stored.shape), 0, -1))
    values = scan.volume[*np.moveaxis(np.rint(at).astype(int), -1, 0)].astype(np.float32)
    write_overlay(values, scan.stored, folder / "overlay.nii.gz", "Test")
    return folder / "overlay.nii.gz"


def assert_overlays_in_itk(overlay, image):
    written = sitk.ReadImage(overlay)
    for fact in ("GetOrigin", "GetSpacing", "GetDirection"):
        np.testing.assert_allclose(getattr(written, fact)(), getattr(image, fact)(), atol=1e-4)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(written), sitk.GetArrayFromImage(image))


def assert_overlays_in_nibabel(overlay, source):
    np.testing.assert_allclose(nib.load(overlay).affine, nib.load(source).affine, atol=1e-4)
    np.testing.assert_array_equal(nib.load(overlay).get_fdata(), nib.load(source).get_fdata())


@pytest.mark.parametrize(
    "header",
    [
        {"sform": MOVED, "codes": (1, 2)},
        {"sform": MOVED, "codes": (1, 4)},
        {"sform": MOVED},
        {"codes": (0, 0)},
        {"codes": (1, 0)},
        {"codes": (0, 2)},
        {"sform": SHEARED},
        {"sform": scaled(1.2), "codes": (1, 2)},
        {"unit": "micron"},
        {"qform": scaled(1e-3), "sform": scaled(1e-3), "unit": "meter"},
    ],
)
def test_an_overlay_lies_on_a_nifti_file_in_nibabel_and_itk(tmp_path, header):
    source = nifti(tmp_path / "a.nii", **header)
    overlay = overlay_of(source, tmp_path)
    assert_overlays_in_nibabel(overlay, source)
    assert_overlays_in_itk(overlay, sitk.ReadImage(source))


def test_an_overlay_lies_on_the_other_formats(tmp_path):
    nib.save(nib.MGHImage(HEAD.astype(np.float32), TRUE), tmp_path / "a.mgz")
    assert_overlays_in_nibabel(overlay_of(tmp_path / "a.mgz", tmp_path), tmp_path / "a.mgz")
    image = sitk.ReadImage(nifti(tmp_path / "a.nii"))
    assert_overlays_in_itk(tmp_path / "overlay.nii.gz", (image - 1) / 2)
    for name in ("a.nrrd", "a.mha"):
        sitk.WriteImage(image, tmp_path / name)
        assert_overlays_in_itk(overlay_of(tmp_path / name, tmp_path), image)
    folder = write(images(), tmp_path / "dicom")
    series = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    assert_overlays_in_itk(overlay_of(folder, tmp_path), series)
