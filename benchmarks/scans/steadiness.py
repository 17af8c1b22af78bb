"""How little the bundled ensemble depends on the scan. It writes docs/model-card.md's tables.

Usage: python -m benchmarks.scans.steadiness RUN OASIS_VOLUMES SHARED [CHECK...]

RUN is the output of `ad-viewer --train --recipe bundled`.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.files import SAMPLE_SCAN
from benchmarks.scans.bundled_run import Run, with_interval
from benchmarks.scans.variants import TITLES, at_2_mm, raw_heads, spoilings
from benchmarks.table import DOCS, replace_block
from trainer.bundle.model_card import table
from trainer.segmenter.people import read_people, read_rows


def spoiled(run: Run, oasis: Path, shared: Path) -> str:
    moves = defaultdict(list)
    for head in raw_heads(shared):
        found = {kind: run.normal(Path(head), scan) for kind, scan in spoilings(shared, head)}
        print(head, {kind: round(p, 2) for kind, p in found.items()}, file=sys.stderr)
        original = found.pop("original")
        for kind, normal in found.items():
            moves[TITLES[kind]].append(abs(normal - original))
    moves["All"] = [move for found in moves.values() for move in found]
    rows = []
    for kind, found in moves.items():
        scored = [move for move in found if np.isfinite(move)]
        figures = (f"{np.mean(scored):.3f}", f"{max(scored):.3f}") if scored else ("", "")
        rows.append((kind, f"{len(scored)} of {len(found)}", *figures))
    return table(("Spoiling", "Scored", "Mean change in P(CN)", "Largest"), rows)


def pairs(run: Run, oasis: Path, shared: Path) -> str:
    score = shared / "scans/score"
    raw, normal = sorted(score.glob("OAS1_*")), cache(run.normal)
    found = {
        "Raw head against the same person's training slices": [
            (path, oasis / f"{path.name[:13]}.nii.gz") for path in raw
        ],
        "Repeat scan minutes later": [
            (path, path.with_name(path.name.replace("raw2", "raw1")))
            for path in score.glob("*raw2*")
        ],
        "Whole head against stripped": [
            (score / "OAS1_0001_MR1_raw.mgz", shared / "scans/reference/OAS1_0001_MR1_brain.mgz"),
            (SAMPLE_SCAN, score / "t1_4d_singleton.nii.gz"),
        ],
    }
    changes = {name: [abs(normal(a) - normal(b)) for a, b in each] for name, each in found.items()}
    changes["1 mm against 2 mm"] = [
        abs(normal(path) - run.normal(path, at_2_mm(read_scan(path)))) for path in raw
    ]
    rows = [(name, str(len(x)), with_interval(x), f"{max(x):.3f}") for name, x in changes.items()]
    people = np.array([float(row["p_CN"]) for row in run.rows])
    apart = np.abs(people[:, None] - people)[np.triu_indices(len(people), 1)]
    rows.append(("Two different people, older cohort", str(len(apart)), f"{apart.mean():.3f}", ""))
    return table(("Comparison", "Pairs", "Mean change in P(CN)", "Largest"), rows)


def healthy(run: Run, oasis: Path, shared: Path) -> str:
    ixi = [p for p in read_people(shared / "anatomy") if p.protocol == "ixi" and p.held_out]
    younger = [row for row in read_rows(oasis / "labels.csv") if row["cohort"] == "younger"]
    groups = {
        "IXI, under 60": [(p.scan, p.age) for p in ixi if p.age < 60],
        "IXI, 60 and over": [(p.scan, p.age) for p in ixi if p.age >= 60],
        "OASIS, 50 to 59 (no hippocampal head level)": [
            (oasis / row["scan"], float(row["age"])) for row in younger if float(row["age"]) >= 50
        ],
    }
    rows, steepest = [], 0.0
    for name, people in groups.items():
        results = [(run.result(path), age) for path, age in people]
        alone = sum(result.label == "CN" for result, _ in results)
        aged = sum(replace(result, age=age).label == "CN" for result, age in results)
        rows.append((name, str(len(people)), str(alone), str(aged)))
        for result, _ in results:
            by_age = [replace(result, age=age).probabilities["CN"] for age in range(18, 106)]
            steepest = max(steepest, np.abs(np.diff(by_age)).max())
    heads = "Healthy adults", "People", "Called CN from the image", "With their age"
    note = f"At any age from 18 to 105, a year moves their P(CN) by at most {steepest:.3f}."
    return f"{table(heads, rows)}\n\n{note}"


CHECKS = {check.__name__: check for check in (spoiled, pairs, healthy)}

if __name__ == "__main__":
    folder, *places = map(Path, sys.argv[1:4])
    for name in sys.argv[4:] or CHECKS:
        print(text := CHECKS[name](Run(folder), *places), end="\n\n", flush=True)
        replace_block(DOCS / "model-card.md", name, text)
