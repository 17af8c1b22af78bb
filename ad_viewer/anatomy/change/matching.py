"""What differs between two images of a head that has not changed: shading, contrast and blur."""

import torch
from torch import Tensor

_LEAST_SCATTER = 0.004  # of white matter: a copy of a scan has none
_OUTLIER = 4.0  # standard deviations at which a difference counts half


def least_squares(terms: Tensor, values: Tensor, weights: Tensor) -> Tensor:
    """The factors of (k, n) terms that best give n values."""
    weighted = terms * weights
    return inverse(weighted @ terms.T) @ (weighted @ values)


def inverse(products: Tensor) -> Tensor:
    """Of normal equations, where a term may be missing or repeat another."""
    ridge = torch.diag(products.diagonal() * 1e-5 + 1e-6)
    return torch.linalg.inv((products + ridge).double()).float()


def scatter(residuals: Tensor) -> float:
    """A standard deviation that outliers do not move."""
    some = residuals[:: len(residuals) // 20_000 + 1]
    return max(1.48 * float(some.abs().median().nan_to_num()), _LEAST_SCATTER)


def robust_weights(residuals: Tensor, deviation: float | None = None) -> Tensor:
    scaled = residuals / (_OUTLIER * (deviation or scatter(residuals)))
    return scaled.square_().add_(1).reciprocal_()


def tone_and_blur(image: Tensor) -> Tensor:
    """(k, x, y, z): the ways in which another contrast or sharpness would change an image."""
    bends = [image.roll(1, axis) + image.roll(-1, axis) - 2 * image for axis in range(3)]
    tone = image.clamp(max=1.2) - 0.7
    return torch.stack([torch.ones_like(image), image, tone * tone, *bends])
