"""One member's weights, with the loss that trains them and the scores they give."""

import copy
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import View
from ad_viewer.models.ensemble import read_weights
from ad_viewer.models.hardware import best_device
from ad_viewer.models.heads import Ordinal, Prototypes
from ad_viewer.models.manifest import MemberSpec, read_manifest
from ad_viewer.models.member import Member, below
from trainer.data.sampling import Minibatch, Sampler
from trainer.data.splits import subject_weights
from trainer.fit.guides import side_targets, tile_targets
from trainer.fit.inputs import (
    CachedFeatures,
    Inputs,
    LiveTiles,
    as_tensor,
    seed_torch,
    starting_features,
)
from trainer.fit.losses import class_means, episode_loss, guide_loss
from trainer.fit.plan import Plan
from trainer.recipes.schema import Training

_TYPICAL_SCANS = 200  # enough for a steady mean feature map
_TILES_AT_ONCE = 64  # scans of few tiles, such as pictures, share a pass through the network


def _draw(candidates: Iterable[Array], places: Array) -> Array:
    """From each scan's rows, those that lie `places` (0 to 1) of the way through."""
    pairs = zip(candidates, places, strict=True)
    return np.concatenate([rows[(share * len(rows)).astype(int)] for rows, share in pairs])


class Learner:
    """It sees only the scans in `train`. The backbone's batch norms never change."""

    def __init__(
        self, plan: Plan, index: int, spec: MemberSpec, settings: Training, train: Array
    ) -> None:
        self.plan, self.settings, self.train = plan, settings, train
        self._episodic = spec.head == "prototype"
        views = self.views = plan.views(index)
        features = starting_features(plan, index)
        seed_torch([plan.recipe.seed, index])  # alike in all folds, so that embeddings compare
        self.member = Member(spec, features, [view.name for view in views], len(plan.classes))
        self.member.heads.to(best_device())
        self.inputs: Inputs = CachedFeatures(plan, index)
        self._samplers = {view.name: Sampler(plan, view, train, settings) for view in views}
        inherited = self._inherit_heads(spec)
        for view in views:
            if view.name not in inherited:
                self._start_head(view)
            if settings.smote:
                sampler, scale = (
                    self._samplers[view.name],
                    self.member.head(view.name).standardise.scale,
                )
                means = [self.inputs.rows(scan, view).mean(axis=0) for scan in sampler.scans]
                sampler.find_neighbours(np.array(means) / scale.cpu().numpy())
        self._guides = self._tile_guides(index, inherited) if settings.guide else {}
        self._anchors = {view.name: self._first_weight(view).detach().clone() for view in views}

    def unfreeze(self) -> None:
        """Open the top of each backbone. From here on, tiles pass through it afresh."""
        features = self.member.features = copy.deepcopy(self.member.features)
        for backbone in features.each():
            parts: list[nn.Module] = [b for b in backbone.blocks if list(b.parameters())]
            if len(parts) == 1:  # a network that could not be taken apart
                parts = [m for m in parts[0].modules() if list(m.parameters(recurse=False))]
            for part in parts[-max(1, round(self.settings.tune_share * len(parts))) :]:
                part.requires_grad_(True)
        self.inputs = LiveTiles(self.plan, features)

    def epoch(self, random: np.random.Generator) -> list[Minibatch]:
        draw = Sampler.episodes if self._episodic else Sampler.batches
        found = [batch for sampler in self._samplers.values() for batch in draw(sampler, random)]
        return [found[index] for index in random.permutation(len(found))]

    def loss(self, batch: Minibatch, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The batch's loss, and the penalties that are minimised with it."""
        view, settings = batch.view, self.settings
        head, sizes = self.member.head(view.name), self._samplers[view.name].class_sizes
        places = random.random((len(batch.scans), settings.bag))
        copies = self._copies(view)  # cached ones lie one after another
        if settings.steady:  # a bag from one copy, lest its faults average out
            places = (places + random.integers(copies, size=(len(places), 1))) / copies
        features = self._bags(batch.scans, view, places)
        if batch.partners is not None and isinstance(self.inputs, CachedFeatures):
            share = as_tensor(random.random(len(features)) * (batch.partners != batch.scans))
            features = features.lerp(self._bags(batch.partners, view, places), share[:, None])
        embeddings = head.train().embed(features[:, :, None, None])
        labels = torch.from_numpy(self.plan.labels[batch.scans]).to(features.device)
        if batch.support is None:
            weights = as_tensor(1 / np.maximum(sizes, 1)) if self._weighted else None
            loss = functional.cross_entropy(head.score(embeddings), labels, weights)
        else:
            support = torch.from_numpy(batch.support).to(features.device)
            margin = settings.margin if settings.class_aware else None
            loss = episode_loss(embeddings, labels, support, len(sizes), margin)
        head.eval()
        penalty = loss.new_zeros(())
        seen = [embeddings]
        if settings.steady and batch.support is None and batch.partners is None:
            # The same tiles again, changed in other ways.
            others = (places + random.integers(1, max(copies, 2), (len(places), 1)) / copies) % 1
            seen.append(head.embed(self._bags(batch.scans, view, others)[:, :, None, None]))
            penalty = settings.steady * functional.mse_loss(*map(head.score, seen))
        if view.name in self._guides and isinstance(head.score, Ordinal):
            severity = torch.stack([head.score.severity(each) for each in seen]).mean(dim=0)
            measured = self._measured(batch.scans, view, places)
            penalty = penalty + settings.guide * guide_loss(severity, measured)
        if not settings.ridge:
            return loss, penalty
        # A Gaussian prior whose width suits the number of channels, shared among the subjects.
        moved = self._first_weight(view) - self._anchors[view.name]
        strength = settings.ridge * moved.shape[1] / (2 * sizes.sum())
        units = len(moved) if len(moved) > len(sizes) else 1  # a hidden layer's share one prior
        return loss, penalty + strength * moved.square().sum() / units

    @torch.no_grad()
    def store_prototypes(self) -> None:
        for view in self.views:
            score, scans = self.member.head(view.name).score, self._samplers[view.name].scans
            if isinstance(score, Prototypes):
                embeddings = torch.stack([one.mean(dim=0) for one in self._embed(scans, view)])
                labels = torch.from_numpy(self.plan.labels[scans]).to(embeddings.device)
                score.centres = class_means(embeddings, labels, len(self.plan.classes))

    @torch.no_grad()
    def store_typical(self) -> None:
        """Give each head the mean feature map of the training scans, for its heatmaps."""
        live = LiveTiles(self.plan, self.member.features)
        random = np.random.default_rng(0)
        for view in self.views:
            scans = random.permutation(self._samplers[view.name].scans)[:_TYPICAL_SCANS]
            total = torch.zeros((), device=best_device())
            for part in np.array_split(scans, -(-len(scans) // 16)):
                rows = np.array([random.choice(live.rows(scan, view)) for scan in part])
                total = total + live.plain_maps(rows, view).sum(dim=0)
            self.member.head(view.name).set_typical((total / len(scans)).half().float())

    @torch.no_grad()
    def score(self, scans: Array, views: list[View]) -> tuple[Array, Array]:
        """Logits (scan, view, class), NaN where not covered, and embeddings in the first view."""
        logits = np.full((len(scans), len(views), len(self.plan.classes)), np.nan)
        embeddings = []
        for column, view in enumerate(views):
            rows = np.flatnonzero(self.plan.tiles[view.name][scans])
            for row, embedded in zip(rows, self._embed(scans[rows], view), strict=True):
                logits[row, column] = self.member.head(view.name).score(embedded).mean(0).cpu()
                embeddings += [] if column else [embedded.mean(dim=0).cpu().numpy()]
        return logits, np.array(embeddings)

    def held_out_loss(self, scans: Array) -> float:
        """Cross-entropy of the pooled logits, each subject counting once."""
        self.store_prototypes()
        logits = self.score(scans, [v for v in self.views if v.default])[0].mean(axis=1)
        labels = self.plan.labels[scans]
        losses = functional.cross_entropy(
            torch.tensor(logits), torch.tensor(labels), reduction="none"
        )
        weights = subject_weights(self.plan.subjects[scans])
        if self._balanced:
            weights = weights / np.bincount(labels, weights)[labels]
        return float(np.average(losses.numpy(), weights=weights))

    @property
    def _weighted(self) -> bool:
        return self.settings.class_weights and not self.settings.smote

    @property
    def _balanced(self) -> bool:
        return self.settings.class_weights or self.settings.smote or self._episodic

    def _embed(self, scans: Array, view: View) -> Iterator[Tensor]:
        """For each scan, the embeddings of its plain tiles."""
        head, counts = self.member.head(view.name), self.plan.tiles[view.name]
        step = max(1, _TILES_AT_ONCE // counts.max())
        for start in range(0, len(scans), step):
            part = scans[start : start + step]
            embedded = head.embed(self.inputs.features(part, view)[:, :, None, None])
            yield from embedded.split(counts[part].tolist())

    def _bags(self, scans: Array, view: View, places: Array) -> Tensor:
        drawn = _draw((self.inputs.rows(scan, view) for scan in scans), places)
        return self.inputs.encode(drawn, view).view(*places.shape, -1).mean(dim=1)

    def _copies(self, view: View) -> int:
        return self.plan.copies(view) if isinstance(self.inputs, CachedFeatures) else 1

    def _measured(self, scans: Array, view: View, places: Array) -> Tensor:
        """The guides of the tiles that `_bags` draws from the same places."""
        guides = (np.tile(self._guides[view.name][scan], self._copies(view)) for scan in scans)
        return as_tensor(_draw(guides, places).reshape(places.shape).mean(axis=1))

    @torch.no_grad()
    def _tile_guides(self, index: int, inherited: list[str]) -> dict[str, dict[int, Array]]:
        """By view and scan: the table's volumes, or else what the starting model says of the clean
        tiles. That keeps a fine-tuned member to its own evidence, and as steady as it was.
        """
        plan, found = self.plan, {}
        guide, logs = plan.recipe.members[index].guide, plan.guides[index]
        sides = side_targets(logs, guide, self.train) if guide and logs is not None else None
        for view in self.views:
            score, scans = self.member.head(view.name).score, self._samplers[view.name].scans
            if sides is not None:
                counts = plan.tiles[view.name]
                found[view.name] = {
                    scan: tile_targets(sides[scan], plan.slicing, view, counts[scan])
                    for scan in scans
                }
            elif view.name in inherited and isinstance(score, Ordinal):
                found[view.name] = {
                    scan: score.severity(embedded).cpu().numpy()
                    for scan, embedded in zip(scans, self._embed(scans, view), strict=True)
                }
        return found

    def _first_weight(self, view: View) -> Tensor:
        return next(p for p in self.member.head(view.name).parameters() if p.ndim == 2)

    @torch.no_grad()
    def _start_head(self, view: View) -> None:
        """Standardise by the training scans alone, and start from their class balance."""
        head, sampler = self.member.head(view.name), self._samplers[view.name]
        mean, square = np.zeros((2, len(head.shift)))
        for scan in sampler.scans:
            rows = self.inputs.rows(scan, view)
            mean += rows.mean(axis=0) / len(sampler.scans)
            square += np.square(rows, dtype=float).mean(axis=0) / len(sampler.scans)
        spread = np.sqrt(np.maximum(square - mean**2, 0))
        head.standardise.typical = as_tensor(mean)[:, None, None]
        # The floor keeps a channel that is silent here from exploding on another scanner.
        head.standardise.scale = as_tensor(spread + 0.1 * spread.mean() + 1e-6)
        if not self._balanced and isinstance(bias := head.score.bias, Tensor):
            bias.copy_(as_tensor(np.log((sampler.class_sizes + 1) / sampler.class_sizes.sum())))

    def _inherit_heads(self, spec: MemberSpec) -> list[str]:
        """Continue from the base bundle's heads where they answer the same question."""
        base = self.plan.base
        if not base:
            return []
        manifest = read_manifest(base)
        same = [m.model_copy(update={"dropout": spec.dropout}) == spec for m in manifest.members]
        if manifest.classes != self.plan.classes or not any(same):
            return []
        known = [view.model_dump(exclude={"default"}) for view in manifest.slicing.views]
        names = [v.name for v in self.views if v.model_dump(exclude={"default"}) in known]
        state = below(read_weights(base), f"{spec.name}.")
        for name in names:
            self.member.load_head(name, state)
        return names
