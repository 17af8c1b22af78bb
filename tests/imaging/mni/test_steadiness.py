"""What leaves the brain the same must leave its pose and its corrected image the same."""

import numpy as np
import pytest

from ad_viewer.imaging.mni.background import on_dark_background
from ad_viewer.imaging.mni.template import sample_template
from ad_viewer.imaging.mni.tone import with_usual_contrast
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.resampling import Volume
from tests.imaging import simulate
from tests.imaging.mni.test_alignment import BRAIN, apart_mm

SAME_BRAIN = {
    "noisy air": simulate.with_noisy_air,
    "noisy air and an offset": lambda scan: simulate.with_noisy_air(scan, -0.5),
    "standardised": simulate.standardised,
    "standardised, with a bright outside": lambda scan: simulate.standardised(scan, 7),
    "raised": lambda scan: simulate.with_volume(scan, scan.volume + 1000),
    "low gamma": lambda scan: simulate.with_gamma(scan, 0.5),
    "high gamma": lambda scan: simulate.with_gamma(scan, 1.7),
    "no fluid": simulate.without_fluid,
}


@pytest.mark.parametrize("spoil", SAME_BRAIN.values(), ids=SAME_BRAIN)
def test_another_tools_intensities_change_nothing(old_head, spoil):
    scan, prepared = old_head
    found = prepare(spoil(scan))
    assert apart_mm(found.to_mni, prepared.to_mni) < 0.4
    before, after = (with_usual_contrast(x.sample(BRAIN), x.grey) for x in (prepared, found))
    tissue = (sample_template("mask", BRAIN) > 0.5) & (before > 0.5)
    assert np.median(np.abs(after - before)[tissue]) < 0.025


def test_ordinary_scans_keep_their_voxels(colin, old_head, old_brain):
    scans = [colin[0], old_head[0], old_brain[0], simulate.without_fluid(old_brain[0])]
    for scan in (*scans, simulate.noisy(old_head[0], 0.2)):
        volume = Volume(scan.volume, scan.affine)
        assert on_dark_background(volume) is volume


@pytest.mark.parametrize("scale", [0.8, 1.25])
def test_small_and_large_heads_align(old_head, scale):
    scan, prepared = old_head
    found = prepare(simulate.resized(scan, scale))
    assert apart_mm(found.to_mni @ np.diag([scale, scale, scale, 1]), prepared.to_mni) < 0.7


@pytest.mark.parametrize("which", ["old_head", "old_brain"])
def test_a_slanted_cut_is_missing_data(request, which):
    scan, prepared = request.getfixturevalue(which)
    found = prepare(simulate.cut(scan, prepared.to_mni, (0, -20, 55), (0.2, -0.3, 1)))
    values, brain = found.sample(BRAIN), sample_template("mask", BRAIN) > 0.5
    assert np.isnan(values[:, :26, 43:][brain[:, :26, 43:]]).mean() > 0.9
    assert np.isfinite(values[:, :, 8:25][brain[:, :, 8:25]]).all()


def test_fluid_that_a_mask_has_zeroed_is_filled_in_and_named(old_head, old_brain):
    scan, prepared = old_head
    found = prepare(simulate.without_fluid(scan))
    before, after = prepared.sample(BRAIN), found.sample(BRAIN)
    fluid = (sample_template("mask", BRAIN) > 0.5) & (before < 0.38)
    assert abs(np.mean((after - before)[fluid])) < 0.05
    assert [check.grade for check in found.quality.checks if check.name == "Mask"] == ["B"]
    assert "Mask" not in [check.name for check in old_brain[1].quality.checks]
