"""All that can be found wrong with a study before a voxel is read."""

from dataclasses import replace

from ad_viewer.runtime.words import counted
from trainer.cohort.labelling import Cohort
from trainer.cohort.problems import examples
from trainer.data.dataset import mostly_pictures
from trainer.fit.guides import guide_logs
from trainer.jobs.stages import RunError
from trainer.recipes.schema import Recipe
from trainer.study.baselines import check_baselines, measured_baselines
from trainer.study.design import plan_design, split_column


def needs_volumes(cohort: Cohort, recipe: Recipe) -> bool:
    """Whether preparing a scan also segments it."""
    return bool(recipe.fusion.volumes or measured_baselines(cohort, recipe.baselines))


def check_study(cohort: Cohort, recipe: Recipe) -> int:
    """Adds to the cohort's problems, and leaves out scans that the table's split does not place.

    Returns the number of folds that will be fitted.
    """
    if not cohort.entries:
        return recipe.folds
    cohort.problems += check_baselines(cohort, recipe.baselines)
    if needs_volumes(cohort, recipe) and mostly_pictures(cohort.entries):
        remedy = "Take them out of fusion.volumes and baselines."
        cohort.complain("The recipe asks for volumes, and pictures have none.", remedy, fatal=True)
    try:
        for member in recipe.members:
            if member.guide and (cohort.in_order or member.head != "ordinal"):
                guide_logs(cohort, [], member.guide)
    except RunError as error:
        cohort.complain(str(error), "Add the column, or take the guide out.", fatal=True)
    if column := split_column(cohort, recipe):
        _place_everyone(cohort, column)
    elif recipe.split == "auto" and (column := cohort.roles.get("split", "")):
        cohort.notes.append(f"Column {column} does not divide the scans, so the folds are random.")
    subjects = [entry.subject or entry.name for entry in cohort.entries]
    design = plan_design(cohort, cohort.entries, subjects, recipe)
    cohort.problems += [problem for problem in design.problems if problem.fatal]
    return len(design.names) if cohort.usable else recipe.folds


def _place_everyone(cohort: Cohort, column: str) -> None:
    """A subject's value may be written once. A scan without any might belong to the test part."""
    of_subject = {e.subject: e.split for e in cohort.entries if e.subject and e.split}
    entries = [
        replace(e, split=e.split or of_subject.get(e.subject or "", "")) for e in cohort.entries
    ]
    cohort.entries = [entry for entry in entries if entry.split]
    if blank := [entry.name for entry in entries if not entry.split]:
        cohort.complain(
            f"Column {column} is empty for {counted(len(blank), 'scan')}: {examples(blank)}.",
            "Fill it in; until then they are left out.",
        )
    for name in blank:
        cohort.exclude(name, f"Column {column} is empty.")
