"""The papers' own pictures, prepared by the trainer, for `papers.py`."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import View
from trainer.cohort.classes import order_classes
from trainer.cohort.labelling import Entry
from trainer.data.dataset import slicing_for
from trainer.data.preparation import TileRequest, prepare_sample
from trainer.data.splits import assign_folds
from trainer.fit.fold import run_fit
from trainer.fit.inputs import extract
from trainer.fit.plan import Extraction, Fit, Plan, tile_margin
from trainer.jobs.run_folder import digest, settings_dump
from trainer.recipes.loading import Recipe


@dataclass(frozen=True, eq=False)
class SharedPlan(Plan):
    """A plan whose tiles and frozen features serve every split and ablation."""

    store: Path

    @property
    def cache(self) -> Path:
        return self.store / "tiles"

    def features_path(self, member: int, view: View, chunk: int) -> Path:
        spec = self.recipe.members[member]
        name = digest([spec.backbones, spec.stride, spec.pixels, settings_dump(view)])
        return self.store / "features" / f"{name}-{chunk}.npy"


def picture_plan(oasis: Path, recipe: Recipe, store: Path) -> SharedPlan:
    """Every picture that the gate accepts, with the person whom the index names."""
    with (oasis / "axial_index.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    entries = [
        Entry(str(oasis / "axial" / row["file"]), row["file"], Path(row["file"]).parent.name)
        for row in rows
    ]
    slicing, margin = slicing_for(recipe.slicing, entries), tile_margin(recipe.augment)
    samples = [
        prepare_sample(TileRequest(entry.source, slicing, margin, store / "tiles"))
        for entry in entries
    ]
    kept = np.flatnonzero([not sample.reason for sample in samples])
    classes = order_classes(entry.label for entry in entries)
    return SharedPlan(
        recipe=recipe,
        slicing=slicing,
        classes=classes,
        folder=store,
        base=None,
        keys=[samples[row].key for row in kept],
        tiles={view.name: np.ones(len(kept), int) for view in slicing.views},
        subjects=np.array([row["visit"].split("_MR")[0] for row in rows])[kept],
        labels=np.array([classes.index(entry.label) for entry in entries])[kept],
        guides=[None] * len(recipe.members),
        store=store,
    )


def extract_missing(plan: Plan, member: int) -> None:
    for view in plan.views(member):
        for chunk in range(len(plan.chunks(view))):
            if not (job := Extraction(plan, member, view, chunk)).path.exists():
                extract(job)


def held_out_logits(plan: SharedPlan, member: int, fold: int) -> tuple[Array, Array]:
    """The pictures of one fold, and their logits from a member trained on the other folds."""
    folds = assign_folds(plan.subjects, plan.labels, plan.recipe.folds, plan.recipe.seed)
    train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
    fit = Fit(plan, member, 0, fold, train, test)
    if not fit.path(".npz").exists():
        plan.folder.mkdir(parents=True, exist_ok=True)
        extract_missing(plan, member)
        run_fit(fit)
    with np.load(fit.path(".npz")) as scores:
        return test, scores[f"logits_{plan.slicing.views[0].name}"]
