"""What the gate does with spoiled scans, and how steadily the rest are aligned. Prints Markdown.

    python -m benchmarks.scans.spoiled_scans SHARED [cases] [simulations]

`cases` are those of SHARED/cases/spoil_scan.py. `simulations` are other forms on other heads.
"""

import json
import runpy
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ad_viewer.analysis.visit import Visit
from ad_viewer.analysis.workup import work_up
from ad_viewer.imaging.mni.probes import probes
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import transform
from ad_viewer.imaging.scan import Array, Scan
from tests.imaging import simulate

# Raw and stripped, at 1 and 2 mm. The network for temporal lobes has seen none of them.
OTHER_HEADS = (
    "t1_4d_singleton.nii.gz",
    "coreg_highres_brain.nii.gz",
    "allineate_T1_head_2mm.nii.gz",
    "../ixi/IXI453-HH-2214_T1.nii.gz",
    "../ixi/IXI605-HH-2598_T1.nii.gz",
    "../../anatomy/traced/OAS1_0220_MR1.nii.gz",
)
LESIONS = {"dark": (0.2, 0), "grey": (0.62, 0.03), "bright": (1.3, 0.05), "mixed": (0.65, 0.3)}
PLACES = {"medial": (26, -16, -18), "lateral": (52, -22, -12)}
CUTS = {
    "from below": ((0, -10, -28), (0.1, 0.2, -1)),
    "at the side": ((54, -20, -10), (1, 0.1, -0.2)),
    "by defacing": ((0, -2, -16), (0, 1, 0), (0, 0, -1)),
}
Cases = Iterator[tuple[str, Scan]]


def shared_cases(shared: Path, path: Path, scan: Scan, to_mni: Array) -> Cases:
    script = runpy.run_path(str(shared / "cases/spoil_scan.py"))
    head = script["Head"](path, json.loads((shared / "cases/to_mni.json").read_text())[path.name])
    yield "small_head", simulate.resized(scan, 0.9)
    with TemporaryDirectory() as folder:  # through the reader, which mends blank slices
        for name, spoil in (script["SAME_BRAIN"] | script["DAMAGED"]).items():
            head.save(spoil(head), file := Path(folder, f"{name}.nii"))
            yield name, read_scan(file)


def simulations(shared: Path, path: Path, scan: Scan, to_mni: Array) -> Cases:
    random = np.random.default_rng(list(path.name.encode()))
    for power in (0.6, 1.8):
        yield "Gamma of 0.6 or 1.8", simulate.with_gamma(scan, power)
    for scale in (0.85, 1.15):
        yield "Head at 85% or 115%", simulate.resized(scan, scale)
    yield "Noisy air, with an offset", simulate.with_noisy_air(scan, -0.5)
    yield "Standardised in a mask", simulate.standardised(scan, random.choice([-9, 0, 4]))
    yield "Fluid zeroed", simulate.without_fluid(scan)
    yield "Vertex cut at a slant", simulate.cut(scan, to_mni, (0, -20, 62), (0.2, -0.3, 1))
    for mm in (0.8, 1.5):
        yield f"Blur of {mm} mm", simulate.blurred(scan, mm)
    yield "Slices of 4 mm", simulate.thickened(scan, 4, random.integers(3))
    for mm in (2, 4, 8):
        way, when = random.normal(size=3), (random.integers(3), random.uniform(-0.12, 0.12))
        yield f"A move of {mm} mm", simulate.jerked(scan, mm * way / np.linalg.norm(way), *when)
    yield "Moves of 4 mm throughout", simulate.moving(scan, 1.7, random.integers(99))
    for radius in (9, 13):
        for name, (brightness, mottle) in LESIONS.items():
            centre = random.choice(list(PLACES.values())) * [random.choice([-1, 1]), 1, 1]
            lesion = simulate.with_lesion(scan, to_mni, radius, brightness, centre, mottle)
            yield f"Lesion {2 * radius} mm across, {name}", lesion
    for name, where in CUTS.items():
        yield f"Cut {name}", simulate.cut(scan, to_mni, *where)


def drift(original: Scan, to_mni: Array, scan: Scan, visit: Visit) -> tuple[float, float]:
    """The farthest that a point of the brain moved, in mm, and the most that a scale did, in %."""
    change = visit.to_mni @ scan.affine @ np.linalg.inv(to_mni @ original.affine)
    points = probes(700).points
    farthest = np.linalg.norm(transform(change, points) - points, axis=1).max()
    return farthest, 100 * np.abs(np.diag(change)[:3] - 1).max()


def print_table(shared: Path, paths: list[Path], cases: Callable[..., Cases]) -> None:
    drifts, reasons, refused = defaultdict(list), defaultdict(Counter), Counter()
    for path in paths:
        original = read_scan(path)
        to_mni = work_up(path.name, original).visit.to_mni
        for name, scan in cases(shared, path, original, to_mni):
            visit = work_up(name, scan).visit
            counts = reasons[name]
            if visit.refusal:
                checks = visit.quality.checks if visit.quality else ()
                counts[next((check.name for check in checks if check.grade == "C"), "Other")] += 1
                refused[path.name] += 1
            else:
                drifts[name].append(drift(original, to_mni, scan, visit))
    print("\n| Case | Passed | Refused for | Pose, mm: median, worst | Scale, %: median, worst |")
    print("|---|---|---|---|---|")
    for name, counts in reasons.items():
        why = ", ".join(f"{check} ({count})" for check, count in counts.items())
        moved = [f"{np.median(x):.1f}, {max(x):.1f}" for x in zip(*drifts[name], strict=True)]
        scored = len(drifts[name])
        row = [name, f"{scored} of {scored + counts.total()}", why, *(moved or ["", ""])]
        print(f"| {' | '.join(row)} |")
    print(f"\nRefused, by head: {dict(refused)}", flush=True)


def main(shared: Path, parts: list[str]) -> None:
    heads = shared / "scans/score"
    if "cases" in parts:
        names = json.loads((shared / "cases/to_mni.json").read_text())
        print_table(shared, [heads / name for name in names], shared_cases)
    if "simulations" in parts:
        print_table(shared, [(heads / name).resolve() for name in OTHER_HEADS], simulations)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["cases", "simulations"])
