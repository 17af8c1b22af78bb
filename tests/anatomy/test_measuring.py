"""The shipped segmenter on real heads. benchmarks/scans/segmenter.py has the full figures."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from nibabel.affines import apply_affine
from pytest import approx
from scipy import ndimage

from ad_viewer.anatomy.measuring import CUT_OFF, ESTIMATED, MOVED, measure
from ad_viewer.anatomy.network import to_cells, to_voxels
from ad_viewer.anatomy.segmenter import warm_segmenter
from ad_viewer.anatomy.structures import BY_KEY
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.imaging.simulate import cut, jerked, reduced, with_volume
from trainer.segmenter.people import product_numbers

HIPPOCAMPI = ("hippocampus_left", "hippocampus_right")


def anatomy_of(prepared):
    return measure(warm_segmenter(), prepared)


def altered(prepared, change):
    """The same alignment, with `change(values, x, y, z)` applied in MNI space. Not gated."""

    def sample(grid):
        points = apply_affine(grid.affine, np.indices(grid.shape, np.float32).T).T
        return change(prepared.sample(grid), *points).astype(np.float32)

    return replace(prepared, sample=sample)


@pytest.fixture(scope="module")
def head():
    scan = read_scan(SAMPLE_SCAN)
    prepared = prepare(scan)
    return scan, prepared, anatomy_of(prepared)


@pytest.fixture(scope="module")
def stripped(head):
    scan, _, anatomy = head
    brain = ndimage.binary_dilation(anatomy.labels.on(scan.grid) > 1, iterations=2)
    return with_volume(scan, scan.volume * brain, scan.affine)


def test_cells_hold_neighbouring_voxels():
    voxels = torch.arange(2 * 4 * 6 * 8).view(2, 4, 6, 8)
    assert to_cells(voxels)[1, 1, 2, 3].tolist() == voxels[1, 2:, 4:, 6:].flatten().tolist()
    assert torch.equal(to_voxels(to_cells(voxels)), voxels)


def test_outlines_match_a_tracing_that_training_never_saw(shared):
    scan, traced = (
        read_scan(shared / f"anatomy/traced/OAS1_0220_MR1{end}.nii.gz") for end in ("", "_labels")
    )
    anatomy = anatomy_of(prepare(scan))
    ours = anatomy.labels.on(scan.grid)
    theirs = product_numbers(shared / "anatomy", "traced")[traced.volume.astype(int)]
    for key, least in {"hippocampus": 0.84, "lateral_ventricle": 0.9, "white_matter": 0.9}.items():
        for side in ("left", "right"):
            a, b = (labels == BY_KEY[f"{key}_{side}"].number for labels in (ours, theirs))
            assert 2 * (a & b).sum() / (a.sum() + b.sum()) > least
            assert anatomy.volumes[f"{key}_{side}"] == approx(a.sum() / 1000, rel=0.02)


def test_severe_atrophy_is_measured_not_withheld(scans):
    anatomy = anatomy_of(prepare(read_scan(scans / "score/OAS1_0179_MR1_raw1.nii.gz")))
    assert (anatomy.withheld, anatomy.note) == ({}, "")
    assert [anatomy.volumes[key] for key in HIPPOCAMPI] == approx([2.1, 2.1], rel=0.15)
    assert anatomy.volumes["intracranial"] == approx(1250, rel=0.05)  # OASIS's own estimate


def test_a_smaller_head_at_2_mm_has_volumes_in_its_own_millimetres(head):
    coarse = reduced(head[0], 2)
    small = with_volume(coarse, coarse.volume, coarse.affine @ np.diag([0.85, 0.85, 0.85, 1]))
    volumes = anatomy_of(prepare(small)).volumes
    for key in (*HIPPOCAMPI, "brain", "intracranial"):
        assert volumes[key] == approx(head[2].volumes[key] * 0.85**3, rel=0.04)


def test_a_stripped_brain_keeps_its_volumes_and_says_how_its_head_was_sized(head, stripped):
    whole, found = head[2], anatomy_of(prepare(stripped))
    assert (whole.note, found.note) == ("", ESTIMATED)
    assert "other_fluid" in found.withheld
    for key, tolerance in {
        **dict.fromkeys(HIPPOCAMPI, 0.03),
        "brain": 0.03,
        "intracranial": 0.08,
    }.items():
        assert found.volumes[key] == approx(whole.volumes[key], rel=tolerance)


@pytest.mark.parametrize("skull", [True, False])
def test_a_lobe_that_is_cut_has_no_volume(head, stripped, skull):
    found = anatomy_of(
        prepare(cut(head[0] if skull else stripped, head[1].to_mni, (0, 48, 0), (0, 1, 0.3)))
    )
    for key in ("frontal_cortex_left", "frontal_cortex_right", "brain"):
        assert (found.withheld[key], found.volumes.get(key)) == (CUT_OFF, None)
    assert {*HIPPOCAMPI, "occipital_cortex_left"} <= found.volumes.keys()
    assert found.note == ESTIMATED


def test_a_hippocampus_that_is_not_there_has_no_volume(head):
    def removed(values, x, y, z):
        return np.where((x + 27) ** 2 + ((y + 22) / 2) ** 2 + (z + 14) ** 2 < 15**2, 0.2, values)

    found = anatomy_of(altered(head[1], removed))
    assert "implausible" in found.withheld["hippocampus_left"]
    assert "brain" in found.withheld
    assert found.volumes["hippocampus_right"] == approx(head[2].volumes["hippocampus_right"], 0.01)


def test_a_head_that_moved_has_no_small_volumes(scans):
    scan = read_scan(scans / "score/OAS1_0019_MR1_raw1.nii.gz")
    found = anatomy_of(prepare(jerked(scan, np.array([0, 1.5, 2.2]), 0, 0.01)))
    assert [found.withheld[key] for key in HIPPOCAMPI] == [MOVED, MOVED]
    assert {"brain", "lateral_ventricle_left"} <= found.volumes.keys()


def test_left_is_the_patients_left(head):
    scan, prepared, anatomy = head
    labels = Volume(anatomy.labels.on(scan.grid), prepared.to_mni @ scan.affine)
    for key, structure in BY_KEY.items():
        x = apply_affine(labels.affine, np.argwhere(labels.values == structure.number))[:, 0]
        assert {"left": x.mean() < -3, "right": x.mean() > 3, None: abs(x.mean()) < 5}[
            structure.side
        ], key
