import json
import shlex

import pytest

from ad_viewer.cli.main import main
from ad_viewer.runtime.files import BUNDLED_MODEL
from trainer.events import read_events

TINY = ("--recipe", "quick", "--set", "members=[{backbones=['resnet10t'], pretrained=false}]")


@pytest.fixture
def study(tmp_path, monkeypatch):
    """No voxel is read before these checks, so the scans need not be scans."""
    (data := tmp_path / "study").mkdir()
    rows = ["scan,label"]
    for number, label in enumerate(["CN"] * 7 + ["MCI"] * 6 + ["AD"] * 5):
        (data / f"s{number}.nii").write_text("not a scan")
        rows.append(f"s{number},{label}")
    (data / "labels.csv").write_text("\n".join([*rows, "ghost,CN"]))
    monkeypatch.chdir(tmp_path)
    return data


def dry_run(capsys, study, *options):
    before = set(study.parent.rglob("*"))
    status = main(["--train", "--dry-run", "--data", str(study), *map(str, options)])
    assert set(study.parent.rglob("*")) == before
    return status, "".join(capsys.readouterr())


def test_it_shows_the_cohort_its_problems_and_the_estimate(capsys, study):
    status, said = dry_run(capsys, study, "--from", BUNDLED_MODEL, "--out", study.parent / "new")
    assert status == 0
    for words in ("CN 7, MCI 6, AD 5", "ghost", "in 5 folds", "two processor cores", "None."):
        assert words in said


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (("--set", "folds=6"), 1, "Class AD has 5 subjects"),
        (("--set", "baselines=nwbv"), 1, "nwbv"),
        (("--set", "members.0.backbones=mambaout_femto"), 1, "mambaout_femto cannot work"),
        (("--out", "study"), 1, "already holds other files"),
        (("--set", "fold=6"), 2, "Unknown recipe key fold"),
    ],
)
def test_it_fails_as_the_run_would(capsys, study, options, status, words):
    found, said = dry_run(capsys, study, *TINY, *options)
    assert (found, words in said) == (status, True)
    assert main(["--train", "--data", str(study), "--out", "run", *TINY, *options]) == status
    assert words in capsys.readouterr().err or "folds=6" in options  # there, no scan is readable


def test_another_runs_folder_is_named(capsys, study):
    (out := study.parent / "run").mkdir()
    (out / "run.json").write_text(json.dumps({"format": 1, "recipe": "other"}))
    status, said = dry_run(capsys, study, *TINY, "--out", out)
    assert (status, "a run of another recipe" in said) == (1, True)


@pytest.mark.parametrize(
    ("recipe", "classes"),
    [("crop-averaging", "CN 7, Impaired 11."), ("hybrid-stacking", "CN 7, AD 5.")],
)
def test_the_papers_of_two_classes_get_two(capsys, study, recipe, classes):
    small = [f"members.{n}.{x}" for n in range(3) for x in ("name=m" + str(n), "pretrained=false")]
    small += [f"members.{n}.backbones=resnet10t" for n in range(3)]
    options = [word for change in small for word in ("--set", change)]
    status, said = dry_run(capsys, study, "--recipe", recipe, *options)
    assert (status, classes in said) == (0, True)


def test_a_real_run_finds_missing_weights_before_it_reads_a_scan(capsys, study):
    call = ["--data", str(study), "--recipe", "quick", "--set", "members=legacy_xception"]
    assert main(["--train", *call, "--out", "run"]) == 1
    said = capsys.readouterr().err
    stages = {event.get("stage") for event in read_events(study.parent / "run")[0]}
    assert stages == {None, "Checking the backbones"}
    remedy = shlex.split(said[said.rindex("--set") :])
    assert main(["--train", "--dry-run", *call, *remedy]) == 0
