from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from ad_viewer.imaging.formats.gaps import mend_dropouts
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.files import SAMPLE_SCAN


@pytest.fixture(scope="module")
def head():
    return read_scan(SAMPLE_SCAN)


def dropped(head, axis, at, gain=0.1):
    voxels = head.voxels.astype(np.float32)
    np.moveaxis(voxels, axis, 0)[at] *= gain
    return mend_dropouts(replace(head, voxels=voxels))


def test_the_real_blank_slice_is_mended(scans):
    file = scans / "score/OAS1_0352_MR1_raw2.nii.gz"
    scan, stored = read_scan(file), nib.as_closest_canonical(nib.load(file)).get_fdata().squeeze()
    [at] = np.flatnonzero((scan.volume != stored).any(axis=(1, 2)))
    np.testing.assert_allclose(scan.volume[at], stored[[at - 1, at + 1]].mean(axis=0), atol=1)
    assert "sagittal plane: 1 of 128 slices is nearly blank" in scan.warnings[0]
    assert scan.unscorable is None


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(("at", "gain"), [([80], 0), ([40, 91, 92], 0.3)])
def test_blank_slices_along_any_axis_are_interpolated(head, axis, at, gain):
    scan = dropped(head, axis, at, gain)
    mended, true = (np.take(each.volume, at, axis).astype(float) for each in (scan, head))
    assert np.abs(mended - true).mean() < 0.1 * true.mean()
    assert f"{len(at)} of" in scan.warnings[0]
    assert scan.unscorable is None


@pytest.mark.parametrize(
    ("at", "remedy"),
    [
        (slice(80, 84), "interpolated"),
        (slice(40, 140, 5), "interpolated"),
        (slice(70, 90), "blank"),
    ],
)
def test_past_the_limits_the_scan_is_not_scored(head, at, remedy):
    reason = dropped(head, 1, at).unscorable
    assert "dropped out" in reason
    assert reason.endswith(f"{remedy}.")


def test_slabs_with_padding_between_them_are_left_alone(head):
    scan = dropped(head, 1, np.r_[:90, 100:109, 110 : head.volume.shape[1]], gain=0)
    assert not scan.warnings
    assert not scan.volume[:, 100:109].any()


def test_the_fissure_of_a_brain_without_fluid_is_left_alone(scans):
    brain = read_scan(scans / "reference/OAS1_0001_MR1_brain.mgz")
    for floor in (0, 50, 90):
        voxels = brain.voxels * (brain.voxels > floor)
        assert not mend_dropouts(replace(brain, voxels=voxels)).warnings
