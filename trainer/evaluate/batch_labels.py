"""A label table beside a batch: each scan's label, age and sex, and the evaluation when it ends."""

import json
import os
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

from ad_viewer.analysis.batch.engine import Batch, BatchRun
from ad_viewer.analysis.batch.job import Evaluation
from ad_viewer.analysis.batch.journal import EVALUATION, shelve_evaluation
from ad_viewer.analysis.batch.options import ScanOptions
from ad_viewer.models.manifest import Manifest, read_manifest
from ad_viewer.runtime.words import counted
from trainer.cohort.assigning import IMPAIRED
from trainer.cohort.classes import have_order, same_stage, value_key
from trainer.cohort.labelling import Cohort, CohortOptions, Entry, cohort_of
from trainer.cohort.problems import Problem, set_option
from trainer.cohort.survey import Survey, Surveyor
from trainer.cohort.visits.origins import Origins
from trainer.evaluate.judging import NothingToEvaluate, judge
from trainer.evaluate.metrics import Metrics, evaluate, headline_rows
from trainer.evaluate.predictions import Predictions
from trainer.recipes.loading import RecipeError, load_recipe
from trainer.study.baselines import check_baselines


def cohort_for_model(
    manifest: Manifest,
    sources: Sequence[str],
    root: Path,
    table: Path | None,
    options: CohortOptions,
    passed_over: Counter[str] | None = None,
    origins: Origins | None = None,
) -> Cohort:
    """The scans whose labels are the model's classes, spelled as the model spells them."""
    asked = set(map(value_key, options.classes))
    classes = tuple(c for c in manifest.classes if value_key(c) in asked) or manifest.classes
    options = options.model_copy(update={"classes": classes})
    label = partial(
        cohort_of,
        sources,
        root,
        table,
        folds=0,
        passed_over=passed_over,
        origins=origins or Origins(),
    )
    cohort = label(options)
    if classes[1:] == (IMPAIRED,):  # the model was trained on all stages together
        stages = {e.label for e in cohort.other_classes if have_order((classes[0], e.label))}
        merged = options.label_map | dict.fromkeys(stages, IMPAIRED)
        cohort = label(options.model_copy(update={"label_map": merged}))
    cohort.classes = manifest.classes
    if not asked:
        cohort.problems[:0] = _synonyms(cohort)
    return cohort


def _synonyms(cohort: Cohort) -> list[Problem]:
    """Without them, a whole class may be missing from the figures."""
    return [
        Problem(
            f"The model has no class {label}, so {counted(count, 'scan')} cannot count.",
            f"If it means {name}, merge it with {set_option(f'label_map.{label}', name)}.",
            merge=(label, name),
        )
        for label, count in Counter(entry.label for entry in cohort.other_classes).items()
        if (name := same_stage(label, cohort.classes))
    ]


def survey_for_model(
    surveyor: Surveyor,
    model: Path,
    data: Path,
    table: Path | None,
    options: CohortOptions,
    outdated: threading.Event,
) -> Survey:
    """What `LabelTable` will make of a folder, for the dialog to show beforehand."""
    sources = surveyor.findings(data, outdated).sources
    manifest = read_manifest(model)
    cohort = cohort_for_model(manifest, sources, data, table, options, origins=surveyor.origins)
    return Survey(data, table, options, cohort, manifest.slicing.pictures)


def with_labels(batch: Batch, cohort: Cohort) -> Batch:
    def options_of(entry: Entry) -> ScanOptions:
        cells = {each.name: getattr(entry, each.name, None) for each in fields(ScanOptions)}
        return replace(batch.options, **{name: cell for name, cell in cells.items() if cell})

    entries = [*cohort.entries, *cohort.other_classes]
    return replace(
        batch,
        labels={entry.source: entry.label for entry in entries},
        subjects={entry.source: entry.subject for entry in entries if entry.subject},
        own_options={entry.source: options_of(entry) for entry in entries},
    )


class LabelTable:
    """The table of `--analyze --labels` and of the dialog, which lists the problems itself."""

    def __init__(self, path: Path, overrides: Sequence[str] = (), brief: bool = False) -> None:
        self.path, self._overrides, self._brief = path, overrides, brief
        self._cohort = Cohort()
        self._baselines: Sequence[str] = ()

    def attach(self, batch: Batch, paths: Sequence[str | Path]) -> tuple[Batch, list[str]]:
        try:
            recipe = load_recipe(None, self._overrides, batch.model)
        except RecipeError as error:
            raise ValueError(str(error)) from error
        places = [Path(path).absolute() for path in paths]
        root = Path(os.path.commonpath([p if p.is_dir() else p.parent for p in places]))
        cohort = cohort_for_model(batch.manifest, batch.sources, root, self.path, recipe.data)
        cohort.problems += check_baselines(cohort, recipe.baselines)
        problems = [(f"{p.message} {p.remedy}", p.fatal) for p in cohort.problems]
        if not cohort.usable:
            raise ValueError(" ".join(text for text, fatal in problems if fatal))
        self._cohort, self._baselines = cohort, recipe.baselines
        remarks = [*(text for text, _ in problems), *cohort.notes]
        if self._brief:
            left_out = counted(len(cohort.exclusions), "scan")
            said = f"The accuracy leaves out {left_out}: the tab Labels says why."
            remarks = [said] if cohort.exclusions else []
        return with_labels(batch, cohort), remarks and [*remarks, "Every scan is still analysed."]

    def evaluate(self, run: BatchRun) -> Evaluation:
        out = run.batch.out
        try:
            predictions, findings = judge(self._cohort, run, self._baselines)
        except NothingToEvaluate as error:
            if out:
                with suppress(OSError):
                    shelve_evaluation(out)
            return Evaluation(str(error))
        metrics = evaluate(predictions)
        scans, subjects = metrics["scans"], metrics["subjects"]
        lines = [
            f"{counted(scans, 'labelled scan')} of {counted(subjects, 'subject')}.",
            *(f"{title}: {figure}" for title, figure in headline_rows(metrics)),
            *(verdict["text"] for verdict in metrics["verdicts"]),
            *findings,
        ]
        try:
            if out:
                _save(out, predictions, metrics, run.batch.manifest.name)
        except OSError as error:  # as when a spreadsheet holds predictions.csv
            lines.append(
                f"These figures were not saved, and the folder {EVALUATION} does not hold them: "
                f"{error.strerror}. Close its files, and run again."
            )
        return Evaluation("\n".join(lines), metrics)


def _save(out: Path, predictions: Predictions, metrics: Metrics, title: str) -> None:
    from trainer.evaluate.report import write_evaluation  # its charts are slow to import

    folder = out / EVALUATION
    with suppress(OSError, ValueError):
        same = json.loads((folder / "metrics.json").read_bytes()) == metrics
        if same and (folder / "report.html").exists() and (folder / "predictions.csv").exists():
            return
    shelve_evaluation(out)
    write_evaluation(folder, predictions, title, metrics)
