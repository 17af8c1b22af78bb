"""All that a worker needs to do its part of a run. Small, and the same for every worker."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import Slicing, View
from ad_viewer.models.manifest import Manifest, MemberSpec
from trainer.jobs.run_folder import CACHE, WORK
from trainer.recipes.schema import Augment, Recipe

_ROWS_IN_A_CHUNK = 1500


def tile_margin(augment: Augment) -> float:
    """How far beyond its edge a moved tile usually reaches, as a share of its side."""
    turn = np.sin(np.radians(min(augment.rotate, 45)))
    return round(min(augment.shift + augment.zoom / 2 + float(turn) / 2, 0.25), 3)


def inherits(member: MemberSpec, base: Manifest | None) -> bool:
    """Whether the member's backbones come from the starting model."""
    shape = (member.name, member.backbones, member.stride)
    return base is not None and any((m.name, m.backbones, m.stride) == shape for m in base.members)


@dataclass(frozen=True, eq=False)
class Plan:
    recipe: Recipe
    slicing: Slicing
    classes: tuple[str, ...]
    folder: Path
    base: Path | None
    keys: list[str]  # each scan's name in the cache
    tiles: dict[str, Array]  # by view: how many tiles each scan has
    subjects: Array
    labels: Array
    guides: list[Array | None]  # by member: its `guide_logs`, if it has a guide

    @property
    def cache(self) -> Path:
        return self.folder / CACHE

    def views(self, member: int) -> list[View]:
        return self.recipe.members[member].views_in(self.slicing)

    def copies(self, view: View) -> int:
        """How many versions of each tile have cached features; the first is the plain one."""
        augment = self.recipe.augment
        return 1 + (augment.copies if augment.active and view.default else 0)

    def chunks(self, view: View) -> list[Array]:
        """The scans that cover a view, in groups whose features share a file."""
        scans = np.flatnonzero(self.tiles[view.name])
        group = (
            (np.cumsum(self.tiles[view.name][scans]) - 1) * self.copies(view) // _ROWS_IN_A_CHUNK
        )
        return np.split(scans, np.flatnonzero(np.diff(group)) + 1)

    def features_path(self, member: int, view: View, chunk: int) -> Path:
        return self.folder / WORK / "features" / f"{member}-{view.name}-{chunk}.npy"


@dataclass(frozen=True, eq=False)
class Extraction:
    """One chunk of one view through one member's frozen backbone."""

    plan: Plan
    member: int
    view: View
    chunk: int

    @property
    def path(self) -> Path:
        return self.plan.features_path(self.member, self.view, self.chunk)


@dataclass(frozen=True, eq=False)
class Fit:
    """One member trained on `train`, then scoring `test`. The final fit has fold None."""

    plan: Plan
    member: int
    repeat: int
    fold: int | None
    train: Array
    test: Array

    @property
    def keeps_weights(self) -> bool:
        return self.fold is None or (self.plan.recipe.keep_folds and self.repeat == 0)

    @property
    def seed(self) -> list[int]:
        return [
            self.plan.recipe.seed,
            self.member,
            self.repeat,
            0 if self.fold is None else self.fold + 1,
        ]

    def path(self, suffix: str) -> Path:
        fold = "final" if self.fold is None else self.fold
        return self.plan.folder / WORK / "fits" / f"{self.member}-{self.repeat}-{fold}{suffix}"
