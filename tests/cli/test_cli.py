import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import pytest

import ad_viewer
from ad_viewer.cli.display import missing_library
from ad_viewer.cli.main import main
from ad_viewer.runtime import crashes
from tests.commands import command, json_lines, read_rows, run
from tests.imaging.formats.hospital import images, write


@pytest.fixture
def scan(scans):
    return str(scans / "score/allineate_T1_head_2mm.nii.gz")


def status_of(*arguments):
    try:
        return main([str(argument) for argument in arguments])
    except SystemExit as leaving:
        return leaving.code


def test_one_scan_without_a_display_gives_json_a_table_a_heatmap_and_a_report(scan, tmp_path):
    bare = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "QT_QPA_PLATFORM"}
    arguments = ("--json", "--out", "out", "--heatmaps", "--report", "--age", "40")
    arguments += ("--sex", "f", "--segmentation")
    done = run("--analyze", scan, *arguments, cwd=tmp_path, env=bare)
    assert done.returncode == 0, done.stderr
    [record] = json_lines(done.stdout)
    assert (record["scan"], record["status"], record["reason"]) == (scan, "scored", None)
    assert list(record["probabilities"]) == ["CN", "MCI", "AD"]
    assert sum(record["probabilities"].values()) == pytest.approx(1)
    assert any("Age 40" in warning for warning in record["warnings"])
    for kind in ("heatmap", "segmentation"):
        assert nib.load(record[kind]).shape == nib.load(scan).shape
    assert record["sex"] == ad_viewer.analyze(scan, sex="Female").sex == "F"
    assert 1 <= record["measures"]["hippocampus_left"]["percentile"] <= 99
    [row] = read_rows(tmp_path / "out/results.csv")
    member = next(iter(record["members"]))
    assert float(row[f"{member}_p_AD"]) == pytest.approx(record["members"][member]["AD"], abs=1e-6)
    assert row["report"].endswith(".pdf")
    assert ad_viewer.analyze(scan, age=40).probabilities == pytest.approx(
        record["probabilities"], abs=1e-3
    )
    assert "no display" in run(scan, env=bare).stderr


@pytest.mark.parametrize(
    ("name", "status"), [("refuse/photo_rgb.jpg", "refused"), ("absent.nii", "failed")]
)
def test_an_unscored_scan_has_a_reason_no_probabilities_and_status_1(scans, capsys, name, status):
    assert status_of("--analyze", scans / name, "--json") == 1
    record = json.loads(capsys.readouterr().out)
    assert (record["status"], record["label"], record["probabilities"]) == (status, None, None)
    assert record["reason"]


def test_what_a_person_reads_states_the_limits(scan, capsys):
    assert status_of("--analyze", scan, "--slices", "coronal:-22..-18", "--fusion", "vote") == 0
    text = capsys.readouterr().out
    for words in ("CN (CDR 0)", "Exploratory", "Research use only", "Other diseases"):
        assert words in text
    assert re.search(r"Left hippocampus \d\.\d\d mL", text)
    assert "Percentiles need the age" in text


def test_with_an_age_a_person_reads_the_percentiles_and_a_table_gives_the_sex(
    scan, tmp_path, capsys
):
    (table := tmp_path / "labels.csv").write_text(
        f"scan,label,age,sex\n{Path(scan).name},CN,60,male"
    )
    status_of("--analyze", scan, "--labels", table, "--sex", "F", "--out", tmp_path, "--dicom")
    [row], printed = read_rows(tmp_path / "results.csv"), capsys.readouterr()
    assert (row["sex"], row["dicom"]) == ("M", "")
    assert f"mL (percentile {row['hippocampus_left_percentile']}), right" in printed.out
    assert row["findings"] in printed.out
    assert "did not come as DICOM" in printed.err


def test_the_files_that_a_search_passed_over_are_counted(tmp_path, capsys):
    (tmp_path / "a.mnc").touch()
    assert status_of("--analyze", tmp_path) == 2
    (tmp_path / "b.nii").touch()
    assert status_of("--analyze", tmp_path) == 1
    assert capsys.readouterr().err.count("1 file was passed over: 1 MINC.") == 2


def test_rows_give_the_study_and_name_the_patient_only_when_asked(tmp_path, capsys):
    call = ("--analyze", write(images(), tmp_path / "scan"), "--json", "--out", tmp_path / "out")
    status_of(*call, "--identity")
    [row], record = read_rows(tmp_path / "out/results.csv"), json.loads(capsys.readouterr().out)
    assert (row["study_date"], row["series_description"]) == ("2020-03-14", "t1_mprage_sag")
    assert row["patient_id"] == record["patient_id"] == "TESTID-4711"
    status_of(*call)
    printed = capsys.readouterr().out
    assert json.loads(printed)["reused"]
    assert "TEST" not in printed
    assert not any(b"TEST" in f.read_bytes() for f in tmp_path.glob("out/**/*") if f.is_file())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--analyze", "needs a PATH"),
        ("--analyze x.nii --train", "not allowed"),
        ("--analyze x.nii --fusion best", "mean, vote"),
        ("--analyze x.nii --slices sideways", "PLANE:FROM..TO"),
        ("--analyze x.nii --slices coronal:200..210", "nearest level"),
        ("--analyze x.nii --jobs 0", "above 0"),
        ("--analyze x.nii --age nan", "above 0"),
        ("--analyze x.nii --sex x", "F or M"),
        ("--analyze x.nii --model nowhere", "not a model bundle"),
        ("--analyze x.nii --labels nowhere.csv", "Cannot read nowhere.csv"),
        ("--analyze x.nii --recipe quick", "goes with --train"),
        ("--analyze .", "No scans"),
        ("x.nii --json", "goes with --analyze"),
        ("x.nii y.nii", "one scan"),
        ("--train --data .", "--data and --out"),
        ("--evaluate --data . --out o --from m", "goes with --train"),
        ("--self-test x.nii", "takes no PATH"),
    ],
)
def test_a_wrong_call_names_its_fault_with_status_2(
    arguments, cause, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert status_of(*arguments.split()) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert not printed.out


def test_an_output_folder_that_cannot_be_made_is_a_failed_run(scan, tmp_path, capsys):
    (tmp_path / "file").touch()
    assert status_of("--analyze", scan, "--out", tmp_path / "file/out") == 1
    assert "Cannot write to" in capsys.readouterr().err


def test_absent_standard_streams_do_no_harm(scans, tmp_path, monkeypatch):
    for name in ("stdin", "stdout", "stderr"):
        monkeypatch.setattr(sys, name, None)
    assert status_of("--analyze", scans / "refuse/photo_rgb.jpg", "--out", tmp_path) == 1
    assert read_rows(tmp_path / "results.csv")[0]["status"] == "refused"


def test_the_command_and_its_workers_start_without_heavy_imports():
    for arguments in (["--help"], ["--worker"]):
        environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        done = subprocess.run(command(*arguments), capture_output=True, input=b"", env=environment)
        assert done.returncode == 0
        assert b"ad_viewer.cli.main" in done.stderr
        assert b"numpy" not in done.stderr


def test_the_log_of_an_unexpected_error_holds_its_place_but_not_its_message(tmp_path, monkeypatch):
    monkeypatch.setattr(crashes, "user_log_path", lambda *_, **__: tmp_path)
    name = "TEST^" + "PATIENT"

    def fail(_):
        try:
            raise KeyError(name)
        except KeyError as error:
            raise RuntimeError(name) from error

    monkeypatch.setattr("ad_viewer.cli.analyze.analyze", fail)
    assert status_of("--analyze", name) == 1
    log = (tmp_path / "errors.log").read_text()
    assert all(words in log for words in ("RuntimeError", "caused by KeyError", "in fail"))
    assert name not in log


@pytest.mark.parametrize("frozen", [False, True])
def test_a_missing_system_library_is_named_with_its_package(tmp_path, monkeypatch, frozen):
    def refuse(_):
        error = OSError("libxcb-cursor.so.0: cannot open shared object file")
        if frozen:
            raise OSError("Failed to load dynlib/dll") from error
        raise error

    monkeypatch.setattr("ctypes.CDLL", refuse)
    assert "apt install libxcb-cursor0" in missing_library(tmp_path)
