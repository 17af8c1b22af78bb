"""A rerun loses nothing, and is never stale."""

import csv
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from ad_viewer.analysis.batch import content, task
from ad_viewer.analysis.batch.engine import Batch, BatchRun
from ad_viewer.analysis.batch.journal import OutputError
from ad_viewer.analysis.batch.options import ScanOptions
from ad_viewer.cli.main import main
from ad_viewer.imaging.formats.sources import JOURNAL
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import UnreadableScanError
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN, SEGMENTER
from tests.commands import read_rows
from tests.imaging.formats.hospital import find_scans

OPTIONS = ScanOptions(slices="entropy:1")


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    """The sample at 2 mm and its mirror image: two results from files of one size."""
    folder, scan = tmp_path_factory.mktemp("heads"), read_scan(SAMPLE_SCAN)
    coarse = Volume(scan.volume, scan.affine).reduced(2)
    for name, values in (("a.nii", coarse.values), ("b.nii", coarse.values[::-1])):
        nib.save(nib.Nifti1Image(values.astype(np.int16), coarse.affine), folder / name)
        os.utime(folder / name, (1e9, 1e9))
    return folder


@pytest.fixture
def study(heads, tmp_path):
    return shutil.copytree(heads, tmp_path / "study")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def analyse(out, *sources, outputs=(), options=OPTIONS, model=BUNDLED_MODEL):
    names, manifest = list(map(str, sources)), read_manifest(model)
    batch = Batch(names, model, manifest, out, frozenset(outputs), options, timeout=None)
    return sorted(BatchRun(batch).records(), key=lambda record: record["scan"])


def files(folder):
    return {str(path) for path in folder.glob("[!.]*")}


def test_files_outlast_an_input_that_is_out_of_reach(study, out):
    [first] = analyse(out, study / "a.nii", outputs=["heatmap"])
    away = study.rename(study.with_name("unplugged"))
    [failed] = analyse(out, study / "a.nii", outputs=["heatmap"])
    assert failed["status"] == read_rows(out / "results.csv")[0]["status"] == "failed"
    assert files(out / "heatmaps") == {first["heatmap"]}
    away.rename(study)
    assert analyse(out, study / "a.nii", outputs=["heatmap"]) == [first | {"reused": True}]


def test_files_made_under_an_option_that_is_left_off_step_aside_and_come_back(study, out):
    scan, aged = study / "a.nii", replace(OPTIONS, age=80.0)
    [first] = analyse(out, scan, outputs=["heatmap"], options=aged)
    heat = Path(first["heatmap"]).read_bytes()
    assert analyse(out, scan, options=aged) == [first | {"reused": True}]
    (out / "evaluation").mkdir()
    (out / "evaluation/metrics.json").write_text("{}")

    [second] = analyse(out, scan)
    assert (second["age"], second["heatmap"], files(out / "heatmaps")) == (None, None, set())
    [row] = read_rows(out / "earlier/results.csv")
    assert (row["age"], Path(row["heatmap"]).read_bytes()) == ("80.0", heat)
    assert not (out / "evaluation").exists()
    assert (out / "earlier/evaluation-1/metrics.json").exists()

    assert analyse(out, scan, outputs=["heatmap"], options=aged) == [first | {"reused": True}]
    assert files(out / "heatmaps") == {first["heatmap"]}


def test_asking_for_another_file_keeps_the_first(study, out):
    [first] = analyse(out, study / "a.nii", outputs=["heatmap"])
    [second] = analyse(out, study / "a.nii", outputs=["alignment"])
    assert second["heatmap"] == first["heatmap"]
    assert analyse(out, study / "a.nii", outputs=["heatmap", "alignment"])[0]["reused"]


@pytest.mark.parametrize("how", ["renamed", "rewritten"])
def test_swapped_files_of_equal_size_and_time_get_each_its_own_result(study, out, how):
    a, b = study / "a.nii", study / "b.nii"
    before = analyse(out, a, b, outputs=["heatmap"])
    if how == "renamed":
        spare = a.rename(study / "spare")
        b.rename(a)
        spare.rename(b)
    else:
        for path, data in ((a, b.read_bytes()), (b, a.read_bytes())):
            path.write_bytes(data)
            os.utime(path, (1e9, 1e9))
    after = analyse(out, a, b)
    chances = [record["probabilities"] for record in before]
    assert chances[0] != chances[1]
    assert [record["probabilities"] for record in after] == chances[::-1]
    assert (len(files(out / "heatmaps")), len(files(out / "earlier/heatmaps"))) == (0, 2)


def test_a_change_to_any_file_of_a_scan_counts_and_an_untouched_one_is_not_read(
    tmp_path, monkeypatch
):
    for number in range(5):
        (tmp_path / f"{number}.dcm").write_bytes(bytes(50_000))
        os.utime(tmp_path / f"{number}.dcm", (1e9, 1e9))
    known = content.read_content(str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(content, "_digest", None)
        assert content.read_content(str(tmp_path), known) == known
    (tmp_path / "new").write_bytes(bytes(10_000) + b"x" + bytes(39_999))
    os.utime((tmp_path / "new").replace(tmp_path / "0.dcm"), (1e9, 1e9))
    assert content.read_content(str(tmp_path), known).digest != known.digest


def test_results_inside_a_dicom_folder_do_not_make_its_scan_a_new_one(scans, tmp_path):
    for file in (scans / "dicom/prisma_classic_t1_sag").iterdir():
        shutil.copy(file, tmp_path)
    for out in (tmp_path, tmp_path / "results"):
        assert [analyse(out, tmp_path)[0]["reused"] for _ in range(2)] == [False, True]


def test_a_scan_in_an_archive_is_skipped_until_the_archive_changes(study, out, tmp_path):
    def rerun():
        archive = shutil.make_archive(tmp_path / "disc", "zip", study)
        [scan] = find_scans([archive])
        return [analyse(out, scan)[0] for _ in range(2)]

    other = (study / "b.nii").rename(tmp_path / "b.nii")
    first, skipped = rerun()
    other.replace(study / "a.nii")
    changed, _ = rerun()
    assert (skipped["reused"], changed["reused"]) == (True, False)
    assert changed["probabilities"] != first["probabilities"]


def test_a_passing_read_failure_is_not_remembered(study, out, monkeypatch):
    def hiccup(_):
        raise UnreadableScanError("The file cannot be read: Input/output error.")

    with monkeypatch.context() as patch:
        patch.setattr(task, "read_scan", hiccup)
        assert analyse(out, study / "a.nii")[0]["status"] == "failed"
    assert analyse(out, study / "a.nii")[0]["status"] == "scored"
    assert not (out / "earlier").exists()


def test_rows_of_an_earlier_input_stay_and_say_so(study, out, tmp_path):
    analyse(out, study / "a.nii", study / "absent.nii")
    before = read_rows(out / "results.csv")
    other = shutil.copytree(BUNDLED_MODEL, tmp_path / "model")
    renamed = read_manifest(other).model_copy(update={"classes": ("well", "between", "ill")})
    (other / "manifest.json").write_text(renamed.model_dump_json())
    analyse(out, study / "b.nii", model=other)
    *kept, new = read_rows(out / "results.csv")
    for row, was in zip(kept, before, strict=True):
        assert row.items() >= (was | {"earlier": row["earlier"]}).items()
        assert "another model" in row["earlier"]
    assert (new["earlier"], new["p_CN"], bool(new["p_well"])) == ("", "", True)


@pytest.mark.parametrize("whose", ["own", "edited"])
def test_a_users_table_is_never_overwritten(tmp_path, out, capsys, whose):
    out.mkdir()
    if whose == "edited":
        analyse(out, tmp_path / "x.nii")
    with (out / "results.csv").open("a") as table:
        table.write("my notes\n")
    theirs = (out / "results.csv").read_bytes()
    for _ in range(2):
        main(["--analyze", str(tmp_path / "x.nii"), "--out", str(out)])
        assert f"The table is {out / 'results-2.csv'}" in capsys.readouterr().err
    assert (out / "results.csv").read_bytes() == theirs
    assert len(read_rows(out / "results-2.csv")) == len(list(out.glob("results-*"))) == 1


def test_a_table_that_is_held_open_does_not_stop_the_batch(tmp_path, out, monkeypatch):
    def as_on_windows(path, target):
        if target.name == "results.csv":
            raise PermissionError(13, "The file is in use")
        return os.replace(path, target)  # noqa: PTH105

    analyse(out, tmp_path / "x.nii")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        assert len(analyse(out, tmp_path / "y.nii", tmp_path / "z.nii")) == 2
    assert len(read_rows(out / "results-2.csv")) == 3
    analyse(out, tmp_path / "x.nii")
    assert len(read_rows(out / "results.csv")) == 3
    assert not (out / "results-2.csv").exists()


def as_format_1(out):
    """Strip a folder down to what 0.1.0 wrote."""
    lines = map(json.loads, (out / JOURNAL).read_text().splitlines())
    bare = ({"source": x["source"], "key": "0" * 16, "record": x["record"]} for x in lines)
    (out / JOURNAL).write_text("".join(json.dumps(line) + "\n" for line in bare))
    (out / ".tables.json").unlink()
    rows = read_rows(out / "results.csv")
    with (out / "results.csv").open("w", newline="") as file:
        columns = [name for name in rows[0] if name not in ("segmentation", "dicom", "earlier")]
        table = csv.DictWriter(file, columns, extrasaction="ignore")
        table.writeheader()
        table.writerows(rows)


def test_results_of_format_1_are_kept_but_not_passed_off_as_new(study, out):
    a, b = analyse(out, study / "a.nii", study / "b.nii", outputs=["heatmap"])
    as_format_1(out)
    Path(a["heatmap"]).write_bytes(b"of 0.1.0")
    table = (out / "results.csv").read_bytes()
    assert not analyse(out, study / "a.nii")[0]["reused"]
    redone, kept = read_rows(out / "results.csv")
    assert (redone["earlier"], redone["heatmap"], kept["heatmap"]) == ("", "", b["heatmap"])
    assert "earlier AD Viewer (0.1.0)" in kept["earlier"]
    [replaced] = read_rows(out / "earlier/results.csv")
    assert Path(replaced["heatmap"]).read_bytes() == b"of 0.1.0"
    assert (out / "earlier/results-0.1.0.csv").read_bytes() == table


def test_an_edited_table_of_format_1_stays(study, out):
    analyse(out, study / "a.nii")
    as_format_1(out)
    edited = (out / "results.csv").read_bytes().replace(b"scored", b"checked")
    (out / "results.csv").write_bytes(edited)
    analyse(out, study / "absent.nii")
    assert (out / "results.csv").read_bytes() == edited
    assert len(read_rows(out / "results-2.csv")) == 2


def test_a_newer_releases_folder_is_left_alone(tmp_path, out):
    out.mkdir()
    (out / JOURNAL).write_text(text := '{"format": 99}\n')
    with pytest.raises(OutputError, match="newer"):
        analyse(out, tmp_path / "x.nii")
    assert (out / JOURNAL).read_text() == text


def test_a_result_does_not_outlive_the_segmenters_norms(study, out, tmp_path, monkeypatch):
    analyse(out, study / "a.nii")
    other = shutil.copytree(SEGMENTER, tmp_path / "segmenter")
    with (other / "norms.json").open("a") as norms:
        norms.write(" ")
    monkeypatch.setattr(task, "segmenter_identity", lambda: content.segmenter_identity(other))
    assert not analyse(out, study / "a.nii")[0]["reused"]
