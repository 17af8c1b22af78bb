"""`--evaluate`: an existing bundle's report on a labelled cohort."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.models.manifest import Manifest, verify_bundle
from trainer.cohort.labelling import find_cohort
from trainer.data.dataset import baseline_values, build_dataset, report_notes, report_problems
from trainer.data.intake import cohort_identity, prepare_all
from trainer.data.preparation import Sample
from trainer.evaluate.report import write_evaluation
from trainer.evaluate.scoring import score_cohort
from trainer.fit.fusion import fused_by_rule
from trainer.fit.outcomes import predictions_for
from trainer.jobs.run_folder import CACHE, RunFolder
from trainer.jobs.stages import Stages
from trainer.recipes.loading import Recipe


def evaluate_bundle(
    folder: RunFolder, stages: Stages, recipe: Recipe, data: Path, labels: Path | None, bundle: Path
) -> None:
    """Of the recipe, only `data` and `baselines` count."""
    manifest, cache, dataset = verify_bundle(bundle), folder.path / CACHE, None
    options = recipe.data.model_copy(update={"classes": manifest.classes})
    cohort = find_cohort(data, labels, options, 0, [folder.path])
    cohort.classes = manifest.classes
    folder.start({"evaluated model": manifest.identity, "scans or labels": cohort_identity(cohort)})
    if cohort.entries:
        samples = prepare_all(stages, 0.6, cohort.entries, manifest.slicing, 0, cache)
        samples = [_gated(sample, manifest, cache) for sample in samples]
        dataset = build_dataset(cohort, samples, manifest.slicing, 0, cache, bundle)
    elif cohort.usable:
        cohort.complain(
            f"No scan has one of the model's classes: {', '.join(manifest.classes)}.",
            "Map the labels to them with --set data.label_map.VALUE=CLASS.",
            fatal=True,
        )
    if dataset and not dataset.scored.any():
        message = "The model was trained on every subject here, so none can be scored."
        cohort.complain(message, "Evaluate it on other people.", fatal=True)
    report_problems(cohort, folder.log)
    assert dataset, "a cohort without usable scans has a fatal problem"
    folder.commit()
    logits = score_cohort(stages, 0.35, bundle.absolute(), manifest, dataset, cache)
    stages.announce("Evaluating")
    rows, fusion = np.flatnonzero(dataset.scored), manifest.fusion
    names = [member.name for member in manifest.members]
    members = dict(zip(names, fusion.member_probabilities(logits).swapaxes(0, 1), strict=True))
    ages = np.where([manifest.card.holds_for(age) for age in dataset.ages], dataset.ages, np.nan)
    rules = fused_by_rule(fusion, logits, ages[rows])
    predictions = replace(
        predictions_for(dataset, rows, manifest.ordered, members, rules, fusion.default),
        baselines=baseline_values(cohort, [dataset.entries[row] for row in rows], recipe.baselines),
        notes=report_notes(cohort),
    )
    write_evaluation(folder.path, predictions, manifest.name)


def _gated(sample: Sample, manifest: Manifest, cache: Path) -> Sample:
    try:
        if manifest.likeness and not sample.reason:
            manifest.likeness.check(sample.array(cache, "thumbnail"))
    except Refusal as refusal:
        return replace(sample, reason=refusal.reason)
    return sample
