"""The one result that the window, JSON, CSV and PDF draw from. Plain data: it needs no torch."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ad_viewer.analysis.drawing.heatmap import Heatmap, build_heatmap
from ad_viewer.analysis.drawing.palette import Tone
from ad_viewer.analysis.visit import Visit
from ad_viewer.anatomy.standings import Standing, standings
from ad_viewer.imaging.gate.verdict import Quality
from ad_viewer.imaging.scan import Array, Grid
from ad_viewer.imaging.slicing.slices import by_entropy
from ad_viewer.imaging.slicing.tiles import Tile
from ad_viewer.imaging.slicing.views import Level
from ad_viewer.models.fusion import count_votes, decide, is_inconclusive, pool_logits
from ad_viewer.models.manifest import Manifest

Status = Literal["scored", "refused", "failed"]

ADULT_AGE = 18
_CHILD = (
    f"The age is under {ADULT_AGE}. The model compares adults' brains, and cannot judge a child's."
)


@dataclass(frozen=True, eq=False)
class TileScore:
    """What the members made of one tile."""

    tile: Tile
    logits: Array  # (member, class); NaN for a member that does not look at this tile
    cams: dict[int, Array]  # by the index of each that does: (class, row, column), in logits


def _pooled(evidence: Iterable[TileScore]) -> Array:
    """(member, class) logits."""
    by_view = defaultdict(list)
    for item in evidence:
        by_view[item.tile.view].append(item.logits)
    return pool_logits(map(np.array, by_view.values()))


@dataclass(frozen=True, eq=False)
class Result:
    """What a bundle makes of a Visit.

    Probabilities, label and votes are empty or None unless `status` is "scored".
    """

    visit: Visit
    status: Status
    manifest: Manifest
    reason: str | None = None  # the visit's refusal, or this model's own
    grid: Grid | None = None  # the bundle's grid, placed in the scan's world
    entropies: dict[Level, float] = field(default_factory=dict)  # of every selectable level
    default_selection: tuple[Level, ...] = ()
    partial: bool = False  # the scan lacks some of the default levels
    selection: tuple[Level, ...] = ()
    evidence: tuple[TileScore, ...] = ()  # all that is computed, selected or not
    trained_on: bool = False  # the image matches one of the model's training images
    fusion: str = ""
    age: float | None = None  # the one that was given, or else the header's
    sex: str = ""  # likewise: "F", "M" or unknown
    # (1, volume): the `volume_logs` of those in the model's fusion, if it has any. They are kept
    # here because a Visit travels without its anatomy.
    volumes: Array | None = None

    def __post_init__(self) -> None:
        """Decided here, since an age can be given, and corrected, long after the scan is scored."""
        child = self.age is not None and self.age < ADULT_AGE
        if self.status == "scored" if child else self.reason == _CHILD:
            object.__setattr__(self, "status", "refused" if child else "scored")
            object.__setattr__(self, "reason", _CHILD if child else None)

    @classmethod
    def failed(cls, scan: str, reason: str, manifest: Manifest) -> "Result":
        return cls(Visit(scan), "failed", manifest, reason)

    @property
    def scan(self) -> str:
        return self.visit.source

    @property
    def quality(self) -> Quality | None:
        return self.visit.quality

    @property
    def to_mni(self) -> Array | None:
        return self.visit.to_mni

    @property
    def covered(self) -> tuple[Level, ...]:
        """The levels that can be selected."""
        return tuple(self.entropies)

    def highest_entropy(self, count: int) -> list[Level]:
        return by_entropy(self.entropies, self.entropies, count)

    def missing(self, levels: Iterable[Level]) -> list[Level]:
        """Those of the covered `levels` that the networks have not seen yet."""
        done = {level for item in self.evidence for level in item.tile.levels}
        return sorted((set(levels) & self.entropies.keys()) - done)

    def select(self, levels: Iterable[Level]) -> "Result":
        """The same scan judged on other levels, which must have been computed."""
        asked = set(levels) & self.entropies.keys()
        if not asked or self.missing(asked):
            raise ValueError("A selection needs at least one level, and only computed ones.")
        # A mosaic brings all its levels along.
        shown = {level for item in self._evidence_for(asked) for level in item.tile.levels}
        return replace(self, selection=tuple(sorted(shown)))

    @property
    def exploratory(self) -> bool:
        """Calibration and measured accuracy hold only for the whole default selection."""
        return self.partial or self.selection != self.default_selection

    @property
    def age_allowed_for(self) -> float | None:
        """The age in the probabilities. Beyond the ages that the allowance was fitted on it is
        the nearest of them: a jump back to no allowance would reassure the young."""
        span = self.manifest.age_span
        if span is None or self.age is None or not math.isfinite(self.age):
            return None
        return min(max(self.age, span[0]), span[1])

    @property
    def age_used(self) -> bool:
        return self.status == "scored" and self.age_allowed_for is not None

    @property
    def volumes_used(self) -> bool:
        return self.status == "scored" and self.volumes is not None and not self._volumes_lacking

    @property
    def _volumes_lacking(self) -> list[str]:
        names = list(self.manifest.fusion.volumes)
        logs = np.full(len(names), np.nan) if self.volumes is None else self.volumes[0]
        return [name for name, log in zip(names, logs, strict=True) if np.isnan(log)]

    @property
    def warnings(self) -> tuple[str, ...]:
        found = list(self.visit.warnings)
        if self.status != "scored":
            return tuple(found)
        found = [*filter(None, [self.manifest.card.doubt]), *found]
        if lacking := ", ".join(self._volumes_lacking).replace("_", " "):
            found.append(
                f"This model also weighs volumes, and this scan has none for: {lacking}. The "
                "answer is of the networks alone, so the model's measured accuracy does not apply."
            )
        checks = self.quality.checks if self.quality else ()
        found += [f"Quality B: {check.note}" for check in checks if check.grade == "B"]
        if self.exploratory:
            cause = (
                "the scan covers only some of the model's default slices"
                if self.selection == self.default_selection
                else "these are not the model's default slices"
            )
            found.append(f"Exploratory: {cause}, so its calibration and accuracy do not apply.")
        if self.trained_on:
            found.append(
                "This person seems to be in the model's training set, so this is no test of it."
            )
        return (*found, *self._age_warnings())

    def _age_warnings(self) -> list[str]:
        card, span, allowed = self.manifest.card, self.manifest.age_span, self.age_allowed_for
        if self.age is None or not math.isfinite(self.age):
            return []
        found, age = [], int(self.age)
        if card.ages and not card.holds_for(age):
            found.append(
                f"Age {age} is outside the {card.ages[0]:.0f} to {card.ages[1]:.0f} years "
                "that the model was tested on."
            )
        if span and allowed is not None and int(allowed) != age and not card.holds_for(age):
            end = "youngest" if allowed > self.age else "oldest"
            found.append(f"It is judged as at {int(allowed)}, the {end} age the model allows for.")
        return [" ".join(found)] if found else []

    @cached_property
    def probabilities(self) -> dict[str, float]:
        return self._fuse(self._selected) if self._selected else {}

    @cached_property
    def members(self) -> dict[str, dict[str, float]]:
        """On the fused answer's footing: as the rule in use would answer, age and volumes
        included, if all members said the same."""
        if not self._selected:
            return {}
        logits, fusion = _pooled(self._selected), self.manifest.fusion
        return self._by_member(
            fusion.each_alone(logits, self.fusion, self.age_allowed_for, self.volumes)
        )

    @property
    def members_before_fusion(self) -> dict[str, dict[str, float]]:
        """From the image alone, each with its own calibration. Every rule starts from these."""
        if not self._selected:
            return {}
        logits = _pooled(self._selected)[None]
        return self._by_member(self.manifest.fusion.member_probabilities(logits)[0])

    @property
    def votes(self) -> dict[str, int]:
        if not self.members:
            return {}
        rows = np.array([list(member.values()) for member in self.members.values()])
        counts = count_votes(rows, self.manifest.ordered).tolist()
        return dict(zip(self.manifest.classes, counts, strict=True))

    @property
    def label(self) -> str | None:
        if not self.probabilities:
            return None
        return self.manifest.classes[int(decide(self._fused, self.manifest.ordered))]

    @property
    def inconclusive(self) -> bool:
        """Too close to call, or against every member, as a stacker's answer can be."""
        if self.label is None:
            return False
        backers = self.votes[self.label]
        if self.manifest.ordered and self.label != self.manifest.classes[0]:
            backers = sum(list(self.votes.values())[1:])
        return not backers or bool(is_inconclusive(self._fused, self.manifest.ordered))

    @cached_property
    def by_level(self) -> dict[Level, dict[str, float]]:
        """What each computed level says alone."""
        items = defaultdict(list)
        for item in self.evidence if self.status == "scored" else ():
            for level in item.tile.levels:
                items[level].append(item)
        return {level: self._fuse(items[level]) for level in sorted(items)}

    @cached_property
    def standings(self) -> tuple[Standing, ...]:
        anatomy = self.visit.anatomy
        return standings(anatomy, self.age, self.sex, self.visit.sides_known) if anatomy else ()

    @property
    def heat_class(self) -> str | None:
        """What heat is evidence for unless another class is asked for: disease, whatever the
        answer. Where the classes have no normal one, it is the label."""
        return self.label and (self.manifest.disease or self.label)

    def heatmap(self, class_name: str | None = None, member: str | None = None) -> Heatmap:
        """Evidence for a class (`heat_class` by default), by one member or by the rule in use."""
        if self.grid is None or self.heat_class is None:
            raise ValueError("Only a scored scan has a heatmap.")
        manifest, class_name = self.manifest, class_name or self.heat_class
        index = manifest.classes.index(class_name)
        weights = dict(enumerate(manifest.fusion.logit_weights(self.fusion).tolist()))
        if member:
            only = [spec.name for spec in manifest.members].index(member)
            weights = {only: manifest.fusion.members[only].scale}
        maps = [
            (
                item.tile,
                {m: weights[m] * cam[index] for m, cam in item.cams.items() if m in weights},
            )
            for item in self._selected
        ]
        tone: Tone = "neither" if not manifest.ordered else "disease" if index else "normal"
        return replace(build_heatmap(maps, self.grid), class_name=class_name, tone=tone)

    @cached_property
    def _selected(self) -> list[TileScore]:
        return self._evidence_for(set(self.selection)) if self.status == "scored" else []

    @property
    def _fused(self) -> Array:
        return np.array(list(self.probabilities.values()))

    def _evidence_for(self, levels: set[Level]) -> list[TileScore]:
        return [item for item in self.evidence if item.tile.levels & levels]

    def _fuse(self, evidence: Sequence[TileScore]) -> dict[str, float]:
        ages = np.array([self.age_allowed_for]) if self.age_used else None
        logits = _pooled(evidence)[None]
        fused = self.manifest.fusion.probabilities(logits, self.fusion, ages, self.volumes)
        return self._by_class(fused[0])

    def _by_member(self, rows: Array) -> dict[str, dict[str, float]]:
        pairs = zip(self.manifest.members, rows, strict=True)
        return {member.name: self._by_class(row) for member, row in pairs}

    def _by_class(self, row: Array) -> dict[str, float]:
        return dict(zip(self.manifest.classes, row.tolist(), strict=True))
