"""Losses beyond cross-entropy."""

import torch
from torch import Tensor
from torch.nn import functional

from ad_viewer.models.heads import prototype_scores

_CLASS_AWARE_WEIGHT = 0.1  # it sees only the hardest examples: at full weight it slows learning


def guide_loss(severity: Tensor, measured: Tensor) -> Tensor:
    """How far severity is from its guide, where there is one."""
    known = measured.isfinite()
    if not known.any():
        return severity.new_zeros(())
    return functional.smooth_l1_loss(severity[known], measured[known])


def class_means(embeddings: Tensor, labels: Tensor, classes: int) -> Tensor:
    members = functional.one_hot(labels, classes).T.to(embeddings.dtype)
    return members @ embeddings / members.sum(dim=1, keepdim=True).clamp(min=1)


def class_aware_loss(
    embeddings: Tensor, labels: Tensor, prototypes: Tensor, margin: float
) -> Tensor:
    """Pull each class's farthest example in: inside the nearest stranger, and to the mean."""
    distances = (embeddings[:, None] - prototypes).norm(dim=-1)
    losses = []
    for label in labels.unique():
        own, others = distances[labels == label, label], distances[labels != label, label]
        far, near = own.max(), others.min()
        losses.append((far - near + margin).relu() + (far - own.mean()).relu())
    return torch.stack(losses).mean()


def episode_loss(
    embeddings: Tensor, labels: Tensor, support: Tensor, classes: int, margin: float | None
) -> Tensor:
    """Cross-entropy of the queries against the support's prototypes.

    A `margin` adds the class-aware loss.
    """
    prototypes = class_means(embeddings[support], labels[support], classes)
    scores = prototype_scores(embeddings[~support], prototypes)
    loss = functional.cross_entropy(scores, labels[~support])
    if margin is None:
        return loss
    # In units of the episode's spread, or a network would meet it by shrinking all to one point.
    unit = (embeddings - embeddings.mean(dim=0)).norm(dim=-1).mean().clamp(min=1e-6)
    aware = class_aware_loss(embeddings / unit, labels, prototypes / unit, margin)
    return loss + _CLASS_AWARE_WEIGHT * aware
