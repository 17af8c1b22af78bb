from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from ad_viewer.models.fusion import Fusion, Rule, count_votes, decide, stacker_input
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL
from trainer.fit.fusion import (
    OutOfFold,
    calibrate,
    cross_fit,
    fit_fusion,
    inverse_covariance_weights,
    simplex_weights,
)
from trainer.fit.stackers import as_rule, fit_stacker
from trainer.recipes.loading import load_recipe
from trainer.recipes.schema import FusionOptions

EVERY_RULE = FusionOptions(
    extra=("inverse_covariance", "blend", "mlp", "forest", "boosting"),
    weights=(1, 2, 1),
    use_age=True,
)


def made_up(scans=150, classes=3, skill=(1.5, 1.0, 0.0), seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(scans) % classes
    signal = np.eye(classes)[labels][:, None] * np.array(skill)[:, None]
    logits = signal + random.normal(size=signal.shape)
    return OutOfFold(logits, labels, np.arange(scans), random.uniform(60, 90, scans))


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("kind", ["logistic", "mlp", "forest", "boosting"])
def test_a_stored_stacker_equals_scikit_learns(kind, classes):
    data, unseen = made_up(classes=classes), softmax(made_up(40, classes, seed=1).logits, axis=-1)
    rows = (data.labels > 0) | (np.arange(150) < 75)  # unequal classes, so that priors matter
    model = fit_stacker(
        kind, softmax(data.logits[rows], axis=-1), data.labels[rows], np.ones(rows.sum())
    )
    rule = Rule.model_validate_json(as_rule(model).model_dump_json())
    expected = model.predict_proba(stacker_input(unseen))
    np.testing.assert_allclose(rule.apply(unseen, False), expected, atol=1e-6)


def test_calibration_equals_logistic_regression():
    random = np.random.default_rng(0)
    score, ages = random.normal(size=5000), random.uniform(60, 90, 5000)
    labels = (random.random(5000) < 1 / (1 + np.exp(-0.6 * score + 0.05 * (ages - 70)))).astype(int)
    scores = np.column_stack([np.zeros(5000), score])
    table = np.column_stack([score, ages])
    expected = LogisticRegression(C=1e6).fit(table, labels).predict_proba(table)
    found = calibrate(scores, labels, np.ones(5000), ages).apply(scores, ages)
    np.testing.assert_allclose(found, expected, atol=0.005)


def test_simplex_weights_beat_every_point_of_a_grid():
    data = made_up()
    members = softmax(data.logits, axis=-1)

    def loss(weights):
        return log_loss(data.labels, np.average(members, axis=1, weights=weights))

    found = simplex_weights(members, data.labels, np.ones(150))
    grid = [(a, b, 10 - a - b) for a in range(11) for b in range(11 - a)]
    assert loss(found) <= min(map(loss, grid)) + 1e-6
    assert found.sum() == pytest.approx(1)


def test_inverse_covariance_weights_of_independent_errors_go_by_precision():
    random = np.random.default_rng(0)
    labels = np.arange(20000) % 2
    members = np.eye(2)[labels][:, None] + random.normal(size=(20000, 2, 2)) * [[0.1], [0.2]]
    np.testing.assert_allclose(
        inverse_covariance_weights(members, labels, np.ones(20000)), [0.8, 0.2], atol=0.01
    )


def test_normal_or_not_is_decided_first():
    probabilities = np.array([[0.45, 0.25, 0.3], [0.5, 0.4, 0.1], [0.2, 0.5, 0.3]])
    assert decide(probabilities, ordered=True).tolist() == [2, 0, 1]
    assert decide(probabilities, ordered=False).tolist() == [0, 0, 1]
    assert count_votes(probabilities[[0, 0, 1]], ordered=True).tolist() == [1, 0, 2]


@pytest.mark.parametrize("logits", [made_up(60, skill=(0, 0, 0)).logits, np.zeros((60, 3, 3))])
def test_members_at_chance_give_finite_rules_that_survive_storage(logits):
    data = made_up(60)
    fusion = fit_fusion(OutOfFold(logits, data.labels, data.subjects, data.ages), EVERY_RULE, True)
    fusion = Fusion.model_validate_json(fusion.model_dump_json())
    for rule in EVERY_RULE.rules:
        found = fusion.probabilities(logits, rule)
        np.testing.assert_allclose(found.sum(axis=1), 1)
        assert np.abs(found - 1 / 3).mean() < 0.1
    assert np.isfinite(fusion.heat_weights).all()


def test_a_folds_own_labels_never_reach_its_probabilities():
    data, folds = made_up(90), np.arange(90) // 30
    changed = np.where(folds == 0, (data.labels + 1) % 3, data.labels)
    first, second = (
        cross_fit(
            OutOfFold(data.logits, labels, data.subjects, data.ages), folds, FusionOptions(), True
        )
        for labels in (data.labels, changed)
    )
    for rule, found in first.rules.items():
        np.testing.assert_array_equal(found[folds == 0], second.rules[rule][folds == 0])
        assert not np.allclose(found[folds == 1], second.rules[rule][folds == 1])


@pytest.fixture(scope="module")
def fusion():
    return fit_fusion(made_up(), EVERY_RULE, ordered=True)


@given(logits=st.lists(st.floats(-1e4, 1e4), min_size=9, max_size=9))
def test_any_logits_give_probabilities(fusion, logits):
    for rule in fusion.rules:
        found = fusion.probabilities(np.reshape(logits, (1, 3, 3)), rule, np.array([75.0]))
        assert found.min() >= 0
        assert found.sum() == pytest.approx(1)


@pytest.mark.parametrize("per_year", [-0.5, 0.5])
def test_age_never_counts_against_the_old_and_never_steeply(per_year):
    data = made_up()
    ages = 75 - (data.labels > 0) * np.sign(per_year) * 3 + np.arange(150) % 5
    fusion = fit_fusion(replace(data, ages=ages), FusionOptions(use_age=True), ordered=True)
    assert fusion.rules["mean"].with_age.per_year == pytest.approx(0.1 * (per_year > 0))


def test_a_cohort_without_ages_keeps_the_starting_models_allowance():
    base, data = read_manifest(BUNDLED_MODEL), replace(made_up(), ages=np.full(150, np.nan))
    options = load_recipe(None, base=BUNDLED_MODEL).fusion
    fusion = fit_fusion(data, options, True, base)
    kept = base.fusion.rules[base.default_fusion].with_age
    assert (fusion.rules["mean"].with_age.per_year, fusion.ages) == (kept.per_year, base.age_span)
    at_usual_age = fusion.probabilities(data.logits, "mean", np.full(150, np.mean(base.age_span)))
    np.testing.assert_allclose(at_usual_age, fusion.probabilities(data.logits, "mean"))
