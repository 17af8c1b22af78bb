import numpy as np
import pytest
from scipy import ndimage

from ad_viewer.imaging.gate.spectrum import Spectrum
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.resampling import Volume
from tests.imaging import simulate
from tests.imaging.gate.test_gate import grades, refusal


@pytest.fixture(scope="module")
def brain(colin):
    """The sample's middle at 1 mm, in sizes that are quick to transform."""
    part = Volume(colin[0].volume, colin[0].affine).cropped(np.s_[18:162, 20:200, 20:155])
    return simulate.with_volume(colin[0], part.values, part.affine)


@pytest.fixture(scope="module")
def spectrum(colin):
    return lambda scan: Spectrum(Volume(scan.volume, scan.affine), colin[1].to_mni)


@pytest.mark.parametrize(
    ("shift", "axis", "after"),
    [((0, 1, 2), 0, 0.01), ((4, 0, 0), 0, -0.05), ((2, -3, 2), 1, 0.13), ((0, 7, -6), 2, 0.04)],
)
def test_a_move_is_measured_in_any_direction_and_at_any_time(brain, spectrum, shift, axis, after):
    found = spectrum(simulate.jerked(brain, shift, axis, after))
    assert found.move_mm() == pytest.approx(np.linalg.norm(shift), abs=0.35)
    assert found.slice_mm() == 0


@pytest.mark.parametrize(("mm", "axis"), [(4, 0), (4, 1), (6, 2)])
def test_thick_slices_are_measured_and_not_taken_for_motion(brain, spectrum, mm, axis):
    found = spectrum(simulate.thickened(brain, mm, axis))
    assert found.slice_mm() == pytest.approx(mm, rel=0.1)
    assert found.move_mm() == 0


def test_repeated_slices_are_thick_slices(brain, spectrum):
    thick = ndimage.uniform_filter1d(brain.volume, 5, 2)[:, :, 2::5].repeat(5, axis=2)
    assert spectrum(simulate.with_volume(brain, thick)).slice_mm() == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("sigmas", [1.3, 2.3, (0.1, 2.4, 0.1)])
def test_blur_is_measured(brain, spectrum, sigmas):
    found = spectrum(simulate.blurred(brain, sigmas))
    assert found.blur_mm() == pytest.approx(np.max(sigmas), abs=0.35)


def test_noise_does_not_hide_blur(brain, spectrum):
    assert spectrum(simulate.noisy(simulate.blurred(brain, 2.4), 0.02)).blur_mm() > 1.9


def test_a_small_move_is_noted_and_a_large_one_refused(old_head):
    small, large = (simulate.jerked(old_head[0], (0, mm, mm)) for mm in (1.5, 3))
    assert grades(prepare(small).quality) == {"Motion": "B"}
    assert "moved too far" in refusal(large).reason


def test_a_smoothed_scan_is_refused_as_too_coarse(old_head):
    assert "too coarse" in refusal(simulate.blurred(old_head[0], 2.3)).reason
