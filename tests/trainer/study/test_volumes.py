"""Measured volumes as a baseline, and in the fusion from training to a scan's result."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.analysis.sizes import HEAD_SIZE, sizes_of, volume_logs
from ad_viewer.analysis.visit import Visit
from ad_viewer.anatomy.volumes import Anatomy
from ad_viewer.models.fusion import Fusion
from ad_viewer.models.manifest import MANIFEST, read_manifest
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.analysis.made_up import untrained_bundle
from trainer.cohort.labelling import Cohort, Entry
from trainer.fit.fusion import OutOfFold, calibrate, cross_fit, fit_fusion
from trainer.recipes.schema import USUAL_VOLUMES, FusionOptions
from trainer.study.baselines import baseline_values, check_measured

N, RANDOM = 200, np.random.default_rng(0)
ILL, SUBJECTS, FOLDS = np.arange(N) % 2, np.arange(N), np.arange(N) // 2 % 4
LOGITS = (0.5 * np.eye(2)[ILL] + RANDOM.normal(size=(N, 2)))[:, None]
SIZES = [
    {name: 5 * np.exp(RANDOM.normal(0, 0.15)) for name in USUAL_VOLUMES}
    | {"hippocampus": 7 * np.exp(RANDOM.normal(-0.25 * ill, 0.15)), "intracranial": 1450}
    for ill in ILL
]
OPTIONS = FusionOptions(volumes=("hippocampus", "amygdala"), use_age=True)
DATA = OutOfFold(
    LOGITS, ILL, SUBJECTS, RANDOM.uniform(60, 90, N), volume_logs(SIZES, OPTIONS.volumes)
)


def test_sizes_sum_the_sides_and_keep_a_side_only_where_it_is_known():
    volumes = {"hippocampus_left": 3, "hippocampus_right": 4, "amygdala_left": 1}
    visit = Visit("", anatomy=Anatomy(volumes=volumes), to_mni=np.eye(4))
    assert sizes_of(visit) == volumes | {"hippocampus": 7}
    assert sizes_of(replace(visit, sides_known=False)) == {"hippocampus": 7}
    small, large = (Visit("", to_mni=np.diag([scale, 1, 1, 1])) for scale in (1.2, 0.6))
    assert sizes_of(large)[HEAD_SIZE] == approx(2 * sizes_of(small)[HEAD_SIZE], abs=0.01)


def test_the_slopes_of_volumes_are_those_of_a_logistic_regression():
    found = calibrate(LOGITS[:, 0], ILL, np.full(N, 100.0), None, DATA.volumes)  # swamps the prior
    features = np.column_stack([np.diff(LOGITS[:, 0]), DATA.volumes])
    expected = LogisticRegression(C=1e9, tol=1e-9, max_iter=9999).fit(features, ILL)
    assert found.apply(LOGITS[:, 0], None, DATA.volumes) == approx(
        expected.predict_proba(features), abs=0.005
    )


def test_volumes_add_what_they_know_and_no_more():
    def aucs(volumes):
        rules = cross_fit(replace(DATA, volumes=volumes), FOLDS, OPTIONS, True).rules
        return [roc_auc_score(ILL, rules[name][:, 1]) for name in ("mean without volumes", "mean")]

    without, with_them = aucs(DATA.volumes)
    assert with_them > without + 0.15
    assert aucs(RANDOM.permutation(DATA.volumes))[1] < without + 0.02


def test_all_volumes_as_a_baseline_are_a_cross_validated_logistic_model():
    entries = [Entry("", "", ("CN", "AD")[ill]) for ill in ILL]
    cohort, names, splits = Cohort(("CN", "AD"), entries), ["volumes"], PredefinedSplit(FOLDS)
    found = baseline_values(cohort, names, entries, SIZES, SUBJECTS, splits.split())
    model, logs = (
        make_pipeline(StandardScaler(), LogisticRegression()),
        volume_logs(SIZES, USUAL_VOLUMES),
    )
    expected = cross_val_predict(model, logs, ILL, cv=splits, method="predict_proba")[:, 1]
    assert found["volumes"] == approx(expected, abs=1e-6)
    assert not check_measured(cohort, names, entries, SIZES)
    assert check_measured(cohort, names, entries, [{}] * N)[0].fatal


@pytest.fixture(scope="module")
def analyzer(tmp_path_factory):
    slicing = {"views": [{"name": "v", "pixels": 32, "step": 9}]}
    folder = untrained_bundle(tmp_path_factory.mktemp("model"), ("CN", "AD"), slicing, ordered=True)
    manifest = read_manifest(folder).model_copy(update={"fusion": fit_fusion(DATA, OPTIONS, True)})
    (folder / MANIFEST).write_text(manifest.model_dump_json())
    return Analyzer(folder)


def test_a_scans_result_weighs_its_volumes_or_says_that_it_has_none(analyzer):
    result = analyzer.analyze(SAMPLE_SCAN, age=75, volumes=False)
    fusion: Fusion = analyzer.manifest.fusion
    members = np.array([[list(each.values()) for each in result.members_before_fusion.values()]])
    logs = volume_logs([sizes_of(result.visit)], OPTIONS.volumes)
    assert result.volumes_used
    weighed = fusion.fuse(members, "mean", np.array([75]), logs)[0]
    assert list(result.probabilities.values()) == approx(weighed)
    assert result.members["tiny"] == approx(result.probabilities)

    shrunken, vanished = (replace(result, volumes=logs - [loss, 0]) for loss in (2, 5))
    assert shrunken.probabilities["AD"] > result.probabilities["AD"] + 0.2
    assert vanished.probabilities == shrunken.probabilities  # beyond all that it was fitted on

    lacking = replace(result, volumes=logs * [1, np.nan])
    plain = fit_fusion(replace(DATA, volumes=None), OPTIONS, True)
    alone = plain.fuse(members, "mean", np.array([75]))[0]
    assert list(lacking.probabilities.values()) == approx(alone)
    assert not lacking.volumes_used
    assert any("has none for: amygdala" in warning for warning in lacking.warnings)
