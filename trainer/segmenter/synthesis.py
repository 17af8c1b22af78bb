"""What the labelled brains lack: images for the shapes, skulls for the tracings, and atrophy."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ad_viewer.anatomy.structures import TISSUE_INDEX
from ad_viewer.imaging.scan import Array
from trainer.data.spoiling import blurred, smooth_noise, uniform
from trainer.segmenter.people import FLUID_OR_OUTSIDE, RIGHT

# FreeSurfer's and SynthSeg's numbers -> the range of their brightness on T1, with white at 1.
_BRIGHTNESS: dict[tuple[int, ...], tuple[float, float]] = {
    (0,): (0, 0.05),
    (2, 41): (1, 1),
    (7, 46): (0.92, 1),
    (25, 57): (0.55, 0.9),  # white-matter lesions
    (3, 42): (0.58, 0.68),
    (17, 53): (0.6, 0.7),
    (18, 54): (0.62, 0.72),
    (8, 47): (0.62, 0.74),
    (11, 50, 26, 58): (0.68, 0.78),
    (12, 51): (0.75, 0.85),
    (10, 49): (0.8, 0.9),
    (13, 52, 16, 28, 60, 85): (0.87, 0.98),
    (4, 43, 5, 44, 14, 15, 72, 24): (0.12, 0.32),
    (136, 137, 163, 164, 30, 62): (0.35, 0.65),
    (211,): (0.03, 0.2),  # bone
    (207, 215, 216): (0.4, 1.3),  # muscle and fat, skin, marrow
}
_OTHER_TISSUE = (0.1, 0.9)
_VENTRICLES = ("temporal_horn", "lateral_ventricle")


def painted(shape: Array) -> Array:
    """A T1 image for a label map, with random contrast, texture and partial volume."""
    levels = torch.tensor([uniform(*_OTHER_TISSUE) for _ in range(256)])
    for numbers, limits in _BRIGHTNESS.items():
        levels[list(numbers)] = uniform(*limits)
    labels = torch.from_numpy(shape.astype(np.int64))
    texture = smooth_noise(shape.shape, 2.5)[0]
    image = levels[labels] * (1 + 0.04 * smooth_noise(shape.shape, 9)[0])
    image += texture * torch.where(labels > 200, 0.25 * image, 0.025)
    image += (labels == 24) * (texture - 0.7).relu() * uniform(0, 0.6)  # vessels and membranes
    image = blurred(image, uniform(0.5, 0.8))
    return (image + 0.015 * torch.randn_like(image)).abs().numpy()


def in_skull(brain: Array, skull: Array) -> Array:
    """A stripped brain set into an emptied head, so that its edge no longer gives it away."""
    image, around = torch.from_numpy(brain), torch.from_numpy(skull)
    kept = image > 0.02
    halo = blurred(image * kept, 0.6) + around * (1 - blurred(kept.float(), 0.6))
    return torch.where(kept, image, halo).numpy()


def atrophied(image: Array, target: Array) -> tuple[Array, Array]:
    """Ventricles, temporal horns and sulci widened at the cost of the tissue beside them."""
    values, labels = torch.from_numpy(image), torch.from_numpy(target)
    kind = labels % RIGHT
    tissue = ((kind > 1) & (kind != FLUID_OR_OUTSIDE)).float()
    sulci = (1 - tissue) * (blurred(tissue, 4.0) > 0.5)
    pull = blurred(sulci, 2.0) * uniform(6, 16)
    for key, sigma, most in zip(_VENTRICLES, (3.0, 6.0), (130, 90), strict=True):
        spread = blurred((kind == TISSUE_INDEX[key]).float(), sigma)
        pull += spread / spread.max() * uniform(0.3, 1) * most * (sigma / 6) ** 2
    sides = torch.tensor(image.shape)
    places = torch.stack(torch.meshgrid(*map(torch.arange, sides), indexing="ij"), dim=-1).float()
    step = torch.stack(torch.gradient(pull))[None] / 3

    def read(volume: Tensor, mode: str = "bilinear") -> Tensor:
        grid = (2 * places / (sides - 1) - 1).flip(-1)[None]
        return functional.grid_sample(volume, grid, mode, "border", align_corners=True)[0]

    for _ in range(3):  # small steps cannot fold the image
        places += read(step).permute(1, 2, 3, 0)
    moved = read(labels[None, None].float(), "nearest")[0].to(torch.uint8)
    image_moved = read(values[None, None])[0]
    # A slit of fluid is grey, from partial volume. Widened, it must turn as dark as fluid is.
    inside = np.isin(moved % RIGHT, [TISSUE_INDEX[key] for key in _VENTRICLES])
    fluid = float(values[kind == TISSUE_INDEX["lateral_ventricle"]].quantile(0.2))
    share = blurred(torch.from_numpy(inside).float(), 0.7) ** 2
    return image_moved.lerp(image_moved.clamp(max=fluid), share).numpy(), moved.numpy()
