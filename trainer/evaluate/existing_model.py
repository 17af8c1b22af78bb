"""`--evaluate`: a labelled batch in a run's folder, of which only the evaluation is wanted."""

from contextlib import closing
from pathlib import Path

from ad_viewer.analysis.batch.engine import Batch, BatchRun
from ad_viewer.analysis.batch.journal import OutputError
from ad_viewer.imaging.finding.discovery import search
from ad_viewer.models.manifest import verify_bundle
from trainer.data.dataset import report_problems
from trainer.data.intake import cohort_identity
from trainer.evaluate.batch_labels import cohort_for_model, with_labels
from trainer.evaluate.judging import NothingToEvaluate, judge
from trainer.evaluate.report import write_evaluation
from trainer.jobs.run_folder import CACHE, RunFolder
from trainer.jobs.stages import RunError, Stages
from trainer.recipes.loading import Recipe
from trainer.study.baselines import check_baselines, measured_baselines


def evaluate_bundle(
    folder: RunFolder, stages: Stages, recipe: Recipe, data: Path, labels: Path | None, bundle: Path
) -> None:
    """Of the recipe, only `data` and `baselines` count."""
    manifest = verify_bundle(bundle)
    found = search([data] if data.is_dir() else [], exclude=[folder.path])
    cohort = cohort_for_model(manifest, found.sources, data, labels, recipe.data, found.passed_over)
    folder.start({"evaluated model": manifest.identity, "scans or labels": cohort_identity(cohort)})
    cohort.problems += check_baselines(cohort, recipe.baselines)
    report_problems(cohort, folder.log)
    sources = [entry.source for entry in cohort.entries]
    volumes = bool(measured_baselines(cohort, recipe.baselines))
    batch = Batch(sources, bundle, manifest, folder.path / CACHE, volumes=volumes, timeout=None)
    run, stage = BatchRun(with_labels(batch, cohort), pool=stages.pool), "Scoring"
    stages.announce(stage, 0, len(sources))
    try:
        with closing(run.records()) as records:
            for done, _ in enumerate(records, start=1):
                stages.announce(stage, done, len(sources), 0.95)
        predictions, findings = judge(cohort, run, recipe.baselines)
    except (OutputError, NothingToEvaluate) as error:
        raise RunError(str(error)) from error
    for finding in findings:
        folder.log.emit("note", message=finding)
    folder.commit()
    stages.fraction = 0.95
    stages.announce("Evaluating")
    write_evaluation(folder.path, predictions, manifest.name)
