from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.mni.template import sample_template
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from tests.imaging import simulate


def refusal(scan):
    with pytest.raises(Refusal) as caught:
        prepare(scan)
    return caught.value


def grades(quality):
    return {check.name: check.grade for check in quality.checks if check.grade != "A"}


def test_real_t1_scans_earn_an_a(scans):
    paths = [*scans.glob("score/*"), *scans.glob("ixi/*.gz"), *scans.glob("dicom/*2mm.nii")]
    found = {path.name: grades(prepare(read_scan(path)).quality) for path in paths}
    assert len(found) == 28
    assert not any(found.values()), found


REASONS = {
    "refuse/cervical_spine_t1.nii.gz": "another part of the body",
    "refuse/ct_head.nii.gz": "CT scan",
    "refuse/dti_fa.nii.gz": "diffusion map",
    "refuse/flair_brain.nii.gz": "FLAIR",
    "refuse/fmri_4d.nii.gz": "series of 6 volumes",
    "refuse/labels_aparc_aseg.mgz": "label map",
    "refuse/phantom_t1.nii.gz": "too thick",
    "refuse/photo_rgb.jpg": "colour",
    "refuse/rgb24_ct_perfusion.nii.gz": "colour",
    "refuse/t2_head.nii.gz": "T2",
    "dicom/prisma_classic_t1_sag_ref.nii.gz": "too thick",
    "headers/single_slice_t1.nii.gz": "single slice",
    "headers/avg152T1_LR_nifti.nii.gz": "averaged template",
    "headers/avg152T1_RL_nifti.nii.gz": "averaged template",
    "headers/analyze_avg152T1.hdr.gz": "averaged template",
    "headers/orient_PSR.nii.gz": "averaged template",
    "headers/bigendian_int16_t1_crop.nii": "part of one",
    "headers/pair_ras.hdr": "too little coverage",
}


@pytest.mark.parametrize(("name", "reason"), REASONS.items())
def test_other_images_are_refused_for_what_they_are(scans, name, reason):
    assert reason in refusal(read_scan(scans / name)).reason


def test_a_phantom_is_no_brain_even_in_thin_slices(scans):
    scan = read_scan(scans / "refuse/phantom_t1.nii.gz")
    thin = ndimage.zoom(scan.volume[::2, ::2], (1, 1, 2.75), order=1)
    affine = scan.affine @ np.diag([2, 2, 1 / 2.75, 1])
    assert "No T1" in refusal(simulate.with_volume(scan, thin, affine)).reason


@pytest.mark.parametrize(
    "tissues",
    [(1, 0.6, 0.4), (0.15, 1, 0.8), (1, 1, 0.8), (0, 1, 0), (0, 0.02, 1)],
    ids=["t2", "flair", "proton density", "grey map", "white map"],
)
def test_a_brain_in_another_contrast_is_refused(old_brain, tissues):
    other = simulate.noisy(simulate.remapped(old_brain[0], *tissues), 0.02)
    assert "T1" in refusal(other).reason


def test_an_inverted_head_is_refused(small_colin):
    scan = small_colin[0]
    assert "No T1" in refusal(simulate.with_volume(scan, 255 - scan.volume)).reason


def test_a_segmentation_is_refused(old_brain):
    scan = old_brain[0]
    classes = np.digitize(scan.volume / simulate.white_of(scan), [0.05, 0.45, 0.85])
    assert "label map" in refusal(simulate.with_volume(scan, classes)).reason


def test_the_template_itself_is_refused(small_colin):
    scan = small_colin[0]
    template = simulate.with_volume(scan, sample_template("t1", scan.grid))
    assert "too well" in refusal(template).reason


def test_a_warped_brain_is_refused(old_brain):
    scan, prepared = old_brain
    assert "warped" in refusal(simulate.warped(scan, prepared.to_mni)).reason


@pytest.mark.parametrize("scale", [0.45, 0.6, 1.5])
def test_a_brain_of_another_species_size_is_refused(old_brain, scale):
    scan = old_brain[0]
    resized = replace(scan, affine=np.diag([scale, scale, scale, 1]) @ scan.affine)
    assert refusal(resized).reason


def test_thick_slices_are_refused_even_after_interpolation(colin):
    assert "thick slices" in refusal(simulate.thickened(colin[0], 5)).reason


def test_a_fault_that_the_reader_saw_is_passed_on(colin):
    assert refusal(replace(colin[0], unscorable="Slices are missing.")).reason.startswith("Slices")


@pytest.mark.parametrize("value", [0, 7])
def test_a_blank_volume_is_refused(small_colin, value):
    scan = small_colin[0]
    assert "empty" in refusal(simulate.with_volume(scan, np.full(scan.grid.shape, value))).reason


@settings(max_examples=12)
@given(
    shape=st.tuples(*[st.sampled_from([2, 3, 9, 40, 70])] * 3),
    blur=st.sampled_from([0, 3]),
    empty=st.sampled_from([0, 0.5, 0.999]),
    mni=st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_noise_is_refused_without_a_crash(small_colin, shape, blur, empty, mni):
    values = ndimage.gaussian_filter(np.random.default_rng(0).random(shape), blur)
    values = np.maximum(values - np.quantile(values, empty), 0)
    assert refusal(replace(simulate.with_volume(small_colin[0], values), claims_mni=mni)).reason


def test_far_wider_ventricles_are_no_fault(old_head):
    scan, prepared = old_head
    assert prepare(simulate.with_wide_ventricles(scan, prepared.to_mni, 9)).quality.grade == "A"


def test_a_head_that_never_lies_still_is_refused_for_motion(small_colin):
    scan = small_colin[0]
    assert prepare(simulate.moving(scan, 0.3)).quality.grade == "A"
    assert "Motion" in refusal(simulate.moving(scan, 2)).reason
    assert grades(refusal(simulate.moving(scan, 6)).quality)["Ghosts"] == "C"


def test_noise_lowers_the_grade_until_it_is_refused(colin):
    scan = colin[0]
    assert grades(prepare(simulate.noisy(scan, 0.14)).quality) == {"Noise": "B"}
    assert "noisy" in refusal(simulate.noisy(scan, 0.25)).reason


def test_a_lesion_lowers_the_grade_until_it_is_refused(small_colin):
    scan, prepared = small_colin
    small, large = (simulate.with_lesion(scan, prepared.to_mni, radius) for radius in (16, 28))
    assert grades(prepare(small).quality) == {"Signal loss": "B"}
    refused = refusal(large)
    assert "lesion" in refused.reason
    assert refused.quality.grade == "C"
    assert refused.to_mni is not None  # so that the window can still show the alignment


def test_coverage_lowers_the_grade_until_it_is_refused(small_colin):
    scan = replace(small_colin[0], claims_mni=False)
    most, half = (simulate.with_volume(scan, scan.volume[:, :, :top]) for top in (58, 42))
    assert grades(prepare(most).quality) == {"Coverage": "B"}
    assert grades(refusal(half).quality)["Coverage"] == "C"
