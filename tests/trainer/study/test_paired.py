import csv
import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats as reference
from sklearn import metrics as sk

from ad_viewer.cli.main import main
from ad_viewer.models.fusion import softmax
from trainer.study.paired import ComparisonError, compare

N, RANDOM = 120, np.random.default_rng(1)
ILL, NOISE = np.arange(N) % 2, RANDOM.normal(size=(3, N))
WEAK, STRONG = (
    softmax(np.column_stack([np.zeros(N), effect * (ILL - 0.5) + NOISE[0] + own]))
    for effect, own in ((1.0, NOISE[1] / 2), (1.5, NOISE[2] / 2))
)


def stored_run(folder, scores, rows=range(N), classes=("CN", "AD"), labels=ILL, **metrics):
    """With no more than 0.1.0 wrote."""
    folder.mkdir(exist_ok=True)
    fields = {"classes": classes, "ordered": classes[0] == "CN"} | metrics
    (folder / "metrics.json").write_text(json.dumps(fields))
    with (folder / "predictions.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["scan", "subject", "fold", "label", *(f"p_{c}" for c in classes)])
        writer.writerows([f"{i}.nii", f"s{i}", 0, classes[labels[i]], *scores[i]] for i in rows)
    return folder


def delong(first, second, ill):
    wins = [1.0 * (scores[ill][:, None] > scores[~ill]) for scores in (first, second)]
    gain = wins[1] - wins[0]
    variance = sum(gain.mean(axis=a).var(ddof=1) / gain.shape[1 - a] for a in (0, 1))
    return np.sqrt(variance), 2 * reference.norm.sf(abs(gain.mean()) / np.sqrt(variance))


def test_the_paired_test_is_on_common_subjects_and_agrees_with_delong_and_mcnemar(tmp_path):
    first = stored_run(tmp_path / "a", WEAK, range(110))
    found = compare(first, stored_run(tmp_path / "b", STRONG, range(N - 1, 9, -1)))
    ill, weak, strong = ILL[10:110] > 0, WEAK[10:110, 1], STRONG[10:110, 1]
    gain, (error, p) = found["auc"]["difference"], delong(weak, strong, ill)
    assert found["subjects"] == 100
    assert gain["value"] == approx(sk.roc_auc_score(ill, strong) - sk.roc_auc_score(ill, weak))
    assert gain["high"] - gain["low"] == approx(2 * 1.96 * error, rel=0.1)
    assert found["auc"]["p"] == approx(p, abs=0.02)
    right = [(scores > 0.5) == ill for scores in (weak, strong)]
    exact = reference.binomtest((right[0] & ~right[1]).sum(), (right[0] ^ right[1]).sum())
    assert found["accuracy"]["p"] == approx(exact.pvalue)
    same = compare(first, first)
    assert (same["better"], same["auc"]["p"]) == (None, 1)


def test_classes_are_matched_by_name_or_compared_on_normal_or_not(tmp_path):
    first = stored_run(tmp_path / "a", WEAK)
    swapped = stored_run(tmp_path / "b", WEAK[:, ::-1], classes=("ad", "cn"), labels=1 - ILL)
    assert compare(first, swapped)["auc"]["difference"]["value"] == approx(0)
    stages = WEAK[:, [0, 1, 1]] * [1, 0.3, 0.7]
    labels = ILL * (1 + (np.arange(N) > 60))
    labels[0] = 2
    found = compare(
        first, stored_run(tmp_path / "c", stages, range(N), ("CN", "MCI", "AD"), labels)
    )
    assert (found["subjects"], found["auc"]["difference"]["value"]) == (N - 1, approx(0))
    assert "label them differently: 1 subject (s0)" in " ".join(found["notes"])
    with pytest.raises(ComparisonError, match="different classes"):
        compare(first, stored_run(tmp_path / "d", WEAK, classes=("old", "young")))


def test_a_confounded_run_is_never_the_better_one(tmp_path):
    first, sure = stored_run(tmp_path / "a", WEAK), np.eye(2)[ILL]
    assert compare(first, stored_run(tmp_path / "b", sure))["better"] == "second"
    found = compare(first, stored_run(tmp_path / "b", sure, confounded_by=["site"]))
    assert found["better"] is None and "confounded by site" in found["verdict"]


def test_the_command_prints_a_table_a_line_of_json_or_the_cause(tmp_path, capsys):
    def said(*arguments, status=0):
        assert main(["--compare-runs", *map(str, arguments)]) == status
        return capsys.readouterr()[status]

    first, second = stored_run(tmp_path / "a", WEAK), stored_run(tmp_path / "b", STRONG)
    assert "Balanced accuracy" in said(first, second / "predictions.csv")
    assert json.loads(said(first, second, "--json"))["subjects"] == N
    assert "holds no predictions.csv" in said(first, tmp_path, status=1)
    few = stored_run(tmp_path / "c", WEAK, range(3))
    assert "share 2 CN, 1 AD" in said(first, few, status=1)
    assert "no subject in common" in said(few, stored_run(second, WEAK, range(3, N)), status=1)
    (few / "predictions.csv").write_text("scan;subject\n1;2\n")
    assert "not as its run wrote it" in said(first, few, status=1)
