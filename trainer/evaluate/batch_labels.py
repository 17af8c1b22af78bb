"""A label table beside a batch: ages for its scans, and how well its results match the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ad_viewer.analysis.batch.engine import Batch
from ad_viewer.analysis.exports import Record
from trainer.cohort.classes import value_key
from trainer.cohort.labelling import Cohort, Entry, label_scans
from trainer.cohort.problems import counted, examples
from trainer.evaluate.metrics import Metrics, evaluate, headline_rows
from trainer.evaluate.predictions import Predictions
from trainer.recipes.loading import RecipeError, load_recipe

EVALUATION_FOLDER = "evaluation"


@dataclass(frozen=True)
class Evaluation:
    summary: str
    metrics: Metrics | None = None


def read_labels(batch: Batch, table: Path, overrides: Sequence[str] = ()) -> Cohort:
    """Match a table to a batch, spelling labels as the model does. Raises ValueError."""
    try:
        options = load_recipe("default", overrides).data
    except RecipeError as error:
        raise ValueError(str(error)) from error
    cohort = label_scans(batch.sources, table, options)
    if not cohort.usable:
        raise ValueError(" ".join(f"{p.message} {p.remedy}" for p in cohort.problems if p.fatal))
    classes = {value_key(name): name for name in batch.manifest.classes}
    cohort.entries = [
        replace(entry, label=classes.get(value_key(entry.label), entry.label))
        for entry in cohort.entries
    ]
    if foreign := sorted({entry.label for entry in cohort.entries} - set(classes.values())):
        cohort.complain(
            f"The model has no class {examples(foreign)}.",
            f"Label the scans {', '.join(classes.values())}; the others are not evaluated.",
        )
    return cohort


def remarks(cohort: Cohort) -> list[str]:
    found = [*(f"{problem.message} {problem.remedy}" for problem in cohort.problems), *cohort.notes]
    return [*found, "Every scan is still analysed."] if found else []


def with_labels(batch: Batch, cohort: Cohort) -> Batch:
    return replace(
        batch,
        labels={entry.source: entry.label for entry in cohort.entries},
        ages={entry.source: entry.age for entry in cohort.entries if entry.age is not None},
    )


def evaluate_batch(batch: Batch, cohort: Cohort, records: Sequence[Record]) -> Evaluation:
    """Evaluate the scans that have a score and a label; with an output folder, write a report."""
    classes = batch.manifest.classes
    scored = {record["scan"]: record for record in records if record["status"] == "scored"}
    entries = [e for e in cohort.entries if e.source in scored and e.label in classes]
    if not entries:
        return Evaluation("No scan has both a score and one of the model's classes as its label.")
    entries, notes = _without_training_subjects(entries, scored)
    rows = [scored[entry.source] for entry in entries]
    rule = rows[0]["fusion"]
    predictions = Predictions(
        classes,
        batch.manifest.ordered,
        scans=[entry.source for entry in entries],
        subjects=[entry.subject or entry.source for entry in entries],
        folds=np.zeros(len(entries), int),
        labels=np.array([classes.index(entry.label) for entry in entries]),
        members={
            member: np.array([[row["members"][member][name] for name in classes] for row in rows])
            for member in rows[0]["members"]
        },
        rules={rule: np.array([[row["probabilities"][name] for name in classes] for row in rows])},
        default_rule=rule,
        ages=np.array([row["age"] for row in rows], float),
        notes=notes,
    )
    if batch.out:
        from trainer.evaluate.report import write_evaluation  # its charts are slow to import

        title = f"{batch.manifest.name} on a batch"
        metrics = write_evaluation(batch.out / EVALUATION_FOLDER, predictions, title)
    else:
        metrics = evaluate(predictions)
    lines = [
        *notes,
        f"{counted(len(entries), 'labelled scan')} of {counted(metrics['subjects'], 'subject')}.",
        *(f"{title}: {figure}" for title, figure in headline_rows(metrics)),
        *(verdict["text"] for verdict in metrics["verdicts"]),
    ]
    return Evaluation("\n".join(lines), metrics)


def _without_training_subjects(
    entries: list[Entry], records: dict[str, Record]
) -> tuple[list[Entry], list[str]]:
    """If nothing would be left to compare, the fit to the training set is shown, named as such."""
    seen = {e.subject or e.source for e in entries if records[e.source]["trained_on"]}
    new = [entry for entry in entries if (entry.subject or entry.source) not in seen]
    if not seen:
        return entries, []
    fact = f"the model was trained on {len(seen)} of these subjects"
    if len({entry.label for entry in new}) > 1:
        return new, [f"Left out of these figures: {fact}."]
    return entries, [f"Not a measure of accuracy, only of fit: {fact}."]
