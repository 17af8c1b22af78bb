import gzip
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from ad_viewer.analysis.batch import engine
from ad_viewer.analysis.batch.engine import Batch, BatchRun
from ad_viewer.analysis.batch.journal import OutputError
from ad_viewer.analysis.batch.options import ScanOptions
from ad_viewer.imaging.formats.sources import JOURNAL
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.commands import command, json_lines, read_rows, run
from tests.imaging.formats.hospital import find_scans
from tests.processes import has_ended, wait_until
from tests.runtime.pool_tasks import analyze_or_misbehave

TWO = ScanOptions(slices="entropy:2")


@pytest.fixture
def study(scans, tmp_path):
    """Two people under one file name."""
    for folder, scan in zip(("a", "é 脑"), sorted(scans.glob("ixi/*.gz")), strict=False):
        (tmp_path / "study" / folder).mkdir(parents=True)
        shutil.copy(scan, tmp_path / "study" / folder / "T1.nii.gz")
    return tmp_path / "study"


def batch_of(folder, **options):
    """In this process, on two slices."""
    settings = {"out": folder / "out", "timeout": None, "options": TWO} | options
    return Batch(find_scans([folder]), BUNDLED_MODEL, read_manifest(BUNDLED_MODEL), **settings)


def run_batch(batch):
    return BatchRun(batch).records()


def redone(batch):
    return [Path(r["scan"]).parent.name for r in run_batch(batch) if not r["reused"]]


def test_a_messy_folder_gives_one_row_a_scan_and_a_reason_for_each_failure(study):
    good = (study / "a/T1.nii.gz").read_bytes()
    (study / "a/._T1.nii.gz").write_bytes(b"\0\5\x16\7")
    (study / "cut.nii.gz").write_bytes(good[:5000])
    (study / "plain.nii.gz").write_bytes(gzip.decompress(good))
    (study / "a/loop").symlink_to(study)
    batch = batch_of(study, outputs=frozenset({"heatmap"}))
    list(run_batch(batch))
    first, cut, plain, second = read_rows(study / "out/results.csv")
    assert list(first)[:7] == ["scan", "status", "reason", "label", "p_CN", "p_MCI", "p_AD"]
    assert (cut["status"], cut["p_CN"]) == ("failed", "")
    assert "truncated" in cut["reason"]
    assert plain["p_CN"] == first["p_CN"] != second["p_CN"]
    assert len(list(study.glob("out/heatmaps/*.nii.gz"))) == 3
    assert find_scans([study]) == batch.sources


def test_every_real_file_gets_one_row_and_each_unscored_one_a_reason(scans, tmp_path):
    list(run_batch(batch_of(scans, out=tmp_path, outputs=frozenset({"alignment"}))))
    rows = read_rows(tmp_path / "results.csv")
    assert [row["scan"] for row in rows] == find_scans([scans])
    for row in rows:
        folder = Path(row["scan"]).relative_to(scans).parts[0]
        expected = {"score": "scored", "ixi": "scored", "refuse": "refused"}.get(folder)
        assert row["status"] in ([expected] if expected else ["scored", "refused"]), row["scan"]
        assert bool(row["reason"]) != bool(row["p_CN"]), row["scan"]
    written = [file.name for file in tmp_path.rglob("*")] + [(tmp_path / JOURNAL).read_text()]
    assert not any("TEST" in text for text in written)


def test_a_rerun_redoes_only_what_changed(study, tmp_path):
    batch = batch_of(study, outputs=frozenset({"heatmap"}))
    records = list(run_batch(batch))
    table = (study / "out/results.csv").read_bytes()
    with (study / "out" / JOURNAL).open("a") as journal:
        journal.write('{"source": "cut short by a ki')
    assert redone(batch) == []
    assert (study / "out/results.csv").read_bytes() == table

    Path(records[1]["heatmap"]).unlink()
    assert redone(batch) == ["é 脑"]
    os.utime(study / "a/T1.nii.gz", (1, 1))
    assert redone(batch) == []

    batch = replace(batch, sources=batch.sources[:1], out=(study / "out").rename(tmp_path / "new"))
    assert redone(batch) == []
    other = shutil.copytree(BUNDLED_MODEL, tmp_path / "model")
    (other / "manifest.json").write_text(
        batch.manifest.model_copy(update={"name": "Another"}).model_dump_json()
    )
    for change in (
        {"options": replace(TWO, fusion="vote")},
        {"options": replace(TWO, slices="entropy:1")},
        {"options": replace(TWO, age=70.0)},
        {"options": replace(TWO, age=70.0, sex="M")},
        {"model": other, "manifest": read_manifest(other)},
    ):
        batch = replace(batch, **change)
        assert redone(batch) == ["a"], change


def test_rows_are_written_as_they_come_and_the_folder_is_held(study):
    running = run_batch(batch_of(study))
    next(running)
    assert [row["status"] for row in read_rows(study / "out/results.csv")] == ["scored"]
    with pytest.raises(OutputError, match="Another batch"):
        next(run_batch(batch_of(study)))
    running.close()


def test_a_scan_that_crashes_its_worker_costs_one_row_and_is_tried_again(tmp_path, monkeypatch):
    for name in ("crash.nii", "empty.nii"):
        (tmp_path / name).touch()
    monkeypatch.setattr(engine, "analyze_task", analyze_or_misbehave)
    batch = batch_of(tmp_path, timeout=120)
    crashed, empty = run_batch(batch)
    assert (crashed["status"], empty["reason"]) == ("failed", "The file is empty.")
    assert "crashed" in crashed["reason"]
    assert [record["reused"] for record in run_batch(batch)] == [False, False]


def test_killed_and_run_again_it_gives_the_table_of_an_unbroken_run(study, tmp_path):
    shutil.copytree(study / "a", study / "b")
    arguments = ("--analyze", study, "--json", "--slices", "entropy:2", "--out")
    with subprocess.Popen(
        command(*arguments, tmp_path / "broken"), stdout=subprocess.PIPE
    ) as first:
        [done] = json_lines(first.stdout.readline())
        workers = psutil.Process(first.pid).children()
        first.kill()
    assert workers
    assert wait_until(lambda: all(has_ended(worker.pid) for worker in workers))
    second = json_lines(run(*arguments, tmp_path / "broken", check=True).stdout)
    assert second[0] == done | {"reused": True}
    assert not second[-1]["reused"]
    assert len((tmp_path / "broken" / JOURNAL).read_text().splitlines()) == 3
    list(run_batch(batch_of(study, out=tmp_path / "whole", timeout=120)))
    assert read_rows(tmp_path / "broken/results.csv") == read_rows(tmp_path / "whole/results.csv")
