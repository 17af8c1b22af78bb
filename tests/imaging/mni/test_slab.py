from dataclasses import replace

import numpy as np
import pytest

from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import translation
from ad_viewer.imaging.scan import Grid
from tests.imaging.simulate import with_volume


@pytest.fixture(scope="module")
def slab(oasis):
    """It has coronal slices 90 to 99 and 109, and axial slices 71 to 102."""
    return read_scan(oasis / "OAS1_0001_MR1.nii.gz")


def coronal(scan, index):
    return Grid((176, 1, 176), scan.affine @ translation(np.array([0, index, 0])))


def test_atrophy_is_no_fault_in_any_oasis_volume(oasis):
    found = [prepare(read_scan(path)) for path in oasis.glob("*.nii.gz")]
    assert len(found) == 396
    assert not any(prepared.registered for prepared in found)
    assert np.mean([prepared.quality.grade == "A" for prepared in found]) > 0.97


def test_a_slab_keeps_its_place_and_its_values(slab):
    prepared = prepare(slab)
    np.testing.assert_array_equal(prepared.to_mni, np.eye(4))
    found, stored = prepared.sample(coronal(slab, 95))[:, 0], slab.volume[:, 95]
    np.testing.assert_allclose(found / found.max(), stored / stored.max(), atol=1e-6)
    assert np.percentile(found[stored > 0], 85) == pytest.approx(1, abs=0.05)


def test_unfilled_slices_hold_no_data_and_do_not_blur_in(slab):
    sample = prepare(slab).sample
    between = sample(coronal(slab, 104))[:, 0]
    assert np.isnan(between[:, :71]).all()
    assert np.isfinite(between[:, 71:103]).all()
    low = np.s_[:, :, :70]  # below the axial slab
    np.testing.assert_allclose(
        sample(coronal(slab, 99.4))[low], sample(coronal(slab, 99))[low], atol=1e-4
    )


def test_other_slabs_leave_no_trace_in_the_coronal_one(slab):
    alone = np.zeros_like(slab.volume)
    alone[:, 90:100] = slab.volume[:, 90:100]
    grid = coronal(slab, 95)
    np.testing.assert_array_equal(
        prepare(with_volume(slab, alone)).sample(grid), prepare(slab).sample(grid)
    )


@pytest.mark.parametrize("shift", [(10, 0, 0), (0, 15, 0), (0, 0, -10), (0, 0, 60)])
def test_a_slab_that_lies_elsewhere_is_refused(slab, shift):
    with pytest.raises(Refusal):
        prepare(replace(slab, affine=translation(np.array(shift)) @ slab.affine))


def test_an_upside_down_slab_is_refused(slab):
    alone = np.zeros_like(slab.volume)
    alone[:, 90:100] = slab.volume[:, 90:100, ::-1]
    with pytest.raises(Refusal):
        prepare(with_volume(slab, alone))


def test_a_slab_that_does_not_claim_mni_is_refused(slab):
    with pytest.raises(Refusal):
        prepare(replace(slab, claims_mni=False))


@pytest.mark.parametrize("shift", [(0, 0, 0), (0, 0, 70), (90, 90, 90)])
def test_a_whole_head_is_registered_whatever_its_header_claims(small_colin, shift):
    scan, prepared = small_colin
    motion = translation(np.array(shift))
    found = prepare(replace(scan, affine=motion @ scan.affine, claims_mni=True))
    assert found.registered
    np.testing.assert_allclose(found.to_mni @ motion, prepared.to_mni, atol=0.02)


def test_a_thick_axial_slab_is_scaled_by_all_of_its_slices(small_colin):
    scan = small_colin[0]
    upper = scan.volume * (np.arange(scan.grid.shape[2]) >= 30)
    prepared = prepare(with_volume(scan, upper))
    assert not prepared.registered
    assert prepared.quality.grade == "A"
