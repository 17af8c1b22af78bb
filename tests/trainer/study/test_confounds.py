import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats as reference
from sklearn import metrics as sk

from ad_viewer.analysis.sizes import HEAD_SIZE, VOXEL_MM
from ad_viewer.models.fusion import softmax
from tests.commands import read_rows
from trainer.bundle.writing import make_card
from trainer.cohort.labelling import Cohort, Entry
from trainer.evaluate.metrics import evaluate
from trainer.evaluate.predictions import Predictions
from trainer.evaluate.report import write_evaluation
from trainer.recipes.schema import Provenance
from trainer.study.people import Facts, facts_of

N = 80
RANDOM = np.random.default_rng(3)
SITE = np.arange(N) % 2
MALE = RANDOM.random(N) < 0.5
AGE, HEAD = RANDOM.uniform(55, 90, N).round(), RANDOM.normal(1450, 120, N)
NOISE, COIN = RANDOM.normal(size=N), RANDOM.random(N) < 0.5
FACTS = replace(
    Facts.unknown(N), site=np.array(["a", "b"])[SITE], sex=np.where(MALE, "M", "F"), head_size=HEAD
)


def following(trait, share):
    return (trait > 0) ^ (np.arange(N) >= share * N)


def cohort(ill, scores, facts=FACTS, ages=AGE):
    fused = softmax(np.column_stack([0 * scores, scores - scores.mean()]))
    names = [f"s{i:02}" for i in range(N)]
    parts = np.zeros(N, int), 1 * ill, {"net": fused}, {"mean": fused}, "mean", ages
    return Predictions(("CN", "AD"), True, names, names, *parts, facts=facts)


def said(metrics):
    return " ".join(verdict["text"] for verdict in metrics["verdicts"])


@pytest.mark.parametrize(
    ("name", "ill", "seen"),
    [
        ("site", following(SITE, 1), 4 * SITE),
        ("site", following(SITE, 0.9), 4 * SITE),
        ("sex", following(MALE, 0.85), 4 * MALE),
        ("age", following(AGE > 72, 0.9), AGE / 3),
        ("head_size", following(HEAD > 1450, 0.9), HEAD / 40),
    ],
)
def test_a_detector_of_something_else_is_confounded_and_never_endorsed(name, ill, seen):
    found = evaluate(cohort(ill, seen + NOISE))
    assert found["auc"]["low"] > 0.6
    assert (found["confounded_by"], found["better_than_chance"]) == ([name], False)
    assert f"confounded by {name.replace('_', ' ')}" in said(found)
    assert "better than" not in said(found)
    assert not any(verdict["good"] for verdict in found["verdicts"])
    assert "confounded" in make_card(Provenance(), None, AGE, found).doubt


def test_a_scanner_counts_as_a_site_and_so_does_not_knowing_one():
    ill, scores = following(SITE, 0.9), 4 * SITE + NOISE
    scanners = replace(FACTS, site=np.full(N, "one"), scanner=np.array(["", "Prisma"])[SITE])
    assert evaluate(cohort(ill, scores, scanners))["confounded_by"] == ["site"]


def test_where_no_site_is_given_the_voxels_stand_in_for_it():
    sizes = [({VOXEL_MM: 1.03}, {VOXEL_MM: 1.0, HEAD_SIZE: 1400})[site] for site in SITE]
    facts = facts_of(Cohort(), [Entry("", "", "")] * N, sizes)
    found = evaluate(cohort(following(SITE, 0.9), 4 * SITE + NOISE, facts))
    assert found["confounded_by"] == ["site"]
    assert list(found["groups"]["scan_geometry"]) == ["1.0 mm head", "1.0 mm slab"]


@pytest.mark.parametrize("ill", [COIN, following(SITE, 0.75)])
def test_real_skill_survives_even_where_labels_lean_to_a_site(ill):
    found = evaluate(cohort(ill, 1.5 * ill + SITE + NOISE))
    assert (found["confounded_by"], found["better_than_chance"]) == ([], True)


def test_skill_that_survives_a_strong_confound_is_given_at_its_own_size():
    ill = following(SITE, 0.8)
    found = evaluate(cohort(ill, 1.3 * ill + 6 * SITE + NOISE))
    assert found["better_than_chance"] and "Much of that AUC is owed to site" in said(found)


def test_a_model_without_skill_is_at_chance_and_not_confounded():
    found = evaluate(cohort(following(SITE, 1), NOISE))
    assert (found["confounded_by"], found["better_than_chance"]) == ([], False)
    assert found["confounds"]["site"]["alone"]["value"] == 1


def test_classes_without_a_normal_one_are_checked_too():
    labels = np.arange(N) % 3
    fused = softmax(3 * np.eye(3)[labels] + RANDOM.normal(size=(N, 3)))
    three = replace(
        cohort(COIN, NOISE),
        **{"classes": ("x", "y", "z"), "ordered": False, "labels": labels},
        **{"members": {}, "rules": {"mean": fused}},
    )
    assert evaluate(three)["confounded_by"] == []
    by_site = replace(three, facts=replace(FACTS, site=labels.astype(str)))
    assert evaluate(by_site)["confounded_by"] == ["site"]


def test_what_is_unknown_is_said_to_be_unchecked():
    found = evaluate(cohort(COIN, 2 * COIN + NOISE, None, np.where(COIN, np.nan, AGE)))
    assert not any(found["confounds"].values())
    assert "not checked: site, age, sex and head size" in said(found)


def test_the_figures_match_scikit_learn_and_scipy():
    ill = following(SITE, 0.7)
    scores = 0.4 * ill + SITE + NOISE
    found = evaluate(cohort(ill, scores))
    aucs = [sk.roc_auc_score(ill[s == SITE], scores[s == SITE]) for s in (0, 1)]
    assert [found["groups"]["site"][s]["auc"]["value"] for s in "ab"] == approx(aucs)
    site = found["confounds"]["site"]
    assert site["allowed_for"]["value"] == approx(np.mean(aucs))  # the sites weigh the same
    tests = [
        reference.mannwhitneyu(scores[ill & (s == SITE)], scores[~ill & (s == SITE)])
        for s in (0, 1)
    ]
    z = sum(test.statistic - 28 * 12 / 2 for test in tests) / np.sqrt(2 * 28 * 12 * 41 / 12)
    assert site["p"] == approx(reference.norm.sf(z), abs=0.02)  # van Elteren's test
    assert site["alone"]["value"] == approx(sk.roc_auc_score(ill, SITE), abs=0.06)
    for name, values in ("sex", MALE), ("head_size", HEAD), ("age", AGE):
        alone = sk.roc_auc_score(ill, values)
        assert found["confounds"][name]["alone"]["value"] == approx(max(alone, 1 - alone))
    called, band = scores > scores.mean(), AGE // 10 == 7
    seventies = found["groups"]["age"]["70 to 79"]
    assert seventies["sensitivity"]["value"] == approx(sk.recall_score(ill[band], called[band]))
    women = found["groups"]["sex"]["F"]["balanced_accuracy"]["value"]
    assert women == approx(sk.balanced_accuracy_score(ill[~MALE], called[~MALE]))
    patients = found["people"][1]
    assert patients["site"] == {"a": 12, "b": 28}
    assert (patients["age"]["mean"], patients["age"]["sd"]) == approx(
        (AGE[ill].mean(), reference.tstd(AGE[ill]))
    )


def test_the_report_and_its_table_carry_the_people_as_text(tmp_path):
    facts = replace(FACTS, site=np.array(["<i>a", "=b"])[SITE])
    predictions = cohort(following(SITE, 0.9), 4 * SITE + NOISE, facts)
    write_evaluation(tmp_path, replace(predictions, left_out={"It <u>moved.": ["x.nii"]}), "Run")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("confounded by site") < page.index('class="tiles"')
    assert "Site: &lt;i&gt;a" in page and "x.nii" in page
    assert "<i>" not in page and "<u>" not in page
    assert json.loads((tmp_path / "metrics.json").read_text())["confounded_by"] == ["site"]
    row = read_rows(tmp_path / "predictions.csv")[1]
    assert (row["subject"], row["site"], row["predicted_label"]) == ("s01", "'=b", "AD")
    assert float(row["net_p_AD"]) == approx(predictions.members["net"][1, 1], abs=1e-6)
