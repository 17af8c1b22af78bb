import nibabel as nib
import numpy as np
import pytest
from skimage.measure import shannon_entropy
from skimage.transform import resize

from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.slicing.slices import FLUID_LEVEL, VolumeSlices, entropy, level_grid
from ad_viewer.imaging.slicing.tiles import cut_tiles
from ad_viewer.imaging.slicing.views import Crop, Slicing, View
from tests.imaging.simulate import with_volume


def cut(scan_and_prepared, margin=0, **fields):
    view = View(name="view", **fields)
    slices = VolumeSlices(Slicing(views=(view,)), scan_and_prepared[1])
    return slices, view, cut_tiles(slices, view, slices.default_selection(), margin)


def test_a_crop_is_the_slice_resized_with_up_at_the_top(colin):
    crops = (Crop(centre=(59.5, 61.5), side=48), Crop(centre=(59.5, 61.5), side=48, mirror=True))
    slices, view, [(tile, pixels), (_, mirrored)] = cut(
        colin, span=(-25, -25), crops=crops, pixels=96
    )
    [level] = tile.levels
    plane = ((slices.normalised(view, level) - FLUID_LEVEL) / (1 - FLUID_LEVEL)).clip(0, 1)
    expected = resize((plane * slices.mask(view, level))[36:84, 38:86].T[::-1], (96, 96), order=1)
    np.testing.assert_allclose(pixels[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1e-4)
    np.testing.assert_allclose(mirrored, pixels[:, ::-1], atol=1e-5)


@pytest.mark.parametrize(
    "fields", [{}, {"contour": True}, {"layout": "mosaic"}, {"channel": "grey"}]
)
def test_training_tiles_hold_the_analysis_tiles(colin, fields):
    plain, wide = (cut(colin, margin, pixels=64, **fields)[2][0][1] for margin in (0, 5))
    np.testing.assert_allclose(wide[5:-5, 5:-5], plain, atol=1e-5)
    assert plain.min() >= 0
    assert 0.5 < plain.max() <= 1.0001


def test_a_mosaic_holds_the_levels_of_highest_entropy(colin):
    slices, _, [(tile, _)] = cut(
        colin, plane="axial", span=(-40, 60), pick="entropy", layout="mosaic"
    )
    others = slices.covered.keys() - tile.levels
    assert len(tile.levels) == 16
    assert (
        min(slices.covered[x] for x in tile.levels) >= max(slices.covered[x] for x in others) - 1e-3
    )


def test_entropy_equals_scikit_images():
    values = np.random.default_rng(0).beta(2, 5, 5000)
    assert entropy(values) == pytest.approx(shannon_entropy((values * 32).astype(int)))


def test_a_contour_crop_touches_all_four_edges(colin):
    pixels = cut(colin, plane="axial", span=(10, 10), contour=True)[2][0][1]
    assert (
        min(edge.max() for edge in (pixels[:3], pixels[-3:], pixels[:, :3], pixels[:, -3:])) > 0.2
    )


@pytest.fixture(scope="module")
def labelled(scans):
    """A raw head with its preparation, and FreeSurfer's labels for it in MNI space."""
    scan = read_scan(scans / "score/OAS1_0001_MR1_raw.mgz")
    prepared, labels = prepare(scan), nib.load(scans / "reference/OAS1_0001_MR1_aseg.mgz")

    def share(*wanted):
        inside = np.isin(labels.dataobj, wanted).astype(np.float32)
        return Volume(inside, prepared.to_mni @ labels.affine)

    return (scan, prepared), share


@pytest.mark.parametrize(
    ("tissue", "own", "other"), [("grey", (3, 42), (2, 41)), ("white", (2, 41), (3, 42))]
)
def test_tissue_maps_agree_with_freesurfers_labels(labelled, tissue, own, other):
    head, share = labelled
    slices, view, [(tile, pixels)] = cut(head, span=(-25, -25), channel=tissue, pixels=176)
    [level] = tile.levels

    def mean_in(labels):
        inside = share(*labels).on(level_grid(slices.grid, level), 0)[:, 0] > 0.9
        return pixels[(inside & slices.mask(view, level)).T[::-1]].mean()

    assert mean_in(own) > 0.7
    assert mean_in(other) < 0.3


def test_a_slab_is_refused_on_levels_that_it_only_crosses(oasis):
    slicing = Slicing(views=(View(name="axial", plane="axial", span=(-3, 29)),))
    slices = VolumeSlices(slicing, prepare(read_scan(oasis / "OAS1_0004_MR1.nii.gz")))
    with pytest.raises(Refusal, match="only 0 of the model's 32"):
        slices.check_coverage()


@pytest.mark.parametrize("power", [0.6, 1.5])
def test_a_view_of_usual_contrast_undoes_a_gamma_curve(small_colin, power):
    scan, prepared = small_colin
    curved = prepare(with_volume(scan, np.abs(scan.volume) ** np.float32(power), scan.affine))

    def difference(usual):
        view = View(name="v", usual_contrast=usual, smoothing=0.8)
        slicing = Slicing(views=(view,))
        first, second = (
            cut_tiles(VolumeSlices(slicing, each), view, slicing.levels[:1])[0][1]
            for each in (prepared, curved)
        )
        return abs(np.mean((first - second)[first > 0]))

    assert difference(True) < 0.02 < 0.05 < difference(False)
