"""Heads: from a feature map to class scores."""

import torch
from torch import Tensor, nn

from ad_viewer.models.manifest import MemberSpec

_LEAST_VARIANCE = 1e-3  # as in Keras, which the papers use


class Standardise(nn.Module):
    """A feature map less the typical training scan's. This is the layer that Grad-CAM reads.

    Heat then means "unlike the typical scan, in the direction of this class". On raw
    activations it would light up the same anatomy in everyone.
    """

    typical: Tensor  # (channel, row, column)
    scale: Tensor  # (channel,)

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("typical", torch.zeros(channels, 1, 1))
        self.register_buffer("scale", torch.ones(channels))

    def forward(self, maps: Tensor) -> Tensor:
        return (maps - self.typical).div_(self.scale[:, None, None])


class FlooredNorm(nn.BatchNorm1d):
    """A channel that is silent in training must not be blown up by the one scan that stirs it."""

    def forward(self, features: Tensor) -> Tensor:
        normed = super().forward(features)
        if self.training and self.running_var is not None:
            self.running_var = self.running_var.clamp(min=_LEAST_VARIANCE)
        return normed


class Ordinal(nn.Module):
    """Ordered classes on one axis of severity: far fewer weights than a score for each class."""

    steps: Tensor

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(1, inputs))
        self.bias = nn.Parameter(torch.zeros(classes))
        # Zero lies between the normal class and the next, so severity counts for all but normal.
        self.register_buffer("steps", torch.arange(classes) - 0.5)

    def severity(self, features: Tensor) -> Tensor:
        return features @ self.weight[0]

    def forward(self, features: Tensor) -> Tensor:
        return self.severity(features)[:, None] * self.steps + self.bias


class Contrasts(nn.Linear):
    """Scores that sum to zero, so that a heatmap shows what sets a class apart."""

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, features: Tensor) -> Tensor:
        scores = super().forward(features)
        return scores - scores.mean(dim=-1, keepdim=True)


def prototype_scores(embeddings: Tensor, prototypes: Tensor) -> Tensor:
    """Minus the squared distances, less their mean over classes, which softmax ignores."""
    scores = 2 * embeddings @ prototypes.T - prototypes.square().sum(dim=-1)
    return (scores - scores.mean(dim=-1, keepdim=True)) / prototypes.shape[-1] ** 0.5


class Prototypes(nn.Module):
    centres: Tensor  # (class, embedding): the mean of each class's training subjects

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(classes, inputs))

    def forward(self, embeddings: Tensor) -> Tensor:
        return prototype_scores(embeddings, self.centres)


class Head(nn.Module):
    shift: Tensor

    def __init__(self, spec: MemberSpec, channels: int, classes: int) -> None:
        super().__init__()
        self.standardise = Standardise(channels)
        self.register_buffer("shift", torch.zeros(channels))
        layers: list[nn.Module] = []
        width = channels
        for size in (*spec.hidden, None):
            layers.append(nn.Dropout(spec.dropout))
            layers += [FlooredNorm(width)] if spec.batch_norm else []
            if size:
                layers += [nn.Linear(width, size), nn.ReLU()]
                width = size
        if spec.head == "prototype":
            layers.append(nn.Linear(width, spec.embedding))
            width = spec.embedding
        self.layers = nn.Sequential(*layers)
        kinds = {"dense": Contrasts, "ordinal": Ordinal, "prototype": Prototypes}
        self.score: nn.Module = kinds[spec.head](width, classes)

    def embed(self, maps: Tensor) -> Tensor:
        """Pooling commutes with standardising, so maps may come pooled to 1x1."""
        return self.pool(self.standardise(maps))

    def pool(self, standard: Tensor) -> Tensor:
        return self.layers(standard.mean(dim=(2, 3)) + self.shift)

    def forward(self, maps: Tensor) -> Tensor:
        return self.score(self.embed(maps))

    def set_typical(self, typical: Tensor) -> None:
        """Change what heatmaps compare with, and leave every score as it was."""
        moved = typical.mean(dim=(1, 2)) - self.standardise.typical.mean(dim=(1, 2))
        self.shift += moved / self.standardise.scale
        self.standardise.typical = typical
