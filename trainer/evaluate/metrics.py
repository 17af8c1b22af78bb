"""Every figure of an evaluation, by subject, as plain data for metrics.json.

An estimate is {"value", "low", "high"} with a 95% bootstrap interval, or None where the cohort
does not define it. All share the same draws, so differences between them are paired.
"""

from itertools import combinations
from typing import Any

import numpy as np

from ad_viewer.imaging.scan import Array
from ad_viewer.models.fusion import decide, is_inconclusive
from trainer.evaluate import statistics as stats
from trainer.evaluate.predictions import Predictions
from trainer.evaluate.statistics import estimate

Metrics = dict[str, Any]
_ALL_SUBSETS_UP_TO = 8  # members
_CALIBRATION_BINS = 5


class Cases:
    """One case a subject, however many scans they have; two, if their label changed."""

    def __init__(self, predictions: Predictions) -> None:
        self.classes, self.ordered = predictions.classes, predictions.ordered
        people = np.unique(predictions.subjects, return_inverse=True)[1]
        pairs = np.column_stack([people, predictions.labels]).astype(int)
        cases, self._case_of_scan = np.unique(pairs, axis=0, return_inverse=True)
        self.subjects, self.labels = cases.T
        self.weights = stats.bootstrap_weights(self.subjects, self.labels)
        self.impaired = self.labels > 0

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

    def pair_aucs(self, scores: dict[tuple[int, int], Array]) -> Metrics:
        """`scores` holds, for two classes, what should be higher in the second."""
        found = {}
        for (a, b), score in scores.items():
            score = np.where(np.isin(self.labels, (a, b)), score, np.nan)
            name = f"{self.classes[a]} vs {self.classes[b]}"
            found[name] = estimate(stats.auc(self.labels == b, score, self.weights))
        return found


def evaluate(predictions: Predictions) -> Metrics:
    cases = Cases(predictions)
    classes = predictions.classes
    members = {name: cases.pool(p) for name, p in predictions.members.items()}
    rules = {name: cases.pool(p) for name, p in predictions.rules.items()}
    fused = rules[predictions.default_rule]
    columns = {"age": predictions.ages, **predictions.baselines}
    metrics = {
        "classes": list(classes),
        "ordered": predictions.ordered,
        "default_rule": predictions.default_rule,
        "scans": len(predictions.scans),
        "subjects": len(set(predictions.subjects)),
        "class_subjects": {name: int((cases.labels == c).sum()) for c, name in enumerate(classes)},
        "bootstrap_draws": len(cases.weights) - 1,
        **_fused(cases, fused),
        "members": {
            name: _estimates(cases.headline(p, cases.weights)) for name, p in members.items()
        },
        "rules": {name: _estimates(cases.headline(p, cases.weights)) for name, p in rules.items()},
        "mcnemar": {
            member: {
                rule: stats.mcnemar(cases.right(p), cases.right(q)) for rule, q in rules.items()
            }
            for member, p in members.items()
        },
        "subsets": _subsets(cases, members),
        "baselines": {
            name: _baseline(cases, cases.pool(values), fused)
            for name, values in columns.items()
            if values is not None and np.isfinite(values).any()
        },
        "starting_model": _starting_model(cases, predictions.starting_model, fused),
        "repeats": _repeats(cases, predictions.repeats),
        "notes": list(predictions.notes),
        "left_out": dict(predictions.left_out),
    }
    return metrics | _verdicts(metrics)


def shown(found: dict[str, float] | None, digits: int = 2) -> str:
    """An estimate in words."""
    words = "{value:.{digits}f} ({low:.2f} to {high:.2f})"
    return words.format(**found, digits=digits) if found else "not defined"


def _estimates(draws: dict[str, Array]) -> Metrics:
    return {name: estimate(values) for name, values in draws.items()}


def _values(draws: dict[str, Array]) -> dict[str, float | None]:
    return {name: float(v[0]) if np.isfinite(v[0]) else None for name, v in draws.items()}


def _fused(cases: Cases, fused: Array) -> Metrics:
    weights, classes = cases.weights, cases.classes
    counts = cases.confusion(fused, weights)
    rates = stats.class_rates(counts) | {"auc": cases.class_aucs(fused, weights)}
    present = np.where(counts.sum(axis=2) > 0, 1, np.nan)
    # A class that is never called has no precision, and counts as 0 rather than dropping out.
    macro = {
        name: stats.mean_of_defined(present * (np.nan_to_num(v) if name == "precision" else v))
        for name, v in rates.items()
    }
    unsure = is_inconclusive(fused, cases.ordered)
    called = decide(fused, cases.ordered) > 0
    binary = stats.class_rates(stats.confusion(1 * cases.impaired, 1 * called, 2, weights))
    logs = np.log(np.maximum(fused, 1e-12))
    pairs = combinations(range(len(classes)), 2)
    return {
        **_estimates(macro | {"macro_auc": macro["auc"]} | cases.headline(fused, weights)),
        "first_against_rest": _estimates(
            {
                "auc": rates["auc"][:, 0],
                "balanced_accuracy": binary["sensitivity"].mean(axis=1),
                "sensitivity": binary["sensitivity"][:, 1],
                "specificity": binary["sensitivity"][:, 0],
            }
        ),
        "by_class": {
            name: _estimates({rate: values[:, c] for rate, values in rates.items()})
            for c, name in enumerate(classes)
        },
        "pairs": cases.pair_aucs({(a, b): logs[:, b] - logs[:, a] for a, b in pairs}),
        "calibration": _calibration(cases, fused[:, 0]),
        "inconclusive": _estimates(
            {
                "share": stats.mean(unsure, weights),
                "accuracy_of_rest": stats.mean(cases.right(fused), weights * ~unsure),
                "first_against_rest_accuracy_of_rest": stats.mean(
                    called == cases.impaired, weights * ~unsure
                ),
            }
        ),
        "confusion": counts[0].astype(int).tolist(),
        "roc": {
            name: np.round(stats.roc_points(cases.labels == c, fused[:, c]), 4).tolist()
            for c, name in enumerate(classes)
            if np.isfinite(rates["auc"][0, c]) and (c or len(classes) > 2)  # two classes: one curve
        },
    }


def _calibration(cases: Cases, first: Array) -> Metrics:
    normal = ~cases.impaired
    bins = np.array_split(np.argsort(first, kind="stable"), _CALIBRATION_BINS)
    return {
        "slope": estimate(stats.calibration_slope(normal, first, cases.weights)),
        "brier": estimate(stats.mean((first - normal) ** 2, cases.weights)),
        "brier_of_guessing": float(normal.var()) if len(normal) else None,
        "bins": [
            {"predicted": float(first[b].mean()), "observed": float(normal[b].mean()), "n": len(b)}
            for b in bins
            if len(b)
        ],
    }


def _subsets(cases: Cases, members: dict[str, Array]) -> list[Metrics]:
    """Plain means of members: every subset, or of many members each alone and each left out."""
    count = len(members)
    sizes = range(1, count + 1) if count <= _ALL_SUBSETS_UP_TO else (1, count - 1, count)
    found = []
    for subset in (subset for size in sizes for subset in combinations(members, size)):
        mean = np.mean([members[name] for name in subset], axis=0)
        found.append({"members": list(subset), **_values(cases.headline(mean, cases.weights[:1]))})
    return found


def _baseline(cases: Cases, values: Array, fused: Array) -> Metrics:
    """One number a subject, read in whichever direction suits it best."""
    known = np.isfinite(values)
    rising = not stats.auc(cases.impaired, values, cases.weights[:1])[0] < 0.5
    score = values if rising else -values
    own = stats.auc(cases.impaired, score, cases.weights)
    model = stats.auc(~cases.impaired, fused[:, 0], cases.weights * known)
    pairs = combinations(range(len(cases.classes)), 2)
    return {
        "subjects": int(known.sum()),
        "higher_in_first_class": not rising,
        "auc": estimate(own),
        "model_gain": estimate(model - own),
        "pairs": cases.pair_aucs(dict.fromkeys(pairs, score)),
    }


def _starting_model(cases: Cases, by_scan: Array | None, fused: Array) -> Metrics | None:
    if by_scan is None or not np.isfinite(by_scan).any():
        return None
    start = cases.pool(by_scan)
    known = np.isfinite(start[:, 0])
    if start.shape[1] == len(cases.classes):
        before = cases.headline(start, cases.weights)
    else:  # it has other classes, but answers the same first question: normal or not
        undefined = np.full(len(cases.weights), np.nan)
        before = dict.fromkeys(("balanced_accuracy", "accuracy"), undefined)
        before["auc"] = cases.auc(start, cases.weights)
    gain = cases.auc(fused, cases.weights * known) - before["auc"]
    return {"subjects": int(known.sum()), **_estimates(before), "model_gain": estimate(gain)}


def _repeats(cases: Cases, repeats: list[dict[str, Array]]) -> Metrics | None:
    """One-way ANOVA: do members and rules differ by more than a new split moves them?"""
    if len(repeats) < 2 or not len(cases.labels):
        return None
    from scipy.stats import f_oneway

    scores = {
        name: [
            float(cases.headline(cases.pool(run[name]), cases.weights[:1])["balanced_accuracy"][0])
            for run in repeats
        ]
        for name in repeats[0]
    }
    anova = None
    if len(scores) > 1 and any(np.ptp(values) > 0 for values in scores.values()):
        test = f_oneway(*scores.values())
        anova = {"f": float(test.statistic), "p": float(test.pvalue)}
    return {"count": len(repeats), "balanced_accuracy": scores, "anova": anova}


def _comparison(gain: dict[str, float]) -> str:
    if gain["high"] < 0:
        return "worse"
    return "better" if gain["low"] > 0 else "no better"


def _verdicts(metrics: Metrics) -> Metrics:
    """A claim holds only where its whole interval does."""
    auc, start = metrics["auc"], metrics["starting_model"]
    above_chance = auc["low"] > 0.5 if auc else None
    gain = start and start["model_gain"]
    above_start = gain["low"] > 0 if gain else None
    verdicts: list[tuple[bool | None, str]] = []
    if not metrics["subjects"]:
        text = "Not measured: too few subjects are new to the starting model to score it honestly."
        verdicts.append((False, text))
    elif above_chance is None:
        verdicts.append((None, "These subjects cannot show whether the model tells classes apart."))
    else:
        claim = "better than chance" if above_chance else "no better than chance on this evidence"
        text = f"The model is {claim}: its AUC is {shown(auc)}, where guessing gives 0.50."
        verdicts.append((above_chance, text))
    if gain:
        claim = _comparison(gain)
        text = f"It is {claim} than the starting model: the AUC changed by {shown(gain)}."
        verdicts.append((above_start, text))
    for name, baseline in metrics["baselines"].items():
        if lead := baseline["model_gain"]:
            claim = _comparison(lead)
            text = f"It is {claim} than {name} alone, whose AUC is {shown(baseline['auc'])}."
            verdicts.append((lead["low"] > 0, text))
    if above_chance and min(filter(None, metrics["class_subjects"].values())) < 10:
        text = "A class has fewer than 10 subjects, so even the intervals are uncertain."
        verdicts.append((None, text))
    return {
        "better_than_chance": above_chance,
        "better_than_starting_model": above_start,
        "verdicts": [{"good": good, "text": text} for good, text in verdicts],
    }


def headline_rows(metrics: Metrics) -> list[tuple[str, str]]:
    """The few figures to read first, as (title, estimate in words)."""
    first, binary = metrics["classes"][0], metrics["first_against_rest"]
    rest = "the rest" if len(metrics["classes"]) > 2 else metrics["classes"][1]
    if not metrics["ordered"]:
        rows = [("AUC, mean over classes", metrics["auc"])]
    else:
        rows = [(f"AUC, {first} against {rest}", metrics["auc"])]
        if len(metrics["classes"]) > 2:
            rows.append((f"Balanced accuracy, {first} against {rest}", binary["balanced_accuracy"]))
    rows.append(("Balanced accuracy, all classes", metrics["balanced_accuracy"]))
    rows.append(("Accuracy", metrics["accuracy"]))
    return [(title, shown(found)) for title, found in rows if found]
