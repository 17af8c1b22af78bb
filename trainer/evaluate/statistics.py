"""Statistics on weighted cases.

`weights` is (draw, case): how often each bootstrap draw holds each case. Every function gives
one result a draw, and NaN where a draw leaves it undefined.
"""

import numpy as np

from ad_viewer.imaging.scan import Array

DRAWS = 2000
_LEAST_DRAWS = 200
_MOST_WEIGHTS = 4_000_000


def bootstrap_weights(subjects: Array, labels: Array, seed: int = 0) -> Array:
    """Row 0 is the sample itself. The others redraw whole subjects, within each class."""
    _, first, owner = np.unique(subjects, return_index=True, return_inverse=True)
    draws = int(np.clip(_MOST_WEIGHTS // max(len(owner), 1), _LEAST_DRAWS, DRAWS))
    counts = np.ones((1 + draws, len(first)))
    generator = np.random.default_rng(seed)
    for label in np.unique(labels[first]):
        members = np.flatnonzero(labels[first] == label)
        size = len(members)
        counts[1:, members] = generator.multinomial(size, np.full(size, 1 / size), draws)
    return counts[:, owner]


def estimate(draws: Array) -> dict[str, float] | None:
    """The sample's own value and the 95% percentile interval of the other draws."""
    others = draws[1:][np.isfinite(draws[1:])]
    if not np.isfinite(draws[0]) or not len(others):
        return None
    low, high = np.percentile(others, [2.5, 97.5])
    return {"value": float(draws[0]), "low": float(low), "high": float(high)}


def proportion(hits: int, total: int) -> dict[str, float]:
    """An estimate with Wilson's interval."""
    from scipy.stats import binomtest

    low, high = binomtest(hits, total).proportion_ci(method="wilson")
    return {"value": hits / total, "low": float(low), "high": float(high)}


def shown(found: dict[str, float] | None, digits: int = 2) -> str:
    """An estimate in words."""
    words = "{value:z.{digits}f} ({low:z.2f} to {high:z.2f})"
    return words.format(**found, digits=digits) if found else "not defined"


def bootstrap_p(draws: Array) -> float | None:
    """Two-sided, that the true value is 0: the level at which the interval first leaves it out."""
    others = draws[1:][np.isfinite(draws[1:])]
    if not np.isfinite(draws[0]) or not len(others):
        return None
    tail = min((others <= 1e-12).sum(), (others >= -1e-12).sum())
    return float(min(1, 2 * (tail + 1) / (len(others) + 1)))


def ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.nan)


def mean(values: Array, weights: Array) -> Array:
    return ratio(weights @ values, weights.sum(axis=1))


def mean_of_defined(values: Array) -> Array:
    """Over the last axis, skipping NaN."""
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def confusion(labels: Array, decided: Array, classes: int, weights: Array) -> Array:
    """(draw, true class, decided class) counts."""
    cells = np.eye(classes * classes)[labels * classes + decided]
    return (weights @ cells).reshape(-1, classes, classes)


def class_rates(counts: Array) -> dict[str, Array]:
    """Each class against the rest, as (draw, class), from `confusion`'s counts."""
    hits = np.diagonal(counts, axis1=1, axis2=2)
    true, called = counts.sum(axis=2), counts.sum(axis=1)
    others = true.sum(axis=1, keepdims=True) - true
    return {
        "sensitivity": ratio(hits, true),
        "specificity": ratio(others - (called - hits), others),
        "precision": ratio(hits, called),
        "f1": ratio(2 * hits, true + called),
    }


def _by_score(positive: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
    """The weight of positives, and of negatives, at each distinct score from the highest down."""
    order = np.argsort(-scores)
    starts = np.flatnonzero(np.diff(scores[order], prepend=np.inf))
    ranked = weights[:, order]
    positives = np.add.reduceat(ranked * positive[order], starts, axis=1)
    return positives, np.add.reduceat(ranked, starts, axis=1) - positives


def auc(positive: Array, scores: Array, weights: Array) -> Array:
    """The chance that a positive outscores a negative; ties count half. NaN scores are skipped."""
    known = np.isfinite(scores)
    if not known.any():
        return np.full(len(weights), np.nan)
    positives, negatives = _by_score(positive[known], scores[known], weights[:, known])
    wins = (negatives * (positives.cumsum(axis=1) - positives / 2)).sum(axis=1)
    return ratio(wins, positives.sum(axis=1) * negatives.sum(axis=1))


def stratified_auc(positive: Array, scores: Array, strata: Array, weights: Array) -> Array:
    """The AUC over pairs from one stratum only, with the weights of van Elteren's test."""
    wins, pairs = np.zeros((2, len(weights)))
    order = np.argsort(strata, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        own, kind = weights[:, rows], positive[rows]
        if kind.any() and not kind.all():
            weight = (own @ kind) * (own @ ~kind) / (own.sum(axis=1) + 1)
            wins += weight * np.nan_to_num(auc(kind, scores[rows], own))
            pairs += weight
    return ratio(wins, pairs)


def roc_points(positive: Array, scores: Array) -> tuple[Array, Array]:
    """False and true positive rates. Both kinds of case must be present."""
    from sklearn.metrics import roc_curve  # slow to import, and the window loads this module

    false, true, _ = roc_curve(positive, scores, drop_intermediate=False)
    return false, true


def calibration_slope(positive: Array, probability: Array, weights: Array) -> Array:
    """The slope of a logistic regression of the outcome on the log-odds that were given.

    1 is ideal, and less is overconfident. Where the classes do not overlap there is no slope.
    """
    clipped = np.clip(probability, 1e-6, 1 - 1e-6)
    odds = np.log(clipped / (1 - clipped))
    offset, slope, step = np.zeros((3, len(weights)))
    active = np.arange(len(weights))
    for _ in range(20):  # Newton's method, on every draw at once
        fitted = 0.5 + 0.5 * np.tanh((offset[active, None] + slope[active, None] * odds) / 2)
        error, spread = (
            weights[active] * (positive - fitted),
            weights[active] * fitted * (1 - fitted),
        )
        a, b, c = spread.sum(axis=1), spread @ odds, spread @ odds**2
        by_offset, by_slope = error.sum(axis=1), error @ odds
        determinant = a * c - b * b - 1e-12 * a * c
        offset[active] += ratio(c * by_offset - b * by_slope, determinant)
        step[active] = ratio(a * by_slope - b * by_offset, determinant)
        slope[active] += step[active]
        active = active[np.abs(step[active]) > 1e-7]
    both = (weights @ positive > 0) & (weights @ ~positive > 0)
    return np.where(both & (np.abs(step) <= 1e-7), slope, np.nan)


def mcnemar(first_right: Array, second_right: Array) -> float:
    """The exact two-sided p-value that two classifiers err equally often on the same cases."""
    from scipy.stats import binomtest

    wins, losses = (
        int((first_right & ~second_right).sum()),
        int((second_right & ~first_right).sum()),
    )
    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
