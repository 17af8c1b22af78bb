"""How well scans are aligned, and how far they lie from the gate's limits. Prints Markdown.

    python -m benchmarks.scans.preparation SCANS OASIS

SCANS holds score/, ixi/ and reference/; OASIS holds the assembled OASIS-1 volumes.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from ad_viewer.imaging.mni.probes import probes
from ad_viewer.imaging.mni.template import sample_template
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import transform


def print_ranges(name: str, paths: list[Path]) -> None:
    values, grades = defaultdict(list), Counter()
    for path in paths:
        quality = prepare(read_scan(path)).quality
        grades[quality.grade] += 1
        for check in quality.checks:
            values[check.name].append(check.value)
    print(f"\n{name}: {dict(grades)}\n")
    for check, found in values.items():
        print(f"- {check}: {min(found):.2f} to {max(found):.2f}")


def print_correlations(scans: Path, oasis: Path) -> None:
    print("\n| Raw head | Coronal slab | All slices |\n|---|---|---|")
    for path in sorted(scans.glob("score/OAS1_*")):
        slices = read_scan(oasis / f"{path.name[:13]}.nii.gz")
        found = prepare(read_scan(path)).sample(slices.grid)
        inside = (slices.volume > 0) & (sample_template("mask", slices.grid) > 0.5)
        coronal, everywhere = (
            np.corrcoef(found[part][inside[part]], slices.volume[part][inside[part]])[0, 1]
            for part in (np.s_[:, 90:100], np.s_[:])
        )
        print(f"| {path.name} | {coronal:.2f} | {everywhere:.2f} |")


def print_reference(scans: Path) -> None:
    head = prepare(read_scan(scans / "score/OAS1_0001_MR1_raw.mgz")).to_mni
    brain = prepare(read_scan(scans / "reference/OAS1_0001_MR1_brain.mgz")).to_mni
    points = probes(3000).points
    apart = np.linalg.norm(transform(head @ np.linalg.inv(brain), points) - points, axis=1)
    print(f"\nA head and its stripped copy lie {apart.mean():.1f} mm apart.")


def main(scans: Path, oasis: Path) -> None:
    print_correlations(scans, oasis)
    print_reference(scans)
    print_ranges("Whole scans", [*scans.glob("score/*"), *scans.glob("ixi/*.gz")])
    print_ranges("OASIS slabs", list(oasis.glob("*.nii.gz")))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
