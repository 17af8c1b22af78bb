"""What scanners, patients and other tools do to an image, drawn at random from torch's generator.

Networks are trained through these against targets from the clean image, so that they learn the
brain and not the scan. An image is (x, y, z) with white matter at 1; a flat one has a side of 1.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional


def uniform(low: float, high: float) -> float:
    return low + (high - low) * torch.rand(()).item()


def chance(probability: float) -> bool:
    return uniform(0, 1) < probability


def smooth_noise(shape: tuple[int, ...], step: float, channels: int = 1) -> Tensor:
    """(channels, x, y, z) standard normal values `step` voxels apart, and linear between them."""
    values = torch.randn(channels, *(math.ceil(side / step) + 1 for side in shape))
    for axis, side in enumerate(shape, 1):
        knots = values.shape[axis]
        values = _along(values, _linear(torch.linspace(0, knots - 1, side), knots), axis)
    return values


def blurred(image: Tensor, sigmas: float | list[float]) -> Tensor:
    """A Gaussian blur, in voxels. It is renormalised at the edges, so no black seeps in."""
    for axis, sigma in enumerate([sigmas] * 3 if isinstance(sigmas, int | float) else sigmas):
        if sigma > 0.2 and image.shape[axis] > 1:
            places = torch.arange(image.shape[axis])
            weights = torch.exp(-0.5 * ((places[:, None] - places) / sigma) ** 2)
            weights = weights * (weights > 1e-4)  # denormal numbers are slow
            image = _along(image, weights / weights.sum(dim=1, keepdim=True), axis)
    return image


def spoiled(
    image: Tensor, strength: float = 1.0, per_mm: float = 1.0, tones: float = 1.0
) -> Tensor:
    """`strength` scales the chance of each fault; a little of every contrast is always there.

    `per_mm` is how many voxels make a millimetre. `tones` scales the faults of intensity alone,
    most of which preparation undoes.
    """
    image = _recoloured(image, tones)
    if chance(0.25 * strength):
        image = _moved(image, per_mm)
    if chance(0.08 * strength):
        ghost = image.roll(int(uniform(6, 30) * per_mm), _some_axis(image))
        image = (image + uniform(-0.15, 0.15) * ghost).abs()
    if chance(0.3 * strength):
        image = _coarse(image, per_mm)
    elif chance(0.3 * strength):
        sigma = uniform(0.4, 1.7) * per_mm
        image = blurred(image, [sigma * uniform(0.7, 1.1) for _ in range(3)])
    elif chance(0.4 * strength):
        image = image + uniform(0.3, 1.5) * (image - blurred(image, uniform(0.7, 1.5) * per_mm))
    if chance(0.7):
        grain = blurred(torch.randn_like(image), uniform(0, 0.8) * per_mm)
        image = (image + grain * (tones * uniform(0, 0.3) ** 2 / grain.std())).abs()
    if chance(0.12 * strength * tones**2):  # a mask of grey and white matter
        image = image * (blurred(image, uniform(0, 1) * per_mm) > uniform(0.25, 0.52))
    elif chance(0.08 * strength * tones**2):  # where there is no signal, ratio images hold noise
        noise = blurred(torch.rand_like(image) * uniform(0.6, 1.6), uniform(0.3, 0.7) * per_mm)
        image = torch.where(blurred(image, 2 * per_mm) > uniform(0.1, 0.25), image, noise)
    shading = tones * uniform(0, 0.07) * smooth_noise(image.shape, 40 * per_mm)[0]
    gain = uniform(-0.07, 0.07)  # every fault also sways the estimate of white matter's level
    return (image * (shading + gain).exp()).clamp(0, 1.6)


def _some_axis(image: Tensor) -> int:
    axes = [axis for axis, side in enumerate(image.shape) if side > 1]
    return axes[int(uniform(0, len(axes)))]


def _along(values: Tensor, matrix: Tensor, axis: int) -> Tensor:
    return (values.movedim(axis, -1) @ matrix.T).movedim(-1, axis)


def _linear(positions: Tensor, length: int) -> Tensor:
    return (1 - (positions.clamp(0, length - 1)[:, None] - torch.arange(length)).abs()).relu()


def _recoloured(image: Tensor, tones: float) -> Tensor:
    """Another sequence: fluid, grey and white matter keep their order, but not their distances."""
    image = image.clamp(min=1e-3) ** math.exp(tones * uniform(-0.3, 0.3))
    fluid = tones * uniform(-0.22, 0.18)
    return (image + fluid * (1 - image / 0.65).relu() / 0.65).relu()


def _moved(image: Tensor, per_mm: float) -> Tensor:
    """The head lies elsewhere for parts of k-space. On average it stays where the labels are."""
    axis = _some_axis(image)
    waves = torch.meshgrid(*map(torch.fft.fftfreq, image.shape), indexing="ij")
    lines = torch.fft.fftfreq(image.shape[axis]) * per_mm
    shifts = torch.zeros(len(lines), 3)
    for _ in range(int(uniform(1, 4))):
        later = lines > uniform(-1, 1) ** 3 * 0.3
        shifts[later] += functional.normalize(torch.randn(3), dim=0) * uniform(0.5, 3.5)
    weights = torch.exp(-0.5 * (lines / 0.08) ** 2)  # the lines that place the edges
    shifts = (shifts - weights @ shifts / weights.sum()) * per_mm
    shape = [-1 if each == axis else 1 for each in range(3)]
    phase = sum(wave * shift.view(shape) for wave, shift in zip(waves, shifts.T, strict=True))
    turn = torch.polar(torch.ones_like(image), torch.as_tensor(2 * math.pi * phase))
    return torch.fft.ifftn(torch.fft.fftn(image) * turn).abs()


def _coarse(image: Tensor, per_mm: float) -> Tensor:
    """Large voxels or thick slices, interpolated back, and at times sharpened as analysis does."""
    cubic, sharpen = chance(0.65), chance(0.6)
    sides = [uniform(1.5, 2.6)] * 3 if cubic else [1.0, 1.0, uniform(1.6, 3.8)]
    for axis, mm in zip(torch.randperm(3).tolist(), sides, strict=True):
        length, side = image.shape[axis], mm * per_mm
        if min(mm, side, length) > 1:
            first, places = -uniform(0, side / 2), torch.arange(length)
            centres = torch.arange(first, length - 1 + side / 2, side).clamp(0, length - 1)
            mean = ((side + 1) / 2 - (centres[:, None] - places).abs()).clamp(0, 1)
            mean = mean / mean.sum(dim=1, keepdim=True)
            if sharpen:
                near = torch.cat([mean[:1], mean[:-1]]) + torch.cat([mean[1:], mean[-1:]])
                mean = mean + (1 - mm**-2) / 8 * (2 * mean - near)
            image = _along(image, _linear((places - first) / side, len(centres)) @ mean, axis)
    return image
