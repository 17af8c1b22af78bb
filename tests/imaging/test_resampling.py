import nibabel as nib
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from nibabel.eulerangles import euler2mat
from nibabel.processing import resample_from_to
from scipy import ndimage

from ad_viewer.imaging.resampling import Volume, transform, translation
from ad_viewer.imaging.scan import Grid

ANGLES = st.tuples(*[st.floats(-3, 3)] * 3)
SPACINGS = st.tuples(*[st.floats(0.4, 2.5)] * 3)
SLOPE = np.array([1.0, -2.0, 0.5])


def centres(grid):
    return transform(grid.affine, np.moveaxis(np.indices(grid.shape, float), 0, -1))


def centred_grid(shape, angles, spacing):
    affine = nib.affines.from_matvec(euler2mat(*angles) * spacing)
    return Grid(shape, affine @ translation(-(np.array(shape) - 1) / 2))


def ramp(angles, spacing):
    grid = centred_grid((23, 24, 25), angles, spacing)
    return Volume((centres(grid) @ SLOPE).astype(np.float32), grid.affine)


@given(ANGLES, SPACINGS)
def test_resampling_matches_nibabel(angles, spacing):
    values = np.random.default_rng(0).random((12, 13, 14), np.float32)
    volume = Volume(values, centred_grid(values.shape, angles, spacing).affine)
    grid = centred_grid((9, 8, 7), (0.3, 0.2, 0.1), (1.5, 1.5, 1.5))
    image = nib.Nifti1Image(values, volume.affine)
    expected = resample_from_to(image, (grid.shape, grid.affine), 1, cval=np.nan).get_fdata()
    known = np.isfinite(expected)
    for found in (volume.on(grid), volume.at(centres(grid))):
        np.testing.assert_allclose(found[known], expected[known], atol=1e-4)


@given(ANGLES, SPACINGS)
def test_block_means_stay_in_place(angles, spacing):
    small = ramp(angles, spacing).reduced(2)
    np.testing.assert_allclose(small.values, centres(small.grid) @ SLOPE, atol=1e-3)


@given(ANGLES, SPACINGS)
def test_slopes_are_per_millimetre_of_the_world(angles, spacing):
    points = np.random.default_rng(0).uniform(-2, 2, (20, 3)).astype(np.float32)
    values, slopes = ramp(angles, spacing).with_slopes(points)
    np.testing.assert_allclose(values, points @ SLOPE, atol=1e-3)
    np.testing.assert_allclose(slopes.T, np.tile(SLOPE, (20, 1)), atol=1e-3)


def test_data_ends_at_the_last_voxels_edge():
    volume = Volume(np.ones((4, 4, 4), np.uint8), np.eye(4))
    grid = Grid((3, 1, 1), translation(np.array([2.4, 0, 0])))
    for found in (volume.on(grid), volume.at(centres(grid))):
        np.testing.assert_array_equal(found.ravel(), [1, 1, np.nan])


@given(SPACINGS, st.sampled_from([-1, 1]))
def test_a_parallel_grid_reads_what_single_points_do(spacing, direction):
    values = np.random.default_rng(0).integers(0, 255, (12, 13, 14), np.uint8)
    volume = Volume(values, centred_grid(values.shape, (0, 0, 0), spacing).affine)
    grid = centred_grid((9, 1, 20), (0, 0, 0), (1.37 * direction, 1, 0.83))
    found, expected = volume.on(grid), volume.at(centres(grid))
    known = np.isfinite(found + expected)
    np.testing.assert_allclose(found[known], expected[known], atol=1)
    assert known.sum() >= 0.6 * np.isfinite(expected).sum() > 0


@given(st.permutations(range(3)), st.sets(st.sampled_from(range(3))), st.sampled_from([1, 2]))
def test_the_order_in_memory_does_not_matter(order, flips, step):
    stored = np.random.default_rng(0).integers(0, 255, (12, 13, 14), np.uint8)
    values = np.flip(stored[::step].transpose(order), tuple(flips))
    affine = centred_grid(values.shape, (0, 0, 0), (1, 1, 1)).affine
    grid = centred_grid((9, 8, 7), (0.3, 0.2, 0.1), (2, 2, 2))
    expected = ndimage.affine_transform(
        values, np.linalg.solve(affine, grid.affine), 0, grid.shape, float, 1, "nearest"
    )
    np.testing.assert_allclose(Volume(values, affine).on(grid, outside=None), expected, atol=1e-2)
    as_stored = Volume(values, affine).in_memory_order()
    np.testing.assert_array_equal(as_stored.values, stored[::step])
    np.testing.assert_allclose(as_stored.on(grid, outside=None), expected, atol=1e-2)
