"""The volumes of the labelled people, by their source's labels and by our segmenter."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ad_viewer.anatomy.measuring import outlines
from ad_viewer.anatomy.segmenter import Segmenter
from ad_viewer.anatomy.structures import NUMBERS, STRUCTURES
from ad_viewer.anatomy.volumes import BRAIN, INTRACRANIAL
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array
from trainer.segmenter.people import Person, product_numbers


@dataclass(frozen=True)
class Surveyed:
    person: Person
    volumes: dict[str, float]
    scaled_head_ml: float  # the intracranial volume once aligned to the template


def measured_by_source(data: Path, person: Person) -> dict[str, float]:
    labels = read_scan(person.labels)
    voxel_ml = abs(np.linalg.det(labels.affine)) / 1000
    numbers = product_numbers(data, person.protocol)[labels.volume.astype(np.uint8)]
    volumes = _by_key(np.bincount(numbers.ravel(), minlength=NUMBERS) * voxel_ml)
    return volumes | {INTRACRANIAL: np.count_nonzero(labels.volume) * voxel_ml}


def measured_by_us(segmenter: Segmenter, person: Person) -> Surveyed:
    assert person.scan
    prepared = prepare(read_scan(person.scan))
    volumes = _by_key(outlines(segmenter, prepared)[0].millilitres)
    return Surveyed(person, volumes, volumes[INTRACRANIAL] * abs(np.linalg.det(prepared.to_mni)))


def _by_key(millilitres: Array) -> dict[str, float]:
    volumes = {structure.key: float(millilitres[structure.number]) for structure in STRUCTURES}
    brain = sum(volumes[s.key] for s in STRUCTURES if not s.tissue.fluid)
    return volumes | {BRAIN: brain, INTRACRANIAL: sum(volumes.values())}
