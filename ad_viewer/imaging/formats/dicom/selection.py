"""Which of a series' images make up the scan, and at which place each lies."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ad_viewer.imaging.formats.dicom.geometry import COMPONENTS, Slice
from ad_viewer.imaging.formats.dicom.headers import Header
from ad_viewer.imaging.scan import Array, UnreadableScanError

SAME_PLACE_MM = 0.02
NO_GEOMETRY = "The DICOM header gives no usable pixel size or position."


class Image(NamedTuple):
    header: Header
    slice: Slice


class Selection(NamedTuple):
    places: list[list[Image]]  # along the normal; the images of each in frame order
    normal: Array
    warnings: list[str]

    @property
    def first(self) -> Slice:
        return self.places[0][0].slice


def select_images(headers: list[Header]) -> Selection:
    """From the headers alone: one orientation, one echo, and the magnitude where there is one."""
    images = [Image(header, each) for header in headers for each in header.slices]
    kept = _main_stack(images)
    warnings = []
    if len(kept) < len(images):
        warnings.append(
            f"{len(images) - len(kept)} of the series' {len(images)} images have another "
            "orientation or size, and are left out."
        )
    present = [part for part in COMPONENTS if any(each.slice.component == part for each in kept)]
    if len(present) > 1:
        kept = [each for each in kept if each.slice.component == present[0]]
        warnings.append(f"The series' {' and '.join(present[1:])} images are left out.")

    first = kept[0].slice
    normal = np.cross(*first.steps)
    normal /= np.linalg.norm(normal) or np.nan
    if not first.placed:
        warnings.append("Left and right are unknown: the header stores no orientation.")
        if not any(any(each.slice.position) for each in kept):
            kept = [
                Image(header, replace(each, position=tuple(n * first.thickness * normal)))
                for n, (header, each) in enumerate(sorted(kept, key=_order))
            ]
    if not np.isfinite([tuple(normal), *(each.slice.position for each in kept)]).all():
        raise UnreadableScanError(NO_GEOMETRY)

    places = _by_position(kept, normal)
    echoes = sorted({each.slice.echo for each in kept})
    if len(echoes) > 1 and any(len({each.slice.echo for each in place}) > 1 for place in places):
        places = _by_position([each for each in kept if each.slice.echo == echoes[0]], normal)
        warnings.append(f"The series has {len(echoes)} echoes; the first is used.")
    return Selection(places, normal, warnings)


def without_resent(
    places: list[list[Image]], pixels: Callable[[Image], Hashable]
) -> list[list[Image]]:
    """Drop the images that were sent again under a new UID. `pixels` tells contents apart."""
    repeated = [place for place in places if len(place) > 1]
    if 2 * len(repeated) < len(places) and all(
        len({each.slice.rank for each in place}) == 1 for place in repeated
    ):
        return [place[:1] for place in places]  # even if compressed anew on the way
    if all(len({pixels(each) for each in place}) == 1 for place in repeated):
        return [place[:1] for place in places]
    # A time series: its blank slices are alike without being copies.
    frames = min(map(len, places))
    return [
        place
        if len(place) == frames
        else list({(each.slice.rank, pixels(each)): each for each in place}.values())
        for place in places
    ]


def _order(image: Image) -> tuple[Any, ...]:
    """Equal for copies of one file."""
    acquisition, instance, index = image.slice.rank
    return acquisition, instance, image.header.instance_uid or image.header.file.path.name, index


def _main_stack(images: list[Image]) -> list[Image]:
    """The largest set of parallel slices of one size: a series may hold a localiser too."""
    stacks: dict[Hashable, list[Image]] = {}
    for image in images:
        stacks.setdefault((image.slice.shape, image.slice.steps.tobytes()), []).append(image)
    ranked = sorted(stacks.values(), key=len, reverse=True)
    # Orientations differ in their last digits, so the commonest need not be the main one.
    gathered = (
        [image for stack in ranked if _parallel(stack[0].slice, seed[0].slice) for image in stack]
        for seed in ranked[:16]
    )
    return max(gathered, key=len, default=[]) or ranked[0]


def _parallel(one: Slice, other: Slice) -> bool:
    return one.shape == other.shape and np.abs(one.steps - other.steps).max() < 2e-3


def _by_position(images: list[Image], normal: Array) -> list[list[Image]]:
    places: list[dict[tuple[Any, ...], Image]] = []
    depths = np.array([each.slice.position for each in images]) @ normal
    last = -math.inf
    for at in np.argsort(depths, kind="stable"):
        if depths[at] - last > SAME_PLACE_MM:
            places.append({})
            last = depths[at]
        places[-1][*_order(images[at]), images[at].slice.echo] = images[at]
    return [[place[key] for key in sorted(place)] for place in places]
