import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as reference
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from tests.trainer.made_predictions import make_predictions
from trainer.evaluate import statistics
from trainer.evaluate.metrics import evaluate
from trainer.evaluate.report import write_evaluation

approx = pytest.approx
P = make_predictions()
Y, FUSED = P.labels, P.probabilities


def answers(probabilities):
    return np.array([0 if p[0] >= 0.5 else 1 + p[1:].argmax() for p in probabilities])


@pytest.fixture(scope="module")
def m():
    return evaluate(P)


def test_rates_match_scikit_learn(m):
    called = answers(FUSED)
    precision, recall, f1, _ = sk.precision_recall_fscore_support(Y, called)
    for index, name in enumerate(P.classes):
        assert {key: found["value"] for key, found in m["by_class"][name].items()} == approx(
            {
                "sensitivity": recall[index],
                "specificity": sk.recall_score(index != Y, called != index),
                "precision": precision[index],
                "f1": f1[index],
                "auc": sk.roc_auc_score(index == Y, FUSED[:, index]),
            }
        )
    assert m["accuracy"]["value"] == approx(sk.accuracy_score(Y, called))
    assert m["balanced_accuracy"]["value"] == approx(sk.balanced_accuracy_score(Y, called))
    assert m["f1"]["value"] == approx(sk.f1_score(Y, called, average="macro"))
    assert m["precision"]["value"] == approx(sk.precision_score(Y, called, average="macro"))
    assert m["macro_auc"]["value"] == approx(sk.roc_auc_score(Y, FUSED, multi_class="ovr"))
    assert m["confusion"] == sk.confusion_matrix(Y, called).tolist()
    binary = sk.balanced_accuracy_score(Y > 0, called > 0)
    assert m["first_against_rest"]["balanced_accuracy"]["value"] == approx(binary)


def test_aucs_of_pairs_baselines_and_subsets_match_scikit_learn(m):
    assert m["auc"]["value"] == approx(sk.roc_auc_score(Y == 0, FUSED[:, 0]))
    ends = Y != 1
    share = FUSED[ends, 2] / FUSED[ends][:, [0, 2]].sum(axis=1)
    assert m["pairs"]["CN vs AD"]["value"] == approx(sk.roc_auc_score(Y[ends] == 2, share))
    assert m["baselines"]["age"]["auc"]["value"] == approx(sk.roc_auc_score(Y > 0, P.ages))
    volume = sk.roc_auc_score(Y[ends] == 0, P.baselines["nwbv"][ends])
    assert m["baselines"]["nwbv"]["pairs"]["CN vs AD"]["value"] == approx(volume)
    subsets = {tuple(row["members"]): row["auc"] for row in m["subsets"]}
    two = P.members["resnet18"][:, 0] + P.members["vgg16"][:, 0]
    assert len(subsets) == 7
    assert subsets["resnet18", "vgg16"] == approx(sk.roc_auc_score(Y == 0, two))


def test_calibration_and_the_inconclusive_share(m):
    odds = np.log(FUSED[:, :1] / (1 - FUSED[:, :1]))
    slope = LogisticRegression(C=1e9, tol=1e-9).fit(odds, Y == 0).coef_[0, 0]
    assert m["calibration"]["slope"]["value"] == approx(slope, rel=1e-4)
    assert m["calibration"]["brier"]["value"] == approx(sk.brier_score_loss(Y == 0, FUSED[:, 0]))
    normal, rival = FUSED[:, 0], FUSED[:, 1:].max(axis=1)
    sure = (normal >= 0.6) | ((normal <= 0.4) & (rival >= normal + 0.1))
    assert m["inconclusive"]["share"]["value"] == approx(1 - sure.mean())
    rest = sk.accuracy_score(Y[sure], answers(FUSED)[sure])
    assert m["inconclusive"]["accuracy_of_rest"]["value"] == approx(rest)


def test_mcnemar_and_anova_match_their_definitions(m):
    member, rule = answers(P.members["resnet18"]) == Y, answers(FUSED) == Y
    exact = reference.binomtest((member & ~rule).sum(), (member ^ rule).sum()).pvalue
    assert m["mcnemar"]["resnet18"]["mean"] == approx(exact)
    scores = [
        [sk.balanced_accuracy_score(Y, answers(run[name])) for run in P.repeats]
        for name in ("resnet18", "mean")
    ]
    test = reference.ttest_ind(*scores)  # with two groups, F is the square of t
    assert m["repeats"]["anova"] == approx({"f": test.statistic**2, "p": test.pvalue})


def test_intervals_match_scipy_bootstrap(m):
    def auc(normal, mci, ad, axis):
        rest = np.concatenate([mci, ad], axis=axis)
        wins = reference.mannwhitneyu(normal, rest, axis=axis, method="asymptotic").statistic
        return wins / (78 * 80)

    samples = [FUSED[index == Y, 0] for index in range(3)]
    found = reference.bootstrap(samples, auc, n_resamples=3000, method="percentile", random_state=1)
    assert (m["auc"]["low"], m["auc"]["high"]) == approx(found.confidence_interval, abs=0.01)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4), st.integers(1, 3)), max_size=20))
def test_weighted_auc_and_roc_with_ties(cases):
    positive, scores, weights = map(np.array, zip((True, 2, 1), (False, 2, 1), *cases, strict=True))
    expected = sk.roc_auc_score(positive, scores, sample_weight=weights)
    assert statistics.auc(positive, scores, weights[None])[0] == approx(expected)
    curve = sk.roc_curve(positive, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(statistics.roc_points(positive, scores), curve)


def test_more_scans_of_the_same_people_add_no_evidence(m):
    rows = np.concatenate([np.arange(158), np.arange(40), np.arange(40)])
    again = make_predictions(
        scans=list(map(str, range(len(rows)))),
        subjects=[P.subjects[row] for row in rows],
        labels=Y[rows],
        rules={"mean": FUSED[rows]},
        **{"members": {}, "baselines": {}, "repeats": [], "ages": None, "starting_model": None},
    )
    found = evaluate(again)
    assert (found["subjects"], found["scans"]) == (158, 238)
    for key in ("auc", "accuracy", "balanced_accuracy"):
        assert found[key] == approx(m[key])


def test_verdicts(m):
    assert m["better_than_chance"] and m["better_than_starting_model"]
    noise = evaluate(make_predictions(signal=0, starting_model=FUSED))
    assert noise["better_than_chance"] is noise["better_than_starting_model"] is False
    assert "no better than chance" in noise["verdicts"][0]["text"]
    assert "worse than the starting model" in noise["verdicts"][1]["text"]
    same = evaluate(replace(P, starting_model=FUSED))
    assert "no better than the starting model" in same["verdicts"][1]["text"]


def test_the_starting_model_is_scored_only_on_subjects_it_never_saw():
    unseen = np.arange(158) % 2 == 0
    start = np.where(unseen[:, None], P.starting_model, np.nan)
    found = evaluate(replace(P, starting_model=start))["starting_model"]
    before, after = (sk.roc_auc_score(Y[unseen] == 0, p[unseen, 0]) for p in (start, FUSED))
    assert found["subjects"] == 79
    assert found["model_gain"]["value"] == approx(after - before)


def test_a_starting_model_with_other_classes_is_compared_on_normal_or_not():
    two = make_predictions((78, 80), classes=("control", "patient"), starting_model=FUSED)
    found = evaluate(two)["starting_model"]
    assert found["auc"]["value"] == approx(sk.roc_auc_score(Y == 0, FUSED[:, 0]))
    assert found["accuracy"] is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("sizes", "signal"), [((4, 0, 0), 1), ((3, 3, 3), 50), ((1, 0, 0), 1)])
def test_a_degenerate_cohort_still_gives_a_report(tmp_path, sizes, signal):
    write_evaluation(tmp_path, make_predictions(sizes, signal), "Evaluation")
    saved = json.loads((tmp_path / "metrics.json").read_text())
    assert saved["calibration"]["slope"] is None
    assert (saved["auc"] is None) == (sizes[1] == 0)


@pytest.mark.filterwarnings("error")
def test_a_run_that_scored_nobody_says_so(tmp_path):
    metrics = write_evaluation(tmp_path, make_predictions((0, 0, 0)), "Fine-tuning")
    assert metrics["auc"] is metrics["accuracy"] is metrics["better_than_chance"] is None
    assert "Not measured" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_report_is_self_contained_and_keeps_text_as_text(tmp_path):
    predictions = make_predictions(
        (8, 8),
        classes=("<b>well</b>", "$\\ill$"),
        scans=["=1+1"] * 16,
        notes=["<script>x</script>"],
        embeddings={"after training": np.random.default_rng(0).normal(size=(16, 4))},
    )
    metrics = write_evaluation(tmp_path, predictions, "<i>run</i>")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not any(mark in page for mark in ("<script", "<i>", "<b>well", "://"))
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 5
    assert json.loads((tmp_path / "metrics.json").read_text()) == metrics
    with (tmp_path / "predictions.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.reader(file))
    assert rows[0][:6] == ["scan", "subject", "fold", "label", "p_<b>well</b>", "p_$\\ill$"]
    assert rows[1][0] == "'=1+1"
    assert [float(row[4]) for row in rows[1:]] == approx(predictions.probabilities[:, 0], abs=1e-4)
