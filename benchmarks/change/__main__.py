"""How well change between two visits is measured. It writes the tables of docs/change.md.

    python -m benchmarks.change SHARED [rescans] [noise] [hippocampus] [brain] [forms] [strangers]

It takes about ten minutes.
"""

import argparse
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import stats

from ad_viewer.analysis.visits.change import Change
from ad_viewer.analysis.visits.comparing import compare_visits
from ad_viewer.analysis.workup import Workup
from ad_viewer.anatomy.change.head import head_of
from ad_viewer.anatomy.change.recognising import SAME_PERSON, match
from ad_viewer.anatomy.structures import BY_KEY, SIDES
from ad_viewer.imaging.readers import read_scan
from benchmarks.change import losses
from benchmarks.change.forms import forms, noisier
from benchmarks.change.pairs import RAW, TRACED, measured, rescans_of, second_labels
from benchmarks.table import DOCS, replace_block
from trainer.bundle.model_card import table

PEOPLE = TRACED + RAW
HIPPOCAMPI = [f"hippocampus_{side}" for side in SIDES]


def of_earlier(change: Change, key: str) -> float:
    """In percent of the earlier volume, as the simulations count."""
    percent = change.volumes[key].percent
    return percent / (1 - percent / 200)


def likeness(first: Workup, second: Workup) -> float:
    heads = (head_of(each.prepared, each.visit.anatomy.labels, 1) for each in (first, second))
    return match(tuple(heads)).likeness


def rescans(shared: Path) -> str:
    percents, millilitres, beyond, swaps, tinted = defaultdict(list), defaultdict(list), [], [], []
    for person in PEOPLE:
        first, second = rescans_of(shared, person)
        change, swapped = compare_visits(first, second), compare_visits(second, first)
        for key, row in change.volumes.items():
            percents[row.title].append(row.percent)
            if row.fluid:
                millilitres[row.title].append(row.percent * first.visit.anatomy.volumes[key] / 100)
            beyond.append(row.beyond_noise)
            swaps.append(abs(row.percent + swapped.volumes[key].percent))
        voxel_ml = abs(np.linalg.det(change.loss.affine)) / 1000
        tinted.append(np.count_nonzero(change.loss.percent < -2) * voxel_ml)

    def band(title: str) -> str:
        values = millilitres.get(title, percents[title])
        width = stats.t.ppf(0.975, len(values)) * np.sqrt(np.mean(np.square(values)))
        return f"{width:.2f} mL" if title in millilitres else f"{width:.1f}%"

    rows = [
        [title, f"{np.abs(found).mean():.2f}%", f"{np.abs(found).max():.2f}%", band(title)]
        for title, found in percents.items()
    ]
    return (
        table(["Structure", "Mean absolute change", "Largest", "95% limit"], rows)
        + f"\n\n{sum(beyond)} of {len(beyond)} changes lie beyond their band. Swapping the visits "
        f"gives the opposite change to within {max(swaps):.3f} points. The map shows a loss of "
        f"over 2% in {min(tinted):.0f} to {max(tinted):.0f} mL of a brain."
    )


def noise(shared: Path) -> str:
    """Whether the band keeps its promise as images get noisier. Both scans get their own noise."""
    random, rows = np.random.default_rng(1), []

    def row(title: str, changes: list[Change]) -> None:
        own = [change.volumes[key] for change in changes for key in HIPPOCAMPI]
        every = [each for change in changes for each in change.volumes.values()]
        spread = np.sqrt(np.mean([each.percent**2 for each in own]))
        ends = (f"{end(each.noise for each in own):.1f}" for end in (min, max))
        bands = " to ".join(dict.fromkeys(ends)) + "%"
        beyond = (f"{sum(x.beyond_noise for x in some)} of {len(some)}" for some in (own, every))
        rows.append([title, f"{spread:.2f}%", bands, *beyond])

    for person in RAW:
        row(f"{person}, as scanned", [compare_visits(*rescans_of(shared, person))])
    pairs = [rescans_of(shared, person) for person in TRACED]
    row("The stripped pairs", [compare_visits(*pair) for pair in pairs])
    for share in (0.07, 0.11):
        copies = ([measured(noisier(each, share, random)) for each in pair] for pair in 4 * pairs)
        row(f"With {share:.0%} more noise", [compare_visits(*pair) for pair in copies])
    heads = ["Hippocampus, root mean square", "Its band", "Beyond it", "Any structure beyond"]
    return table(["Pairs", *heads], rows)


def hippocampus(shared: Path) -> str:
    """Every pair, shape and size. The side and the simulation's interpolation take turns."""
    shapes = (losses.gaussian, losses.radial, losses.surface, losses.into_fluid)
    errors, others, missed, added = defaultdict(list), [], defaultdict(int), []
    for p, person in enumerate(PEOPLE):
        (first, second), labels = rescans_of(shared, person), second_labels(shared, person)
        plain = compare_visits(first, second)
        for s, shape in enumerate(shapes):
            for n, size in enumerate((2, 5, 10)):
                key, other = np.roll(HIPPOCAMPI, p + s + n)
                order = 1 if (p + s // 2) % 2 else 3
                numbers = [BY_KEY[key].number]
                scan, truth = losses.changed(second.scan, labels, numbers, shape, -size, order)
                change = compare_visits(first, measured(scan))
                error = of_earlier(change, key) - truth(numbers)
                errors[shape.__name__, size].append(error)
                added.append(abs(error - of_earlier(plain, key) * (1 - size / 100)))
                others.append(abs(of_earlier(change, other) - truth([BY_KEY[other].number])))
                missed[f"{key.removeprefix('hippocampus_')} of {person}"] += abs(error) > 1.5
                print(person, key, shape.__name__, size, order, f"{error:+.2f}", file=sys.stderr)

    def cell(found: list[float], size: int) -> str:
        within = np.count_nonzero(np.abs(found) <= 1.5)
        return f"{size - np.mean(found):.1f}%; {within} of {len(found)}"

    rows = [
        [shape.__doc__.rstrip("."), *(cell(errors[shape.__name__, n], n) for n in (2, 5, 10))]
        for shape in shapes
    ]
    every = np.abs(np.concatenate(list(errors.values())))
    where = ", ".join(f"{count} on the {name}" for name, count in missed.items() if count)
    return (
        table(["Shape of the loss", "2% lost", "5% lost", "10% lost"], rows)
        + f"\n\nThe mean absolute error is {every.mean():.2f} points, and the largest "
        f"{every.max():.1f}. Errors over 1.5 points: {where or 'none'}. The other hippocampus errs "
        f"by {np.mean(others):.2f} points on average, and {max(others):.1f} at most. Without "
        f"the change that each plain pair already shows, the errors are {np.mean(added):.2f} on "
        f"average, and {max(added):.1f} at most."
    )


def brain(shared: Path) -> str:
    cases = [
        ("Whole brain, scaled inside the skull", "brain", losses.within_skull, -2),
        ("Whole brain, into the sulci and ventricles", "brain", losses.into_fluid, -2),
        ("Left temporal cortex, into its sulci", "temporal_cortex_left", losses.into_fluid, -5),
        ("Left lateral ventricle, by its wall", "lateral_ventricle_left", losses.surface, 15),
    ]
    found = defaultdict(list)
    for person in PEOPLE:
        (first, second), labels = rescans_of(shared, person), second_labels(shared, person)
        for title, key, shape, percent in cases:
            numbers = losses.TISSUE if key == "brain" else [BY_KEY[key].number]
            scan, _ = losses.changed(second.scan, labels, numbers, shape, percent)
            found[title].append(of_earlier(compare_visits(first, measured(scan)), key))
    rows = [
        [title, f"{percent:+}%", ", ".join(f"{each:+.1f}" for each in found[title])]
        for title, _, _, percent in cases
    ]
    return table(["Simulated change", "True", "Found in the five pairs"], rows)


def other_forms(shared: Path) -> str:
    """The second scan of each raw pair in another form, against what the plain pair gives."""
    cells = defaultdict(lambda: defaultdict(list))
    for person in RAW:
        first, second = rescans_of(shared, person)
        plain = compare_visits(first, second)
        for title, scan in forms(shared, person):
            other = measured(scan)
            change = compare_visits(first, other)
            print(person, title, change.reason or "", *change.notes, file=sys.stderr)
            row = cells[title]
            if not other.visit.refusal:
                row["likeness"].append(likeness(first, other))
            for key in {"brain", *HIPPOCAMPI} & change.volumes.keys():
                moved = change.volumes[key].percent - plain.volumes[key].percent
                row[key.split("_")[0]].append((abs(moved), change.volumes[key].noise))
            print("   ", dict(row), file=sys.stderr)

    def worst(found: list[tuple[float, float]]) -> str:
        return "{:.1f} ({:.1f})".format(*max(found)) if found else "withheld"

    rows = [
        [title, f"{min(row['likeness']):.2f}", worst(row["brain"]), worst(row["hippocampus"])]
        for title, row in cells.items()
        if row["likeness"]
    ]
    return table(["The later scan is", "Likeness", "Brain", "Hippocampus"], rows)


def strangers(shared: Path) -> str:
    """Pairs from one scanner are the most alike, so each group is compared within itself."""
    groups = [
        sorted((shared / "anatomy/traced").glob("*_MR1.nii.gz"))[:8],
        sorted((shared / "scans/ixi").glob("*.nii.gz"))[:8],
        sorted((shared / "scans/score").glob("OAS1_*_raw[.1]*")),
    ]
    found = []
    for group in groups:
        heads = [each for path in group if not (each := measured(read_scan(path))).visit.refusal]
        found += [likeness(*pair) for pair in combinations(heads, 2)]
    same = [likeness(*rescans_of(shared, person)) for person in PEOPLE]
    wasted = []
    for person in RAW:
        (first, second), labels = rescans_of(shared, person), second_labels(shared, person)
        scan, _ = losses.changed(second.scan, labels, losses.TISSUE, losses.into_fluid, -15)
        wasted.append(likeness(first, measured(scan)))
    return (
        f"{len(found)} pairs of different people, each pair from one scanner, have a likeness of "
        f"{min(found):.2f} to {max(found):.2f}. The rescans have {min(same):.2f} or more, and "
        f"{min(wasted):.2f} after a simulated loss of 15% of the brain. Under {SAME_PERSON} a pair "
        "is refused."
    )


CHECKS = {
    "rescans": rescans,
    "noise": noise,
    "hippocampus": hippocampus,
    "brain": brain,
    "forms": other_forms,
    "strangers": strangers,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("checks", nargs="*", help=f"of {', '.join(CHECKS)}")
    parser.add_argument("--dry", action="store_true", help="print, and leave the docs alone")
    arguments = parser.parse_args()
    for name in arguments.checks or CHECKS:
        text = CHECKS[name](arguments.shared.resolve())
        print(f"{name}\n\n{text}\n", flush=True)
        if not arguments.dry:
            replace_block(DOCS / "change.md", name, text)


if __name__ == "__main__":
    main()
