"""What differs between two images of a head that has not changed: shading, contrast and blur."""

import torch
from torch import Tensor

from ad_viewer.anatomy.change.fields import slopes, smoothed

TONES = 3  # the first terms of `tone_and_blur`
_LEAST_SCATTER = 0.004  # of white matter: a copy of a scan has none
_BROAD_SHARE = 0.95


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


def robust_weights(residuals: Tensor, half_at: float) -> Tensor:
    """Cauchy's: a residual of `half_at` counts half."""
    return (residuals / half_at).square_().add_(1).reciprocal_()


def tone_and_blur(image: Tensor) -> Tensor:
    """(k, x, y, z): the ways in which another contrast or sharpness would change an image.

    The last of them is NaN wherever a neighbour is.
    """
    x, y, z = (image.roll(1, axis) + image.roll(-1, axis) - 2 * image for axis in range(3))
    tone = image.clamp(max=1.2) - 0.7
    return torch.stack([torch.ones_like(image), image, tone * tone, x, y, x + y + z])


def broader_blur(image: Tensor) -> Tensor:
    """(k, x, y, z): a blur in any direction, as it acts on anatomy rather than on noise.

    Where voxels are fine, the noise alone would settle the terms of `tone_and_blur`.
    """
    near, far = (slopes(slopes(smoothed(image, sigma), 1), 1) for sigma in (0.8, 2))
    return torch.cat([near[*torch.triu_indices(3, 3)], far.diagonal().sum(dim=-1)[None]])


def shading(difference: Tensor, image: Tensor, weights: Tensor, sigma: float) -> Tensor:
    """The part of a difference that a smooth gain explains. `sigma` is in voxels."""
    weighted = weights * image
    above, below = smoothed(torch.stack([weighted * difference, weighted * image]), sigma)
    return above.div_(below.add_(1e-4)).mul_(image)


class Judge:
    """Weighs a difference between the images, leaving out all that some `terms` can explain.

    Ghosts, flow and shading are broad, while a shifted edge is sharp. So a `sharp` judge hardly
    counts what is smoother than a voxel or two.
    """

    def __init__(self, terms: Tensor, weights: Tensor, sharp: bool) -> None:
        self._roots, self._sharp = weights.sqrt(), sharp
        self._weighted = self._weigh(terms).flatten(1)
        self._solver = inverse(self._weighted @ terms.flatten(1).T)

    def factors(self, difference: Tensor) -> Tensor:
        """How much of each term the difference holds."""
        return self._solver @ (self._weighted @ difference.flatten())

    def covariance(self, count: int, noise: Tensor) -> Tensor:
        """Of the last `count` factors, were this field of noise to lie anywhere else.

        That takes in its grain and its ghosts, which a single standard deviation would not.
        """
        reach = (self._solver[-count:] @ self._weighted).view(count, *noise.shape)
        waves = torch.fft.rfftn(reach, dim=(1, 2, 3)) * torch.fft.rfftn(noise).conj()
        return torch.cov(torch.fft.irfftn(waves, noise.shape).flatten(1))

    def __call__(self, difference: Tensor) -> Tensor:
        weighed = self._weigh(difference)
        weighed.view(-1).addmv_(self._weighted.T, self.factors(difference), alpha=-1)
        return weighed

    def _weigh(self, values: Tensor) -> Tensor:
        values = values * self._roots
        if self._sharp:
            values.add_(smoothed(values, 1), alpha=-_BROAD_SHARE)
        return values.mul_(self._roots)
