import csv

import nibabel as nib
import numpy as np
import openpyxl
import pytest

from ad_viewer.analysis.batch.task import output_stem
from ad_viewer.analysis.exports import save_heatmap
from ad_viewer.analysis.heatmap import Heatmap
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.spreadsheet import write_csv, write_xlsx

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
