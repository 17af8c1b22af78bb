"""`--train --dry-run`: the cohort, its problems and the estimate, with nothing written."""

import sys
import threading
from argparse import Namespace
from pathlib import Path

from ad_viewer.models.manifest import BundleError, verify_bundle
from trainer.cohort.problems import Problem
from trainer.cohort.survey import Surveyor
from trainer.jobs.run_folder import check_own, digest, settings_dump
from trainer.jobs.stages import RunError
from trainer.preview import may_write, preview_run
from trainer.recipes.loading import Recipe, RecipeError
from trainer.recipes.readiness import Check, find_faults
from trainer.recipes.resuming import begun_with, recipe_for_run


def dry_run(arguments: Namespace) -> int:
    """0 if the run could start, 1 if not, and 2 for a wrong recipe, as the run itself gives."""
    base, out = getattr(arguments, "from"), arguments.out
    try:
        recipe = recipe_for_run(out, arguments.recipe, arguments.set, base)
    except (RecipeError, BundleError) as error:
        print(f"ad-viewer: {error}", file=sys.stderr)
        return 2
    survey = Surveyor().survey(
        arguments.data, arguments.labels, recipe.data, recipe.folds, threading.Event()
    )
    preview = preview_run(survey, recipe, base, out)
    cohort = preview.cohort
    problems = [*cohort.problems, *_folder_problems(recipe, base, out)]
    if not begun_with(out):
        check = Check.of(recipe, cohort.entries, base, download=False)
        problems += [fault.problem for fault in find_faults(check)]
    for heading, fact in preview.facts.items():
        print(f"{heading + ':':11}{fact}")
    for note in cohort.notes:
        print(f"{'Note:':11}{note}")
    for problem in sorted(problems, key=lambda problem: problem.fatal):
        print(f"{'Error:' if problem.fatal else 'Warning:':11}{problem.message} {problem.remedy}")
    if any(problem.fatal for problem in problems):
        print("The run could not start.")
        return 1
    print("The run could start. It will read every scan, and may refuse some.")
    return 0


def _folder_problems(recipe: Recipe, base: Path | None, out: Path | None) -> list[Problem]:
    faults = []
    try:
        if base:
            verify_bundle(base)
        if out:
            check_own(out)
    except (BundleError, RunError, OSError) as error:
        faults.append(Problem(str(error), "", fatal=True))
    if out and not may_write(out):
        faults.append(Problem(f"You may not write to {out}.", "Choose another --out.", fatal=True))
    if begun_with(out) not in (None, digest(settings_dump(recipe))):
        message = f"{out} holds a run of another recipe."
        faults.append(Problem(message, "Choose another --out.", fatal=True))
    return faults
