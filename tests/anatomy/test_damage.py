from dataclasses import replace

import numpy as np
import pytest
import torch

from ad_viewer.analysis.workup import work_up
from ad_viewer.imaging.formats.assembly import oriented_scan
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import transform
from tests.imaging import simulate
from trainer.segmenter.people import is_brain, targets
from trainer.segmenter.synthesis import atrophied, painted

MEDIAL, LATERAL = np.array([26, -16, -18]), np.array([52, -22, -12])
LEFT = np.array([-1, 1, 1])


@pytest.fixture(scope="module", params=["score/OAS1_0001_MR1_raw", "reference/OAS1_0001_MR1_brain"])
def head(request, scans):
    """Raw, then stripped, with its pose. The network has seen neither."""
    scan = simulate.reduced(read_scan(scans / f"{request.param}.mgz"), 2)
    return scan, prepare(scan).to_mni


def reason(scan):
    return work_up("scan", scan).visit.refusal


@pytest.mark.parametrize(
    ("brightness", "mottle", "centre", "side"),
    [
        (0.2, 0, MEDIAL * LEFT, "left"),
        (0.62, 0.02, MEDIAL, "right"),
        (1.3, 0.05, LATERAL * LEFT, "left"),
        (0.65, 0.3, LATERAL, "right"),
    ],
    ids=["cavity", "mass", "bleed", "mixed"],
)
def test_a_lesion_is_refused_by_its_side(head, brightness, mottle, centre, side):
    found = reason(simulate.with_lesion(*head, 14, brightness, centre, mottle))
    assert f"of the {side} temporal lobe" in found
    assert "not a finding" in found


def test_lesions_that_mirror_each_other_are_refused(head):
    scan, to_mni = head
    for centre in (LATERAL, LATERAL * LEFT):
        scan = simulate.with_lesion(scan, to_mni, 13, 0.25, centre)
    assert "both the left and the right" in reason(scan)


def test_no_side_is_named_when_the_file_does_not_tell(head):
    scan = replace(simulate.with_lesion(*head, 14, 0.2, LATERAL), sides_known=False)
    assert "side is unknown" in reason(scan)


@pytest.mark.parametrize(
    "where",
    [((0, -10, -28), (0, 0.2, -1)), ((0, -2, -16), (0, 1, 0), (0, 0, -1))],
    ids=["plane", "face"],
)
def test_a_cut_into_the_temporal_lobes_is_refused_for_coverage(head, where):
    assert "coverage" in reason(simulate.cut(*head, *where))


def test_a_crop_of_the_cerebellum_is_harmless(head):
    assert not reason(simulate.cut(*head, (0, -60, -45), (0, -0.6, -1)))


@pytest.mark.parametrize("number", ["05", "14"])
def test_severe_one_sided_atrophy_is_no_fault(shared, number):
    torch.manual_seed(0)
    shape = read_scan(shared / f"anatomy/shapes/head_{number}.nii.gz")
    scan = oriented_scan(painted(shape.volume)[..., None], shape.affine)
    left = transform(prepare(scan).to_mni, simulate.world_points(scan))[..., 0] < 0
    target = targets(shared / "anatomy", "shapes", shape.volume.astype(np.uint8), ~left)
    worse, moved = atrophied(np.ascontiguousarray(scan.volume), np.ascontiguousarray(target))
    values = np.where(left, worse, scan.volume)
    tissue = is_brain(np.where(left, moved, target)) & (values > 0.4)
    for image in (values, values * tissue):
        visit = work_up("scan", simulate.with_volume(scan, image)).visit
        assert not visit.refusal
        # The second image is masked to tissue, which earns a B of its own.
        assert {check.grade for check in visit.quality.checks if check.name != "Mask"} == {"A"}
