"""Scans pooled into subjects, with the bootstrap draws that all of their figures share."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from ad_viewer.imaging.scan import Array
from ad_viewer.models.fusion import decide
from trainer.evaluate import statistics as stats


class Cases:
    """One case a subject, however many scans they have; two, if their label changed."""

    def __init__(
        self, classes: Sequence[str], ordered: bool, subjects: Sequence[str], labels: Array
    ) -> None:
        self.classes, self.ordered = classes, ordered
        people = np.unique(subjects, return_inverse=True)[1]
        pairs = np.column_stack([people, labels]).astype(int)
        cases, self._case_of_scan = np.unique(pairs, axis=0, return_inverse=True)
        self.subjects, self.labels = cases.T
        self.weights = stats.bootstrap_weights(self.subjects, self.labels)
        self.impaired = self.labels > 0

    def only(self, chosen: Array) -> "Cases":
        """Some of the cases, under the same draws. It takes values that are pooled already."""
        some = copy(self)
        some.subjects, some.labels = self.subjects[chosen], self.labels[chosen]
        some.weights, some.impaired = self.weights[:, chosen], self.impaired[chosen]
        return some

    def first_known(self, texts: Array) -> Array:
        """Of each case's scans, the first text that is not empty."""
        found, rows = np.zeros(len(self.labels), texts.dtype), np.flatnonzero(texts != "")
        cases, first = np.unique(self._case_of_scan[rows], return_index=True)
        found[cases] = texts[rows[first]]
        return found

    def pool(self, values: Array) -> Array:
        """The mean over each case's scans, skipping NaN."""
        sums, counts = np.zeros((2, len(self.labels), *values.shape[1:]))
        np.add.at(sums, self._case_of_scan, np.nan_to_num(values))
        np.add.at(counts, self._case_of_scan, np.isfinite(values))
        return stats.ratio(sums, counts)

    def right(self, probabilities: Array) -> Array:
        return decide(probabilities, self.ordered) == self.labels

    def confusion(self, probabilities: Array, weights: Array) -> Array:
        decided = decide(probabilities, self.ordered)
        return stats.confusion(self.labels, decided, len(self.classes), weights)

    def class_aucs(self, probabilities: Array, weights: Array) -> Array:
        columns = enumerate(probabilities.T)
        return np.stack([stats.auc(self.labels == c, p, weights) for c, p in columns], axis=1)

    def auc(self, probabilities: Array, weights: Array) -> Array:
        """The headline: normal against the rest where there is a normal class, else the mean."""
        if self.ordered:
            return stats.auc(~self.impaired, probabilities[:, 0], weights)
        return stats.mean_of_defined(self.class_aucs(probabilities, weights))

    def headline(self, probabilities: Array, weights: Array) -> dict[str, Array]:
        weights = weights * np.isfinite(probabilities[:, 0])
        rates = stats.class_rates(self.confusion(probabilities, weights))
        return {
            "auc": self.auc(probabilities, weights),
            "balanced_accuracy": stats.mean_of_defined(rates["sensitivity"]),
            "accuracy": stats.mean(self.right(probabilities), weights),
        }

    def first_against_rest(self, probabilities: Array) -> dict[str, Array]:
        """Sensitivity and specificity, where any class but the first is a positive."""
        called = decide(probabilities, self.ordered) > 0
        return {
            "sensitivity": stats.mean(called, self.weights * self.impaired),
            "specificity": stats.mean(~called, self.weights * ~self.impaired),
        }

    def questions(self, probabilities: Array) -> list[tuple[Array, Array]]:
        """Who is positive and their scores, for each AUC that the headline is the mean of."""
        columns = enumerate(probabilities.T[:1] if self.ordered else probabilities.T)
        asked = [(self.labels == c, scores) for c, scores in columns]
        return [(positive, s) for positive, s in asked if positive.any() and not positive.all()]
