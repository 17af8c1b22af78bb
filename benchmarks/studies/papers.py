"""Two of the papers on their own pictures: split by picture, as they did, and by subject.

Usage: python -m benchmarks.studies.papers OASIS1 OUT [NAME-picture | NAME-subject]...

OASIS1 holds axial/ and axial_index.csv. The networks are the trainer's own, from the built-in
recipes. A split by picture exists here alone: the trainer is told that each picture is a person.
Runs resume. With no names, all but the full-size ones run. Each call ends by writing all the
results in OUT into docs/methods.md.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.metrics import recall_score

from ad_viewer.runtime.files import atomic_path
from benchmarks.studies.paper_data import held_out_logits, picture_plan
from benchmarks.table import DOCS, replace_block
from trainer.bundle.model_card import table
from trainer.recipes.loading import load_recipe

SPLITS = ("picture", "subject")
FIVE = (0, 1, 2, 3, 4)
FUSION = (
    "members.0.backbones=vgg16.tv_in1k,mobilenetv2_100.ra_in1k,inception_resnet_v2.tf_in1k",
    "training.head_epochs=40",
)
SMALL = "slicing.views.0.pixels=96"
# Along the cosine this rate averages the paper's constant one.
TUNED = (SMALL, "training.tune_epochs=10", "training.tune_rate=2e-4")
FROZEN = ("training.tune_epochs=0", "training.head_epochs=20", "training.head_rate=1e-3")


@dataclass(frozen=True)
class Experiment:
    recipe: str
    setting: str
    paper: str  # its balanced accuracy
    overrides: tuple[str, ...]
    members: tuple[int, ...] = (0,)
    subject_folds: int = 1  # how many of the recipe's folds are scored; by picture, one is
    subject_overrides: tuple[str, ...] = ()


EXPERIMENTS = {
    # With people apart the validation loss is least within a few epochs, so more would be idle.
    "fusion": Experiment(
        "feature-fusion", "40 epochs", "95.9%", FUSION, (0,), 10, ("training.patience=3",)
    ),
    "frozen": Experiment("few-shot", "ResNet-18, frozen, 96 px", "", (*FROZEN, SMALL), (0,), 5),
    "tuned": Experiment("few-shot", "ResNet-18, tuned for 10 epochs, 96 px", "95.5%", TUNED),
    "full-size": Experiment(
        "few-shot", "All five, tuned for 100 epochs, 224 px", "99.7%", (), FIVE
    ),
}


def run(oasis: Path, out: Path, name: str) -> None:
    """Store each tested picture's class, its person and the members' soft vote."""
    key, _, split = name.rpartition("-")
    experiment, by_picture = EXPERIMENTS[key], not SPLITS.index(split)
    more = ("training.draws=1",) if by_picture else experiment.subject_overrides
    recipe = load_recipe(experiment.recipe, [*experiment.overrides, *more])
    plan = replace(picture_plan(oasis, recipe, out), folder=out / name)
    people = plan.subjects
    if by_picture:
        plan = replace(plan, subjects=np.arange(len(people)))
    tested, votes = [], []
    for fold in range(1 if by_picture else experiment.subject_folds):
        scored = [held_out_logits(plan, member, fold) for member in experiment.members]
        tested.append(scored[0][0])
        votes.append(np.stack([softmax(logits, axis=1) for _, logits in scored], axis=1))
    rows = np.concatenate(tested)
    with atomic_path(out / f"{name}.npz") as scratch:
        np.savez(scratch, truth=plan.labels[rows], people=people[rows], votes=np.concatenate(votes))


def cell(out: Path, key: str, split: str) -> str:
    if not (path := out / f"{key}-{split}.npz").exists():
        return "not run"
    with np.load(path) as found:
        truth, people, guess = found["truth"], found["people"], found["votes"].mean(1).argmax(1)
    balanced = recall_score(truth, guess, labels=np.unique(truth), average="macro")
    tested = f"{len(truth):,} pictures" if split == "picture" else f"{len(set(people))} people"
    return f"{balanced:.1%} ({np.mean(truth == guess):.1%} of {tested})"


def main(oasis: Path, out: Path, names: list[str]) -> None:
    usual = [f"{key}-{split}" for key in EXPERIMENTS if key != "full-size" for split in SPLITS]
    for name in names or usual:
        if not (out / f"{name}.npz").exists():
            run(oasis, out, name)
    rows = [
        [one.recipe, one.setting, one.paper, *(cell(out, key, split) for split in SPLITS)]
        for key, one in EXPERIMENTS.items()
    ]
    text = table(("Recipe", "Setting", "The paper", "Ours, by picture", "Ours, by subject"), rows)
    print(text)
    replace_block(DOCS / "methods.md", "papers", text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
