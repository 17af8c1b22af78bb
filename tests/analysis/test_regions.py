from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from ad_viewer.analysis.drawing.heatmap import Heatmap
from ad_viewer.analysis.drawing.regions import region_at, region_heats, region_row
from ad_viewer.anatomy.label_map import LabelMap
from ad_viewer.anatomy.structures import BY_KEY
from ad_viewer.anatomy.volumes import Anatomy

LEFT_HIPPOCAMPUS = np.array([-28, -22, -15])
CORNER = nib.affines.from_matvec(np.eye(3), (-70, -40, -50))


@pytest.fixture(scope="module")
def labels():
    """White matter with a ball of hippocampus on each side, and an occipital lobe out of sight."""
    points = nib.affines.apply_affine(CORNER, np.stack(np.indices((141, 40, 70)), axis=-1))
    right = points[..., 0] >= 0
    points[..., 0] = -abs(points[..., 0])
    found = np.full(right.shape, BY_KEY["white_matter_left"].number, np.uint8)
    found[np.linalg.norm(points - LEFT_HIPPOCAMPUS, axis=-1) < 7] = BY_KEY[
        "hippocampus_left"
    ].number
    found[:, :5] = BY_KEY["occipital_cortex_left"].number
    return LabelMap(found + right, np.ones_like(found), CORNER)


@pytest.fixture
def result(sample_result, labels):
    visit = replace(sample_result.visit, to_mni=np.eye(4), anatomy=Anatomy(labels))
    return replace(sample_result, visit=visit)


def slab(heat):
    """Ten coronal levels through both temporal lobes, with `heat(MNI points)`."""
    affine = nib.affines.from_matvec(np.eye(3), (-60, -28, -40))
    points = nib.affines.apply_affine(affine, np.stack(np.indices((121, 10, 50)), axis=-1))
    return Heatmap(heat(points).astype(np.float32), affine, True)


def test_heat_on_the_left_hippocampus_heads_the_table(result):
    blob = slab(lambda points: np.linalg.norm(points - LEFT_HIPPOCAMPUS, axis=-1) < 6)
    top = region_heats(result, blob)[0]
    assert top.name == "Hippocampus"
    assert top.heat["Left"] > 5
    assert top.heat["Right"] == 0
    assert np.linalg.norm(top.spots["Left"] - LEFT_HIPPOCAMPUS) < 6


def test_heat_is_relative_to_the_area_seen_and_unseen_is_not_cold(result):
    left_only = slab(lambda points: np.where(points[..., 0] < 0, 0.4, np.nan))
    regions = region_heats(result, left_only)
    assert [region.heat["Left"] for region in regions] == pytest.approx([1] * len(regions), 1e-4)
    assert {region_row(region, result)[2] for region in regions} == {"not seen"}
    assert "Occipital cortex" not in [region.name for region in regions]


def test_no_side_is_named_where_sides_are_unknown(result, labels):
    result = replace(result, visit=replace(result.visit, sides_known=False))
    regions = region_heats(result, slab(lambda p: p[..., 0] < 0))
    assert {side for region in regions for side in region.heat} == {"Both sides"}
    assert region_at(labels, LEFT_HIPPOCAMPUS, sides_known=True) == "Left hippocampus"
    assert region_at(labels, LEFT_HIPPOCAMPUS, sides_known=False) == "Hippocampus"
