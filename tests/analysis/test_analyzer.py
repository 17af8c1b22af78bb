import csv
import pickle
import subprocess
import sys
from dataclasses import replace

import nibabel as nib
import numpy as np
import psutil
import pytest
import torch
from captum.attr import LayerGradCam
from nibabel.orientations import axcodes2ornt, io_orientation, ornt_transform

import ad_viewer
from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.analysis.drawing.heatmap import build_heatmap
from ad_viewer.analysis.report.wording import limits
from ad_viewer.analysis.selection import parse_slices
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import transform
from ad_viewer.imaging.slicing.tiles import cut_tiles
from ad_viewer.models.ensemble import load_members
from ad_viewer.models.manifest import BundleError
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from tests.imaging.simulate import reduced, with_lesion

RAW_HEADS = ["0001_MR1_raw.mgz", *(f"{n}_MR1_raw1.nii.gz" for n in ("0019", "0179", "0352"))]


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(BUNDLED_MODEL)


@pytest.fixture(scope="module")
def raw_heads(analyzer, scans):
    return {
        name: analyzer.open(name, read_scan(scans / f"score/OAS1_{name}")) for name in RAW_HEADS
    }


def gap(first, second):
    return max(
        abs(first.probabilities[name] - second.probabilities[name]) for name in first.probabilities
    )


def test_each_members_heatmap_is_captums_on_the_whole_network(analyzer, sample_scan):
    case = analyzer.open("sample", sample_scan)
    result = case.result()
    for index, member in enumerate(load_members(BUNDLED_MODEL, analyzer.manifest)):
        view = analyzer.manifest.members[index].views_in(analyzer.manifest.slicing)[0]
        tiles = cut_tiles(case.slices, view, result.selection)[:2]
        images = torch.tensor(np.stack([pixels for _, pixels in tiles]))[:, None]
        evidence = [item for item in result.evidence if item.tile.view == view.name][:2]
        method = LayerGradCam(member, member.head(view.name).standardise)
        for target in range(3):
            expected = method.attribute(images, target, view.name, relu_attributions=True)[:, 0]
            expected = expected.detach().numpy() * expected[0].numel()
            found = [item.cams[index][target] for item in evidence]
            np.testing.assert_allclose(found, expected, atol=0.01)


def test_a_raw_head_is_prepared_and_scored_like_the_persons_own_slices(analyzer, raw_heads, oasis):
    view = analyzer.manifest.slicing.views[0]

    def pixels(slices):
        levels = slices.slicing.levels_of(view)
        return np.concatenate([slices.normalised(view, x)[slices.mask(view, x)] for x in levels])

    with (oasis / "labels.csv").open() as table:
        names = [row["scan"] for row in csv.DictReader(table) if row["cohort"] == "older"]
    others = {name: pixels(analyzer.open(name, read_scan(oasis / name)).slices) for name in names}
    own = []
    for name, case in raw_heads.items():
        visit = f"OAS1_{name[:8]}.nii.gz"
        likeness = dict(
            zip(others, np.corrcoef(pixels(case.slices), list(others.values()))[0, 1:], strict=True)
        )
        assert max(likeness, key=likeness.get) == visit
        own.append(likeness[visit])
        slab = analyzer.analyze(oasis / visit)
        assert case.result().probabilities["CN"] == pytest.approx(
            slab.probabilities["CN"], abs=0.15
        )
    assert np.mean(own) >= 0.85


@pytest.mark.parametrize(("axes", "dtype", "gain"), [("PIL", "<i2", 1), ("LAS", ">f4", 0.037)])
def test_storage_and_scale_do_not_matter(analyzer, raw_heads, scans, tmp_path, axes, dtype, gain):
    image = nib.load(scans / f"score/OAS1_{RAW_HEADS[1]}")
    image = image.as_reoriented(ornt_transform(io_orientation(image.affine), axcodes2ornt(axes)))
    header = nib.Nifti1Header(endianness=dtype[0])
    header.set_data_dtype(dtype)
    values = (image.get_fdata() * gain).astype(dtype)
    nib.Nifti1Image(values, image.affine, header).to_filename(tmp_path / "other.nii")
    assert gap(analyzer.analyze(tmp_path / "other.nii"), raw_heads[RAW_HEADS[1]].result()) < 0.02


def test_two_millimetre_voxels_do_not_hide_atrophy(analyzer, raw_heads):
    coarse = {
        name: analyzer.open(name, reduced(case.workup.scan, 2)) for name, case in raw_heads.items()
    }
    assert np.mean([gap(coarse[name].result(), raw_heads[name].result()) for name in coarse]) < 0.05


def test_training_subjects_are_recognised_in_their_raw_heads(raw_heads, sample_result):
    assert all(case.result().trained_on for case in raw_heads.values())
    assert not sample_result.trained_on


def test_healthy_adults_under_60_are_called_normal(analyzer, scans):
    with (scans / "ixi/ages.csv").open() as table:
        young = [row["scan"] for row in csv.DictReader(table) if float(row["age"]) < 60]
    assert {analyzer.analyze(scans / "ixi" / name).label for name in young} == {"CN"}


def with_heat(result, cam_of):
    """The result with made-up maps: `cam_of(tile, shape)` for every member."""
    evidence = [
        replace(x, cams={m: cam_of(x.tile, c.shape) for m, c in x.cams.items()})
        for x in result.evidence
    ]
    return replace(result, evidence=tuple(evidence))


@pytest.mark.parametrize(("mirrored", "sign"), [(False, -1), (True, 1)])
def test_heat_lands_on_its_own_side_and_corner(sample_result, mirrored, sign):
    def upper_lateral(tile, shape):
        cam = np.zeros(shape, np.float32)
        cam[:, 0, 0] = 50 * (tile.patches[0].mirror == mirrored)
        return cam

    first = sample_result.manifest.slicing.views[0].name  # crops of the temporal lobes
    crops = tuple(item for item in sample_result.evidence if item.tile.view == first)
    heated = with_heat(replace(sample_result, evidence=crops), upper_lateral)
    heatmap = build_heatmap(
        [(x.tile, {m: cam[-1] for m, cam in x.cams.items()}) for x in heated.evidence], heated.grid
    )
    hot, seen = (
        transform(heatmap.affine, np.argwhere(where).astype(float))
        for where in (heatmap.values > 0.5, np.isfinite(heatmap.values))
    )
    assert (sign * hot[:, 0]).min() > 33  # the sample's header is in MNI space: left is negative
    assert hot[:, 2].min() > np.median(seen[:, 2])


def test_real_atrophy_on_the_left_heats_the_left(analyzer, sample_scan, sample_result):
    scan = sample_scan
    for y, z in ((-29, -8), (-23, -12), (-11, -19)):
        scan = with_lesion(scan, sample_result.to_mni, 6, 0.15, (-33, y, z))
    result = analyzer.open("atrophic", scan).result()
    heat = np.nan_to_num(result.heatmap("AD").sample(scan.grid))
    assert heat[: len(heat) // 2].sum() > 2 * heat[len(heat) // 2 :].sum()  # RAS: left comes first
    assert result.probabilities["CN"] < sample_result.probabilities["CN"]


@pytest.mark.parametrize("level", [0.0, 1e-3])
def test_no_evidence_is_said_and_never_stretched(sample_result, level):
    heatmap = with_heat(sample_result, lambda _, shape: np.full(shape, level, np.float32)).heatmap(
        "AD"
    )
    assert not heatmap.has_evidence
    assert np.nanmax(heatmap.values) == 0


def test_200_heatmaps_leave_memory_flat(analyzer):
    view = analyzer.manifest.slicing.views[0]
    tile = np.random.default_rng(0).random((1, view.pixels, view.pixels), np.float32)
    used = []
    for count in (20, 200):
        for _ in range(count):
            analyzer.ensemble.run(view.name, tile)
        used.append(psutil.Process().memory_info().rss)
    assert used[1] - used[0] < 15e6


def test_no_slice_is_computed_twice(analyzer, raw_heads, monkeypatch):
    case = raw_heads[RAW_HEADS[0]]
    first = case.result()
    monkeypatch.setattr(analyzer.ensemble, "run", None)
    assert (
        case.result(first.selection[:3]).probabilities
        == first.select(first.selection[:3]).probabilities
    )


def test_a_subset_is_exploratory_and_the_default_is_not(sample_result):
    assert not sample_result.exploratory
    subset = pickle.loads(pickle.dumps(sample_result)).select(sample_result.selection[:2])
    assert subset.exploratory
    assert any("Exploratory" in warning for warning in subset.warnings)


def test_slices_are_named_in_millimetres(analyzer, sample_result):
    def resolve(spec):
        return parse_slices(spec).resolve(analyzer.manifest.slicing, sample_result.entropies)

    assert tuple(resolve(" Coronal: -10 .. -30")) == sample_result.default_selection
    assert [level.plane for level in resolve("axial:0..1,coronal:-11")] == ["axial"] * 2 + [
        "coronal"
    ]
    assert len(resolve("entropy:5")) == 5
    refused = analyzer.analyze(SAMPLE_SCAN, slices="coronal:20..30")
    assert (refused.status, refused.probabilities) == ("refused", {})
    assert "nearest level it knows is coronal -11 mm" in refused.reason


@pytest.mark.parametrize("spec", ["", "coronal", "side:1..2", "entropy:0", "axial:nan..3"])
def test_a_wrong_selection_names_itself(spec):
    with pytest.raises(ValueError, match="Cannot read the slices"):
        parse_slices(spec)


def test_every_result_states_its_limits(analyzer):
    text = " ".join(limits(analyzer.manifest))
    for words in ("OASIS groups aged 60 to 96", "CN does not mean a normal scan", "Other diseases"):
        assert words in text


def test_analysing_needs_no_captum_and_leaves_the_callers_collector_alone():
    code = f"""
import gc, sys, ad_viewer
before = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()
assert ad_viewer.analyze({str(SAMPLE_SCAN)!r}).status == "scored"
assert (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()) == before
assert "captum" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_analyze_meets_a_model_that_does_not_load_before_it_reads_the_scan(monkeypatch, tmp_path):
    def fail(_):
        raise BundleError("It does not load.")

    monkeypatch.setattr(Analyzer, "_load", fail)
    monkeypatch.setattr("ad_viewer.analysis.analyzer.warm_analyzer", lambda at, _: Analyzer(at))
    with pytest.raises(BundleError, match="does not load"):
        ad_viewer.analyze(tmp_path / "absent.nii")
