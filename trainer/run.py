"""A training run, stage by stage. Each stage skips what an earlier attempt finished."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from ad_viewer.imaging.gate.likeness import Likeness
from ad_viewer.imaging.scan import Array
from ad_viewer.models.manifest import Manifest, read_fingerprints, verify_bundle
from ad_viewer.runtime.files import write_text
from trainer.bundle.writing import make_card, write_bundle
from trainer.cohort.classes import is_normal
from trainer.cohort.labelling import Cohort, find_cohort
from trainer.data.dataset import (
    Dataset,
    baseline_values,
    build_dataset,
    report_notes,
    report_problems,
    slicing_for,
)
from trainer.data.intake import cohort_identity, prepare_all
from trainer.data.splits import assign_folds
from trainer.evaluate.metrics import Metrics, evaluate
from trainer.evaluate.report import write_evaluation
from trainer.evaluate.scoring import score_cohort
from trainer.fit.guides import guide_logs
from trainer.fit.outcomes import Outcomes, gather
from trainer.fit.plan import Extraction, Fit, Plan, tile_margin
from trainer.jobs.run_folder import CACHE, CONTENTS, WORK, RunFolder, digest, settings_dump
from trainer.jobs.stages import Stages
from trainer.recipes.cost import stage_shares
from trainer.recipes.loading import Recipe, load_recipe, recipe_toml


class TrainingRun:
    def __init__(
        self,
        folder: RunFolder,
        stages: Stages,
        recipe: Recipe,
        data: Path,
        labels: Path | None,
        base: Path | None,
    ) -> None:
        self._folder, self._stages, self._recipe = folder, stages, recipe
        self._data, self._labels = data, labels
        self._base = base.absolute() if base else None
        self._base_manifest = verify_bundle(base) if base else None
        self._out, self._cache = folder.path, folder.path / CACHE

    def run(self) -> None:
        self._resume_as_begun()
        recipe, stages = self._recipe, self._stages
        cohort = find_cohort(self._data, self._labels, recipe.data, recipe.folds, [self._out])
        self._folder.start(
            {
                "recipe": digest(settings_dump(recipe)),
                "scans or labels": cohort_identity(cohort),
                "starting model": self._base_manifest.identity if self._base_manifest else "",
            }
        )
        if self._folder.finished and (self._out / "model").is_dir():
            self._folder.log.emit("note", message="This run had already finished.")
            return
        shares = stage_shares(recipe, len(cohort.entries))
        dataset = self._intake(cohort, shares["prepare"])
        contents = sorted((s.key, s.content.digest) for s in dataset.samples if s.content)
        self._folder.confirm(CONTENTS, digest(contents))
        self._folder.commit()
        write_text(self._out / "recipe.toml", recipe_toml(recipe))
        ordered = is_normal(cohort.classes[0]) if recipe.ordered is None else recipe.ordered

        plan = self._plan(cohort, dataset)
        extractions = [
            Extraction(plan, member, view, chunk)
            for member in range(len(recipe.members))
            for view in plan.views(member)
            for chunk in range(len(plan.chunks(view)))
        ]
        waiting = [job for job in extractions if not job.path.exists()]
        stages.run("Running the backbones", shares["features"], _extract, waiting)
        fits = _fits(plan, dataset.scored)
        unfitted = [fit for fit in fits if not fit.path(".npz").exists()]
        stages.run("Training", shares["fits"], _fit, unfitted)
        starting = self._starting_scores(dataset, ordered)

        stages.announce("Fusing and evaluating")
        outcomes = gather(recipe, dataset, fits, ordered, self._base_manifest)
        scored = [dataset.entries[row] for row in np.flatnonzero(dataset.scored)]
        predictions = replace(
            outcomes.predictions,
            baselines=baseline_values(cohort, scored, recipe.baselines),
            starting_model=starting,
            notes=[*report_notes(cohort), *outcomes.predictions.notes],
        )
        metrics = write_evaluation(self._out, predictions, recipe.name)
        self._write_bundles(dataset, fits, outcomes, metrics)
        self._folder.commit(finished=True)
        shutil.rmtree(self._out / WORK, ignore_errors=True)

    def _resume_as_begun(self) -> None:
        """0.1.0's recipes `default` and `bundled`, the only guided ones, had other networks. A run
        that began under one of them goes on with the recipe that it stored.
        """
        path = self._out / "recipe.toml"
        if self._folder.begun_by_first_release and path.is_file():
            begun, keys = load_recipe(path), {"name", "description", "folds", "repeats", "data"}
            same = begun.model_dump(include=keys) == self._recipe.model_dump(include=keys)
            if same and begun.training.guide:
                self._recipe = begun

    def _intake(self, cohort: Cohort, share: float) -> Dataset:
        """Scans are read even when the table has faults, so that all problems show at once."""
        recipe, dataset = self._recipe, None
        if cohort.entries:
            slicing = slicing_for(recipe.slicing, cohort.entries)
            margin = tile_margin(recipe.augment)
            samples = prepare_all(self._stages, share, cohort.entries, slicing, margin, self._cache)
            dataset = build_dataset(cohort, samples, slicing, recipe.folds, self._cache, self._base)
        report_problems(cohort, self._folder.log)
        assert dataset, "a cohort without usable scans has a fatal problem"
        return dataset

    def _plan(self, cohort: Cohort, dataset: Dataset) -> Plan:
        return Plan(
            recipe=self._recipe,
            slicing=dataset.slicing,
            classes=dataset.classes,
            folder=self._out,
            base=self._base,
            keys=[sample.key for sample in dataset.samples],
            tiles={
                view.name: np.array([sample.tiles.get(view.name, 0) for sample in dataset.samples])
                for view in dataset.slicing.views
            },
            subjects=dataset.subjects,
            labels=dataset.labels,
            guides=[
                guide_logs(cohort, dataset.entries, member.guide) if member.guide else None
                for member in self._recipe.members
            ],
        )

    def _starting_scores(self, dataset: Dataset, ordered: bool) -> Array | None:
        """What the base bundle says of the scored scans, if it answers the same question."""
        base, manifest = self._base, self._base_manifest
        if not (base and manifest and dataset.scored.any() and _same_views(manifest, dataset)):
            return None
        if manifest.classes != dataset.classes and not (manifest.ordered and ordered):
            return None
        logits = score_cohort(self._stages, 0, base, manifest, dataset, self._cache)
        return manifest.fusion.probabilities(logits, manifest.default_fusion)

    def _write_bundles(
        self,
        dataset: Dataset,
        fits: list[Fit],
        outcomes: Outcomes,
        metrics: Metrics,
    ) -> None:
        recipe, base = self._recipe, self._base_manifest
        fields = {
            "name": recipe.name,
            "classes": dataset.classes,
            "slicing": dataset.slicing,
            "members": [member.spec_in(dataset.slicing) for member in recipe.members],
            "fusion": outcomes.fusion,
            "card": make_card(recipe.card, base, dataset.ages, metrics),
        }
        if base and not dataset.scored.any() and _same_views(base, dataset):
            # Fitted on people the networks already knew, a new calibration would be too sure.
            same = [m.name for m in base.members] == [m.name for m in recipe.members]
            if same and base.classes == dataset.classes:
                fields["fusion"] = base.fusion
        if dataset.slicing.pictures:
            thumbnails = [sample.array(self._cache, "thumbnail") for sample in dataset.samples]
            fields["likeness"] = Likeness.of(np.array(thumbnails))
        inherited = read_fingerprints(self._base)
        for fold, fusion in outcomes.fold_fusions.items() if recipe.keep_folds else ():
            own = [fit for fit in fits if (fit.repeat, fit.fold) == (0, fold)]
            prints = np.concatenate([inherited, dataset.fingerprints[own[0].train]])
            write_bundle(self._out / "folds" / str(fold), own, prints, fields | {"fusion": fusion})
        views = {name: evaluate(alone) for name, alone in outcomes.by_view.items()}
        write_bundle(
            self._out / "model",
            [fit for fit in fits if fit.fold is None],
            np.concatenate([inherited, dataset.fingerprints]),
            fields,
            metrics | {"views": views},
        )


def _same_views(base: Manifest, dataset: Dataset) -> bool:
    return all(view in base.slicing.views for view in dataset.slicing.default_views)


def _fits(plan: Plan, scored: Array) -> list[Fit]:
    """Scans that are not scored always train. If none is, all are held out to fit the fusion."""
    recipe, everyone = plan.recipe, np.arange(len(plan.labels))
    rows = everyone[scored] if scored.any() else everyone
    splits: list[tuple[int, int | None, Array]] = []
    for repeat in range(recipe.repeats):
        seed = [recipe.seed, repeat]
        folds = assign_folds(plan.subjects[rows], plan.labels[rows], recipe.folds, seed)
        splits += [(repeat, fold, rows[folds == fold]) for fold in range(recipe.folds)]
    return [
        Fit(plan, member, repeat, fold, np.setdiff1d(everyone, test), test)
        for member in range(len(recipe.members))
        for repeat, fold, test in [*splits, (0, None, everyone[:0])]
    ]


# These two import torch only in the process that does the work.
def _extract(job: Extraction) -> None:
    from trainer.fit.inputs import extract

    extract(job)


def _fit(fit: Fit) -> None:
    from trainer.fit.fold import run_fit

    run_fit(fit)
