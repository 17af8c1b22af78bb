"""Scoring prepared scans with an existing bundle."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ad_viewer.analysis.analyzer import warm_analyzer
from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import View
from ad_viewer.models.fusion import pool_logits
from ad_viewer.models.manifest import Manifest
from trainer.data.dataset import Dataset
from trainer.data.preparation import read_tiles
from trainer.jobs.stages import Stages


@dataclass(frozen=True)
class Scoring:
    bundle: Path
    identity: str
    cache: Path
    key: str
    views: list[View]


def score_cohort(
    stages: Stages,
    share: float,
    bundle: Path,
    manifest: Manifest,
    dataset: Dataset,
    rows: Array,
    cache: Path,
) -> Array:
    """Logits (scan, member, class) for some of the dataset's scans, on its default views."""
    jobs = [
        Scoring(bundle, manifest.identity, cache, sample.key, dataset.slicing.default_views)
        for sample in (dataset.samples[row] for row in rows)
    ]
    outcomes = stages.run(f"Scoring with {manifest.name}", share, score_scan, jobs)
    return np.array(outcomes).reshape(len(jobs), len(manifest.members), len(manifest.classes))


def score_scan(job: Scoring) -> Array:
    ensemble, by_view = warm_analyzer(job.bundle, job.identity).ensemble, []
    for view in job.views:
        tiles = read_tiles(job.cache, job.key, view.name)
        start = (tiles.shape[-1] - view.pixels) // 2
        inner = slice(start, start + view.pixels)
        by_view.append(ensemble.run(view.name, tiles[:, inner, inner].astype(np.float32))[0])
    return pool_logits(by_view)
