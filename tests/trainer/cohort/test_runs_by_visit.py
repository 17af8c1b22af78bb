"""The commands themselves, on real scans with a row for each visit."""

import json
import shutil

from ad_viewer.cli import train as commands
from ad_viewer.cli.main import main
from ad_viewer.models.manifest import read_manifest
from tests.commands import json_lines, read_rows

ORDINAL = (
    *("folds=2", "training.head_epochs=2", "slicing.views.0.pixels=48", "training.guide=1"),
    'members=[{backbones=["mobilenetv2_100.ra_in1k"], stride=8, head="ordinal",'
    'guide={left=["size"], right=["size"], weights=[-1.0]}}]',
)


def younger(oasis):
    rows = read_rows(oasis / "labels.csv")
    return [oasis / r["scan"] for r in rows if r["cohort"] == "younger" and "MR1" in r["scan"]]


def test_only_stages_are_trained_on_one_axis_with_an_atrophy_target(oasis, tmp_path):
    (data := tmp_path / "data").mkdir()
    scans = [shutil.copy(scan, data) for scan in younger(oasis)[:6]]

    def train(out, *classes):
        rows = [f"{scan},{classes[n % 3]},{n + 1}" for n, scan in enumerate(scans)]
        (data / "labels.csv").write_text("\n".join(["scan,label,size", *rows]))
        assert commands.train(data, tmp_path / out, recipe="quick", overrides=ORDINAL) == 0
        manifest = read_manifest(tmp_path / out / "model")
        guided = "[members.guide]" in (tmp_path / out / "recipe.toml").read_text()
        return manifest.classes, manifest.members[0].head, guided

    assert train("stages", "AD", "CN", "MCI") == (("CN", "MCI", "AD"), "ordinal", True)
    assert train("kinds", "FTD", "CN", "DLB") == (("CN", "DLB", "FTD"), "dense", False)


def test_analyze_and_evaluate_give_each_visit_its_own_label_and_age(oasis, tmp_path, capsys):
    data, heads = tmp_path / "data", iter(younger(oasis))
    for session in ("M000", "M048", "M060"):
        (folder := data / f"sub-02/ses-{session}/anat").mkdir(parents=True)
        shutil.copy(next(heads), folder / f"sub-02_ses-{session}_T1w.nii.gz")
    (table := data / "participants.tsv").write_text(
        "participant_id\tdiagnosis\tage\nsub-02\tCN\t70"
    )
    (data / "sub-02/sub-02_sessions.tsv").write_text(
        "session_id\tdiagnosis\tage\nses-M000\tCN\t70\nses-M048\tAD\t74"
    )
    main(["--analyze", str(data), "--labels", str(table), "--json"])
    records = sorted(json_lines(capsys.readouterr().out), key=lambda record: record["scan"])
    assert [(r["true_label"], r["age"]) for r in records] == [("CN", 70), ("AD", 74), (None, None)]
    assert records[0]["subject"] == "sub-02"
    assert main(["--analyze", str(data), "--labels", str(table), "--set", "baselines=mmse"]) == 2
    assert main(["--evaluate", "--data", str(data), "--out", str(tmp_path / "out")]) == 0
    assert json.loads((tmp_path / "out/metrics.json").read_bytes())["scans"] == 2
    assert "no row for the visit of 1 scan" in (tmp_path / "out/report.html").read_text()
