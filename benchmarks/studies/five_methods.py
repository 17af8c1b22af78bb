"""Run the five published methods on the OASIS-1 volumes, by subject, and print a table.

Usage: python -m benchmarks.studies.five_methods OASIS_VOLUMES OUT [RECIPE...]

Each is scaled down to fit two cores and the weights that could be downloaded. Runs resume.
"""

import json
import subprocess
import sys
from pathlib import Path

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.runtime.files import SAMPLE_SCAN
from ad_viewer.runtime.launch import self_command
from trainer.bundle.model_card import table
from trainer.evaluate.metrics import shown

CLAIMS = {
    "hybrid-stacking": "99.1% (AD against CN)",
    "mosaic-boosting": "95%",
    "crop-averaging": "97.1% (mean of three)",
    "feature-fusion": "97.9%",
    "few-shot": "99.7%",
}
SCALED_DOWN = {
    "hybrid-stacking": [
        "members.nasnetalarge.backbones=efficientnet_b0.ra_in1k",
        *(f"slicing.views.{view}.{x}" for view in (0, 1) for x in ("pixels=96", "step=4")),
        "training.tune_epochs=1",
        "training.draws=8",
    ],
    "mosaic-boosting": [
        "members.xception41.backbones=mobilenetv3_large_100.ra_in1k",
        "augment.copies=1",
        "training.draws=2",
        "search={folds=2, head_epochs=[10], dropout=[0.2, 0.4]}",
    ],
    "crop-averaging": [
        "members=vgg16.tv_in1k,densenet201.tv_in1k,tf_efficientnetv2_s.in21k_ft_in1k",
        "slicing.views.0.pixels=96",
        "slicing.views.0.count=4",
        "augment.copies=1",
        "training.tune_epochs=1",
        "training.draws=2",
    ],
    "feature-fusion": [
        "members.0.backbones=vgg16.tv_in1k,mobilenetv2_100.ra_in1k,inception_resnet_v2.tf_in1k",
        "slicing.views.0.step=8",
        "folds=5",
        "repeats=3",
        "training.head_epochs=8",
        "training.draws=4",
    ],
    "few-shot": [
        "slicing.views.0.pixels=96",
        "slicing.views.0.step=8",
        "training.tune_epochs=1",
        "training.draws=4",
    ],
}


def train(recipe: str, oasis: Path, out: Path) -> None:
    settings = [x for s in ["data.filter.cohort=older", *SCALED_DOWN[recipe]] for x in ("--set", s)]
    arguments = ["--train", "--data", oasis, "--recipe", recipe, "--out", out, *settings]
    subprocess.run([*self_command(), *arguments], check=True)


def row(recipe: str, out: Path) -> list[str]:
    """Also proves that the bundle explains the sample scan."""
    result = Analyzer(out / "model").analyze(SAMPLE_SCAN)
    if not any(cam.max() > 0 for item in result.evidence for cam in item.cams):
        raise SystemExit(f"{recipe} gives no heatmap for the sample scan. {result.reason or ''}")
    metrics = json.loads((out / "metrics.json").read_bytes())
    figures = (shown(metrics[name]) for name in ("accuracy", "balanced_accuracy", "auc"))
    return [
        recipe,
        CLAIMS[recipe],
        str(len(metrics["classes"])),
        str(metrics["subjects"]),
        *figures,
    ]


def main(oasis: Path, out: Path, recipes: list[str]) -> None:
    for recipe in recipes or CLAIMS:
        train(recipe, oasis, out / recipe)
    rows = [row(recipe, out / recipe) for recipe in CLAIMS if (out / recipe / "model").exists()]
    header = ("Recipe", "The paper's accuracy", "Classes", "People", "Our accuracy")
    print(table((*header, "Balanced accuracy", "AUC, CN against the rest"), rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
