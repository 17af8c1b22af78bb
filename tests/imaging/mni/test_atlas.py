import numpy as np
import pytest

from ad_viewer.imaging.mni.atlas import REGIONS, region_indices
from ad_viewer.imaging.mni.template import stored_map, template_at
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import transform

FREESURFER = {  # left and right labels
    "Hippocampus": (17, 53),
    "Amygdala": (18, 54),
    "Thalamus": (10, 49),
    "Basal ganglia": (12, 51),
    "Cerebellum": (8, 47),
}


@pytest.mark.parametrize("name", FREESURFER)
def test_most_of_each_freesurfer_structure_gets_its_name(scans, old_head, name):
    labels = read_scan(scans / "reference/OAS1_0001_MR1_aseg.mgz")
    for label, sign in zip(FREESURFER[name], (-1, 1), strict=True):
        points = transform(old_head[1].to_mni @ labels.affine, np.argwhere(labels.volume == label))
        names = [REGIONS.get(index) for index in region_indices(points)]
        assert names.count(name) / len(names) > 0.5
        assert np.sign(points[:, 0].mean()) == sign


def test_every_region_is_drawn_and_the_brain_has_no_gaps():
    regions = stored_map("regions").values
    assert set(np.unique(regions)) == {0, *REGIONS}
    np.testing.assert_array_equal(regions > 0, stored_map("mask").values > 0)


def test_points_keep_their_shape_and_air_has_no_region():
    points = np.array([[[-28, -20, -16], [28, -20, -16]], [[0, 0, 200], [80, 80, 80]]])
    assert region_indices(points).tolist() == [[1, 1], [0, 0]]


def test_the_templates_tissues_are_where_they_belong():
    centrum, hippocampus, ventricle = points = np.array([[26, -10, 36], [25, -13, -22], [6, 8, 14]])
    np.testing.assert_allclose(template_at("t1", points), [1, 0.75, 0.3], atol=0.08)
    assert template_at("white", centrum[None]) > 0.9
    assert template_at("grey", hippocampus[None]) > 0.8
    assert template_at("mask", ventricle[None]) == 1
