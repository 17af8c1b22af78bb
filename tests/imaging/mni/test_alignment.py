from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from ad_viewer.imaging.mni.probes import probes
from ad_viewer.imaging.mni.template import sample_template
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume, transform, translation
from ad_viewer.imaging.scan import Grid
from tests.imaging import simulate

BRAIN = Grid((46, 56, 48), translation(np.array([-68, -104, -62])) @ np.diag([3, 3, 3, 1]))


def apart_mm(to_mni, other):
    points = probes(700).points
    return np.linalg.norm(transform(to_mni @ np.linalg.inv(other), points) - points, axis=1).mean()


def test_a_head_in_mni_space_stays_there(colin):
    assert colin[1].registered
    assert apart_mm(colin[1].to_mni, np.eye(4)) < 2.5


def test_the_brain_lands_on_the_templates(scans, old_head):
    labels = read_scan(scans / "reference/OAS1_0001_MR1_brain.mgz")
    found = Volume(labels.volume, old_head[1].to_mni @ labels.affine).on(BRAIN, outside=0) > 0
    expected = sample_template("mask", BRAIN) > 0.5
    assert 2 * (found & expected).sum() / (found.sum() + expected.sum()) > 0.92


@pytest.mark.parametrize("angles", [(30, 0, 0), (-30, 15, -15), (10, -25, 25)])
def test_tilt_and_strong_shading_are_undone(old_head, angles):
    scan, prepared = old_head
    tilted, motion = simulate.turned(scan, *angles)
    assert apart_mm(prepare(simulate.shaded(tilted, 0.8)).to_mni @ motion, prepared.to_mni) < 0.5


def test_voxel_size_does_not_matter(colin, small_colin):
    assert apart_mm(colin[1].to_mni, small_colin[1].to_mni) < 0.1


def test_fine_voxels_are_averaged_not_skipped(small_colin):
    scan, prepared = small_colin
    fine = np.repeat(scan.volume, 4, axis=0)
    fine += np.float32([30, -30] * (len(fine) // 2))[:, None, None] * (fine > 30)
    affine = scan.affine @ translation(np.array([-0.375, 0, 0])) @ np.diag([0.25, 1, 1, 1])
    found = prepare(simulate.with_volume(scan, fine, affine)).sample(BRAIN)
    assert np.nanmedian(np.abs(found - prepared.sample(BRAIN))) < 0.02


def test_stripping_does_not_matter(old_head, old_brain):
    assert apart_mm(old_head[1].to_mni, old_brain[1].to_mni) < 1
    assert not np.isnan(old_brain[1].sample(BRAIN)).any()  # its zeros are data


def test_a_long_neck_and_a_wrong_origin_do_not_matter(small_colin):
    scan, prepared = small_colin
    neck = np.pad(scan.volume, [(0, 0), (0, 0), (70, 0)], mode="edge")
    neck = simulate.noisy(simulate.with_volume(scan, neck), 0.02).volume
    shift = translation(np.array([300, -200, 150]))
    affine = shift @ scan.affine @ translation(np.array([0, 0, -70]))
    found = prepare(simulate.with_volume(scan, neck, affine))
    assert apart_mm(found.to_mni @ shift, prepared.to_mni) < 0.7


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1e9, 0), (0.02, -1)])
def test_intensity_units_do_not_matter(old_head, scale, offset):
    scan, prepared = old_head
    found = prepare(simulate.with_volume(scan, scan.volume * scale + offset))
    tolerance = 0.03 if offset else 1e-3  # an offset is known only to within the air's noise
    assert np.nanmean(np.abs(found.sample(BRAIN) - prepared.sample(BRAIN))) < tolerance


def test_a_wild_voxel_does_not_matter(small_colin):
    scan, prepared = small_colin
    values = scan.volume.copy()
    values[44, 54, 44] = 1e12
    assert apart_mm(prepare(simulate.with_volume(scan, values)).to_mni, prepared.to_mni) < 0.1


def test_storage_order_does_not_matter(small_colin, tmp_path):
    scan, prepared = small_colin
    image = nib.Nifti1Image(scan.volume, scan.affine).as_reoriented([[2, -1], [0, 1], [1, -1]])
    nib.save(image, tmp_path / "turned.nii")
    found = prepare(read_scan(tmp_path / "turned.nii"))
    np.testing.assert_allclose(found.sample(BRAIN), prepared.sample(BRAIN), atol=2e-3)


def test_a_header_with_the_wrong_axes_is_aligned_and_flagged(old_head):
    scan, prepared = old_head
    swap = np.eye(4)[[1, 2, 0, 3]]
    found = prepare(replace(scan, affine=swap @ scan.affine, sides_known=False))
    assert apart_mm(found.to_mni @ swap, prepared.to_mni) < 0.3
    assert found.quality.grade == "B"
    assert "left and right" in found.quality.checks[0].note


def test_shading_is_removed_and_white_matter_is_one(small_colin):
    scan, prepared = small_colin
    white = sample_template("white", BRAIN) > 0.95
    plain, shaded = prepared.sample(BRAIN), prepare(simulate.shaded(scan, 1)).sample(BRAIN)
    assert np.median(plain[white]) == pytest.approx(1, abs=0.02)
    assert np.median(np.abs(shaded - plain)[white]) < 0.015


@pytest.mark.parametrize("padded", [False, True])
def test_there_is_no_data_beyond_a_cut_field_of_view(small_colin, padded):
    scan, prepared = small_colin
    cut = np.pad(scan.volume[:, :, :60], [(0, 0), (0, 0), (0, 30 * padded)])
    found = prepare(replace(simulate.with_volume(scan, cut), claims_mni=False))
    assert apart_mm(found.to_mni, prepared.to_mni) < 1
    assert np.isnan(found.sample(BRAIN)[:, :, 40:]).all()
    assert np.isfinite(found.sample(BRAIN)[:, :, 2:35]).all()


def test_raw_heads_come_out_as_their_own_training_slices(scans, oasis):
    """Each is compared with every older subject on the coronal slab, which all of them have."""
    atlas = read_scan(oasis / "OAS1_0001_MR1.nii.gz")
    grid = Grid((176, 10, 176), atlas.affine @ translation(np.array([0, 90, 0])))
    inside = sample_template("mask", grid) > 0.5
    rows = (oasis / "labels.csv").read_text().splitlines()
    names = [row.split(",")[0] for row in rows if row.endswith("older")]
    slabs = np.array([read_scan(oasis / name).volume[:, 90:100][inside] for name in names])
    own = []
    for path in sorted((scans / "score").glob("OAS1_*")):
        found = np.corrcoef(prepare(read_scan(path)).sample(grid)[inside], slabs)[0, 1:]
        assert names[found.argmax()].startswith(path.name[:13])
        own.append(found.max())
    assert len(own) == 7
    assert np.mean(own) >= 0.85
