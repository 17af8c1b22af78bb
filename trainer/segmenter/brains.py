"""The training brains on disk: aligned and corrected as analysis does it, on their own voxels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ad_viewer.anatomy.network import HEAD_BOX
from ad_viewer.imaging.formats.assembly import oriented_scan
from ad_viewer.imaging.mni.tone import with_usual_contrast
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Array, Scan
from ad_viewer.runtime.files import atomic_path
from trainer.data.spoiling import uniform
from trainer.segmenter.people import Person, is_brain, targets
from trainer.segmenter.synthesis import atrophied, in_skull, painted

_PAINTINGS = 3


@dataclass(frozen=True, eq=False)
class Brain:
    """Versions of one person's image, each with its targets."""

    protocol: str
    to_mni: Array  # voxel index -> MNI
    images: Array  # (version, x, y, z) in half precision
    targets: Array


def load_brains(data: Path, people: list[Person], cache: Path) -> list[Brain]:
    """Each is made once. The tracings come last, since they borrow the others' skulls."""
    brains: list[Brain] = []
    for index, person in enumerate(sorted(people, key=lambda each: each.protocol == "traced")):
        path = cache / f"{person.name}.npz"
        if not path.exists():
            torch.manual_seed(index)
            made = _make(data, person, [b for b in brains if b.protocol != "traced"])
            with atomic_path(path) as scratch:
                np.savez(scratch, to_mni=made.to_mni, images=made.images, targets=made.targets)
        with np.load(path) as stored:
            brains.append(Brain(person.protocol, **stored))
    return brains


def _make(data: Path, person: Person, donors: list[Brain]) -> Brain:
    source = read_scan(person.labels)
    if person.scan:
        head = _corrected(read_scan(person.scan))
    else:
        head = _corrected(oriented_scan(painted(source.volume)[..., None], source.affine))
    box = head.box_around(HEAD_BOX)
    head, labels = head.cropped(box), np.ascontiguousarray(source.volume[box]).astype(np.uint8)
    i, j, k = np.indices(head.grid.shape, np.float32, sparse=True)
    a, b, c, d = head.affine[0]
    target = targets(data, person.protocol, labels, a * i + b * j + c * k + d > 0)
    versions = [(np.ascontiguousarray(head.values), target)]
    if person.protocol == "shapes":
        versions += [(painted(labels), target) for _ in range(_PAINTINGS - 1)]
    elif person.protocol == "traced":
        skulls = [_emptied(donors[int(uniform(0, len(donors)))], head) for _ in range(2)]
        first, second = (in_skull(versions[0][0], skull) for skull in skulls)
        versions += [(first, target), atrophied(second, target)]
    images, all_targets = zip(*versions, strict=True)
    return Brain(person.protocol, head.affine, np.array(images, np.float16), np.array(all_targets))


def _corrected(scan: Scan) -> Volume:
    prepared = prepare(scan)
    head = Volume(scan.volume, scan.affine).moved(prepared.to_mni)
    return Volume(with_usual_contrast(prepared.sample(head.grid), prepared.grey), head.affine)


def _emptied(donor: Brain, head: Volume) -> Array:
    """The donor's head on another's grid, with fluid in place of the brain."""
    image = donor.images[0].astype(np.float32)
    fluid = np.float32(uniform(0.15, 0.3))
    emptied = np.where(is_brain(donor.targets[0]), fluid, image)
    return Volume(emptied, donor.to_mni).on(head.grid, outside=0)
