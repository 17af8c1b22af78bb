"""A training run, stage by stage. Each stage skips what an earlier attempt finished."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from ad_viewer.analysis.sizes import volume_logs
from ad_viewer.imaging.gate.likeness import Likeness
from ad_viewer.imaging.scan import Array
from ad_viewer.models.manifest import Manifest, read_fingerprints, verify_bundle
from ad_viewer.runtime.files import write_text
from trainer.bundle.writing import make_card, write_bundle
from trainer.cohort.classes import is_normal
from trainer.cohort.labelling import Cohort, find_cohort
from trainer.data.dataset import (
    Dataset,
    build_dataset,
    report_notes,
    report_problems,
    slicing_for,
)
from trainer.data.intake import cohort_identity, design_identity, prepare_all
from trainer.devices import DeviceNote, on_best_device
from trainer.evaluate.metrics import Metrics, evaluate
from trainer.evaluate.predictions import Predictions
from trainer.evaluate.report import write_evaluation
from trainer.evaluate.scoring import score_cohort
from trainer.fit.guides import guide_logs
from trainer.fit.outcomes import Outcomes, gather
from trainer.fit.plan import Extraction, Fit, Plan, tile_margin
from trainer.jobs.run_folder import CACHE, CONTENTS, DESIGN, WORK, RunFolder, digest, settings_dump
from trainer.jobs.stages import Stages
from trainer.recipes.cost import stage_shares
from trainer.recipes.loading import Recipe, recipe_toml
from trainer.recipes.readiness import require_backbones
from trainer.recipes.unordered import without_order
from trainer.study.baselines import baseline_values, check_measured
from trainer.study.checks import check_study, needs_volumes
from trainer.study.design import Design, plan_design
from trainer.study.methods import training_study
from trainer.study.people import exclusions_by_reason, facts_of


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
        # Its stored fits are of folds that knew no sites and no split column, and must stay so.
        self._as_first_release = folder.begun_by_first_release

    def run(self) -> None:
        recipe, stages, folder = self._recipe, self._stages, self._folder
        cohort = find_cohort(self._data, self._labels, recipe.data, recipe.folds, [self._out])
        of_the_table = len(cohort.problems)
        self._start(cohort)
        if folder.finished and (self._out / "model").is_dir():
            folder.log.emit("note", message="This run had already finished.")
            return
        if not (cohort.in_order or self._as_first_release):  # whose fits have ordinal heads
            recipe = self._recipe = without_order(recipe)
        if any(problem.fatal for problem in cohort.problems[of_the_table:]):
            report_problems(cohort, folder.log)  # a fault of the study waits for no scan
        require_backbones(stages, cohort, recipe, self._base, self._out)
        shares = stage_shares(recipe, len(cohort.entries))
        dataset, design = self._intake(cohort, shares["prepare"])
        contents = sorted((s.key, s.content.digest) for s in dataset.samples if s.content)
        folder.confirm(CONTENTS, digest(contents))
        folder.commit()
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
        splits = list(design.splits())
        fits = [
            Fit(plan, member, *split) for member in range(len(recipe.members)) for split in splits
        ]
        unfitted = [fit for fit in fits if not fit.path(".npz").exists()]
        stages.run("Training", shares["fits"], _fit, unfitted)

        outcomes = gather(recipe, dataset, design, fits, ordered, self._base_manifest)
        starting = self._starting_scores(dataset, outcomes.rows, ordered)
        stages.announce("Fusing and evaluating")
        predictions = replace(
            self._in_context(cohort, dataset, design, outcomes), starting_model=starting
        )
        metrics = write_evaluation(self._out, predictions, recipe.name)
        self._write_bundles(dataset, design, fits, outcomes, metrics)
        folder.commit(finished=True)
        shutil.rmtree(self._out / WORK, ignore_errors=True)

    def _start(self, cohort: Cohort) -> None:
        identity = {
            "recipe": digest(settings_dump(self._recipe)),
            "starting model": self._base_manifest.identity if self._base_manifest else "",
        }
        if not self._as_first_release:
            identity[DESIGN] = design_identity(cohort)
            check_study(cohort, self._recipe)
        self._folder.start(identity | {"scans or labels": cohort_identity(cohort)})

    def _intake(self, cohort: Cohort, share: float) -> tuple[Dataset, Design]:
        """Scans are read even when the table has faults, so that all problems show at once."""
        recipe, base, dataset, design = self._recipe, self._base_manifest, None, None
        if entries := cohort.entries:
            slicing, margin = slicing_for(recipe.slicing, entries), tile_margin(recipe.augment)
            measure = needs_volumes(cohort, recipe) or bool(base and base.fusion.volumes)
            measure &= not self._as_first_release
            samples = prepare_all(
                self._stages, share, entries, slicing, margin, self._cache, measure
            )
            dataset = build_dataset(
                cohort,
                samples,
                slicing,
                recipe.folds,
                self._cache,
                self._base,
                recipe.fusion.volumes,
            )
        if dataset and cohort.usable:
            design = self._design(cohort, dataset)
        report_problems(cohort, self._folder.log)
        assert dataset and design, "a cohort without usable scans has a fatal problem"
        return dataset, design

    def _design(self, cohort: Cohort, dataset: Dataset) -> Design:
        """Now with the subjects that the images give away, and without the refused scans."""
        recipe, entries = self._recipe, dataset.entries
        if self._as_first_release:
            recipe = recipe.model_copy(update={"split": "random"})
            entries = [replace(entry, site="", scanner="") for entry in entries]
        else:
            cohort.problems += check_measured(cohort, recipe.baselines, entries, dataset.sizes)
        design = plan_design(cohort, entries, dataset.subjects.tolist(), recipe, dataset.scored)
        cohort.problems += design.problems
        return design

    def _in_context(
        self, cohort: Cohort, dataset: Dataset, design: Design, outcomes: Outcomes
    ) -> Predictions:
        """The predictions, with who the people are and how the study was done."""
        recipe, rows, entries = self._recipe, outcomes.rows, dataset.entries
        facts = facts_of(cohort, entries, dataset.sizes)
        splits = [(train, test) for repeat, _, train, test in design.splits() if not repeat]
        baselines = baseline_values(
            cohort, recipe.baselines, entries, dataset.sizes, dataset.subjects, splits
        )
        base, excluded = self._base_manifest, len(cohort.exclusions)
        return replace(
            outcomes.predictions,
            baselines={name: values[rows] for name, values in baselines.items()},
            notes=[*report_notes(cohort), *outcomes.predictions.notes],
            left_out=exclusions_by_reason(cohort),
            facts=facts[rows],
            study=training_study(recipe, dataset, design, facts, outcomes.fusion, base, excluded),
        )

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

    def _starting_scores(self, dataset: Dataset, rows: Array, ordered: bool) -> Array | None:
        """What the base bundle says of the scored scans, if it answers the same question."""
        base, manifest = self._base, self._base_manifest
        if not (base and manifest and len(rows) and _same_views(manifest, dataset)):
            return None
        if manifest.classes != dataset.classes and not (manifest.ordered and ordered):
            return None
        logits = score_cohort(self._stages, 0, base, manifest, dataset, rows, self._cache)
        volumes = volume_logs(dataset.sizes, list(manifest.fusion.volumes))[rows]
        return manifest.fusion.probabilities(logits, manifest.default_fusion, None, volumes)

    def _write_bundles(
        self,
        dataset: Dataset,
        design: Design,
        fits: list[Fit],
        outcomes: Outcomes,
        metrics: Metrics,
    ) -> None:
        recipe, base = self._recipe, self._base_manifest
        trained = np.flatnonzero(~design.test)
        fields = {
            "name": recipe.name,
            "classes": dataset.classes,
            "slicing": dataset.slicing,
            "members": [member.spec_in(dataset.slicing) for member in recipe.members],
            "fusion": outcomes.fusion,
            "card": make_card(recipe.card, base, dataset.ages[trained], metrics),
        }
        if base and not dataset.scored.any() and _same_views(base, dataset):
            # Fitted on people the networks already knew, a new calibration would be too sure.
            same = [m.name for m in base.members] == [m.name for m in recipe.members]
            if same and base.classes == dataset.classes:
                fields["fusion"] = base.fusion
        if dataset.slicing.pictures:
            thumbnails = [sample.array(self._cache, "thumbnail") for sample in dataset.samples]
            fields["likeness"] = Likeness.of(np.array(thumbnails)[trained])
        inherited = read_fingerprints(self._base)
        for fold, fusion in outcomes.fold_fusions.items() if recipe.keep_folds else ():
            own = [fit for fit in fits if (fit.repeat, fit.fold) == (0, fold)]
            prints = np.concatenate([inherited, dataset.fingerprints[own[0].train]])
            # Other names come from the table, and may be no folder's.
            name = design.names[fold] if all(map(str.isdecimal, design.names)) else str(fold)
            write_bundle(self._out / "folds" / name, own, prints, fields | {"fusion": fusion})
        views = {name: evaluate(alone) for name, alone in outcomes.by_view.items()}
        write_bundle(
            self._out / "model",
            [fit for fit in fits if fit.fold is None],
            np.concatenate([inherited, dataset.fingerprints[trained]]),
            fields,
            metrics | {"views": views},
        )


def _same_views(base: Manifest, dataset: Dataset) -> bool:
    return all(view in base.slicing.views for view in dataset.slicing.default_views)


# These two import torch only in the process that does the work.
def _extract(job: Extraction) -> DeviceNote | None:
    from trainer.fit.inputs import extract

    return on_best_device(extract, job)


def _fit(fit: Fit) -> DeviceNote | None:
    from trainer.fit.fold import run_fit

    return on_best_device(run_fit, fit)
