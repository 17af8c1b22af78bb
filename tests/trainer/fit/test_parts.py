from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import huber, softmax
from sklearn.metrics import log_loss
from sklearn.neighbors import NearestCentroid

from ad_viewer.imaging.slicing.views import View
from trainer.data.augment import augmented, plain
from trainer.data.sampling import Sampler
from trainer.data.splits import assign_folds, hold_out
from trainer.fit.losses import class_aware_loss, episode_loss, guide_loss
from trainer.recipes.schema import Augment, Training

VIEW = View(name="v", pixels=64)
cohorts = st.lists(st.tuples(st.integers(0, 2), st.integers(1, 4)), min_size=6, max_size=40)


def scans_of(people):
    labels, counts = np.array(people).T
    return np.repeat([f"s{i}" for i in range(len(people))], counts), np.repeat(labels, counts)


@given(cohorts, st.integers(2, 5), st.integers(0, 99))
def test_folds_keep_subjects_whole_and_classes_even(people, count, seed):
    subjects, labels = scans_of(people)
    folds = assign_folds(subjects, labels, count, seed)
    assert len(set(zip(subjects, folds, strict=True))) == len(people)
    for label in set(labels):
        assert (
            np.ptp([len(set(subjects[(labels == label) & (folds == k)])) for k in range(count)])
            <= 1
        )


@given(cohorts, st.floats(0, 0.5))
def test_early_stopping_takes_whole_subjects_and_never_a_whole_class(people, share):
    subjects, labels = scans_of(people)
    held = hold_out(subjects, labels, share, 0)
    assert not set(subjects[held]) & set(subjects[~held])
    assert set(labels[~held]) == set(labels)


def sampler(people, **settings):
    subjects, labels = scans_of(people)
    plan = SimpleNamespace(
        subjects=subjects, labels=labels, classes="abc", tiles={"v": np.ones(len(labels))}
    )
    return plan, Sampler(plan, View(name="v"), np.arange(len(labels)), Training(**settings))


@pytest.mark.parametrize(("count", "sizes"), [(9, [5, 4]), (3, [3])])
def test_no_batch_is_left_with_one_example(count, sizes):
    _, source = sampler([(i % 3, 1) for i in range(count)], batch=8, draws=1)
    assert [len(batch.scans) for batch in source.batches(np.random.default_rng(0))] == sizes


def test_smote_balances_classes_from_neighbours_of_the_same_class():
    plan, source = sampler([(0, 1)] * 12 + [(1, 1)] * 7 + [(2, 1)] * 2, smote=True, draws=1)
    source.find_neighbours(np.random.default_rng(0).random((21, 4)))
    batches = source.batches(np.random.default_rng(0))
    scans, partners = (
        np.concatenate([getattr(b, x) for b in batches]) for x in ("scans", "partners")
    )
    assert np.bincount(plan.labels[scans]).tolist() == [12, 12, 12]
    assert (plan.labels[scans] == plan.labels[partners]).all()
    assert (scans != partners).sum() == 15


def test_support_and_query_are_different_people_and_shrink_to_fit():
    plan, source = sampler([(0, 3)] * 40 + [(1, 2)] * 5 + [(2, 4)] * 2)
    for episode in source.episodes(np.random.default_rng(0)):
        support, query = episode.scans[episode.support], episode.scans[~episode.support]
        assert not set(plan.subjects[support]) & set(plan.subjects[query])
        assert np.bincount(plan.labels[support]).tolist() == [10, 2, 1]
        assert np.bincount(plan.labels[query]).tolist() == [15, 3, 1]


def test_the_episode_loss_is_cross_entropy_of_distances_to_centroids():
    points, labels = np.random.default_rng(0).normal(size=(30, 16)), np.arange(30) % 3
    support = np.arange(30) < 12
    centroids = NearestCentroid().fit(points[support], labels[support]).centroids_
    scores = -cdist(points[~support], centroids, "sqeuclidean") / 16**0.5
    found = episode_loss(*map(torch.tensor, (points, labels, support)), 3, margin=None)
    assert found.item() == pytest.approx(log_loss(labels[~support], softmax(scores, axis=1)))


@pytest.mark.parametrize("size", [1, 0.001])
def test_the_class_aware_loss_cannot_be_met_by_shrinking_the_embeddings(size):
    points, labels = np.random.default_rng(0).normal(size=(30, 16)), np.arange(30) % 3
    support = np.arange(30) < 12
    centroids = NearestCentroid().fit(points[support], labels[support]).centroids_
    distances = cdist(points, centroids) / cdist(points, [points.mean(axis=0)]).mean()
    terms = []
    for k in range(3):
        own, near = distances[labels == k, k], distances[labels != k, k].min()
        terms.append(max(own.max() - near + 1, 0) + own.max() - own.mean())
    plain_loss, aware = (
        episode_loss(*map(torch.tensor, (size * points, labels, support)), 3, margin)
        for margin in (None, 1)
    )
    assert (aware - plain_loss).item() == pytest.approx(0.1 * np.mean(terms))


def test_the_guide_is_hubers_loss_on_the_measured_tiles():
    severity, measured = torch.tensor([0.5, 9.0, -2.0]), torch.tensor([0.0, np.nan, 1.0])
    assert guide_loss(severity, measured).item() == pytest.approx(huber(1, [0.5, 3]).mean())
    assert guide_loss(severity, measured * np.nan).item() == 0


def test_the_class_aware_loss_on_a_worked_example():
    points, labels = torch.tensor([[-1.0], [3.0], [4.0], [6.0]]), torch.tensor([0, 0, 1, 1])
    # Class 0 at 0: far 3, mean 2, near 4. Class 1 at 5: far 1, mean 1, near 2.
    found = class_aware_loss(points, labels, torch.tensor([[0.0], [5.0]]), margin=1.5)
    assert found.item() == pytest.approx(((0.5 + 1) + (0.5 + 0)) / 2)


@pytest.mark.parametrize("key", sorted(Augment.model_fields.keys() - {"copies"}))
def test_each_augmentation_changes_tiles_and_keeps_their_range(key):
    torch.manual_seed(0)
    tiles = torch.rand(8, 1, 80, 80) * (torch.rand(8, 1, 80, 80) > 0.02)
    found = augmented(
        tiles, VIEW, Augment(**{key: {"flip": True, "strip": 1, "rotate": 10}.get(key, 0.1)})
    )
    assert (found - plain(tiles, 64)).abs().mean() > 0.005
    assert 0 <= found.min() <= found.max() <= 1
    torch.testing.assert_close(
        augmented(tiles, VIEW, Augment(bias=1e-9)), plain(tiles, 64), atol=1e-4, rtol=0
    )
