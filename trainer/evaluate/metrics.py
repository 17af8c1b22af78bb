"""Every figure of an evaluation, by subject, as plain data for metrics.json.

An estimate is {"value", "low", "high"} with a 95% bootstrap interval, or None where the cohort
does not define it. All share the same draws, so differences between them are paired.
"""

from itertools import combinations
from typing import Any

import numpy as np

from ad_viewer.imaging.scan import Array
from ad_viewer.models.fusion import decide, is_inconclusive
from ad_viewer.models.manifest import confound_words
from trainer.evaluate import statistics as stats
from trainer.evaluate.cases import Cases
from trainer.evaluate.predictions import Predictions
from trainer.evaluate.statistics import estimate, shown
from trainer.evaluate.verdicts import verdicts
from trainer.study.confounds import by_group, check_confounds
from trainer.study.people import Facts, describe_people

__all__ = ["Metrics", "evaluate", "headline_rows", "shown"]

Metrics = dict[str, Any]
_ALL_SUBSETS_UP_TO = 8  # members
_CALIBRATION_BINS = 5


def evaluate(predictions: Predictions) -> Metrics:
    classes, scans = predictions.classes, len(predictions.scans)
    cases = Cases(classes, predictions.ordered, predictions.subjects, predictions.labels)
    ages = np.full(scans, np.nan) if predictions.ages is None else predictions.ages
    facts = predictions.facts or Facts.unknown(scans)
    members = {name: cases.pool(p) for name, p in predictions.members.items()}
    rules = {name: cases.pool(p) for name, p in predictions.rules.items()}
    fused = rules[predictions.default_rule]
    columns = {"age": ages, **predictions.baselines}
    metrics = {
        "classes": list(classes),
        "ordered": predictions.ordered,
        "default_rule": predictions.default_rule,
        "scans": scans,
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
            if np.isfinite(values).any()
        },
        "starting_model": _starting_model(cases, predictions.starting_model, fused),
        "repeats": _repeats(cases, predictions.repeats),
        "people": describe_people(classes, predictions.subjects, predictions.labels, ages, facts),
        "groups": by_group(cases, fused, ages, facts),
        "confounds": check_confounds(cases, fused, ages, facts),
        "study": predictions.study,
        "notes": list(predictions.notes),
        "left_out": dict(predictions.left_out),
    }
    return metrics | verdicts(metrics)


def _estimates(draws: dict[str, Array]) -> Metrics:
    return {name: estimate(values) for name, values in draws.items()}


def _values(draws: dict[str, Array]) -> dict[str, float | None]:
    return {name: float(v[0]) if np.isfinite(v[0]) else None for name, v in draws.items()}


def _pair_aucs(cases: Cases, scores: dict[tuple[int, int], Array]) -> Metrics:
    """`scores` holds, for two classes, what should be higher in the second."""
    found = {}
    for (a, b), score in scores.items():
        score = np.where(np.isin(cases.labels, (a, b)), score, np.nan)
        name = f"{cases.classes[a]} vs {cases.classes[b]}"
        found[name] = estimate(stats.auc(cases.labels == b, score, cases.weights))
    return found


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
    binary = cases.first_against_rest(fused)
    logs = np.log(np.maximum(fused, 1e-12))
    pairs = combinations(range(len(classes)), 2)
    return {
        **_estimates(macro | {"macro_auc": macro["auc"]} | cases.headline(fused, weights)),
        "first_against_rest": _estimates(
            {
                "auc": rates["auc"][:, 0],
                "balanced_accuracy": (binary["sensitivity"] + binary["specificity"]) / 2,
                **binary,
            }
        ),
        "by_class": {
            name: _estimates({rate: values[:, c] for rate, values in rates.items()})
            for c, name in enumerate(classes)
        },
        "pairs": _pair_aucs(cases, {(a, b): logs[:, b] - logs[:, a] for a, b in pairs}),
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
        "pairs": _pair_aucs(cases, dict.fromkeys(pairs, score)),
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
    if metrics.get("confounded_by"):  # the figures of 0.1.0 lack it
        for name, found in metrics["confounds"].items():
            if found and found["confounded"]:
                rows.append((f"AUC of {confound_words([name])} alone", found["alone"]))
                break
    rows.append(("Balanced accuracy, all classes", metrics["balanced_accuracy"]))
    rows.append(("Accuracy", metrics["accuracy"]))
    return [(title, shown(found)) for title, found in rows if found]
