from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from ad_viewer.analysis.heatmap import Heatmap
from ad_viewer.analysis.regions import region_at, region_heats, region_row

LEFT_HIPPOCAMPUS = np.array([-28, -22, -15])


@pytest.fixture
def result(sample_result):
    return replace(sample_result, visit=replace(sample_result.visit, to_mni=np.eye(4)))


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
    assert "Occipital lobe" not in [region.name for region in regions]


def test_no_side_is_named_where_sides_are_unknown(result):
    result = replace(result, visit=replace(result.visit, sides_known=False))
    regions = region_heats(result, slab(lambda p: p[..., 0] < 0))
    assert {side for region in regions for side in region.heat} == {"Both sides"}
    assert region_at(LEFT_HIPPOCAMPUS, sides_known=True) == "Left hippocampus"
    assert region_at(LEFT_HIPPOCAMPUS, sides_known=False) == "Hippocampus"
