"""Files that viewers are known to show wrongly."""

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from ad_viewer.imaging.scan import PLANES
from tests.gui.driving import open_scan, pixels, press


def pictures(window):
    return np.concatenate([pixels(view).ravel() for view in window.images.planes.views.values()])


def shown_at(window, plane, voxel):
    """The colour on screen at the centre of a voxel."""
    view = window.images.planes.views[plane]
    point = view.to_pixel(window.session.view.space, np.array(voxel))
    return pixels(view)[int(point.y()), int(point.x())]


@pytest.fixture
def bare(window):
    """Without the crosshair over the pixels."""
    press(window, "X")
    return window


@pytest.mark.parametrize("pattern", ["orient_*", "avg152T1_*"])
def test_storage_order_does_not_change_a_pixel(qtbot, window, scans, pattern):
    shown = []
    for path in sorted((scans / "headers").glob(pattern)):
        open_scan(qtbot, window, path)
        shown.append(pictures(window))
    assert len(shown) >= 3
    assert all((other == shown[0]).all() for other in shown[1:])


@pytest.mark.parametrize("name", ["orient_LPI.nii.gz", "avg152T1_RL_nifti.nii.gz"])
def test_the_burned_in_l_lies_on_the_side_marked_l(qtbot, bare, scans, name):
    open_scan(qtbot, bare, scans / "headers" / name)
    view = bare.images.planes.views["axial"]
    for expected in (("R", "L", "A", "P"), ("L", "R", "A", "P")):
        ink = (pixels(view)[30:-30, 30:-30] == 255).all(axis=2)
        halves = [half.sum() for half in np.array_split(ink, 2, axis=1)]
        assert max(halves) > 1.3 * min(halves) > 0
        assert view.letters == expected
        assert view.letters[np.argmin(halves)] == "L"  # an L takes less ink than an R
        press(bare, "F")


@pytest.mark.parametrize(
    "name",
    ["MADE_qform_sform_opposite_lr.nii.gz", "analyze_avg152T1.hdr.gz", "no_qform_no_sform.nii.gz"],
)
def test_sides_that_cannot_be_told_are_shown_as_unknown(qtbot, window, scans, name):
    open_scan(qtbot, window, scans / "headers" / name)
    for plane in ("coronal", "axial"):
        assert window.images.planes.views[plane].letters[:2] == ("?", "?")


def test_thick_slices_keep_true_proportions(qtbot, bare, tmp_path):
    """A cube of 48 mm is square in every plane."""
    voxels = np.zeros((30, 120, 120), np.uint8)
    voxels[10:20, 36:84, 36:84] = 200
    nib.save(nib.Nifti1Image(voxels, np.diag([4.8, 1, 1, 1])), tmp_path / "cube.nii")
    open_scan(qtbot, bare, tmp_path / "cube.nii")
    for view in bare.images.planes.views.values():
        rows, columns = np.nonzero(pixels(view)[30:-30, 30:-30, 0] > 127)
        assert np.ptp(rows) == pytest.approx(np.ptp(columns), rel=0.03)


def test_contrast_is_the_volumes_and_not_each_slices(qtbot, bare, tmp_path):
    ramp = np.broadcast_to(np.arange(40, dtype=np.float32)[None, :, None], (40, 40, 40))
    nib.save(nib.Nifti1Image(ramp.copy(), np.eye(4)), tmp_path / "ramp.nii")
    open_scan(qtbot, bare, tmp_path / "ramp.nii")
    before = shown_at(bare, "coronal", (20, 0, 20))[0]
    press(bare, "PgDown")
    assert 0 < shown_at(bare, "coronal", (20, 0, 20))[0] < before < 255


def test_every_odd_file_is_drawn_or_names_its_cause(qtbot, window, scans, tmp_path):
    nib.save(nib.Nifti1Image(np.zeros((8, 9, 7), np.int16), np.eye(4)), tmp_path / "zeros.nii")
    odd = [*sorted((scans / "headers").iterdir()), *sorted((scans / "refuse").iterdir())]
    for path in (*odd, tmp_path / "zeros.nii"):
        open_scan(qtbot, window, path)
        state = window.session.view
        if failure := window.session.failure:
            assert path.name.startswith(("five_d", "complex")), failure
            assert failure in window.images.header.failure.text()
            continue
        for plane in PLANES:  # the edge slices are often empty
            state.go_to_slice(plane, 0)
        with np.errstate(all="raise"):
            window.grab()
        assert state.window[0] < state.window[1]
        assert "nan" not in window.status.readout.text()


@pytest.mark.parametrize("name", ["bigendian_int16_t1_crop.nii", "scl_slope_inter_4d.nii"])
def test_the_readout_gives_nibabels_value(qtbot, window, scans, name):
    open_scan(qtbot, window, scans / "headers" / name)
    image = nib.load(scans / "headers" / name)
    voxel = nib.affines.apply_affine(np.linalg.inv(image.affine), window.session.view.cursor)
    value = image.get_fdata()[tuple(np.rint(voxel).astype(int))].flat[0]
    assert f"Intensity {value:.6g}" in window.status.readout.text()


def test_only_a_4d_scan_has_a_frame_slider(qtbot, window, scans):
    open_scan(qtbot, window, scans / "refuse/fmri_4d.nii.gz")
    frames, before = window.images.frames, pictures(window)
    QTest.keyClick(frames.slider, Qt.Key_End)
    assert frames.label.text() == "Frame 6 of 6"
    assert (pictures(window) != before).any()
    open_scan(qtbot, window, scans / "score/t1_4d_singleton.nii.gz")
    assert not frames.isVisible()


def test_a_single_slice_fills_the_window(qtbot, window, scans):
    open_scan(qtbot, window, scans / "headers/single_slice_t1.nii.gz")
    views = window.images.planes.views
    assert [plane for plane, view in views.items() if view.isVisible()] == ["sagittal"]


def test_a_picture_is_shown_as_it_is(qtbot, bare, tmp_path):
    colours = np.zeros((40, 60, 3), np.uint8)
    colours[:20, :30] = (200, 30, 90)
    Image.fromarray(colours).save(tmp_path / "colour.png")
    open_scan(qtbot, bare, tmp_path / "colour.png")
    view = bare.images.planes.views["axial"]
    assert list(pixels(view)[view.height() // 3, view.width() // 3]) == [200, 30, 90]


def test_a_16_bit_picture_keeps_its_range(qtbot, bare, tmp_path):
    ramp = np.tile(np.linspace(0, 4000, 101).astype(np.uint16), (80, 1))
    Image.fromarray(ramp).save(tmp_path / "deep.png")
    open_scan(qtbot, bare, tmp_path / "deep.png")
    assert "Intensity 2000" in bare.status.readout.text()
    assert shown_at(bare, "axial", (75, 30, 0))[0] == pytest.approx(0.75 * 255, abs=2)


def test_a_missing_dicom_slice_is_reported(qtbot, window, scans, tmp_path):
    files = sorted((scans / "dicom/prisma_classic_t1_sag").iterdir())
    for file in files[:15] + files[16:]:
        (tmp_path / file.name).write_bytes(file.read_bytes())
    open_scan(qtbot, window, tmp_path)
    assert "missing" in window.side.status.text()
