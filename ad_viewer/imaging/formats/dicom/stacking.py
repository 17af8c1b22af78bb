"""Put a series' slices on a regular grid by their positions, and say what is missing from it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pydicom
from pydicom import uid

from ad_viewer.imaging.formats import gaps
from ad_viewer.imaging.formats.assembly import is_usable, oriented_scan, split_colour
from ad_viewer.imaging.formats.dicom.decoding import DAMAGED, decode
from ad_viewer.imaging.formats.dicom.headers import Header
from ad_viewer.imaging.formats.dicom.selection import (
    NO_GEOMETRY,
    Image,
    Selection,
    select_images,
    without_resent,
)
from ad_viewer.imaging.formats.dicom.series import Series
from ad_viewer.imaging.formats.size_limits import check_volume
from ad_viewer.imaging.formats.storage import Opener, rewound
from ad_viewer.imaging.scan import Array, Scan, UnreadableScanError

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
UNDEFINED_LENGTH = 0xFFFFFFFF


class Layout(NamedTuple):
    spots: Array  # where each place lies, in steps of the regular grid that spans them all
    slices: int
    affine: Array  # (column, row, step) -> RAS


def layout_of(selection: Selection) -> Layout:
    positions = np.array([place[0].slice.position for place in selection.places])
    spots = _grid_spots(positions @ selection.normal)
    count = round(spots[-1]) + 1
    span = positions[-1] - positions[0]  # off the normal under gantry tilt
    step = span / (count - 1) if count > 1 else selection.normal * selection.first.thickness
    affine = np.eye(4)
    affine[:3] = np.array([*selection.first.steps, step, positions[0]]).T
    if not is_usable(affine):
        raise UnreadableScanError(NO_GEOMETRY)
    return Layout(spots, count, LPS_TO_RAS @ affine)


def stack_series(series: Series) -> Scan:
    selection = select_images(series.headers)
    spots, count, affine = layout_of(selection)
    first, header, places = selection.first, selection.places[0][0].header, selection.places
    check_volume(
        (*first.shape[:2], count, max(map(len, places))),
        first.shape[2] * max(header.pixel_options.get("bits_allocated", 8) // 8, 1),
        sum(each.file.packed_size for each in series.headers),
    )
    warnings = [f"{series.damaged} DICOM file(s) in the folder cannot be read."] * bool(
        series.damaged
    )
    warnings += selection.warnings
    if header.study.contrast:
        warnings.append("The header records a contrast agent, which can change the result.")

    images = [image for place in places for image in place]
    stack = _read_stack(images)
    at = {image: number for number, image in enumerate(images)}
    places = without_resent(places, lambda image: hash(stack[at[image]].tobytes()))
    if resent := len(images) - sum(map(len, places)):
        warnings.append(f"{resent} image(s) were sent twice, and count once.")
    frames = min(map(len, places))
    voxels = stack[None]  # (frame, slice, row, column, sample)
    if len(images) > len(places):
        voxels = stack[np.array([[at[image] for image in place[:frames]] for place in places]).T]

    unscorable = None
    if any(len(place) > frames for place in places):
        unscorable = "The DICOM series is incomplete: its positions hold unequal numbers of images."
        warnings.append(unscorable)
    if count != len(spots) or np.abs(spots - np.arange(count)).max() > gaps.OFF_GRID:
        step_mm = abs(float((LPS_TO_RAS @ affine)[:3, 2] @ selection.normal))
        regular = np.zeros((frames, count, *voxels.shape[2:]), voxels.dtype)
        gaps.fill_grid(regular.swapaxes(0, 1), voxels.swapaxes(0, 1), spots, step_mm)
        fault, scorable = gaps.describe(spots, step_mm, "missing", "black")
        voxels = regular
        warnings.append(f"The DICOM series has a gap: {fault}")
        unscorable = unscorable if scorable else warnings[-1]
    if first.component in ("phase", "imaginary"):
        unscorable = f"The series holds only {first.component} images, which show no anatomy."
    colour = None
    if first.shape[2] == 3:
        grey, colour = split_colour(voxels.astype(np.uint8))
        voxels = grey[..., None]
    return oriented_scan(
        voxels[..., 0].T,
        affine,
        None if colour is None else colour[0].transpose(2, 1, 0, 3),
        sides_known=first.placed,
        patient=header.patient,
        study=header.study,
        warnings=tuple(warnings),
        unscorable=unscorable,
    )


def _grid_spots(depths: Array) -> Array:
    if len(depths) == 1:
        return np.zeros(1)
    distances = np.diff(depths)
    usual = np.quantile(distances, 0.25, method="lower")
    usual = distances[np.abs(distances / usual - 1) < 0.25].mean()  # averages out the rounding
    offsets = depths - depths[0]
    return offsets / offsets[-1] * round(offsets[-1] / usual)


def is_negative(header: Header) -> bool:
    return header.pixel_options.get("photometric_interpretation") == "MONOCHROME1"


def _read_stack(images: list[Image]) -> Array:
    """(image, row, column, sample), rescaled, with bright meaning more signal."""
    columns, rows, samples = images[0].slice.shape
    scaled = any((each.slope, each.intercept) != (1, 0) for _, each in images)
    negative = is_negative(images[0].header)
    at = {image: number for number, image in enumerate(images)}
    stack = np.empty(0)
    with Opener() as opener:
        for image, pixels in read_pixels(images, opener):
            if not stack.size:
                real = scaled or pixels.dtype.kind == "f" or (negative and pixels.dtype.kind == "i")
                kind = np.float32 if real else pixels.dtype.newbyteorder("=")
                stack = np.empty((len(images), rows, columns, samples), kind)
            if pixels.dtype.kind == "f":
                pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
            if scaled:
                pixels = pixels * image.slice.slope + image.slice.intercept
            stack[at[image]] = pixels
    return np.subtract(stack.max(), stack, out=stack) if negative else stack


def read_pixels(images: Iterable[Image], opener: Opener) -> Iterator[tuple[Image, Array]]:
    """Each image's stored values as (row, column, sample), going through each file once."""
    by_file: dict[Header, list[Image]] = defaultdict(list)
    for image in images:
        by_file[image.header].append(image)
    for header in sorted(by_file, key=lambda each: each.file.version):  # an archive's own order
        wanted = by_file[header]
        only = wanted[0].slice.index if len(wanted) == 1 and wanted[0].slice.tiles == 1 else None
        frames = decode(_pixel_data(header, opener), header.syntax, header.pixel_options, only)
        for image in wanted:
            (columns, rows, _), tiles, index = (
                image.slice.shape,
                image.slice.tiles,
                image.slice.index,
            )
            if tiles > 1:
                down, across = divmod(index, tiles)
                yield image, frames[0, down * rows :, across * columns :][:rows, :columns]
            else:
                yield image, frames[index if only is None else 0]


def _pixel_data(header: Header, opener: Opener) -> bytes:
    offset, length = header.pixel_span
    with opener.stream(header.file) as stream:
        whole = rewound(header.file, stream)
        if header.syntax == uid.DeflatedExplicitVRLittleEndian:  # offsets mean nothing in it
            return pydicom.dcmread(whole, force=True)[header.pixel_options["pixel_keyword"]].value
        left = whole.seek(0, 2) - offset
        if length != UNDEFINED_LENGTH and length > left:
            raise UnreadableScanError(DAMAGED)
        whole.seek(offset)
        return whole.read(min(length, left))
