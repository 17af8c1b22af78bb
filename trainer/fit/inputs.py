"""What a head is fed: cached features while the backbone is frozen, tiles while it is tuned."""

from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor

from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import View
from ad_viewer.models.backbones import Features
from ad_viewer.models.ensemble import batches, feature_maps, read_weights
from ad_viewer.models.hardware import best_device, for_inference
from ad_viewer.models.manifest import MemberSpec, read_manifest
from ad_viewer.models.member import below
from ad_viewer.runtime.files import atomic_path
from ad_viewer.runtime.precision import autocast, layout
from trainer.data.augment import augmented, plain
from trainer.data.preparation import read_tiles
from trainer.fit.plan import Extraction, Plan, inherits


def seed_torch(seed: list[int]) -> None:
    torch.manual_seed(int(np.random.SeedSequence(seed).generate_state(1)[0]))


def starting_features(plan: Plan, member: int) -> Features:
    """The base bundle's backbone for this member, else the recipe's, else ImageNet's.

    It is shared: copy it to tune.
    """
    spec, base, given = plan.recipe.members[member].spec, plan.base, plan.recipe.backbone_weights
    manifest = read_manifest(base) if base else None
    identity = manifest.identity if manifest else ""
    return _load_features(
        spec, base if inherits(spec, manifest) else None, identity, given, best_device()
    )


@lru_cache(maxsize=1)
def _load_features(
    spec: MemberSpec, base: Path | None, identity: str, given: Path | None, device: torch.device
) -> Features:
    """`identity` and `device` are in the key because a worker can outlive either."""
    seed_torch([0])  # for backbones that start untrained
    features = Features(spec, pretrained=spec.pretrained and not (base or given))
    if base:
        features.load_state_dict(below(read_weights(base), f"{spec.name}.features."))
    elif given:
        features.load_state_dict(load(given.read_bytes()))
    features = features.eval().requires_grad_(False)
    return features.to(device, memory_format=layout(device))  # type: ignore[call-overload]


@lru_cache(maxsize=1)
def _fast_features(features: Features) -> Features:
    return for_inference(features, best_device())


def as_tensor(values: Array) -> Tensor:
    return torch.from_numpy(np.array(values)).float().to(best_device())


def extract(job: Extraction) -> None:
    """Cache the pooled features of a chunk's tiles: for each scan, plain ones, then copies."""
    plan, view = job.plan, job.view
    features = _fast_features(starting_features(plan, job.member))
    seed_torch([plan.recipe.seed, job.member, job.chunk])
    rows, waiting = [], []
    scans = plan.chunks(view)[job.chunk]
    for scan in scans:
        tiles = as_tensor(read_tiles(plan.cache, plan.keys[scan], view.name))[:, None]
        waiting.append(plain(tiles, view.pixels))
        waiting += [
            augmented(tiles, view, plan.recipe.augment, one_scan=True)
            for _ in range(plan.copies(view) - 1)
        ]
        if sum(map(len, waiting)) >= 32 or scan == scans[-1]:  # single pictures share a batch
            rows.append(feature_maps(features, torch.cat(waiting)).mean(dim=(2, 3)).cpu())
            waiting = []
    with atomic_path(job.path) as scratch:
        np.save(scratch, torch.cat(rows).numpy())


class Inputs(Protocol):
    def rows(self, scan: int, view: View) -> Array:
        """All that training may draw from."""

    def encode(self, rows: Array, view: View) -> Tensor:
        """Drawn rows to pooled features (row, channel), for training."""

    def features(self, scans: Array, view: View) -> Tensor:
        """The pooled features of these scans' plain tiles, one scan after another."""


def _mapped(path: Path) -> Array:
    """A stored array, mapped into memory. NumPy's own maps each keep their file open."""
    stored = np.load(path, mmap_mode="r")
    whole = torch.from_file(str(path), shared=False, size=path.stat().st_size, dtype=torch.uint8)
    return whole.numpy()[stored.offset :].view(stored.dtype).reshape(stored.shape)


class CachedFeatures:
    def __init__(self, plan: Plan, member: int) -> None:
        self._plan = plan
        self._rows: dict[tuple[int, str], Array] = {}
        for view in plan.views(member):
            for chunk, scans in enumerate(plan.chunks(view)):
                stored = _mapped(plan.features_path(member, view, chunk))
                ends = np.cumsum(plan.tiles[view.name][scans] * plan.copies(view))
                for scan, rows in zip(scans, np.split(stored, ends[:-1]), strict=True):
                    self._rows[scan, view.name] = rows

    def rows(self, scan: int, view: View) -> Array:
        return self._rows[scan, view.name]

    def encode(self, rows: Array, view: View) -> Tensor:
        return as_tensor(rows)

    def features(self, scans: Array, view: View) -> Tensor:
        counts = self._plan.tiles[view.name]
        return as_tensor(np.concatenate([self.rows(scan, view)[: counts[scan]] for scan in scans]))


class LiveTiles:
    def __init__(self, plan: Plan, features: Features) -> None:
        self._plan = plan
        self._features = features

    def rows(self, scan: int, view: View) -> Array:
        """A map that keeps its file open: copy from it, and let it go."""
        return read_tiles(self._plan.cache, self._plan.keys[scan], view.name)

    def encode(self, rows: Array, view: View) -> Tensor:
        tiles = augmented(as_tensor(rows)[:, None], view, self._plan.recipe.augment)
        with autocast(tiles.device):  # only the steps of training, never a score
            return self._maps(tiles).mean(dim=(2, 3))

    def features(self, scans: Array, view: View) -> Tensor:
        rows = np.concatenate([np.array(self.rows(scan, view)) for scan in scans])
        return self.plain_maps(rows, view).mean(dim=(2, 3))

    @torch.no_grad()
    def plain_maps(self, rows: Array, view: View) -> Tensor:
        return self._maps(plain(as_tensor(rows)[:, None], view.pixels))

    def _maps(self, tiles: Tensor) -> Tensor:
        return torch.cat([self._features(batch).float() for batch in batches(tiles)])
