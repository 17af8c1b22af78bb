"""Seeded predictions with a known amount of signal, for testing what is computed from them."""

import numpy as np

from ad_viewer.models.fusion import softmax
from trainer.evaluate.predictions import Curve, Predictions


def make_predictions(sizes=(78, 56, 24), signal=1.0, seed=0, classes=("CN", "MCI", "AD"), **fields):
    generator = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    shape = len(labels), len(sizes)

    def guess(strength):
        return softmax(strength * np.eye(len(sizes))[labels] + generator.normal(size=shape))

    members = {"resnet18": guess(signal), "mobilenet": guess(signal), "vgg16": guess(signal / 2)}
    losses = (1.1 * 0.9 ** np.arange(8)).tolist()
    defaults = {
        "classes": classes,
        "ordered": True,
        "scans": [f"scan{i}.nii" for i in range(len(labels))],
        "subjects": [f"s{i:04}" for i in range(len(labels))],
        "folds": np.arange(len(labels)) % 5,
        "labels": labels,
        "members": members,
        "rules": {"mean": np.mean(list(members.values()), axis=0), "stacked": guess(signal)},
        "default_rule": "mean",
        "ages": generator.normal(75 + 2 * labels, 7).round(),
        "baselines": {"nwbv": generator.normal(0.75 - 0.02 * labels, 0.03)},
        "starting_model": guess(signal / 2),
        "repeats": [{"resnet18": guess(signal), "mean": guess(2 * signal)} for _ in range(3)],
        "curves": {"resnet18": [Curve(losses, [loss + 0.1 for loss in losses])]},
    }
    return Predictions(**defaults | fields)
