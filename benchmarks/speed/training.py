"""Two-phase training against a plain PyTorch loop. Prints JSON.

    python -m benchmarks.speed.training OASIS COUNT ours|peer

Both sides cross-validate one member in two folds, on the same tiles, with the same
epochs, batches, rates and augmentation. Cutting the tiles is not timed.
"""

import csv
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from ad_viewer.imaging.scan import Array
from ad_viewer.models.backbones import Features
from benchmarks.timing import warm_seconds
from trainer.data.augment import augmented, plain
from trainer.data.preparation import TileRequest, prepare_sample, read_tiles
from trainer.data.splits import assign_folds
from trainer.fit.fold import run_fit
from trainer.fit.inputs import _load_features, extract
from trainer.fit.plan import Extraction, Fit, Plan, tile_margin
from trainer.jobs.run_folder import CACHE
from trainer.recipes.loading import load_recipe

MEMBER = "mobilenetv2_100.ra_in1k"
PIXELS = 64  # with the lightest member, this keeps the plain loop to about a minute
SETTINGS = [
    *("training.head_epochs=20", "training.tune_epochs=3", "training.tune_share=0.4"),
    *("augment.rotate=6", "augment.shift=0.07", "augment.gamma=0.25", "augment.copies=1"),
]


def make_plan(oasis: Path, count: int, folder: Path) -> Plan:
    """`count` visits, CN against the rest, as balanced as the data allows."""
    with (oasis / "labels.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["cohort"])
    ill = [row for row in rows if row["label"] != "CN"][: count // 2]
    rows = ill + [row for row in rows if row["label"] == "CN"][: count - len(ill)]
    recipe = load_recipe("quick", SETTINGS)
    view = recipe.slicing.views[0].model_copy(update={"pixels": PIXELS})
    slicing = type(recipe.slicing)(views=(view,))
    members = [member for member in recipe.members if MEMBER in member.backbones]
    recipe = recipe.model_copy(update={"members": members, "slicing": slicing})
    samples = [
        prepare_sample(
            TileRequest(
                str(oasis / row["scan"]), slicing, tile_margin(recipe.augment), folder / CACHE
            )
        )
        for row in rows
    ]
    return Plan(
        recipe=recipe,
        slicing=slicing,
        classes=("CN", "impaired"),
        folder=folder,
        base=None,
        keys=[sample.key for sample in samples],
        tiles={view.name: np.array([sample.tiles[view.name] for sample in samples])},
        subjects=np.array([row["subject"] for row in rows]),
        labels=np.array([int(row["label"] != "CN") for row in rows]),
        guides=[None],
    )


def ours(plan: Plan, fits: list[Fit], scores: Array) -> None:
    _load_features.cache_clear()  # the peer loads the backbone in each run too
    (view,) = plan.slicing.views
    for chunk in range(len(plan.chunks(view))):
        extract(Extraction(plan, 0, view, chunk))
    for fit in fits:
        run_fit(fit)
        scores[fit.test] = np.load(fit.path(".npz"))[f"logits_{view.name}"] @ [-1, 1]


def plain_loop(plan: Plan, fits: list[Fit], scores: Array) -> None:
    """Single precision, and every tile through the backbone in every epoch."""
    (view,), settings = plan.slicing.views, plan.recipe.training
    tiles = torch.tensor(np.array([read_tiles(plan.cache, key, view.name) for key in plan.keys]))
    labels = torch.tensor(plan.labels)
    torch.manual_seed(0)
    for fit in fits:
        (backbone,) = Features(plan.recipe.members[0].spec, pretrained=True).each()
        blocks = backbone.blocks.eval().requires_grad_(False)
        head = nn.Sequential(nn.BatchNorm1d(backbone.channels), nn.Linear(backbone.channels, 2))

        def logits(bags: Tensor, backbone: nn.Module = backbone, head: nn.Module = head) -> Tensor:
            images = (bags.flatten(0, 1)[:, None] - backbone.mean) / backbone.std
            return head(
                backbone.blocks(images).mean(dim=(2, 3)).unflatten(0, bags.shape[:2]).mean(1)
            )

        phases = (
            (settings.head_epochs, settings.head_rate),
            (settings.tune_epochs, settings.tune_rate),
        )
        for epochs, rate in phases:
            optimiser = torch.optim.Adam([*head.parameters(), *blocks.parameters()], rate)
            for _ in range(epochs):
                scans = torch.tensor(fit.train).repeat(settings.draws)
                for batch in scans[torch.randperm(len(scans))].tensor_split(
                    -(-len(scans) // settings.batch)
                ):
                    drawn = torch.randint(tiles.shape[1], (len(batch), settings.bag))
                    bags = tiles[batch[:, None], drawn].flatten(0, 1)[:, None].float()
                    bags = augmented(bags, view, plan.recipe.augment).view(
                        *drawn.shape, PIXELS, PIXELS
                    )
                    optimiser.zero_grad()
                    nn.functional.cross_entropy(logits(bags), labels[batch]).backward()
                    optimiser.step()
            weighted = [block for block in blocks if list(block.parameters())]
            for block in weighted[-max(1, round(settings.tune_share * len(weighted))) :]:
                block.requires_grad_(True)
        head.eval()
        with torch.no_grad():
            for scan in fit.test:
                scores[scan] = logits(plain(tiles[scan].float(), PIXELS)[None])[0].diff().item()


def main(oasis: Path, count: int, side: str) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        plan = make_plan(oasis, count, Path(folder))
        folds = assign_folds(plan.subjects, plan.labels, 2, [0])
        fits = [
            Fit(plan, 0, 0, fold, np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
            for fold in range(2)
        ]
        scores, way = np.zeros(len(folds)), {"ours": ours, "peer": plain_loop}[side]
        taken = warm_seconds(lambda: way(plan, fits, scores))
    return {"scans": len(folds), "seconds": taken, "auc": roc_auc_score(plan.labels, scores)}


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])))
