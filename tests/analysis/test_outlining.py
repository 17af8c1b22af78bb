import nibabel as nib
import numpy as np
import pytest
from skimage.color import rgb2hsv

from ad_viewer.analysis.drawing.outlining import outline_codes, percentile_legend, section_labels
from ad_viewer.analysis.drawing.palette import OUTLINE_COLOURS
from ad_viewer.anatomy.label_map import LabelMap
from ad_viewer.anatomy.structures import BY_KEY, NUMBERS
from ad_viewer.imaging.scan import Grid

NUMBER = BY_KEY["hippocampus_left"].number
RADIUS = 8


def magnified(times):
    affine = nib.affines.from_matvec(np.diag([1 / times, 1 / times, 1]), (3, 3, 15))
    return Grid((24 * times, 24 * times, 1), affine)


@pytest.fixture(scope="module")
def ball():
    depth = RADIUS - np.linalg.norm(np.indices((31, 31, 31)) - 15, axis=0)
    leads = (np.abs(depth) * 32).clip(0, 254).astype(np.uint8)
    return LabelMap((depth > 0).astype(np.uint8) * NUMBER, leads, np.eye(4))


@pytest.mark.parametrize("times", [1, 3, 20])
def test_the_quick_way_gives_the_label_maps_own_answer(ball, times):
    grid = magnified(times)
    assert (section_labels(ball, grid) != ball.on(grid)[..., 0]).mean() < 0.001


def test_an_outline_is_thin_and_shows_no_voxels_however_far_it_is_magnified(ball):
    line = np.argwhere(outline_codes(ball, magnified(20)) == NUMBERS + NUMBER)
    assert len(line) == pytest.approx(2 * np.pi * RADIUS * 20, rel=0.15)
    np.testing.assert_allclose(np.linalg.norm(line / 20 - 12, axis=1), RADIUS, atol=0.15)


def test_anatomy_has_no_colour_of_heat():
    for colour in (*OUTLINE_COLOURS.values(), *percentile_legend()):
        hue, saturation, _ = rgb2hsv(np.frombuffer(bytes.fromhex(colour[1:]), np.uint8))
        assert saturation < 0.1 or 90 < 360 * hue < 170 or 250 < 360 * hue < 305, colour
