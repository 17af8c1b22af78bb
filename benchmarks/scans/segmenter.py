"""Measure the segmenter on people it never saw, and write docs/volumes.md's tables.

Usage: python -m benchmarks.scans.segmenter SHARED [CHECK...] [--pictures FOLDER]

SHARED holds anatomy/, cases/ and scans/. `--pictures` draws the outlines of scans/score/.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from ad_viewer.analysis.drawing.palette import OUTLINE_COLOURS
from ad_viewer.analysis.workup import work_up
from ad_viewer.anatomy.network import HEAD_BOX
from ad_viewer.anatomy.norms import bundled_norms
from ad_viewer.anatomy.standings import Reference, standings
from ad_viewer.anatomy.structures import BY_KEY, BY_NUMBER, SIDES, TISSUES
from ad_viewer.anatomy.volumes import BRAIN, INTRACRANIAL, Anatomy
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Grid, Scan
from ad_viewer.runtime.files import SAMPLE_SCAN
from benchmarks.scans.variants import SMALL, TITLES, at_2_mm, raw_heads, spoilings
from benchmarks.table import DOCS, replace_block
from trainer.bundle.model_card import table
from trainer.segmenter.norm_fitting import TABLE_FROM, levelled, table_norms
from trainer.segmenter.people import product_numbers, read_people
from trainer.segmenter.survey import measured_by_source

HIPPOCAMPI = [f"hippocampus_{side}" for side in SIDES]
NORM_FOLDS = 5


def anatomy_of(scan: Scan) -> Anatomy:
    return work_up("", scan).measure().anatomy or Anatomy()


@cache
def measured(path: Path) -> Anatomy:
    return anatomy_of(read_scan(path))


def changes(first: Anatomy, second: Anatomy, keys: list[str], scale: float = 1) -> np.ndarray:
    """In percent; NaN where either has no volume."""
    a, b = (np.array([one.volumes.get(key, np.nan) for key in keys]) for one in (first, second))
    return 100 * (b / scale / a - 1)


def stripped(path: Path) -> Scan:
    """Along our own outline of the brain, with a margin of about 2 mm."""
    scan = read_scan(path)
    brain = ndimage.binary_dilation(measured(path).labels.on(scan.grid) > 1, iterations=2)
    return replace(scan, voxels=scan.voxels * ndimage.binary_fill_holes(brain)[..., None])


def dice(shared: Path) -> str:
    data = shared / "anatomy"
    people = [p for p in read_people(data) if p.held_out and p.protocol == "traced"]
    scores = defaultdict(lambda: defaultdict(list))
    for person in people:
        source = read_scan(person.labels)
        traced = product_numbers(data, "traced")[source.volume.astype(np.uint8)]
        ours = measured(person.scan).labels.on(source.grid)
        both, sizes = np.bincount(ours[ours == traced]), np.bincount(np.append(ours, traced))
        for number, structure in BY_NUMBER.items():
            scores[structure.tissue][person.subject].append(2 * both[number] / sizes[number])
    by_person = {t: [np.mean(x) for x in scores[t].values()] for t in TISSUES[2:]}
    rows = [(t.title, f"{np.mean(x):.3f}", f"{min(x):.2f}") for t, x in by_person.items()]
    count = len({person.subject for person in people})
    return table((f"Dice, {count} people ({len(people)} scans)", "Mean", "Lowest person"), rows)


def repeats(shared: Path) -> str:
    traced, score = shared / "anatomy/traced", shared / "scans/score"
    rescans = [(p.with_name(p.name.replace("MR2", "MR1")), p) for p in traced.glob("*MR2.nii.gz")]
    rescans += [tuple(sorted(score.glob(f"OAS1_{n}_*"))) for n in ("0019", "0179")]
    fine = [SAMPLE_SCAN, score / "OAS1_0001_MR1_raw.mgz", *sorted(score.glob("OAS1_*raw1*"))]
    by_freesurfer = measured(shared / "scans/reference/OAS1_0001_MR1_brain.mgz")
    pairs = {
        "Rescans": [tuple(map(measured, pair)) for pair in rescans],
        "1 mm against 2 mm": [(measured(p), anatomy_of(at_2_mm(read_scan(p)))) for p in fine],
        "Raw against stripped": [(measured(fine[1]), by_freesurfer)]
        + [(measured(p), anatomy_of(stripped(p))) for p in fine],
    }
    rows = []
    for name, found in pairs.items():
        cells = []
        for keys in (HIPPOCAMPI, [BRAIN], [INTRACRANIAL]):
            moved = np.abs([changes(*pair, keys) for pair in found])
            cells.append(f"{moved.mean():.1f}% ({moved.max():.1f}%)")
        rows.append((name, str(len(found)), *cells))
    return table(("Mean difference (largest)", "Pairs", "Hippocampus", "Brain", "Head size"), rows)


def spoiled(shared: Path) -> str:
    moved = defaultdict(list)
    for head in (name for name in raw_heads(shared) if "raw2" not in name):
        found = {kind: anatomy_of(scan) for kind, scan in spoilings(shared, head)}
        original = found.pop("original")
        for kind, anatomy in found.items():
            scale = SMALL**3 if kind == "small_head" else 1
            moved[kind].append(changes(original, anatomy, [*HIPPOCAMPI, BRAIN], scale))
    rows = []
    for kind, found in moved.items():
        hippocampi, brain = np.hsplit(np.array(found), [2])
        given = np.isfinite(hippocampi).all(axis=1)
        rows.append(
            (TITLES[kind], f"{given.sum()} of {len(given)}", _span(hippocampi), _span(brain))
        )
    return table(("Spoiling", "Heads with volumes", "Hippocampus", "Brain"), rows)


def _span(percents: np.ndarray) -> str:
    known = percents[np.isfinite(percents)]
    return f"{known.min():+.1f}% to {known.max():+.1f}%" if known.size else ""


def percentiles(shared: Path) -> str:
    """Each person is placed by norms that were levelled without them."""
    data = shared / "anatomy"
    people = read_people(data)
    ixi = [person for person in people if person.protocol == "ixi"]
    curves = table_norms(data, [(person, measured_by_source(data, person)) for person in ixi])
    adults = [(p, measured(p.scan).volumes) for p in ixi if p.held_out and p.age >= TABLE_FROM]
    found = defaultdict(list)
    for fold in range(NORM_FOLDS):
        others = [each for index, each in enumerate(adults) if index % NORM_FOLDS != fold]
        for key, norm in levelled(curves, others).items():
            for person, volumes in adults[fold::NORM_FOLDS]:
                reference = Reference((norm,), person.sex, volumes[INTRACRANIAL])
                found[key].append(reference.percentile(volumes[key], person.age))
    # The shipped norms, on another scanner. These people taught the outlines, but not the norms.
    traced = [p for p in people if p.protocol == "traced" and p.name.endswith("MR1")]
    elsewhere = [
        {s.key: s.percentile for s in standings(measured(p.scan), p.age, p.sex, True)}
        for p in traced
    ]
    rows = []
    for key in bundled_norms().curves:
        values = np.array(found[key])
        there = np.nanmedian(np.array([each[key] for each in elsewhere], float))
        outside = np.mean((values < 5) | (values > 95))
        rows.append((key, f"{np.median(values):.0f}", f"{outside:.0%}", f"{there:.0f}"))
    heads = f"IXI, {len(adults)} adults over 40: median", "Outside 5 to 95"
    return table(("Volume", *heads, f"OASIS, {len(traced)} stripped brains: median"), rows)


def atrophy(shared: Path) -> str:
    rows = []
    for path in sorted((shared / "scans/score").glob("OAS1_0179*")):
        workup = work_up("", read_scan(path))
        anatomy, prepared = workup.measure().anatomy, workup.prepared
        values = prepared.sample(HEAD_BOX)
        fluid = np.median(values[anatomy.labels.labels == BY_KEY["lateral_ventricle_left"].number])
        for key in HIPPOCAMPI:
            inside = values[anatomy.labels.labels == BY_KEY[key].number]
            share = np.mean(inside < (fluid + prepared.grey) / 2)
            rows.append((f"{path.name[:18]}, {key}", f"{anatomy.volumes[key]:.2f}", f"{share:.1%}"))
    return table(("FreeSurfer gives 2.1 mL each", "mL", "Voxels nearer fluid than grey"), rows)


def draw(path: Path, folder: Path) -> None:
    scan = read_scan(path)
    labels = measured(path).labels
    box = Grid(tuple(2 * side for side in HEAD_BOX.shape), labels.affine @ np.diag([0.5] * 3 + [1]))
    figure = Figure((20, 5), facecolor="black")
    cuts = ((1, 180), (1, 160), (0, 92), (2, 116), (2, 174))
    for axes, (axis, index) in zip(figure.subplots(1, len(cuts)), cuts, strict=True):
        shift = np.eye(4)
        shift[axis, 3] = index
        shape = tuple(1 if each == axis else side for each, side in enumerate(box.shape))
        plane = Grid(shape, box.affine @ shift)
        image = Volume(scan.volume, scan.affine).on(plane, outside=0).squeeze().T
        found = labels.on(plane).squeeze().T
        axes.imshow(image, "gray", origin="lower", vmax=1.2 * np.percentile(image[found > 1], 95))
        for number in np.unique(found[found > 0]):
            if (tissue := BY_NUMBER[number].tissue).key != "white_matter":
                axes.contour(
                    found == number, [0.5], colors=OUTLINE_COLOURS[tissue.key], linewidths=0.6
                )
        axes.set_axis_off()
    figure.subplots_adjust(0, 0, 1, 1, 0, 0)
    figure.savefig(folder / f"{path.name.split('.')[0]}.png", dpi=90)


CHECKS = {check.__name__: check for check in (dice, repeats, spoiled, percentiles, atrophy)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("checks", nargs="*", metavar="|".join(CHECKS))
    parser.add_argument("--pictures", type=Path)
    arguments = parser.parse_args()
    for name in arguments.checks or CHECKS:
        print(text := CHECKS[name](arguments.shared), end="\n\n", flush=True)
        replace_block(DOCS / "volumes.md", name, text)
    for file in sorted((arguments.shared / "scans/score").iterdir()) if arguments.pictures else ():
        draw(file, arguments.pictures)
