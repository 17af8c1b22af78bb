"""Whether a model's skill survives allowing for site, age, sex and head size.

People are put into strata that share the site, say, or nearly the age. A model is confounded when
both of these hold, each by a permutation test, which stays exact where a stratum has only one or
two people of some class and a bootstrap would be far too sure:

- the strata account for most of its AUC, and for more than any grouping of those sizes would;
- within the strata it is not shown to rank patients above controls, or barely does.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ad_viewer.imaging.scan import Array
from trainer.data.splits import assign_folds
from trainer.evaluate import statistics as stats
from trainer.evaluate.cases import Cases
from trainer.evaluate.statistics import estimate
from trainer.study.people import UNKNOWN, Facts

PLACES = ("site", "scanner", "scan_geometry")
# benchmarks/studies/confounds.py measures the false alarms and misses that these give.
_MOST_OF_IT = 0.5  # of the AUC above chance
_P_ACCOUNTS = 0.05
_P_SURVIVES = 0.01  # one-sided. Once the strata account for most, the burden is the model's.
_BARELY = 0.25  # of the AUC above chance
_STRATUM = 10  # people of nearly one age or head size
_MOST_STRATA = 100
_FOLDS = 5  # for what a site alone scores


@dataclass(frozen=True)
class _Finding:
    accounts_for: float  # the share of the AUC above chance
    p_accounts: float
    p_survives: float


def check_confounds(cases: Cases, fused: Array, ages: Array, facts: Facts) -> dict[str, Any]:
    """By factor. None where it is unknown, or the same for everyone, or known in one class only."""
    sex = cases.first_known(facts.sex)
    places = _places(cases, facts)
    return {
        **{
            name: _of_places(cases, fused, places[name]) if name in places else None
            for name in PLACES
        },
        "age": _of_numbers(cases, fused, cases.pool(ages)),
        "sex": _of_numbers(cases, fused, np.where(sex == "", np.nan, sex == "M")),
        "head_size": _of_numbers(cases, fused, cases.pool(facts.head_size)),
    }


def confounded_by(confounds: dict[str, Any]) -> list[str]:
    """Any place counts as a site. Head size follows sex, so it is named only when it is alone."""
    found = [name for name, each in confounds.items() if each and each["confounded"]]
    named = dict.fromkeys("site" if name in PLACES else name for name in found)
    return [name for name in named if name != "head_size"] or list(named)


def by_group(cases: Cases, fused: Array, ages: Array, facts: Facts) -> dict[str, Any]:
    """The headline figures within each site, scanner, sex and decade of age."""
    groups = _places(cases, facts) | {"sex": cases.first_known(facts.sex)}
    decades = np.nan_to_num(cases.pool(ages) // 10 * 10, nan=-1).astype(int).tolist()
    bands = {decade: f"{decade} to {decade + 9}" for decade in sorted(set(decades) - {-1})}
    groups["age"] = np.array([bands.get(decade, "") for decade in decades], str)
    found = {}
    for name, values in groups.items():
        if levels := list(bands.values()) if name == "age" else sorted(set(values.tolist()) - {""}):
            found[name] = {
                level or UNKNOWN: _group(cases.only(rows), fused[rows])
                for level in [*levels, ""]
                if (rows := values == level).any()
            }
    return found


def _places(cases: Cases, facts: Facts) -> dict[str, Array]:
    """A cohort that is pooled from two sources often has no column that says so. Its voxels do."""
    found = {name: cases.first_known(getattr(facts, name)) for name in ("site", "scanner")}
    geometry = cases.first_known(facts.geometry)
    if all(len(set(values)) < 2 for values in found.values()) and len(set(geometry) - {""}) > 1:
        found["scan_geometry"] = geometry
    return found


def _group(cases: Cases, fused: Array) -> dict[str, Any]:
    figures = cases.headline(fused, cases.weights) | cases.first_against_rest(fused)
    sizes = np.bincount(cases.labels, minlength=len(cases.classes))
    found = {name: estimate(draws) for name, draws in figures.items()}
    # A group is often small and all right or all wrong, where a bootstrap sees no doubt at all.
    totals = {"sensitivity": sizes[1:].sum(), "specificity": sizes[0], "accuracy": sizes.sum()}
    for name, total in totals.items():
        if total:
            found[name] = stats.proportion(round(figures[name][0] * total), int(total))
    if np.count_nonzero(sizes) < 2:
        found["balanced_accuracy"] = None
    return {"class_subjects": dict(zip(cases.classes, sizes.tolist(), strict=True)), **found}


def _of_places(cases: Cases, fused: Array, places: Array) -> dict[str, Any] | None:
    """Not knowing the place is a place too: it may be that one class came as DICOM."""
    strata = np.unique(places, return_inverse=True)[1]
    if not cases.questions(fused) or not strata.any():
        return None
    alone = cases.auc(_guess_from(cases, strata), cases.weights)
    return _judged(cases, fused, strata, alone)


def _of_numbers(cases: Cases, fused: Array, values: Array) -> dict[str, Any] | None:
    known = np.isfinite(values)
    cases, fused, values = cases.only(known), fused[known], values[known]
    if not (questions := cases.questions(fused)) or np.ptp(values) == 0:
        return None
    count = np.clip(len(values) // _STRATUM, 2, _MOST_STRATA)
    levels, strata = np.unique(values, return_inverse=True)
    if len(levels) > count:
        strata = np.unique((rankdata(values) * count // (len(values) + 1)), return_inverse=True)[1]
    rising = [stats.auc(positive, values, cases.weights) for positive, _ in questions]
    alone = np.mean([auc if auc[0] >= 0.5 else 1 - auc for auc in rising], axis=0)
    offsets = values - (np.bincount(strata, values) / np.bincount(strata))[strata]
    return _judged(cases, fused, strata, alone, offsets if len(levels) > count else None)


def _guess_from(cases: Cases, strata: Array) -> Array:
    """Each class's share of the others in one's stratum: cross-validated, as the model is."""
    folds = assign_folds(cases.subjects, cases.labels, _FOLDS, 0, strata)
    guesses = np.zeros((len(strata), len(cases.classes)))
    for fold in np.unique(folds):
        counts = np.zeros((strata.max() + 1, len(cases.classes)))
        np.add.at(counts, (strata[folds != fold], cases.labels[folds != fold]), 1)
        counts += (1 + counts.sum(axis=0)) / (1 + counts.sum(axis=0)).sum()  # for a new stratum
        guesses[folds == fold] = (counts / counts.sum(axis=1, keepdims=True))[strata[folds == fold]]
    return guesses


def _judged(
    cases: Cases, fused: Array, strata: Array, alone: Array, offsets: Array | None = None
) -> dict[str, Any]:
    """`offsets` are how far each person's number lies from the middle of their stratum."""
    questions, whole = cases.questions(fused), cases.auc(fused, cases.weights)
    level = [(positive, _levelled(scores, offsets)) for positive, scores in questions]
    each = [stats.stratified_auc(*question, strata, cases.weights) for question in level]
    within = estimate(stats.mean_of_defined(np.stack(each, axis=1)))
    found = _permute(questions, [scores for _, scores in level], strata, len(cases.weights) - 1)
    overall = estimate(whole)
    skill = overall["value"] - 0.5 if overall and overall["low"] > 0.5 else 0
    accounted = found.accounts_for >= _MOST_OF_IT and found.p_accounts < _P_ACCOUNTS
    survives = within and found.p_survives < _P_SURVIVES and within["value"] > 0.5 + _BARELY * skill
    return {
        "subjects": len(set(cases.subjects)),
        "strata": int(strata.max()) + 1,
        "alone": estimate(alone),
        "model_gain": estimate(whole - alone),
        "allowed_for": within,
        "p": found.p_survives if within else None,
        "accounts_for_most": bool(skill and accounted),
        "confounded": bool(skill and accounted and not survives),
    }


def _levelled(scores: Array, offsets: Array | None) -> Array:
    """Without their trend inside the strata, which would pass for skill in a model of age."""
    if offsets is None:
        return scores
    ranks = rankdata(scores)
    return ranks - offsets * (offsets @ ranks) / (offsets @ offsets + 1e-12)


def _permute(
    questions: list[tuple[Array, Array]], levelled: list[Array], strata: Array, draws: int
) -> _Finding:
    """An AUC is a sum of ranks, which splits exactly into a part between strata and one within."""
    order = np.argsort(strata, kind="stable")
    strata, size = strata[order], len(strata)
    sizes = np.bincount(strata)
    starts = sizes.cumsum() - sizes
    noise = np.random.default_rng(0).random((1 + draws, size))
    noise[0] = np.arange(size) / size  # row 0 is the sample itself
    anyhow, inside = np.argsort(noise, axis=1), np.argsort(strata + noise, axis=1)
    total, between, within = 0.0, np.zeros(1 + draws), np.zeros(1 + draws)
    for (kind, scores), level in zip(questions, levelled, strict=True):
        positive = 1.0 * kind[order]
        ranks = (rankdata(scores[order]) - (size + 1) / 2) / (
            positive.sum() * (size - positive.sum())
        )
        total += positive @ ranks
        sums = [np.add.reduceat(values[anyhow], starts, axis=1) for values in (positive, ranks)]
        between += (sums[0] * sums[1] / sizes).sum(axis=1)
        own = [rankdata(part) / (len(part) + 1) for part in np.split(level[order], starts[1:])]
        within += positive[inside] @ np.concatenate(own)  # van Elteren's statistic

    def p_value(draws: Array) -> float:
        return float(np.mean(draws >= draws[0] - 1e-9))

    by_chance = between[1:].mean()  # small strata account for something whatever they are
    share = (between[0] - by_chance) / (total - by_chance) if total > by_chance + 1e-9 else 0
    return _Finding(float(np.clip(share, 0, 1)), p_value(between), p_value(within))
