"""Whole runs on real slices."""

import csv
import errno
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import timm
from PIL import Image
from safetensors.numpy import load_file

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.cli import train as commands
from ad_viewer.models.manifest import WEIGHTS, read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.commands import command, json_lines, read_rows, run
from tests.processes import wait_until
from trainer.events import read_events
from trainer.fit import epochs as loop

SMALL = (
    "folds=2",
    'members=[{backbones=["mobilenetv2_100.ra_in1k"], stride=8}]',
    "training.head_epochs=3",
    "slicing.views.0.pixels=48",
)
TUNED = (*SMALL, "training.tune_epochs=3", "training.validation=0.3", "augment.shift=0.05")


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def make_cohort(folder, oasis, rows):
    folder.mkdir()
    for row in rows:
        shutil.copy(oasis / row["scan"], folder)
    write_table(folder / "labels.csv", rows)
    return folder


@pytest.fixture(scope="module")
def table(oasis):
    return read_rows(oasis / "labels.csv")


@pytest.fixture(scope="module")
def cohort(oasis, table, tmp_path_factory):
    """Eight older people of each class."""
    older = [row for row in table if row["cohort"] == "older"]
    rows = [
        row for name in ("CN", "MCI", "AD") for row in [r for r in older if r["label"] == name][:8]
    ]
    return make_cohort(tmp_path_factory.mktemp("runs") / "data", oasis, rows)


def train(data, out, overrides=SMALL, **options):
    assert commands.train(data, out, recipe="quick", overrides=overrides, **options) == 0
    return out


def outputs(folder):
    return [(folder / name).read_bytes() for name in ("predictions.csv", f"model/{WEIGHTS}")]


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.fixture(scope="module")
def unbroken(cohort):
    return train(cohort, cohort.parent / "unbroken", (*TUNED, "keep_folds=true"))


def test_a_run_leaves_the_documented_files(unbroken):
    names = {
        "model",
        "recipe.toml",
        "events.jsonl",
        "report.html",
        "metrics.json",
        "predictions.csv",
    }
    assert names <= {path.name for path in unbroken.iterdir()}
    rows = read_rows(unbroken / "predictions.csv")
    assert list(rows[0])[:7] == ["scan", "subject", "fold", "label", "p_CN", "p_MCI", "p_AD"]
    assert {"predicted_label", "age", "sex", "mobilenetv2_100_p_AD"} <= rows[0].keys()
    assert len(rows) == 24
    assert read_events(unbroken)[0][-1]["kind"] == "finished"


def test_the_viewer_repeats_what_a_fold_predicted(unbroken, cohort):
    analyzer = Analyzer(unbroken / "folds/0")
    for row in [row for row in read_rows(unbroken / "predictions.csv") if row["fold"] == "0"][::3]:
        found = analyzer.analyze(cohort / row["scan"]).probabilities
        assert found == pytest.approx({name: float(row[f"p_{name}"]) for name in found}, abs=0.02)


def test_tuning_moves_only_the_top_weights_and_no_batch_norm_statistics(cohort, tmp_path):
    frozen, tuned = (
        load_file(train(cohort, tmp_path / name, (*SMALL, extra)) / "model" / WEIGHTS)
        for name, extra in (("frozen", "seed=0"), ("tuned", "training.tune_epochs=1"))
    )
    moved = [k for k in frozen if ".features." in k and not np.array_equal(frozen[k], tuned[k])]
    assert moved
    assert not [name for name in moved if "running" in name or "blocks.0." in name]
    original = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True).bn1.running_mean
    stored = frozen["mobilenetv2_100.features.backbones.0.blocks.1.running_mean"]
    np.testing.assert_array_equal(stored, original.numpy())


def test_a_run_killed_at_three_moments_resumes_to_the_same_result(cohort, unbroken, tmp_path):
    out, settings = (
        tmp_path / "out",
        [x for item in (*TUNED, "keep_folds=true") for x in ("--set", item)],
    )
    arguments = ("--train", "--data", cohort, "--recipe", "quick", "--out", out, *settings)
    for pattern in ("cache/*.json", "work/features/*.npy", "work/fits/*.npz"):
        with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
            wait_until(lambda pattern=pattern: [p for p in out.glob(pattern) if p.name[0] != "."])
            process.kill()
        assert not (out / "model").exists()
    assert run(*arguments).returncode == 0
    assert outputs(out) == outputs(unbroken)


@pytest.mark.parametrize("saves", [2, 5])  # in the head phase, and while tuning
def test_a_full_disk_within_a_fit_resumes_from_its_checkpoint(
    cohort, unbroken, tmp_path, monkeypatch, capsys, saves
):
    real, calls = loop.torch.save, []

    def save(state, file):
        calls.append(1)
        if len(calls) > saves:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(state, file)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(loop.torch, "save", save)
        assert commands.train(cohort, tmp_path, recipe="quick", overrides=TUNED) == 1
    assert "No space left" in capsys.readouterr().err
    offset = read_events(tmp_path)[1]
    assert outputs(train(cohort, tmp_path, TUNED)) == outputs(unbroken)
    epochs = [e["epoch"] for e in read_events(tmp_path, offset)[0] if e["kind"] == "epoch"]
    assert epochs[0] == saves + 1


def test_another_run_or_other_files_are_never_overwritten(cohort, unbroken, capsys):
    before = {path: path.read_bytes() for path in unbroken.rglob("[!.]*") if path.is_file()}
    assert commands.train(cohort, unbroken, recipe="quick", overrides=SMALL) == 1
    assert "holds another run (other recipe)" in capsys.readouterr().err
    assert commands.evaluate(cohort, unbroken) == 1
    assert before == {path: path.read_bytes() for path in before}
    assert commands.train(cohort, cohort, recipe="quick") == 1
    assert "already holds other files" in capsys.readouterr().err


def test_reversed_rows_give_the_same_model_in_a_new_process(cohort, unbroken, tmp_path):
    write_table(tmp_path / "reversed.csv", read_rows(cohort / "labels.csv")[::-1])
    out = train(cohort, tmp_path / "out", TUNED, labels=tmp_path / "reversed.csv")
    assert outputs(out) == outputs(unbroken)
    scan = next(cohort.glob("*.gz"))
    [line] = json_lines(run("--analyze", scan, "--model", out / "model", "--json").stdout)
    assert list(line["probabilities"]) == ["CN", "MCI", "AD"]


def test_shuffled_labels_score_at_chance_with_every_scan_there_twice(oasis, table, tmp_path):
    older = [row for row in table if row["cohort"] == "older"]
    labels, rows = np.random.default_rng(0).permutation([row["label"] for row in older]), []
    (data := tmp_path / "data").mkdir()
    for index, (row, label) in enumerate(zip(older, labels, strict=True)):
        for name in (f"a{index}.nii.gz", f"b{1000 - index}.nii.gz"):
            shutil.copy(oasis / row["scan"], data / name)
            rows.append({"scan": name, "label": label})
    write_table(data / "labels.csv", rows)
    out = train(data, tmp_path / "out", ())
    assert metrics(out)["subjects"] == len(older)
    assert 0.35 < metrics(out)["auc"]["value"] < 0.62
    fold = {row["scan"]: row["fold"] for row in read_rows(out / "predictions.csv")}
    assert all(fold[f"a{i}.nii.gz"] == fold[f"b{1000 - i}.nii.gz"] for i in range(len(older)))


def test_every_problem_is_listed_before_training(cohort, scans, tmp_path, capsys):
    data = shutil.copytree(cohort, tmp_path / "data")
    (data / "broken.nii").write_bytes(b"not a scan")
    shutil.copy(scans / "refuse/t2_head.nii.gz", data)
    rows = [{"scan": r["scan"], "label": r["label"]} for r in read_rows(data / "labels.csv")][:17]
    rows += [{"scan": name, "label": "CN"} for name in ("broken.nii", "t2_head.nii.gz", "lost.nii")]
    write_table(data / "labels.csv", rows)
    assert commands.train(data, tmp_path / "out", recipe="quick", overrides=SMALL) == 1
    said = capsys.readouterr().err
    for words in ("broken.nii:", "t2_head.nii.gz:", "lost.nii", "Class AD has 1 subject"):
        assert words in said
    train(
        data, tmp_path / "out", (*SMALL, "data.label_map.AD=MCI")
    )  # the remedy, in the same folder


@pytest.mark.parametrize(
    "overrides",
    [
        ("members.0.head=prototype", "training.tune_epochs=1", "training.validation=0.3"),
        ("members.0.hidden=[8]", "members.0.batch_norm=true", "training.smote=true", "repeats=2"),
        (
            "search.dropout=[0.1, 0.5]",
            "search.folds=2",
            "training.optimiser=rmsprop",
            "training.class_weights=true",
        ),
        ("slicing.views.0.crops=[]", "slicing.views.0.layout=mosaic", "data.classes=MCI,AD"),
    ],
    ids=["prototypes", "smote", "search", "mosaic"],
)
def test_every_kind_of_member_trains_and_gives_a_heatmap(cohort, tmp_path, overrides):
    out = train(cohort, tmp_path, (*SMALL, *overrides))
    result = Analyzer(out / "model").analyze(next(cohort.glob("*.gz")))
    assert sum(result.probabilities.values()) == pytest.approx(1)
    assert np.isfinite(result.heatmap().values).any()
    assert max(cam.max() for item in result.evidence for cam in item.cams.values()) > 0


def test_a_bundles_own_subjects_stay_out_of_its_scores(oasis, table, cohort, unbroken, tmp_path):
    known = {row["scan"] for row in read_rows(cohort / "labels.csv")}
    new = [r for r in table if r["cohort"] == "older" and r["scan"] not in known]
    new = [
        row for name in ("CN", "MCI", "AD") for row in [r for r in new if r["label"] == name][:4]
    ]
    data = make_cohort(tmp_path / "data", oasis, new + read_rows(cohort / "labels.csv")[::2])
    assert commands.evaluate(data, tmp_path / "scores", model=unbroken / "model") == 0
    tuned = train(data, tmp_path / "tuned", ("folds=2",), base=unbroken / "model")
    for out in (tmp_path / "scores", tuned):
        assert {r["scan"] for r in read_rows(out / "predictions.csv")} == {r["scan"] for r in new}
    assert (
        metrics(tuned)["starting_model"]["auc"]["value"]
        == metrics(tmp_path / "scores")["auc"]["value"]
    )
    row = read_rows(tmp_path / "scores/predictions.csv")[0]
    result = Analyzer(unbroken / "model").analyze(data / row["scan"])
    assert result.probabilities["CN"] == pytest.approx(float(row["p_CN"]), abs=0.01)
    assert commands.evaluate(cohort, tmp_path / "nobody", model=tuned / "model") == 1


def test_the_bundled_ensemble_is_fine_tuned_with_no_network(cohort, tmp_path):
    offline = os.environ | {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    settings = ("folds=2", "training.head_epochs=1", "training.tune_epochs=1", "augment.copies=0")
    options = [part for setting in settings for part in ("--set", setting)]
    out = tmp_path / "out"
    done = run(
        "--train", "--data", cohort, "--from", BUNDLED_MODEL, "--out", out, *options, env=offline
    )
    assert done.returncode == 0, done.stderr
    card = read_manifest(out / "model").card
    assert not card.performance  # the bundled ensemble was trained on all these people
    assert "non-commercial" in card.terms


def test_a_model_of_pictures_scores_its_kind_of_picture_alone(shared, scans, tmp_path):
    index = read_rows(shared / "oasis1/axial_index.csv")
    visits = sorted({row["visit"] for row in index if "Moderate" not in row["file"]})[:24]
    for number, row in enumerate(r for r in index if r["visit"] in visits and int(r["row"]) < 79):
        label = "CN" if "Non" in row["file"] else "AD"
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        picture = shutil.copy(
            shared / "oasis1/axial" / row["file"], tmp_path / f"data/{label}/{number}.jpg"
        )
    out = train(tmp_path / "data", tmp_path / "out")
    assert metrics(out)["subjects"] == 24
    analyzer = Analyzer(out / "model")
    assert analyzer.analyze(picture).heatmap().values.shape == (176, 208, 1)
    Image.open(scans / "refuse/photo_rgb.jpg").convert("L").save(tmp_path / "grey.png")
    for other in (
        tmp_path / "grey.png",
        scans / "refuse/photo_rgb.jpg",
        scans / "score/t1_4d_singleton.nii.gz",
    ):
        assert analyzer.analyze(other).status == "refused"


def with_columns(cohort, path, **columns):
    """The cohort's table with more columns, each a function of the row's place in its class."""
    rows = enumerate(read_rows(cohort / "labels.csv"))
    write_table(path, [r | {name: of(i % 8) for name, of in columns.items()} for i, r in rows])
    return path


def test_a_test_part_is_scored_by_the_model_itself_and_never_learnt(cohort, tmp_path):
    labels = with_columns(cohort, tmp_path / "t.csv", split=lambda i: ("test", "train")[i > 1])
    out = train(cohort, tmp_path / "out", labels=labels)
    rows, analyzer = read_rows(out / "predictions.csv"), Analyzer(out / "model")
    assert {r["scan"] for r in rows} == {
        r["scan"] for r in read_rows(labels) if r["split"] == "test"
    }
    for row in rows[::2]:
        result = analyzer.analyze(cohort / row["scan"])
        assert result.probabilities["CN"] == pytest.approx(float(row["p_CN"]), abs=0.02)
        assert not result.trained_on
    assert "column split held out" in metrics(out)["study"]["methods"]


def test_sites_are_left_out_in_turn(cohort, tmp_path):
    labels = with_columns(cohort, tmp_path / "t.csv", site=lambda i: ("Leeds", "Oslo")[i % 2])
    out = train(cohort, tmp_path / "out", (*SMALL, "split=site"), labels=labels)
    rows = read_rows(out / "predictions.csv")
    assert len(rows) == 24 and all(row["fold"] == row["site"] for row in rows)
    assert list(metrics(out)["groups"]["site"]) == ["Leeds", "Oslo"]


def test_a_bad_baseline_stops_a_run_unread_and_a_copy_across_a_split_stops_it_untrained(
    cohort, tmp_path, capsys
):
    data, out = shutil.copytree(cohort, tmp_path / "data"), tmp_path / "out"
    rows = read_rows(with_columns(cohort, data / "labels.csv", fold=lambda i: i % 2))
    shutil.copy(data / rows[0]["scan"], data / "twin.nii.gz")
    twin = {"scan": "twin.nii.gz", "subject": "other", "fold": 1}
    write_table(data / "labels.csv", [*rows, rows[0] | twin])
    assert commands.train(data, out, recipe="quick", overrides=(*SMALL, "baselines=cohort")) == 1
    assert "not numbers: older" in capsys.readouterr().err and not (out / "cache").exists()
    assert commands.train(data, out, recipe="quick", overrides=SMALL) == 1
    assert f"the same brain as {rows[0]['subject']} and other" in capsys.readouterr().err
    assert not (out / "work").exists()
