"""Check the bundled ensemble's heatmaps, and write that and its accuracy to docs/model-card.md.

Usage: python -m benchmarks.scans.model_card RUN OASIS_VOLUMES

RUN is the output of `ad-viewer --train --recipe bundled`.
"""

import copy
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from scipy import stats
from torch import Tensor
from torch.nn import functional

from ad_viewer.imaging.slicing.tiles import cut_tiles
from ad_viewer.models.ensemble import Ensemble
from benchmarks.scans.bundled_run import Run, with_interval
from benchmarks.table import DOCS, replace_block
from trainer.bundle.model_card import table

MASKED_SHARE = 0.1
HEATMAP_PEOPLE = 40


def heat(ensemble: Ensemble, weights: np.ndarray, view: str, tiles: Tensor) -> tuple[float, Tensor]:
    """The fused log-odds of AD against CN, and the fused AD heatmap at the tiles' size."""
    logits, cams = ensemble.run(view, tiles.numpy())
    maps = [
        weights[member]
        * functional.interpolate(torch.tensor(cam[:, -1:]), tiles.shape[1:], mode="bilinear")
        for member, cam in cams.items()
    ]
    odds = np.nan_to_num(logits[..., -1] - logits[..., 0])  # NaN: that member has other views
    return float(odds.mean(axis=0) @ weights), sum(maps)[:, 0]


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
        slices = run.case(oasis / name).slices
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


def main(folder: Path, oasis: Path) -> None:
    run, card = Run(folder), (folder / "model/MODEL_CARD.md").read_text(encoding="utf-8")
    blocks = {
        "accuracy": card.split("## Performance")[1].split("## Design")[0].strip(),
        "heatmaps": heatmaps(run, oasis),
    }
    for name, text in blocks.items():
        print(text, end="\n\n")
        replace_block(DOCS / "model-card.md", name, text)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
