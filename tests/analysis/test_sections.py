import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from nibabel.processing import resample_from_to
from PIL import Image

from ad_viewer.analysis.drawing.sections import (
    Space,
    auto_window,
    heat_scale,
    outlines,
    tinted,
    to_grey,
)
from ad_viewer.imaging.scan import PLANES, Grid, Scan


def scan_of(volume, spacing=(1, 1, 1)):
    affine = np.diag([*spacing, 1.0])
    return Scan(volume[..., None], affine, Grid(volume.shape, affine))


@pytest.mark.parametrize("axis", range(3))
def test_an_aligned_section_is_nibabels_resampling(axis):
    scan = scan_of(np.random.default_rng(0).random((20, 22, 24), np.float32), (1, 2, 1.5))
    grid = Grid(
        (9, 10, 11), nib.affines.from_matvec(nib.eulerangles.euler2mat(0.2, 0.1), (4, 5, 6))
    )
    expected = resample_from_to(
        nib.Nifti1Image(scan.volume, scan.affine), (grid.shape, grid.affine), order=1
    )
    section = Space(scan, grid, grid).section(PLANES[axis], 4)
    np.testing.assert_allclose(section, expected.get_fdata().take(4, axis), atol=1e-5)


@given(st.tuples(*[st.floats(0.3, 6)] * 3), st.sampled_from(PLANES))
def test_an_overlay_covers_the_same_rectangle_as_its_section(spacing, plane):
    space = Space.acquired(scan_of(np.zeros((30, 400, 50), np.uint8), spacing))
    grid, through = space.overlay_grid(plane, 7), PLANES.index(plane)
    corners = [(-0.5, -0.5, 0), (grid.shape[0] - 0.5, grid.shape[1] - 0.5, 0)]
    expected = np.array([(-0.5,) * 3, np.array(space.grid.shape) - 0.5])
    expected[:, through] = 7
    found = space.to_voxel(nib.affines.apply_affine(grid.affine, corners))
    np.testing.assert_allclose(found, expected, atol=1e-6)


@given(arrays(np.int16, array_shapes(min_dims=3, max_dims=3, max_side=6)))
def test_any_volume_gets_a_window_that_keeps_its_order(volume):
    window = auto_window(scan_of(volume))
    assert window[0] < window[1]
    assert (np.diff(to_grey(np.sort(volume, axis=None), window).astype(int)) >= 0).all()


def test_heat_is_clear_where_unseen_or_under_the_threshold():
    grey, heat = np.full((1, 5), 128, np.uint8), np.array([[np.nan, 0, 0.29, 0.5, 1]])
    red, _, blue = tinted(grey, heat, "disease", 0.3)[0].T.astype(int)
    assert list(red[:3]) == list(blue[:3]) == [128] * 3
    assert 0 < (red - blue)[3] < (red - blue)[4]


@given(st.floats(0, 1), st.sampled_from(["disease", "normal", "neither"]))
def test_the_anatomy_keeps_its_lightness_under_any_heat(heat, tone):
    grey = np.arange(30, 200, dtype=np.uint8)[None]  # from fluid to white matter
    shown = Image.fromarray(tinted(grey, np.full((1, 2), heat), tone)).convert("L")
    np.testing.assert_allclose(np.asarray(shown, int), grey, atol=14)


@pytest.mark.parametrize("tone", ["disease", "normal", "neither"])
def test_hotter_is_always_deeper(tone):
    from skimage.color import rgb2lab

    assert (np.diff(rgb2lab(heat_scale(tone)[::8] / 255)[:, 0]) < 0).all()


def test_an_outline_follows_the_edges_of_its_area():
    inside = np.zeros((10, 20), bool)
    inside[2:5, 10:] = True
    (line,) = outlines(inside)
    np.testing.assert_allclose([line.min(axis=0), line.max(axis=0)], [(0.2, 0.5), (0.5, 1)])
