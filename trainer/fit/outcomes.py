"""From the finished fits to cross-fitted predictions and the bundle's fusion."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ad_viewer.analysis.sizes import volume_logs
from ad_viewer.imaging.scan import Array
from ad_viewer.models.fusion import Fusion, pool_logits
from ad_viewer.models.manifest import Manifest
from trainer.data.dataset import Dataset
from trainer.evaluate.predictions import Curve, Predictions
from trainer.fit.fusion import OutOfFold, apply_fusions, cross_fit, fit_fusion
from trainer.fit.plan import Fit
from trainer.recipes.schema import Recipe
from trainer.study.design import TEST, Design


@dataclass(frozen=True, eq=False)
class Outcomes:
    fusion: Fusion
    fold_fusions: dict[int, Fusion]
    rows: Array  # the dataset's scans that are scored
    predictions: Predictions
    by_view: dict[str, Predictions]  # each view alone, on the scans that cover it


def gather(
    recipe: Recipe,
    dataset: Dataset,
    design: Design,
    fits: Sequence[Fit],
    ordered: bool,
    base: Manifest | None,
) -> Outcomes:
    stored = {fit: dict(np.load(fit.path(".npz"))) for fit in fits if len(fit.test)}
    defaults = [view.name for view in dataset.slicing.default_views]
    names = [member.name for member in recipe.members]
    volumes = volume_logs(dataset.sizes, recipe.fusion.volumes) if recipe.fusion.volumes else None

    def joined(key: str, member: int, repeat: int = 0) -> Array:
        """One row a scan from the fit that held it out; NaN if none did, or saw the view."""
        parts = [
            (f.test, x[key])
            for f, x in stored.items()
            if (f.member, f.repeat) == (member, repeat) and key in x
        ]
        shape = parts[0][1].shape[1:] if parts else (len(dataset.classes),)
        whole = np.full((len(dataset.labels), *shape), np.nan)
        for rows, values in parts:
            whole[rows] = values
        return whole

    def out_of_fold(views: list[str], repeat: int = 0) -> OutOfFold:
        logits = [[joined(f"logits_{v}", m, repeat) for m in range(len(names))] for v in views]
        # A fit stores each view's tiles pooled already, so each view counts as one tile.
        pooled = pool_logits(np.array(logits)[:, None]).swapaxes(0, 1)
        return OutOfFold(pooled, dataset.labels, dataset.subjects, dataset.ages, volumes)

    data, folds, fold_names = out_of_fold(defaults), design.folds[0], design.names
    rows = np.flatnonzero((folds >= 0) & design.new)
    fusion = fit_fusion(data[rows], recipe.fusion, ordered, base)
    if design.kind == "test":  # the final networks scored it, and the final fusion does
        rows, folds, fold_names = np.flatnonzero(design.test & design.new), 0 * folds, [TEST]
        fusions = dict.fromkeys(range(len(design.names)), fusion)
        runs = [apply_fusions(data[rows], folds[rows], fusions)]
    else:
        runs = [
            cross_fit(out_of_fold(defaults, r)[rows], own[rows], recipe.fusion, ordered, base)
            for r, own in enumerate(design.folds)
        ]
    if not dataset.scored[rows].any():
        nobody = {fusion.default: np.zeros((0, len(dataset.classes)))}
        predictions = predictions_for(dataset, rows[:0], ordered, {}, nobody, fusion.default)
        return Outcomes(fusion, runs[0].fusions, rows[:0], predictions, {})
    by_member = [dict(zip(names, run.members.swapaxes(0, 1), strict=True)) for run in runs]
    shown = next((i for i, m in enumerate(recipe.members) if m.head == "prototype"), 0)
    predictions = replace(
        predictions_for(dataset, rows, ordered, by_member[0], runs[0].rules, fusion.default),
        folds=np.array(fold_names)[folds[rows]],
        repeats=[members | run.rules for members, run in zip(by_member, runs, strict=True)],
        curves={
            name: [
                Curve(x["training"].tolist(), x["validation"].tolist())
                for fit, x in stored.items()
                if (fit.member, fit.repeat) == (index, 0)
            ]
            for index, name in enumerate(names)
        },
        embeddings={
            f"{names[shown]} before training": joined("before", shown)[rows],
            f"{names[shown]} after training": joined("after", shown)[rows],
        },
        notes=_search_notes(names, stored),
    )
    by_view = {}
    alike = defaultdict(list)  # members may each have a view of their own on the same levels
    for view in dataset.slicing.views:
        alike[dataset.slicing.levels_of(view)].append(view.name)
    for views in alike.values():
        logits = out_of_fold(views).logits
        has = rows[np.isfinite(logits[rows]).all(axis=(1, 2))]
        fused = np.zeros((len(has), len(dataset.classes)))
        for fold, fold_fusion in runs[0].fusions.items():
            if (held := folds[has] == fold).any():
                fused[held] = fold_fusion.probabilities(logits[has][held], fusion.default)
        by_view[" + ".join(views)] = predictions_for(
            dataset, has, ordered, {}, {fusion.default: fused}, fusion.default
        )
    return Outcomes(fusion, runs[0].fusions, rows, predictions, by_view)


def predictions_for(
    dataset: Dataset,
    rows: Array,
    ordered: bool,
    members: dict[str, Array],
    rules: dict[str, Array],
    default_rule: str,
) -> Predictions:
    return Predictions(
        classes=dataset.classes,
        ordered=ordered,
        scans=[dataset.entries[row].name for row in rows],
        subjects=dataset.subjects[rows].tolist(),
        folds=np.zeros(len(rows), int),
        labels=dataset.labels[rows],
        members=members,
        rules=rules,
        default_rule=default_rule,
        ages=dataset.ages[rows],
    )


def _search_notes(names: list[str], stored: dict[Fit, dict[str, Array]]) -> list[str]:
    notes = []
    for index, name in enumerate(names):
        choices = Counter(str(x["chosen"]) for fit, x in stored.items() if fit.member == index)
        choice, count = choices.most_common(1)[0]
        if settings := ", ".join(f"{key} {value}" for key, value in json.loads(choice).items()):
            notes.append(
                f"For {name}, the search chose {settings} in {count} of {choices.total()} folds."
            )
    return notes
