"""The labelled brains: who they are, who is left out of training, and what their labels mean."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ad_viewer.anatomy.structures import BY_KEY, TISSUE_INDEX, TISSUES
from ad_viewer.imaging.scan import Array

PROTOCOLS = ("traced", "ixi", "shapes")  # the first is the one that the segmenter follows
# Everyone with a rescan, one adult in middle life and one in old age.
HELD_OUT_TRACED = ("OAS1_0111", "OAS1_0117", "OAS1_0395", "OAS1_0040", "OAS1_0220")

# A target is an index into TISSUES, or one of these, where a source says less. RIGHT is added.
FLUID_OR_OUTSIDE, ANY_CORTEX, ANYTHING = range(len(TISSUES), len(TISSUES) + 3)
RIGHT = 32
_CORPUS_CALLOSUM = 95
_MISLABELLED_SHAPE = "head_07"  # most of its left hippocampus is numbered as cortex
_UNLISTED_SHAPES = {
    3: ANY_CORTEX,
    42: ANY_CORTEX + RIGHT,
    **dict.fromkeys((30, 62), ANYTHING),  # vessels
    # The choroid plexus, which the tracers count with its ventricle.
    136: TISSUE_INDEX["lateral_ventricle"],
    163: TISSUE_INDEX["lateral_ventricle"] + RIGHT,
    137: TISSUE_INDEX["temporal_horn"],
    164: TISSUE_INDEX["temporal_horn"] + RIGHT,
}


@dataclass(frozen=True)
class Person:
    protocol: str
    labels: Path
    scan: Path | None = None  # a shape has none
    subject: str = ""
    age: float = np.nan
    sex: str = ""
    held_out: bool = False

    @property
    def name(self) -> str:
        return self.labels.name.split(".")[0].removesuffix("_labels")


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_people(data: Path) -> list[Person]:
    """Most IXI adults over 40 are left out: the norms are measured and checked on them."""
    people = []
    for row in read_rows(data / "people.csv"):
        protocol, subject, age = Path(row["labels"]).parts[0], row["subject"], float(row["age"])
        if protocol == "traced":
            held_out = subject in HELD_OUT_TRACED
        else:
            held_out = row["scan"].startswith("..") or (age >= 40 and int(subject[3:]) % 4 != 0)
        paths = data / row["labels"], data / row["scan"]
        people.append(Person(protocol, *paths, subject, age, row["sex"], held_out))
    shapes = [Person("shapes", path) for path in sorted((data / "shapes").glob("*.nii.gz"))]
    return people + [shape for shape in shapes if shape.name != _MISLABELLED_SHAPE]


def product_numbers(data: Path, protocol: str) -> Array:
    """A table from a source's label numbers to the product's; 0 for those that it lacks."""
    table = np.zeros(256, np.uint8)
    for row in read_rows(data / "structures.csv"):
        listed = row["shapes" if protocol == "shapes" else "traced_and_ixi"].split()
        table[list(map(int, listed))] = BY_KEY[row["name"]].number
    return table


def targets(data: Path, protocol: str, labels: Array, right: Array) -> Array:
    """A source's labels as training targets. `right` is true where MNI x is positive."""
    by_number = np.zeros(256, np.uint8)
    for structure in BY_KEY.values():
        index = TISSUE_INDEX[structure.tissue.key]
        by_number[structure.number] = index + RIGHT * (structure.side == "right")
    table = by_number[product_numbers(data, protocol)]
    if protocol == "shapes":
        table[list(_UNLISTED_SHAPES)] = list(_UNLISTED_SHAPES.values())
        return table[labels]
    table[1:][table[1:] == 0] = ANYTHING
    table[0] = FLUID_OR_OUTSIDE if protocol == "traced" else 0
    white = (TISSUE_INDEX["white_matter"] + RIGHT * right).astype(np.uint8)
    return np.where(labels == _CORPUS_CALLOSUM, white, table[labels])


def vague_targets() -> Array:
    """(3, tissue): the right answers for FLUID_OR_OUTSIDE, ANY_CORTEX and ANYTHING."""
    keys = [tissue.key for tissue in TISSUES]
    cortex = [key.endswith("cortex") for key in keys]
    return np.array([np.isin(keys, ["outside", "other_fluid"]), cortex, np.ones(len(keys), bool)])


def is_brain(target: Array) -> Array:
    """Tissue and ventricles: all that skull stripping keeps."""
    kind = target % RIGHT
    return (kind > TISSUE_INDEX["other_fluid"]) & (kind != FLUID_OR_OUTSIDE)
