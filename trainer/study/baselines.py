"""What a model is compared with: columns of the table, and volumes that were measured."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ad_viewer.analysis.sizes import VOLUME_NAMES, volume_logs
from ad_viewer.imaging.scan import Array
from ad_viewer.runtime.words import counted
from trainer.cohort.labelling import Cohort, Entry
from trainer.cohort.problems import Problem, examples
from trainer.cohort.tables import find_column, is_missing
from trainer.data.dataset import column_values
from trainer.data.splits import subject_weights
from trainer.recipes.schema import ALL_VOLUMES, USUAL_VOLUMES

Sizes = Sequence[Mapping[str, float]]  # a scan's `sizes_of`, for each scan
_REMOVE = "take it out of baselines"


def measured_baselines(cohort: Cohort, names: Sequence[str]) -> list[str]:
    """Those that need each scan segmented. A column of the table comes first."""
    volumes = (ALL_VOLUMES, *VOLUME_NAMES)
    return [name for name in names if name in volumes and not find_column(cohort.columns, name)]


def check_baselines(cohort: Cohort, names: Sequence[str]) -> list[Problem]:
    """A fatal problem for each that cannot be used. No voxels are read."""
    problems, measured = [], measured_baselines(cohort, names)
    for name in (name for name in names if name not in measured and cohort.entries):
        if not (column := find_column(cohort.columns, name)):
            has = f"It has: {examples(cohort.columns, 30)}." if cohort.table else "There is none."
            message = f"The baseline {name} is not a column of the label table. {has}"
            remedy = f"Name a column, or a volume to measure such as hippocampus, or {_REMOVE}."
            problems.append(Problem(message, remedy, fatal=True))
            continue
        values = column_values(cohort.entries, column)
        cells = (
            e.row.get(column, "") for e, x in zip(cohort.entries, values, strict=True) if x != x
        )
        odd = sorted({cell for cell in cells if not is_missing(cell)})
        if odd:
            message = f"The baseline {column} holds values that are not numbers: {examples(odd)}."
            remedy = (
                f"Correct or empty those cells, or {_REMOVE}. Site and sex are always compared."
            )
            problems.append(Problem(message, remedy, fatal=True))
        else:
            problems += _check_values(column, values, cohort.entries, f"Fill it in, or {_REMOVE}.")
    return problems


def check_measured(
    cohort: Cohort, names: Sequence[str], entries: Sequence[Entry], sizes: Sizes
) -> list[Problem]:
    """The same for volumes, once the scans are read."""
    remedy = f"Volumes need whole heads, not slabs or pictures. Give those, or {_REMOVE}."
    return [
        problem
        for name in measured_baselines(cohort, names)
        for problem in _check_values(name, _logs(sizes, name).sum(axis=1), entries, remedy)
    ]


def baseline_values(
    cohort: Cohort,
    names: Sequence[str],
    entries: Sequence[Entry],
    sizes: Sizes,
    subjects: Array,
    splits: Iterable[tuple[Array, Array]],
) -> dict[str, Array]:
    """By title, one number a scan; NaN where there is none.

    All the usual volumes together make a logistic model, fitted and scored on `splits`.
    """
    found, measured = {}, measured_baselines(cohort, names)
    for name in dict.fromkeys(names):
        if column := find_column(cohort.columns, name):
            found[column] = column_values(entries, column)
        elif name == ALL_VOLUMES:
            others = np.array([entry.label != cohort.classes[0] for entry in entries])
            found[name] = _logistic(_logs(sizes, name), others, subjects, splits)
        elif name in measured:
            found[name] = _logs(sizes, name)[:, 0]
    return found


def _logs(sizes: Sizes, name: str) -> Array:
    return volume_logs(sizes, USUAL_VOLUMES if name == ALL_VOLUMES else [name])


def _check_values(name: str, values: Array, entries: Sequence[Entry], remedy: str) -> list[Problem]:
    known = np.isfinite(values)
    labels = np.array([entry.label for entry in entries])
    if not known.any():
        fault = f"has no value for any of the {counted(len(values), 'scan')}"
    elif len(set(labels[known])) == 1 < len(set(labels)):
        fault = f"has values only in class {labels[known][0]}"
    elif np.ptp(values[known]) == 0 and known.sum() > 1:
        fault = "is the same for every scan"
    else:
        return []
    return [Problem(f"The baseline {name} {fault}.", remedy, fatal=True)]


def _logistic(
    features: Array, positive: Array, subjects: Array, splits: Iterable[tuple[Array, Array]]
) -> Array:
    from sklearn.linear_model import LogisticRegression  # slow to import
    from sklearn.preprocessing import StandardScaler

    known, scores = np.isfinite(features.sum(axis=1)), np.full(len(features), np.nan)
    for train, test in ((train[known[train]], test[known[test]]) for train, test in splits):
        if len(test) and len(set(positive[train])) == 2:
            scaled = StandardScaler().fit(features[train]).transform
            model = LogisticRegression().fit(
                scaled(features[train]), positive[train], subject_weights(subjects[train])
            )
            scores[test] = model.predict_proba(scaled(features[test]))[:, 1]
    return scores
