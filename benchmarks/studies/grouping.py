"""How far apart the grouping thresholds keep different people, and how grouping scales.

Usage: python -m benchmarks.studies.grouping OASIS_VOLUMES [--shared ../shared]
"""

import argparse
import csv
import time
import tracemalloc
from pathlib import Path

import numpy as np

from ad_viewer.imaging import fingerprints as prints
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from trainer.cohort.grouping import JOINING_CORRELATION, NEIGHBOUR_CORRELATION, assign_subjects
from trainer.cohort.labelling import CohortOptions, Entry, find_cohort
from trainer.cohort.matching import subject_in


def volumes(oasis: Path, shared: Path) -> None:
    heads = sorted((shared / "scans/score").glob("OAS1_*"))
    others = [*shared.glob("scans/ixi/*.nii.gz")]
    paths = [*sorted(oasis.glob("*.nii.gz")), *heads, *others]
    found = np.array([prints.fingerprint_scan(prepare(read_scan(path))) for path in paths])
    even, odd = np.split(2.0 * np.unpackbits(found, axis=1)[:, : prints.PERSON_BITS] - 1, 2, axis=1)
    likeness = np.sin((even @ even.T + abs(odd @ odd.T)) / prints.PERSON_BITS * np.pi / 2)
    who = np.array([subject_in(path.name) or path.name for path in paths])
    same, pair = who[:, None] == who, np.triu(np.ones(likeness.shape, bool), 1)
    raw = np.array([path in heads for path in paths])
    print(f"{len(paths)} volumes, thresholds {prints.PERSON_CORRELATION} and {JOINING_CORRELATION}")
    for title, chosen in (("repeat visits", ~raw), ("raw heads", raw)):
        values = likeness[same & pair & chosen]
        print(f"  {title}: {len(values)} pairs, {values.min():.2f} to {values.max():.2f}")
    apart = np.where(pair & ~same, likeness, -1)
    for a, b in zip(*np.unravel_index(np.argsort(-apart, axis=None)[:3], apart.shape), strict=True):
        print(f"  nearest different IDs: {who[a]} and {who[b]}, {apart[a, b]:.2f}")


def pictures(shared: Path) -> None:
    entries = find_cohort(shared / "oasis1/axial", None, CohortOptions(), 0).entries
    with (shared / "oasis1/axial_index.csv").open() as file:
        index = {row["file"]: (row["visit"], int(row["row"])) for row in csv.DictReader(file)}
    entries.sort(key=lambda entry: index[entry.name])
    sketches = np.array(
        [prints.sketch_picture(read_scan(e.source).volume[..., 0]) for e in entries]
    )
    own = sketches - sketches.mean(axis=0)
    even, odd = np.split(own / np.linalg.norm(own, axis=1, keepdims=True), 2, axis=1)
    likeness = even @ even.T + abs(odd @ odd.T)
    who = np.array([index[entry.name][0] for entry in entries])
    same = who[:, None] == who
    print(f"{len(entries)} pictures, threshold {NEIGHBOUR_CORRELATION}")
    print(f"  neighbouring slices: {np.diag(likeness, 1)[np.diag(same, 1)].min():.2f} or more")
    print(f"  different people: {likeness[~same].max():.2f} or less")
    time_grouping("  the real pictures", entries, sketches)
    random = np.random.default_rng(0).standard_normal((30_000, prints.COPY_BITS), np.float32)
    time_grouping(
        "  30,000 random sketches", [Entry("", str(i), "") for i in range(30_000)], random
    )


def time_grouping(title: str, entries: list[Entry], sketches: np.ndarray) -> None:
    found = np.array([prints.fingerprint_sketch(sketch) for sketch in sketches])
    tracemalloc.start()
    start = time.process_time()
    groups = len(set(assign_subjects(entries, found, sketches).subjects))
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"{title}: {groups} subjects, {seconds:.1f} s of processor time, {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oasis", type=Path)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    arguments = parser.parse_args()
    volumes(arguments.oasis, arguments.shared)
    pictures(arguments.shared)
