import csv
from dataclasses import replace

import nibabel as nib
import numpy as np
import openpyxl
import pytest
import SimpleITK as sitk

from ad_viewer.analysis.batch.table import export_table
from ad_viewer.analysis.batch.task import output_stem
from ad_viewer.analysis.drawing.heatmap import Heatmap
from ad_viewer.analysis.exports import save_heatmap, save_segmentation, to_json
from ad_viewer.anatomy.structures import BY_KEY
from ad_viewer.anatomy.volumes import Anatomy
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.spreadsheet import write_csv, write_xlsx
from tests.commands import read_rows

AWKWARD = ["=1+1.nii", "+a", "-b", "@c", "007", 'é 脑, "x".nii', "bell\a", "raw\udcff"]


@pytest.mark.parametrize(
    "name", ["headers/orient_PSR.nii.gz", "headers/scl_slope_inter_4d.nii", "refuse/ct_head.nii.gz"]
)
def test_a_heatmap_reloads_with_its_values_on_the_inputs_grid(scans, tmp_path, name):
    scan, original = read_scan(scans / name), nib.load(scans / name)
    values = np.random.default_rng(0).random(scan.grid.shape, np.float32)
    values[0] = np.nan
    save_heatmap(Heatmap(values, scan.affine, True), scan, tmp_path / "heat.nii.gz")
    saved = nib.load(tmp_path / "heat.nii.gz")
    assert saved.shape == original.shape[:3]
    np.testing.assert_allclose(saved.affine, original.affine, atol=1e-4)
    np.testing.assert_array_equal(nib.as_closest_canonical(saved).dataobj, np.nan_to_num(values))


def with_anatomy(result, anatomy):
    return replace(result, visit=replace(result.visit, anatomy=anatomy))


def test_the_segmentation_overlays_its_input_in_both_libraries(
    sample_result, sample_scan, tmp_path
):
    head = nib.Nifti1Image(sample_scan.volume[::2, ::2, ::2], sample_scan.affine * [2, 2, 2, 1])
    head.as_reoriented([[2, -1], [0, 1], [1, -1]]).to_filename(source := tmp_path / "head.nii")
    save_segmentation(sample_result, read_scan(source), path := tmp_path / "labels.nii.gz")
    saved, original = nib.load(path), nib.load(source)
    assert (saved.shape, saved.get_data_dtype()) == (original.shape, np.uint8)
    np.testing.assert_allclose(saved.affine, original.affine, atol=1e-4)
    labels = sitk.ReadImage(path)
    statistics = sitk.LabelIntensityStatisticsImageFilter()
    statistics.Execute(labels, sitk.ReadImage(source))  # it refuses images that do not overlay
    assert set(statistics.GetLabels()) == {structure.number for structure in BY_KEY.values()}
    number = {key: structure.number for key, structure in BY_KEY.items()}
    white, fluid = (
        statistics.GetMean(number[f"{k}_left"]) for k in ("white_matter", "lateral_ventricle")
    )
    assert white > 2 * fluid
    left, right = (statistics.GetCentroid(number[f"hippocampus_{s}"]) for s in ("left", "right"))
    assert left[0] > right[0] + 30  # ITK's x runs to the left
    assert statistics.GetPhysicalSize(number["hippocampus_left"]) / 1000 == pytest.approx(
        to_json(sample_result)["measures"]["hippocampus_left"]["value"], rel=0.08
    )


def test_a_slab_has_no_measures_and_no_segmentation_and_says_why(
    sample_result, sample_scan, tmp_path
):
    slab = with_anatomy(sample_result, Anatomy(note="A slab has none."))
    assert (to_json(slab)["measures"], to_json(slab)["measures_note"]) == ({}, "A slab has none.")
    with pytest.raises(ValueError, match="A slab has none"):
        save_segmentation(slab, sample_scan, tmp_path / "labels.nii")


def test_measures_say_what_is_abnormal_and_withheld_whatever_the_model_says(
    sample_result, tmp_path
):
    anatomy = sample_result.visit.anatomy
    volumes = anatomy.volumes | {"hippocampus_left": 1.0, "lateral_ventricle_right": 150.0}
    volumes |= {"thalamus_left": 30.0}
    volumes = dict.fromkeys([*BY_KEY, "brain"], 20.0) | volumes
    anatomy = replace(anatomy, volumes=volumes, withheld={"hippocampus_right": "It is cut off."})
    result = replace(with_anatomy(sample_result, anatomy), age=70, sex="F")
    record = to_json(replace(result, status="refused", reason="No.", selection=()))
    measures = record["measures"]
    assert (record["probabilities"], record["sex"]) == (None, "F")
    assert measures.keys() >= {*BY_KEY, "brain", "intracranial"}
    small = {"value": 1.0, "unit": "mL", "percentile": 1, "abnormal": True, "reason": None}
    assert measures["hippocampus_left"] == small
    assert measures["hippocampus_right"] == dict.fromkeys(small) | {
        "unit": "mL",
        "reason": "It is cut off.",
    }
    assert (measures["thalamus_left"]["percentile"], measures["thalamus_left"]["abnormal"]) == (
        99,
        False,
    )

    export_table(tmp_path / "a.csv", result.manifest, [record])
    [row] = read_rows(tmp_path / "a.csv")
    assert (row["hippocampus_left_ml"], row["hippocampus_left_percentile"]) == ("1.0", "1")
    assert row["hippocampus_right_ml"] == row["hippocampus_asymmetry_percent"] == ""
    assert row["withheld"] == "No volume for hippocampus (right). It is cut off."
    small, wide = row["findings"].split("Wide for age")
    assert "hippocampus (left)" in small and "lateral ventricle (" in wide
    assert "patient_name" not in row


def test_csv_cells_never_start_a_formula_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "a.csv", ["scan", "p"], [{"scan": name, "p": -0.5} for name in AWKWARD])
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["scan"] for row in rows[:6]] == [*(f"'{n}" for n in AWKWARD[:4]), *AWKWARD[4:6]]
    assert {row["p"] for row in rows} == {"-0.5"}


def test_xlsx_names_are_text(tmp_path):
    rows = [{"scan": name, "p": 0.5} for name in AWKWARD]
    write_xlsx(tmp_path / "a.xlsx", ["scan", "p"], rows, ["A note."])
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    names, numbers = (column[1:] for column in book["Results"].columns)
    assert [cell.value for cell in names] == [*AWKWARD[:6], r"bell\x07", r"raw\udcff"]
    assert {cell.data_type for cell in names} == {"s"}
    assert {cell.value for cell in numbers} == {0.5}


def test_output_names_differ_by_folder_and_never_name_the_patient(scans):
    scan = read_scan(scans / "dicom/xa30_enhanced_t1")
    assert output_stem("/a/T1.nii.gz", scan) != output_stem("/b/T1.nii.gz", scan)
    assert output_stem("/a/T1.nii.gz", scan).startswith("T1_")
    for folder in ("/a/TEST^PATIENT", "/a/mr_testid-4711#3"):
        assert output_stem(folder, scan).startswith("dicom_")
