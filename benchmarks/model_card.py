"""Measure the bundled ensemble's steadiness and heatmaps, and write docs/model-card.md's tables.

Usage: python benchmarks/model_card.py RUN OASIS_VOLUMES SCANS

RUN is the output of `ad-viewer --train --recipe bundled`. People of the older cohort are always
scored by the fold networks that did not see them.
"""

import copy
import csv
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from scipy import stats
from table import DOCS, replace_block
from torch import Tensor
from torch.nn import functional

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Scan
from ad_viewer.imaging.slicing.tiles import cut_tiles
from ad_viewer.models.ensemble import Ensemble
from ad_viewer.runtime.files import SAMPLE_SCAN
from trainer.bundle.model_card import table

MASKED_SHARE = 0.1
HEATMAP_PEOPLE = 40


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Run:
    def __init__(self, folder: Path) -> None:
        self.rows = rows_of(folder / "predictions.csv")
        self._folds = {row["subject"]: folder / "folds" / row["fold"] for row in self.rows}
        self._final = folder / "model"
        self._load = cache(Analyzer)

    def analyzer(self, name: str) -> Analyzer:
        return self._load(self._folds.get(name[: len("OAS1_0000")], self._final))

    def normal(self, path: Path, scan: Scan | None = None) -> float:
        """P(CN), from the image alone."""
        return self.analyzer(path.name).analyze(path, scan=scan).probabilities["CN"]


def with_interval(values: Sequence[float], digits: int = 3) -> str:
    text = f"{np.mean(values):.{digits}f}"
    if len(values) < 5:
        return text
    low, high = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    return f"{text} ({low:.{digits}f} to {high:.{digits}f})"


def at_2_mm(path: Path) -> Scan:
    scan = read_scan(path)
    coarse = Volume(scan.volume, scan.affine).reduced(2)
    return replace(scan, voxels=coarse.values[..., None], affine=coarse.affine)


def steadiness(run: Run, oasis: Path, scans: Path) -> str:
    score = scans / "score"
    raw = sorted(score.glob("OAS1_*"))
    fine = [
        p for p in [SAMPLE_SCAN, *sorted(score.iterdir())] if read_scan(p).grid.spacing.max() < 1.5
    ]
    normal = cache(run.normal)
    pairs = {
        "Raw head against the same person's training slices": [
            (path, oasis / f"{path.name[:13]}.nii.gz") for path in raw
        ],
        "Repeat scan minutes later, age 89": [tuple(score.glob("OAS1_0019_*"))],
        "Repeat visit, younger cohort": [
            (path, path.with_name(path.name.replace("MR2", "MR1")))
            for path in sorted(oasis.glob("*MR2*"))
        ],
        "Whole head against stripped": [
            (score / "OAS1_0001_MR1_raw.mgz", scans / "reference/OAS1_0001_MR1_brain.mgz"),
            (SAMPLE_SCAN, score / "t1_4d_singleton.nii.gz"),
        ],
    }
    changes = {
        name: [abs(normal(a) - normal(b)) for a, b in found] for name, found in pairs.items()
    }
    changes["1 mm against 2 mm"] = [abs(normal(p) - run.normal(p, at_2_mm(p))) for p in fine]
    rows = [(name, str(len(x)), with_interval(x), f"{max(x):.3f}") for name, x in changes.items()]
    people = np.array([float(row["p_CN"]) for row in run.rows])
    apart = np.abs(people[:, None] - people)[np.triu_indices(len(people), 1)]
    rows.append(("Two different people, older cohort", str(len(apart)), f"{apart.mean():.3f}", ""))
    return table(("Comparison", "Pairs", "Mean change in P(CN)", "Largest"), rows)


def healthy(run: Run, oasis: Path, scans: Path) -> str:
    ixi = [(float(r["age"]), scans / "ixi" / r["scan"]) for r in rows_of(scans / "ixi/ages.csv")]
    younger = [r for r in rows_of(oasis / "labels.csv") if r["cohort"] == "younger"]
    groups = {
        "IXI, under 60": [path for age, path in ixi if age < 60],
        "IXI, 60 and over": [path for age, path in ixi if age >= 60],
        "OASIS, 50 to 59 (no hippocampal head level)": [
            oasis / row["scan"] for row in younger if float(row["age"]) >= 50
        ],
    }
    rows = []
    for name, paths in groups.items():
        found = np.array([run.normal(path) for path in paths])
        rows.append((name, f"{(found >= 0.5).sum()} of {len(found)}", f"{found.min():.2f}"))
    return table(("Healthy adults", "Called CN", "Lowest P(CN)"), rows)


def percentiles(run: Run, scans: Path) -> str:
    """How the anatomical percentiles travel: to another scanner, and to coarser voxels."""

    def of(path: Path, age: float, scan: Scan | None = None) -> np.ndarray:
        found = run.analyzer("").analyze(path, age=age, scan=scan).standings
        return np.array([each.percentile for each in found], float).reshape(2, 2)  # measure, side

    ixi = [of(scans / "ixi" / r["scan"], float(r["age"])) for r in rows_of(scans / "ixi/ages.csv")]
    shifts = [of(p, 80, at_2_mm(p)) - of(p, 80) for p in sorted(scans.glob("score/OAS1_*"))]
    figures = {
        "Median percentile of healthy IXI adults (2 mm, 3 T); 50 would be ideal": ixi,
        "Median change of a raw OASIS head's percentile, from 1 mm to 2 mm": shifts,
    }
    rows = [(k, *(f"{x:.0f}" for x in np.nanmedian(v, axis=(0, 2)))) for k, v in figures.items()]
    return table(("Check", "Medial temporal atrophy", "Lateral ventricle"), rows)


def heat(ensemble: Ensemble, weights: np.ndarray, view: str, tiles: Tensor) -> tuple[float, Tensor]:
    """The fused log-odds of AD against CN, and the fused AD heatmap at the tiles' size."""
    logits, cams = ensemble.run(view, tiles.numpy())
    maps = [
        weight * functional.interpolate(torch.tensor(cam[:, -1:]), tiles.shape[1:], mode="bilinear")
        for weight, cam in zip(weights, cams, strict=True)
    ]
    return float((logits[..., -1] - logits[..., 0]).mean(axis=0) @ weights), sum(maps)[:, 0]


def scrambled(ensemble: Ensemble) -> Ensemble:
    """Every filter's and head's weights shuffled among themselves."""
    other = copy.deepcopy(ensemble)
    for weight in (p for member in other.members for p in member.parameters() if p.ndim > 1):
        weight.copy_(weight.flatten()[torch.randperm(weight.numel())].view(weight.shape))
    return other


def heatmap_trials(run: Run, oasis: Path) -> Iterator[tuple[float, float, float]]:
    """For people called impaired: the fall in log-odds when the hottest tenth of each tile, or
    the same shapes moved at random, is replaced by the mean tile; and the map's rank
    correlation with that of scrambled networks."""
    torch.manual_seed(0)
    names = [row["scan"] for row in run.rows if float(row["p_CN"]) < 0.5][:HEATMAP_PEOPLE]
    controls = [row["scan"] for row in run.rows if row["label"] == "CN"][:HEATMAP_PEOPLE]
    view = run.analyzer("").manifest.slicing.views[0]

    def tiles_of(name: str) -> Tensor:
        slices = run.analyzer(name).open(name, read_scan(oasis / name)).slices
        assert slices
        return torch.tensor(np.array([x for _, x in cut_tiles(slices, view, slices.covered)]))

    typical = torch.stack([tiles_of(name) for name in controls]).mean(dim=0)
    for name in names:
        analyzer, tiles = run.analyzer(name), tiles_of(name)
        ensemble, weights = analyzer.ensemble, analyzer.manifest.fusion.heat_weights
        before, maps = heat(ensemble, weights, view.name, tiles)
        hot = maps > maps.flatten(1).quantile(1 - MASKED_SHARE, dim=1)[:, None, None]
        moved = torch.stack(
            [m.roll(torch.randint(view.pixels, (2,)).tolist(), (0, 1)) for m in hot]
        )
        hottest, chance = (
            before - heat(ensemble, weights, view.name, torch.where(mask, typical, tiles))[0]
            for mask in (hot, moved)
        )
        noise = heat(scrambled(ensemble), weights, view.name, tiles)[1].nan_to_num()
        likeness = stats.spearmanr(maps.flatten(), noise.flatten()).statistic if noise.std() else 0
        yield hottest, chance, likeness


def heatmaps(run: Run, oasis: Path) -> str:
    trials = np.array(list(heatmap_trials(run, oasis)))
    titles = (
        "Fall in log-odds of AD, hottest tenth replaced by the mean CN slice",
        "The same, with those shapes moved at random",
        "Rank correlation with the map of networks with shuffled weights",
    )
    rows = [(title, with_interval(x, 2)) for title, x in zip(titles, trials.T, strict=True)]
    return table((f"Check, on {len(trials)} people called impaired", "Mean"), rows)


def main(folder: Path, oasis: Path, scans: Path) -> None:
    run, card = Run(folder), (folder / "model/MODEL_CARD.md").read_text(encoding="utf-8")
    blocks = {
        "accuracy": card.split("## Performance")[1].split("## Design")[0].strip(),
        "steadiness": f"{steadiness(run, oasis, scans)}\n\n{healthy(run, oasis, scans)}",
        "percentiles": percentiles(run, scans),
        "heatmaps": heatmaps(run, oasis),
    }
    for name, text in blocks.items():
        print(text, end="\n\n")
        replace_block(DOCS / "model-card.md", name, text)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
