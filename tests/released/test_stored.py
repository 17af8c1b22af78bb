"""Format-1 bundles, runs and batch folders. `make_stored.py` made them with the released code."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import ad_viewer
from ad_viewer.analysis.exports import to_json
from ad_viewer.cli.main import main
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.commands import read_rows
from tests.released.relocation import BATCH_SCANS
from trainer.events import read_events


def test_a_bundle_keeps_its_identity_and_scores_as_it_did(root, facts):
    result = ad_viewer.analyze(SAMPLE_SCAN, root / "bundle", age=70)
    record, then = to_json(result), facts["record"]
    assert record.keys() >= then.keys()
    for key in ("model", "status", "label", "votes", "slices", "fusion", "quality", "trained_on"):
        assert record[key] == then[key]
    assert record["probabilities"] == approx(then["probabilities"], rel=0.01)
    for name, probabilities in then["members"].items():
        assert record["members_before_fusion"][name] == approx(probabilities, rel=0.01)
    heatmap = replace(result, fusion="weighted").heatmap("AD")  # the only one there was then
    assert np.nansum(heatmap.values) == approx(facts["heat"], rel=0.01)


def test_a_half_finished_run_resumes_to_the_same_model(root, facts):
    [job] = root.glob("state/ad-viewer/jobs/*.json")
    _, stopped_at = read_events(root / "run", 0)
    assert main(json.loads(job.read_bytes())["arguments"]) == 0
    events, _ = read_events(root / "run", stopped_at)
    # Neither the finished fold nor the three epochs in the next one's checkpoint are done again.
    epochs = [(event["fold"], event["epoch"]) for event in events if event["kind"] == "epoch"]
    assert epochs == [(1, 4), *(("final", epoch) for epoch in (1, 2, 3, 4))]
    assert events[-1]["kind"] == "finished"
    first = min(root.glob("pictures/axial/*"))
    members = ad_viewer.analyze(first, root / "run/model").members_before_fusion
    for name, probabilities in facts["finished"].items():
        assert members[name] == approx(probabilities, abs=0.002)


@pytest.mark.parametrize("options", [["--heatmaps", "--report"], []])
def test_a_batch_folder_keeps_its_rows_and_files_through_a_rerun(root, options):
    out = root / "batch"
    rows = {row["scan"]: row for row in read_rows(out / "results.csv")}
    files = {file.name: file.read_bytes() for file in out.glob("*/[!.]*")}
    assert len(files) == 4
    scans = [str(root / "scans" / name) for name in BATCH_SCANS]
    call = ["--analyze", *scans, "--model", str(root / "bundle"), "--out", str(out), *options]
    assert main(call) == 1  # one scan is refused, and one is empty

    now = {row["scan"]: row for row in read_rows(out / "results.csv")}
    assert now.keys() == rows.keys()
    for scan, row in rows.items():
        assert (now[scan]["status"], now[scan]["label"]) == (row["status"], row["label"])
    assert float(now[scans[0]]["p_AD"]) == approx(float(rows[scans[0]]["p_AD"]), rel=0.01)
    for name, content in files.items():
        assert content in [file.read_bytes() for file in out.rglob(name)]
