"""Build resources/hippocampus.npy: the mean medial temporal lobe of a folder of older adults.

Usage: python scripts/build_hippocampus.py OASIS_VOLUMES

Everyone of 60 or over who covers all the levels counts, whatever their diagnosis: no label is read.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from ad_viewer.imaging.hippocampus import (
    LEVELS,
    REFERENCE_FILE,
    STIFFNESS,
    bend,
    warp,
    without_fluid,
)
from ad_viewer.imaging.measures import Anatomy
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan


def main(folder: Path) -> None:
    with (folder / "labels.csv").open(newline="") as table:
        names = [row["scan"] for row in csv.DictReader(table) if float(row["age"]) >= 60]
    found = [Anatomy.of(prepare(read_scan(folder / name))).patches() for name in names]
    # (level, each side of each person, SIDE, SIDE)
    images = np.concatenate([patches for patches in found if len(patches) == len(LEVELS)], axis=1)
    images = without_fluid(images)
    field = np.zeros((2, *images.shape), np.float32)
    for sigma in STIFFNESS:
        warped = warp(images, field)
        field = bend(field, warped, warped.mean(axis=1, keepdims=True), sigma)
        field -= field.mean(axis=2, keepdims=True)  # the mean keeps the group's own shape
    np.save(REFERENCE_FILE, warp(images, field).mean(axis=1).astype(np.float16))
    print(f"Averaged {images.shape[1] // 2} people into {REFERENCE_FILE.name}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
