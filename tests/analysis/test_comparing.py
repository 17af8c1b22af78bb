"""Real pairs of scans. benchmarks/change has the full figures."""

import copy
from dataclasses import replace
from functools import cache

import nibabel as nib
import numpy as np
import pytest

from ad_viewer.analysis.visits import comparing
from ad_viewer.analysis.visits.change_exports import save_loss_map
from ad_viewer.analysis.visits.comparing import compare_visits
from ad_viewer.analysis.workup import work_up
from ad_viewer.imaging.identity import Protocol, Study
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import transform
from benchmarks.change import losses
from tests.imaging.simulate import reduced, with_wide_ventricles

LEFT, RIGHT = "hippocampus_left", "hippocampus_right"


@pytest.fixture(scope="module")
def opened(scans):
    return cache(lambda name: work_up(name, read_scan(scans / name)))


@pytest.fixture(scope="module")
def pair(opened):
    return [opened(f"score/OAS1_0019_MR1_raw{n}.nii.gz") for n in (1, 2)]


@pytest.fixture(scope="module")
def rescan(pair):
    return compare_visits(*pair, years=2)


@pytest.fixture(scope="module")
def labels(pair):
    return pair[1].measure().anatomy.labels.on(pair[1].scan.grid)


def with_visit(workup, **changes):
    other = copy.copy(workup)
    other.visit = replace(workup.measure(), **changes)
    return other


def test_a_rescan_has_not_changed_and_its_map_is_quiet(rescan):
    assert (rescan.status, rescan.years, rescan.notes) == ("compared", 2, ())
    assert list(rescan.volumes)[:3] == ["brain", LEFT, RIGHT]
    assert abs(rescan.volumes["brain"].percent) < 0.3
    assert max(abs(rescan.volumes[key].percent) for key in (LEFT, RIGHT)) < 0.7
    assert not any(row.beyond_noise for row in rescan.volumes.values())
    assert np.count_nonzero(rescan.loss.percent) < 100


def test_a_small_hippocampus_in_noisy_scans_gets_a_wider_band(opened, rescan):
    change = compare_visits(*(opened(f"score/OAS1_0179_MR1_raw{n}.nii.gz") for n in (1, 2)))
    assert change.volumes[LEFT].noise > 1.2 * rescan.volumes[LEFT].noise
    assert change.volumes["brain"].noise == rescan.volumes["brain"].noise
    assert not any(row.beyond_noise for row in change.volumes.values())


def test_swapping_the_visits_gives_the_opposite_change(pair, rescan):
    swapped = compare_visits(*pair[::-1])
    for key, row in rescan.volumes.items():
        assert swapped.volumes[key].percent == pytest.approx(-row.percent, abs=0.02)
        assert swapped.volumes[key].noise == pytest.approx(row.noise, abs=0.02)
    np.testing.assert_allclose(swapped.to_earlier @ rescan.to_earlier, np.eye(4), atol=0.01)


def test_a_loss_in_one_hippocampus_is_found_there_alone(pair, labels, tmp_path):
    scan, _ = losses.changed(pair[1].scan, labels, [11], losses.into_fluid, -5)
    change = compare_visits(pair[0], work_up("", scan))
    assert change.volumes[RIGHT].percent == pytest.approx(-5, abs=1)
    assert [k for k, row in change.volumes.items() if row.beyond_noise and not row.fluid] == [RIGHT]
    save_loss_map(change.loss, scan, tmp_path / "loss.nii")
    lost = nib.as_closest_canonical(nib.load(tmp_path / "loss.nii")).get_fdata() < -2
    assert lost[labels == 11].mean() > 0.7 and (labels[lost] == 11).mean() > 0.6


def test_the_skull_tells_the_brains_loss_from_the_scanners_drift(pair, labels, rescan):
    scan, _ = losses.changed(pair[1].scan, labels, losses.TISSUE, losses.into_fluid, -2, order=1)
    motion = nib.affines.from_matvec(1.01 * nib.eulerangles.euler2mat(0.1, 0, 0.2), (9, -20, 5))
    change = compare_visits(pair[0], work_up("", replace(scan, affine=motion @ scan.affine)))
    assert change.volumes["brain"].percent == pytest.approx(-2, abs=0.4)
    assert "The skull's volume differs by 3%" in change.notes[-1]
    points = transform(scan.affine, np.argwhere(labels > 0)[::999])
    back = transform(change.to_earlier @ motion, points) - transform(rescan.to_earlier, points)
    assert np.abs(back).max() < 0.3


def test_a_mirrored_coarse_and_much_changed_head_is_still_the_same_person(pair):
    scan = with_wide_ventricles(reduced(pair[1].scan, 1.8), pair[1].visit.to_mni, 3)
    change = compare_visits(pair[0], work_up("", replace(scan, voxels=scan.voxels[::-1].copy())))
    assert change.status == "compared" and np.linalg.det(change.to_earlier) < 0
    assert change.volumes["lateral_ventricle_both"].percent > 20
    assert LEFT in change.withheld and LEFT not in change.volumes
    assert comparing.MIRRORED in change.notes and "voxel size" in " ".join(change.notes)


def test_another_scanner_unknown_sides_and_withheld_volumes(pair, rescan):
    anatomy = replace(pair[0].measure().anatomy, withheld={"thalamus_left": "It is cut off."})
    first = with_visit(pair[0], study=Study(protocol=Protocol(tesla=1.5)), anatomy=anatomy)
    second = with_visit(pair[1], study=Study(protocol=Protocol(tesla=3)), sides_known=False)
    change = compare_visits(first, second)
    assert change.notes == ("The scans differ in field strength, so the noise band is wider.",)
    assert change.volumes["hippocampus_both"].noise == pytest.approx(2 * rescan.volumes[LEFT].noise)
    assert change.withheld["thalamus_both"] == "Earlier scan: It is cut off."
    assert not {LEFT, "thalamus_both"} & change.volumes.keys()


def test_slices_out_of_place_do_not_pass_for_change(opened):
    """In this real file, a block of slices lies one slice too far to the side."""
    change = compare_visits(*(opened(f"score/OAS1_0352_MR1_raw{n}.nii.gz") for n in (1, 2)))
    assert change.withheld[RIGHT] == change.withheld["brain"] == comparing.MISPLACED
    assert LEFT in change.volumes and not any(row.beyond_noise for row in change.volumes.values())


def test_two_people_are_refused(pair, opened):
    change = compare_visits(pair[0], opened("score/OAS1_0352_MR1_raw1.nii.gz"), 2)
    assert (change.status, change.reason) == ("refused", comparing.STRANGERS)
    assert not (change.volumes or change.loss)


def test_what_has_no_volumes_is_refused_with_its_own_reason(pair, opened, oasis):
    flair = opened("refuse/flair_brain.nii.gz")
    slab = work_up("", read_scan(min(oasis.glob("**/*.nii*"))))
    for other, why in ((flair, flair.visit.refusal), (slab, "slab")):
        change = compare_visits(other, pair[1])
        assert change.status == "refused" and change.reason.startswith("The earlier scan")
        assert why in change.reason
    assert compare_visits(pair[0], opened("headers/slice_r16.jpg")).status == "refused"


def test_a_fault_is_a_failed_change(pair, monkeypatch):
    def exhausted(pair):
        raise MemoryError("none left")

    monkeypatch.setattr(comparing, "match", exhausted)
    change = compare_visits(*pair)
    assert change.status == "failed" and "none left" in change.reason
