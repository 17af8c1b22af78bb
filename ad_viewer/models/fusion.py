"""Fusion rules as plain arrays: the trainer fits them, and any process can apply them."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from pydantic import Field

from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import Settings

REQUIRED_RULES = ("mean", "vote", "weighted", "stacked")
INCONCLUSIVE_LEAD = 0.2  # of the answer over its rival: P(normal) between 0.4 and 0.6
_NEAR_TIE = 0.1  # between the normal class and the likeliest other, however many those are
_SURE_LOGIT = 2.0


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def safe_log(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities, 1e-6))


def pool_logits(views: Iterable[Array]) -> Array:
    """Each view's (tile, ...) logits to one set: the mean of its tiles, then of the views.

    NaN marks a view that a member did not see.
    """
    means = np.array([np.mean(tiles, axis=0, dtype=float) for tiles in views])
    return np.ma.masked_invalid(means).mean(axis=0).filled(np.nan)


def decide(probabilities: Array, ordered: bool) -> Array:
    """Class indices. Where classes are ordered, the first question is normal or not."""
    if not ordered:
        return probabilities.argmax(axis=-1)
    return np.where(probabilities[..., 0] >= 0.5, 0, 1 + probabilities[..., 1:].argmax(axis=-1))


def is_inconclusive(probabilities: Array, ordered: bool) -> Array:
    """A tie among the classes of disease alone still answers normal or not."""
    if ordered:
        normal, rival = probabilities[..., 0], probabilities[..., 1:].max(axis=-1)
        near_tie = (normal < 0.5) & (rival - normal < _NEAR_TIE)
        return near_tie | (np.abs(2 * normal - 1) < INCONCLUSIVE_LEAD)
    ranked = np.sort(probabilities, axis=-1)
    return ranked[..., -1] - ranked[..., -2] < INCONCLUSIVE_LEAD


def count_votes(members: Array, ordered: bool) -> Array:
    """(..., member, class) probabilities to (..., class) counts."""
    return np.eye(members.shape[-1], dtype=int)[decide(members, ordered)].sum(axis=-2)


def stacker_input(members: Array) -> Array:
    """(scan, member, class) probabilities to (scan, feature) centred log-probabilities."""
    logs = safe_log(members)
    return (logs - logs.mean(axis=-1, keepdims=True)).reshape(len(members), -1)


class Calibration(Settings):
    """Temperature scaling with an offset for each class."""

    scale: float
    bias: tuple[float, ...]
    per_year: float = 0  # what each year of age adds to the first class's score
    per_volume: tuple[tuple[float, ...], ...] = ()  # (volume, class): what its log adds

    def apply(
        self, scores: Array, ages: Array | None = None, volumes: Array | None = None
    ) -> Array:
        scores = self.scale * scores + np.array(self.bias)
        if volumes is not None:
            scores += volumes @ np.array(self.per_volume)
        if ages is not None:
            scores[:, 0] += self.per_year * ages
        return softmax(scores)


class Layer(Settings):
    weight: list[list[float]]  # (inputs, outputs)
    bias: list[float]


class Tree(Settings):
    """A decision tree, one entry a node. A leaf has `left` -1."""

    feature: list[int]
    threshold: list[float]
    left: list[int]
    right: list[int]
    value: list[list[float]]  # (node, class)

    def apply(self, features: Array) -> Array:
        leaves = []
        for row in features.astype(np.float32).tolist():  # the precision it was fitted at
            node = 0
            for _ in self.left:  # no path is longer, so a damaged tree cannot loop
                if self.left[node] < 0:
                    break
                below = row[self.feature[node]] <= self.threshold[node]
                node = self.left[node] if below else self.right[node]
            leaves.append(self.value[node])
        return np.array(leaves)


class Rule(Settings):
    kind: Literal["average", "vote", "network", "forest", "boosting", "blend"]
    weights: tuple[float, ...] = ()  # average: one a member
    layers: tuple[Layer, ...] = ()  # network: ReLU between them; one alone is a logistic model
    trees: tuple[Tree, ...] = ()
    parts: tuple["Rule", ...] = ()  # blend
    calibration: Calibration | None = None
    with_age: Calibration | None = None  # the same atrophy says less at 90 than at 65
    with_volumes: Calibration | None = None
    with_age_and_volumes: Calibration | None = None

    def apply(
        self, members: Array, ordered: bool, ages: Array | None = None, volumes: Array | None = None
    ) -> Array:
        """(scan, member, class) probabilities to fused (scan, class) ones.

        `volumes` is (scan, volume). A scan that lacks any of them is judged by the members alone.
        """
        fused = self._combine(members, ordered)
        scores, ages = safe_log(fused), ages if self.with_age else None
        if last := self.calibration if ages is None else self.with_age:
            fused = last.apply(scores, ages)
        last = self.with_volumes if ages is None else self.with_age_and_volumes
        if last and volumes is not None:
            measured = np.isfinite(volumes).all(axis=1, keepdims=True)
            return np.where(measured, last.apply(scores, ages, np.nan_to_num(volumes)), fused)
        return fused

    def shares(self, members: int, classes: int, ordered: bool) -> Array:
        """How much each member counts; they sum to 1.

        A stacker has no weights to read. There it is how far a class rises when that member alone
        turns from against it to for it.
        """
        if self.kind == "average":
            return np.array(self.weights)
        swings = np.zeros(members)
        for member in range(members if self.kind != "vote" else 0):
            for sign in (1, -1):
                logits = np.zeros((classes, members, classes))
                logits[:, member] = sign * _SURE_LOGIT * np.eye(classes)
                swings[member] += sign * np.trace(self._combine(softmax(logits), ordered))
        swings = swings.clip(min=0)
        return swings / swings.sum() if swings.sum() > 1e-9 else np.full(members, 1 / members)

    def _combine(self, members: Array, ordered: bool) -> Array:
        if self.kind == "average":
            return np.einsum("m,smc->sc", np.array(self.weights), members)
        if self.kind == "vote":
            votes = count_votes(members, ordered) + 0.5  # a class without votes is not impossible
            return votes / votes.sum(axis=-1, keepdims=True)
        if self.kind == "blend":
            return np.mean([part.apply(members, ordered) for part in self.parts], axis=0)
        features = stacker_input(members)
        if self.kind == "network":
            for index, layer in enumerate(self.layers):
                features = np.maximum(features, 0) if index else features
                features = features @ np.array(layer.weight) + np.array(layer.bias)
            return softmax(features)
        total = np.sum([tree.apply(features) for tree in self.trees], axis=0)
        return total / len(self.trees) if self.kind == "forest" else softmax(total)


class Fusion(Settings):
    """Everything between the members' pooled logits and the answer."""

    ordered: bool
    members: tuple[Calibration, ...]
    rules: dict[str, Rule]
    default: str
    ages: tuple[float, float] | None = None  # those that its allowance for age was fitted on
    # By name, the span of the log share of the head that each volume in the fusion was fitted on.
    volumes: dict[str, tuple[float, float]] = Field(default_factory=dict)

    @property
    def takes_age(self) -> bool:
        return self.rules[self.default].with_age is not None

    @property
    def heat_weights(self) -> Array:
        """Those of the default rule."""
        return self.logit_weights(self.default)

    def logit_weights(self, rule: str) -> Array:
        """How much each member's logits count under a rule."""
        shares = self.rules[rule].shares(len(self.members), len(self.members[0].bias), self.ordered)
        return shares * [member.scale for member in self.members]

    def member_probabilities(self, logits: Array) -> Array:
        """(scan, member, class) logits to calibrated probabilities of the same shape."""
        return np.stack([c.apply(logits[:, m]) for m, c in enumerate(self.members)], axis=1)

    def each_alone(
        self, logits: Array, rule: str, age: float | None = None, volumes: Array | None = None
    ) -> Array:
        """One scan's (member, class) logits to what the rule would answer if every member said
        what that one says. Only these can be read beside the fused answer."""
        own = self.member_probabilities(logits[None])[0]
        ages = None if age is None else np.full(len(own), age)
        return self.fuse(own[:, None].repeat(len(own), axis=1), rule, ages, volumes)

    def probabilities(
        self, logits: Array, rule: str, ages: Array | None = None, volumes: Array | None = None
    ) -> Array:
        return self.fuse(self.member_probabilities(logits), rule, ages, volumes)

    def fuse(
        self, members: Array, rule: str, ages: Array | None = None, volumes: Array | None = None
    ) -> Array:
        """A volume beyond those that were fitted on counts as the nearest of them."""
        if volumes is not None and self.volumes:
            volumes = volumes.clip(*np.transpose(list(self.volumes.values())))
        return self.rules[rule].apply(members, self.ordered, ages, volumes)
