"""The gate for 2D pictures, which cannot be aligned: they must look like the training ones."""

import numpy as np

from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.scan import Array, Scan
from ad_viewer.imaging.slicing.tiles import resampler
from ad_viewer.imaging.slicing.views import Settings

THUMBNAIL = 16
LEAST_SIDE = 32


def check_picture(scan: Scan) -> None:
    if scan.colour is not None:
        raise Refusal("This is a colour picture, not an MRI slice.")
    if min(scan.grid.shape[:2]) < LEAST_SIDE:
        raise Refusal(f"The picture is under {LEAST_SIDE} pixels on a side.")
    if scan.volume.min() == scan.volume.max():
        raise Refusal("The picture is blank.")


def thumbnail(scan: Scan) -> Array:
    """A tiny copy with zero mean and unit length, so that dot products are correlations."""
    image = scan.volume[:, :, 0].astype(np.float32)
    fractions = (np.arange(THUMBNAIL) + 0.5) / THUMBNAIL
    across, up = (resampler(fractions * n - 0.5, n, n / THUMBNAIL) for n in image.shape)
    return _standardised((across @ image @ up.T).ravel())


def _standardised(vector: Array) -> Array:
    centred = vector - vector.mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-9)


class Likeness(Settings):
    """The mean training thumbnail, and the least correlation with it that is still judged."""

    mean: tuple[float, ...]
    least: float

    @classmethod
    def of(cls, thumbnails: Array) -> "Likeness":
        mean = _standardised(thumbnails.mean(axis=0))
        lowest = float(np.percentile(thumbnails @ mean, 1))
        slack = max(0.05, (1 - lowest) / 2)
        return cls(mean=tuple(mean.astype(float).round(4)), least=lowest - slack)

    def check(self, picture: Array) -> None:
        """Raises Refusal unless this `thumbnail` is like the training ones."""
        if (found := float(picture @ self.mean)) < self.least:
            raise Refusal(
                "The picture does not look like the slices this model was trained on "
                f"(likeness {found:.2f}, where {self.least:.2f} is needed)."
            )
