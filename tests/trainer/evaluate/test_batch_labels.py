from types import SimpleNamespace

import pytest

from trainer.cohort.labelling import Cohort, Entry
from trainer.evaluate.batch_labels import evaluate_batch


@pytest.mark.parametrize(
    ("trained_on", "subjects", "words"),
    [({0}, 3, "Left out of these figures"), ({0, 2, 4, 6}, 4, "Not a measure of accuracy")],
)
def test_training_subjects_never_pass_for_a_measure_of_accuracy(trained_on, subjects, words):
    classes = ("CN", "AD")
    entries = [Entry(f"s{i}", f"s{i}", classes[i // 4], f"person{i // 2}") for i in range(8)]
    even = dict.fromkeys(classes, 0.5)
    shared = {"status": "scored", "fusion": "mean", "members": {"m": even}, "age": None}
    records = [
        shared | {"scan": f"s{i}", "probabilities": even, "trained_on": i in trained_on}
        for i in range(8)
    ]
    batch = SimpleNamespace(manifest=SimpleNamespace(classes=classes, ordered=True), out=None)
    found = evaluate_batch(batch, Cohort(classes, entries), records)
    assert found.metrics["subjects"] == subjects
    assert found.summary.startswith(words)
