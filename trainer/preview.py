"""What a run would do, for the dry run and the wizard's last page. It writes nothing."""

import copy
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from ad_viewer.runtime.words import counted
from trainer.cohort.labelling import Cohort
from trainer.cohort.survey import Survey
from trainer.data.dataset import slicing_for
from trainer.jobs.status import duration
from trainer.recipes.cost import Cost, estimate
from trainer.recipes.schema import Recipe
from trainer.recipes.unordered import without_order
from trainer.study.checks import check_study, needs_volumes

_FEW_SUBJECTS = 20  # in a class
_LONG_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Preview:
    cohort: Cohort  # with every problem that shows without reading a volume
    recipe: Recipe  # as the run will store it
    facts: dict[str, str]  # by heading; only the data's if the cohort cannot be used


def preview_run(survey: Survey, recipe: Recipe, base: Path | None, out: Path | None) -> Preview:
    """`survey` must have been made with the recipe's own options and folds."""
    cohort = copy.deepcopy(survey.cohort)
    folds = check_study(cohort, recipe)
    recipe = recipe if cohort.in_order else without_order(recipe)
    people = {
        name: {e.subject or e.source for e in cohort.entries if e.label == name}
        for name in cohort.classes
    }
    by_class = ", ".join(f"{name} {len(found):,}" for name, found in people.items())
    scans = counted(len(cohort.entries), "picture" if survey.pictures else "scan")
    facts = {"Data": f"{scans}. Subjects by class: {by_class}."} if cohort.entries else {}
    if not cohort.usable:
        return Preview(cohort, recipe, facts)
    if min(map(len, people.values())) < _FEW_SUBJECTS:
        cohort.complain(
            f"A class has fewer than {_FEW_SUBJECTS} subjects.", "Expect an uncertain result."
        )
    slicing = slicing_for(recipe.slicing, cohort.entries)
    cost = estimate(
        recipe.model_copy(update={"slicing": slicing, "folds": folds}),
        len(cohort.entries),
        sum(map(len, people.values())),
        base,
        needs_volumes(cohort, recipe),
    )
    members = ", ".join(member.name for member in recipe.members)
    facts["Model"] = (
        f"“{recipe.name}”, by {'fine-tuning' if base else 'training'} {members}; "
        f"fusion: {recipe.fusion.default}; tested in {counted(folds, 'fold')} by subject."
    )
    if cost.seconds > _LONG_SECONDS:
        cohort.complain(
            "Without a graphics card this run takes days.",
            "Fewer tuning epochs, folds or members shorten it.",
        )
    free = shutil.disk_usage(_nearest_folder(out or Path.cwd())).free
    if cost.disk_bytes > free:
        cohort.complain("The disk may fill up.", "Free some space, or choose another folder.")
    return Preview(cohort, recipe, facts | _cost_facts(cost, free))


def may_write(folder: Path) -> bool:
    """Whether the folder can be written to, or made."""
    return os.access(_nearest_folder(folder), os.W_OK)


def _nearest_folder(path: Path) -> Path:
    return next(filter(Path.is_dir, (path, *path.absolute().parents)), path)


def _cost_facts(cost: Cost, free: int) -> dict[str, str]:
    names = ", ".join(name.split(".")[0] for name in cost.downloads)
    fetch = f"About {_size(sum(cost.downloads.values()))} from huggingface.co, once: {names}."
    return {
        "Time": f"{duration(cost.seconds).capitalize()} on two processor cores; it may be half or "
        "twice that, and much less with a graphics card.",
        "Disk": f"About {_size(cost.disk_bytes)}, of {_size(free)} free.",
        "Downloads": f"{fetch if names else 'None.'} Your scans never leave this computer.",
    }


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(round(size / 1e7), 1) * 10} MB"
