"""Train the segmenter and fit its norms. The same command resumes where it stopped.

Usage: python -m trainer.segmenter LABELLED_BRAINS OUT

OUT/segmenter is then what ships as resources/segmenter. Each network trains in its own process.
"""

import argparse
from pathlib import Path

import numpy as np
from safetensors.torch import save
from torch import Tensor

from ad_viewer.anatomy.norms import NORMS, Norms
from ad_viewer.anatomy.segmenter import WEIGHTS, Segmenter
from ad_viewer.runtime.files import atomic_path, write_text
from ad_viewer.runtime.pool import TaskFailure, open_pool
from trainer.segmenter.brains import load_brains
from trainer.segmenter.norm_fitting import TABLE_FROM, levelled, table_norms
from trainer.segmenter.people import read_people
from trainer.segmenter.survey import measured_by_source, measured_by_us
from trainer.segmenter.training import COURSES, Lesson, trained_weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with people.csv and structures.csv")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    data, out = arguments.data.absolute(), arguments.out.absolute()
    people = read_people(data)
    load_brains(data, [person for person in people if not person.held_out], out / "brains")

    weights: dict[str, Tensor] = {}
    with open_pool(len(COURSES)) as pool:
        for _, found in pool.run(trained_weights, [Lesson(name, data, out) for name in COURSES]):
            if isinstance(found, TaskFailure):
                raise SystemExit(found.trace or found.reason)
            weights |= found
    with atomic_path(out / "segmenter" / WEIGHTS) as scratch:
        scratch.write_bytes(save(weights))

    ixi = [person for person in people if person.protocol == "ixi"]
    curves = table_norms(data, [(person, measured_by_source(data, person)) for person in ixi])
    segmenter = Segmenter(out / "segmenter")
    adults = [measured_by_us(segmenter, p) for p in ixi if p.held_out and p.age >= TABLE_FROM]
    norms = Norms(
        curves=levelled(curves, [(each.person, each.volumes) for each in adults]),
        template_intracranial=round(np.median([each.scaled_head_ml for each in adults]), 1),
    )
    write_text(out / "segmenter" / NORMS, norms.model_dump_json() + "\n")


if __name__ == "__main__":
    main()
