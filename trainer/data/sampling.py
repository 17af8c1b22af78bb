"""An epoch's batches. Subjects are drawn, not slices, so that each counts the same."""

from dataclasses import dataclass

import numpy as np

from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import View
from trainer.fit.plan import Plan
from trainer.recipes.schema import Training

SMOTE_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class Minibatch:
    view: View
    scans: Array
    partners: Array | None = None  # SMOTE: the scan to move towards; itself for a real example
    support: Array | None = None  # episodes: which examples make the prototypes


class Sampler:
    """Draws from the training scans that cover one view."""

    def __init__(self, plan: Plan, view: View, train: Array, settings: Training) -> None:
        self.view = view
        self.scans = train[plan.tiles[view.name][train] > 0]
        self._settings = settings
        self._labels = plan.labels
        # An optional view gets fewer turns, so that the backbone serves the default ones.
        self._draws = settings.draws if view.default else max(1, settings.draws // 4)
        groups: dict[tuple[int, str], list[int]] = {}
        for scan in self.scans:
            groups.setdefault((plan.labels[scan], plan.subjects[scan]), []).append(scan)
        self._groups = list(groups.values())
        self._people = np.array([subject for _, subject in groups])
        self._classes = np.array([label for label, _ in groups], int)
        self.class_sizes = np.bincount(self._classes, minlength=len(plan.classes))
        self._neighbours: dict[int, Array] = {}

    def find_neighbours(self, features: Array) -> None:
        """Turn SMOTE on. `features` has a row for each of `self.scans`."""
        from sklearn.neighbors import NearestNeighbors

        for label in np.flatnonzero(self.class_sizes):
            own = self._labels[self.scans] == label
            count = min(SMOTE_NEIGHBOURS + 1, own.sum())
            nearest = NearestNeighbors(n_neighbors=count).fit(features[own])
            found = self.scans[own][nearest.kneighbors(features[own], return_distance=False)]
            self._neighbours |= dict(
                zip(self.scans[own], found[:, min(1, count - 1) :], strict=True)
            )

    def batches(self, random: np.random.Generator) -> list[Minibatch]:
        """Evenly sized, so that none is left with a single example."""
        groups = np.tile(np.arange(len(self._groups)), self._draws)
        scans = partners = self._pick(groups, random)
        if self._settings.smote:
            lacking = (
                (self.class_sizes.max() - self.class_sizes) * self._draws * (self.class_sizes > 0)
            )
            extra = [self._of_class(k, random, n) for k, n in enumerate(lacking) if n]
            seeds = self._pick(np.concatenate([groups[:0], *extra]), random)
            towards = [random.choice(self._neighbours.get(scan, [scan])) for scan in seeds]
            scans, partners = np.append(scans, seeds), np.append(scans, np.array(towards, int))
        count = max(1, min(-(-len(scans) // self._settings.batch), len(scans) // 2))
        return [
            Minibatch(self.view, scans[part], partners[part] if self._neighbours else None)
            for part in np.array_split(random.permutation(len(scans)), count)
        ]

    def episodes(self, random: np.random.Generator) -> list[Minibatch]:
        """Support and query are different people; an episode shrinks to fit a small class."""
        wanted = self._settings.support + self._settings.query
        sizes = np.minimum(self.class_sizes, wanted)
        episodes = []
        for _ in range(max(1, round(self._draws * len(self._groups) / sizes.sum()))):
            groups, in_support = [], []
            for label in np.flatnonzero(sizes):
                drawn = random.permutation(np.flatnonzero(self._classes == label))[: sizes[label]]
                groups += list(drawn)
                in_support += list(drawn[: max(1, len(drawn) * self._settings.support // wanted)])
            support = np.isin(self._people[groups], self._people[in_support])
            if not support.all():
                episodes.append(
                    Minibatch(self.view, self._pick(np.array(groups), random), None, support)
                )
        return episodes

    def _of_class(self, label: int, random: np.random.Generator, count: int) -> Array:
        return random.choice(np.flatnonzero(self._classes == label), count)

    def _pick(self, groups: Array, random: np.random.Generator) -> Array:
        places = random.random(len(groups))
        chosen = (self._groups[group] for group in groups)
        return np.array([s[int(p * len(s))] for s, p in zip(chosen, places, strict=True)], int)
