import gzip
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import UnreadableScanError

RAMP = np.arange(4 * 5 * 6, dtype=np.int16).reshape(4, 5, 6)
AFFINE = np.array([[1.0, 0, 0, -2], [0, 2, 0, -5], [0, 0, 3, -9], [0, 0, 0, 1]])


def saved(path, image=None):
    nib.save(image or nib.Nifti1Image(RAMP, AFFINE), path)
    return path


def test_real_volumes_equal_nibabels_reading(scans):
    files = [*(scans / "headers").iterdir(), *(scans / "refuse").iterdir()]
    volumes = [file for file in files if file.suffix != ".jpg" and "rgb" not in file.name]
    assert len(volumes) > 30
    for file in volumes:
        scan, expected = read_scan(file), nib.as_closest_canonical(nib.load(file))
        values = np.nan_to_num(np.asanyarray(expected.dataobj))
        values = np.abs(values) if np.iscomplexobj(values) else values
        assert np.allclose(scan.voxels, values.reshape(scan.voxels.shape, order="F")), file.name
        assert np.allclose(scan.affine, expected.affine, atol=1e-4), file.name
        assert np.allclose(scan.stored.affine, nib.load(file).affine, atol=1e-4), file.name
        assert scan.voxels.dtype.isnative


def test_storage_order_does_not_matter(scans):
    first, *others = (read_scan(file) for file in (scans / "headers").glob("orient_*"))
    assert len(others) == 5
    for other in others:
        np.testing.assert_array_equal(other.voxels, first.voxels)
        np.testing.assert_allclose(other.affine, first.affine, atol=1e-3)
    left, right = (read_scan(scans / f"headers/avg152T1_{o}_nifti.nii.gz") for o in ("LR", "RL"))
    np.testing.assert_array_equal(left.voxels, right.voxels)
    assert left.claims_mni


@given(
    order=st.permutations(range(3)),
    signs=st.tuples(*[st.sampled_from([1, -1])] * 3),
    suffix=st.sampled_from([".nii", ".nii.gz", ".mgz", ".hdr"]),
)
def test_any_axis_order_and_format_reads_the_same(tmp_path_factory, order, signs, suffix):
    turned = nib.Nifti1Image(RAMP, AFFINE).as_reoriented(np.array([order, signs]).T)
    scan = read_scan(saved(tmp_path_factory.mktemp("é 脑") / f"a #1{suffix}", turned))
    np.testing.assert_array_equal(scan.volume, RAMP)
    np.testing.assert_allclose(scan.affine, AFFINE, atol=1e-4)
    assert scan.stored.shape == turned.shape


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("headers/MADE_qform_sform_opposite_lr.nii.gz", False),
        ("headers/analyze_avg152T1.hdr.gz", False),
        ("headers/no_qform_no_sform.nii.gz", False),
        ("score/allineate_T1_head_2mm.nii.gz", True),
        ("headers/bigendian_qform_only.nii.gz", True),
    ],
)
def test_untrustworthy_sides_are_marked(scans, name, known):
    scan = read_scan(scans / name)
    assert scan.sides_known is known
    assert any("Left and right" in warning for warning in scan.warnings) is not known


def test_a_sagittal_analyze_file_is_turned_upright(tmp_path):
    image = nib.AnalyzeImage(RAMP, np.diag([-1, 2, 3, 1]))
    image.header["orient"] = b"\x02"
    scan = read_scan(saved(tmp_path / "sagittal.hdr", image))
    assert nib.aff2axcodes(scan.stored.affine) == ("A", "S", "L")
    assert list(scan.grid.spacing) == [3, 1, 2]


@pytest.mark.parametrize(("unit", "factor"), [("meter", 1e-3), ("micron", 1e3), ("meter", 1)])
def test_units_become_millimetres(tmp_path, unit, factor):
    image = nib.Nifti1Image(RAMP, np.diag([factor] * 3 + [1]) @ AFFINE)
    image.header.set_xyzt_units(unit, "sec")
    np.testing.assert_allclose(read_scan(saved(tmp_path / "a.nii", image)).affine, AFFINE, 1e-5)


def test_what_is_not_finite_becomes_zero(tmp_path):
    values = RAMP.astype(float)
    values[0, 0, 1:4] = np.nan, np.inf, 1e300
    scan = read_scan(saved(tmp_path / "a.nii", nib.Nifti1Image(values, AFFINE)))
    assert list(scan.volume[0, 0]) == [0, 0, 0, 0, 4, 5]
    assert scan.warnings[0].startswith("3 voxels")


def test_compression_is_told_from_the_content(tmp_path):
    plain = saved(tmp_path / "a.nii").read_bytes()
    (tmp_path / "plain.nii.gz").write_bytes(plain)
    (tmp_path / "PACKED.NII").write_bytes(gzip.compress(plain))
    for name in ("plain.nii.gz", "PACKED.NII"):
        np.testing.assert_array_equal(read_scan(tmp_path / name).volume, RAMP)


def with_field(name, value):
    def change(data):
        header = nib.Nifti1Header(data[:348])
        header[name] = value
        return header.binaryblock + data[348:]

    return change


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:-20], "truncated"),
        (lambda data: gzip.compress(data)[:-40], "truncated"),
        (lambda data: gzip.compress(data)[:-8] + bytes(8), "damaged"),
        (lambda data: b"<html>" * 100, "does not start with"),
        (with_field("dim", [3, 30000, 30000, 30000, 1, 1, 1, 1]), "size limit"),
        (with_field("dim", [3, 4, -5, 6, 1, 1, 1, 1]), "negative size"),
        (with_field("datatype", 77), "voxel type"),
    ],
)
def test_a_bad_file_names_its_fault_but_not_its_path(tmp_path, damage, cause):
    path = saved(tmp_path / "Surname.nii")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UnreadableScanError, match=cause) as raised:
        read_scan(path)
    assert "Surname" not in str(raised.value)


def test_missing_files_name_the_cause(tmp_path):
    with pytest.raises(UnreadableScanError, match=r"No such file|cannot find"):
        read_scan(tmp_path / "absent.nii")
    saved(tmp_path / "pair.hdr").with_suffix(".img").unlink()
    with pytest.raises(UnreadableScanError, match=r"\.img half"):
        read_scan(tmp_path / "pair.hdr")


def test_a_read_needs_little_more_memory_than_its_result(tmp_path):
    image = nib.Nifti1Image(np.zeros((300, 300, 300), ">i2"), AFFINE)
    image.header.set_slope_inter(2, 1)
    path = saved(tmp_path / "large.nii.gz", image)
    tracemalloc.start()
    scan = read_scan(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scan.voxels.dtype == np.float32
    assert peak < 1.3 * scan.voxels.nbytes


def test_a_16_bit_picture_keeps_its_range_and_has_y_up(tmp_path):
    Image.fromarray(np.array([[4000, 1, 2], [0, 3, 4]], np.uint16)).save(tmp_path / "a.png")
    scan = read_scan(tmp_path / "a.png")
    assert scan.volume[:, :, 0].tolist() == [[0, 4000], [3, 1], [4, 2]]
    assert scan.picture
    assert not scan.sides_known


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_grey_saved_in_a_colour_mode_is_not_colour(tmp_path, mode):
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    Image.fromarray(grey).convert(mode).save(tmp_path / "a.png")
    scan = read_scan(tmp_path / "a.png")
    assert scan.colour is None
    np.testing.assert_array_equal(scan.volume[:, ::-1, 0].T, grey)


def test_colour_is_kept_beside_the_luminance(scans):
    for name in ("photo_rgb.jpg", "rgb24_ct_perfusion.nii.gz"):
        scan = read_scan(scans / "refuse" / name)
        np.testing.assert_allclose(scan.colour @ [0.299, 0.587, 0.114], scan.volume, atol=0.51)
