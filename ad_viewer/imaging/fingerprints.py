"""Fingerprints that tell whether two images show the same brain, without holding either image.

Fine detail is kept, its local contrast evened out, and the result projected on fixed random
directions. A fingerprint is the signs of those projections: the share of signs that two images
have in common gives their correlation (Charikar's hyperplane hash), while 192 bytes project back
to no more than noise-like texture. Half the directions are even about the midline and half odd, so
that a mirror image merely flips the odd signs.
"""

import hashlib
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from scipy import ndimage

from ad_viewer.imaging.mni.template import sample_template
from ad_viewer.imaging.resampling import translation
from ad_viewer.imaging.scan import Array, Grid

if TYPE_CHECKING:
    from ad_viewer.imaging.prepare import Prepared

# Three coronal slices through the hippocampal body, and three axial ones through the ventricles.
# Any slab crosses one of the two; whole heads and OASIS's coronal slabs fill the first.
CORONAL = Grid((80, 3, 60), translation(np.array([-59.25, -28, -24])) @ np.diag([1.5, 2, 1.5, 1]))
AXIAL = Grid((80, 100, 3), translation(np.array([-59.25, -92, 8])) @ np.diag([1.5, 1.5, 2, 1]))
THUMBNAIL = 64

# The first part recognises a person, and is blank unless CORONAL is filled. The second recognises
# a copy from whatever data there is, which may be little, so it asks for a closer likeness.
PERSON_BITS, PERSON_CORRELATION = 1024, 0.62
COPY_BITS, COPY_CORRELATION = 512, 0.90
FINGERPRINT_BYTES = (PERSON_BITS + COPY_BITS) // 8
_FILLED = 0.7
_PAIRS_AT_ONCE = 4_000_000


def fingerprint_scan(prepared: "Prepared") -> Array:
    """FINGERPRINT_BYTES of uint8 for an aligned volume, be it a whole head or a thin slab."""
    coronal, axial = prepared.sample(CORONAL).mean(axis=1), prepared.sample(AXIAL).mean(axis=2)
    own = [_own_detail(coronal, CORONAL, 1), _own_detail(axial, AXIAL, 2)]
    person = _project(own[0], PERSON_BITS) * (np.isfinite(coronal).mean() >= _FILLED)
    return np.packbits(np.concatenate([person, _project(np.hstack(own), COPY_BITS)]) > 0)


def sketch_picture(picture: Array) -> Array:
    """COPY_BITS projections of a (width, height) picture; dot products give correlations."""
    small = Image.fromarray(np.ascontiguousarray(picture, np.float32))
    small = small.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR)
    return _project(_detail(np.asarray(small), fine=0.5, coarse=1.5), COPY_BITS)


def fingerprint_sketch(sketch: Array) -> Array:
    """The fingerprint of the picture that `sketch_picture` was given."""
    return np.packbits(np.concatenate([np.zeros(PERSON_BITS), sketch]) > 0)


def matching_pairs(
    first: Array, second: Array, person: float = PERSON_CORRELATION
) -> Iterator[tuple[Array, Array]]:
    """Indices into two lists of fingerprints that show the same brain, a block at a time."""
    split = PERSON_BITS // 8
    for part, least in ((np.s_[:split], person), (np.s_[split:], COPY_CORRELATION)):
        a, b = (
            np.asarray(prints, np.uint8).reshape(-1, FINGERPRINT_BYTES)[:, part]
            for prints in (first, second)
        )
        rows, columns = np.flatnonzero(a.any(axis=1)), np.flatnonzero(b.any(axis=1))
        agreement = 1 - 2 * np.arccos(least) / np.pi
        for i, j in alike_pairs(_signs(a[rows]), _signs(b[columns]), agreement):
            yield rows[i], columns[j]


def alike_pairs(first: Array, second: Array, least: float) -> Iterator[tuple[Array, Array]]:
    """Indices of unit-length projections whose dot product, mirrored or not, reaches `least`."""
    half = first.shape[1] // 2
    step = max(_PAIRS_AT_ONCE // max(len(second), 1), 1)
    for start in range(0, len(first), step):
        block = first[start : start + step]
        likeness = np.abs(block[:, half:] @ second[:, half:].T)
        likeness += block[:, :half] @ second[:, :half].T
        rows, columns = np.nonzero(likeness >= least)
        yield rows + start, columns


def _signs(packed: Array) -> Array:
    unit = np.float32((8 * packed.shape[1]) ** -0.5)
    return np.where(np.unpackbits(packed, axis=1), unit, -unit)


def _detail(image: Array, fine: float, coarse: float) -> Array:
    """Band-passed, at even contrast, and 0 where the image is NaN. Widths are in pixels."""
    known = np.isfinite(image)
    if not known.any() or np.ptp(image[known]) == 0:
        return np.zeros(image.shape, np.float32)

    def blur(values: Array, sigma: float) -> Array:
        weight = ndimage.gaussian_filter(known.astype(np.float64), sigma)
        return ndimage.gaussian_filter(np.where(known, values, 0.0), sigma) / (weight + 1e-12)

    band = (blur(image, fine) - blur(image, coarse)) * known
    # The floor keeps the noise of empty background from being raised to full contrast.
    floor = 0.05 * np.mean(band[known] ** 2) + 1e-30
    return (band / np.sqrt(blur(band**2, 1.5 * coarse) + floor)).astype(np.float32)


@cache
def _template_slice(grid: Grid, axis: int) -> Array:
    return sample_template("t1", grid).mean(axis=axis)


def _own_detail(image: Array, grid: Grid, axis: int) -> Array:
    """The detail inside the brain, less what all brains share."""
    template = _template_slice(grid, axis)
    own = _detail(np.where(template > 0.1, image, np.nan), fine=0.8, coarse=2.2)
    shared = _detail(np.where(own != 0, template, np.nan), fine=0.8, coarse=2.2)
    return own - shared * np.vdot(own, shared) / (np.vdot(shared, shared) + 1e-9)


@cache
def _directions(count: int, size: int) -> Array:
    # Stored fingerprints must outlive NumPy's random streams, which may change between versions.
    noise = hashlib.shake_128(f"ad-viewer fingerprint {count}".encode()).digest(count * size // 8)
    return _signs(np.frombuffer(noise, np.uint8).reshape(count, -1))


def _project(detail: Array, count: int) -> Array:
    """Projections of the even part about the middle of axis 0, then of the odd part."""
    half = len(detail) // 2
    left, right = detail[:half].ravel(), detail[::-1][:half].ravel()
    even, odd = np.split(_directions(count, left.size), 2)
    projections = np.concatenate([even @ (left + right), odd @ (left - right)])
    return projections / np.float32(np.linalg.norm(projections) + 1e-9)
