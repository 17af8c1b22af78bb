"""Put a series' slices on a regular grid by their positions, and say what is missing from it."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
from pydicom.pixels import as_pixel_options
from pydicom.uid import (
    ImplicitVRLittleEndian,
)

from ad_viewer.imaging.formats.assembly import check_size, is_usable, oriented_scan, split_colour
from ad_viewer.imaging.formats.dicom.decoding import decode
from ad_viewer.imaging.formats.dicom.headers import Slice
from ad_viewer.imaging.identity import Patient, Study
from ad_viewer.imaging.scan import Array, Scan, UnreadableScanError

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
SAME_PLACE_MM = 0.02
OFF_GRID = 0.2  # of a slice step; positions are stored rounded
SCORABLE_GAP_MM = 2.5  # the most anatomy that may be interpolated in one place
SCORABLE_MISSING_SHARE = 0.05
BRIDGED_GAP_MM = 10  # wider gaps stay black, so that nobody reads invented anatomy


def stack_slices(slices: list[Slice], patient: Patient, study: Study, warnings: list[str]) -> Scan:
    kept = _main_stack(slices)
    if len(kept) < len(slices):
        warnings.append(
            f"{len(slices) - len(kept)} of the series' {len(slices)} images have another "
            "orientation or size, and are left out."
        )
    first = kept[0]
    normal = np.cross(*first.steps)
    normal /= np.linalg.norm(normal) or np.nan
    if not first.placed:
        warnings.append("Left and right are unknown: the header stores no orientation.")
        if not any(each.position.any() for each in kept):
            ranked = enumerate(sorted(kept, key=lambda each: each.rank))
            kept = [replace(each, position=n * first.thickness * normal) for n, each in ranked]
    if not np.isfinite([normal, *(each.position for each in kept)]).all():
        raise UnreadableScanError("The DICOM header gives no usable pixel size or position.")

    places = _by_position(kept, normal)
    frames = min(len(place) for place in places)
    uneven = any(len(place) > frames for place in places)
    depths = np.array([place[0].position @ normal for place in places])
    spots = _grid_spots(depths)
    count = round(spots[-1]) + 1
    check_size((*first.shape[:2], count, frames))

    span = places[-1][0].position - places[0][0].position  # off the normal under gantry tilt
    step = span / (count - 1) if count > 1 else normal * first.thickness
    affine = np.eye(4)
    affine[:3] = np.array([*first.steps, step, places[0][0].position]).T
    if not is_usable(affine):
        raise UnreadableScanError("The DICOM header gives no usable pixel size or position.")

    voxels = _read_pixels([place[:frames] for place in places])
    unscorable = None
    if uneven:
        unscorable = "The DICOM series is incomplete: its positions hold unequal numbers of images."
        warnings.append(unscorable)
    if count != len(spots) or np.abs(spots - np.arange(count)).max() > OFF_GRID:
        step_mm = float(step @ normal)
        voxels = _onto_grid(voxels, spots, step_mm)
        message, scorable = _describe_gaps(spots, step_mm)
        warnings.append(message)
        unscorable = unscorable if scorable else message
    colour = None
    if first.shape[2] == 3:
        grey, colour = split_colour(voxels.astype(np.uint8))
        voxels = grey[..., None]
    return oriented_scan(
        voxels[..., 0].T,
        LPS_TO_RAS @ affine,
        None if colour is None else colour[0].transpose(2, 1, 0, 3),
        sides_known=first.placed,
        patient=patient,
        study=study,
        warnings=tuple(warnings),
        unscorable=unscorable,
    )


def _main_stack(slices: list[Slice]) -> list[Slice]:
    """The largest set of parallel slices of one size: a series may hold a localiser too."""
    stacks: list[list[Slice]] = []
    for each in slices:
        for stack in stacks:
            if each.shape == stack[0].shape and np.abs(each.steps - stack[0].steps).max() < 2e-3:
                stack.append(each)
                break
        else:
            stacks.append([each])
    return max(stacks, key=len)


def _by_position(slices: list[Slice], normal: Array) -> list[list[Slice]]:
    """The images at each position along the normal, in frame order and without copies."""
    places: list[dict[Hashable, Slice]] = []
    last = -math.inf
    for each in sorted(slices, key=lambda each: each.position @ normal):
        if (depth := float(each.position @ normal)) - last > SAME_PLACE_MM:
            places.append({})
            last = depth
        places[-1][each.rank] = each
    return [sorted(place.values(), key=lambda each: each.rank) for place in places]


def _grid_spots(depths: Array) -> Array:
    """Where each slice lies, in steps of the regular grid that spans them all."""
    if len(depths) == 1:
        return np.zeros(1)
    distances = np.diff(depths)
    usual = np.quantile(distances, 0.25, method="lower")
    usual = distances[np.abs(distances / usual - 1) < 0.25].mean()  # averages out the rounding
    offsets = depths - depths[0]
    return offsets / offsets[-1] * round(offsets[-1] / usual)


def _describe_gaps(spots: Array, step_mm: float) -> tuple[str, bool]:
    """The warning, and whether little enough is missing to score the scan."""
    count = round(spots[-1]) + 1
    missing = count - len(spots)
    widest_mm = (np.diff(spots).max() - 1) * step_mm
    if missing > 0:
        fault = f"{missing} of {count} slices {'is' if missing == 1 else 'are'} missing"
    else:
        fault = "the slices are unevenly spaced"
    remedy = "interpolated" if widest_mm <= BRIDGED_GAP_MM else "left black"
    return (
        f"The DICOM series has a gap: {fault}. The widest gap, {widest_mm:.1f} mm, is {remedy}.",
        widest_mm <= SCORABLE_GAP_MM and missing <= SCORABLE_MISSING_SHARE * count,
    )


def _onto_grid(voxels: Array, spots: Array, step_mm: float) -> Array:
    count = round(spots[-1]) + 1
    regular = np.zeros((len(voxels), count, *voxels.shape[2:]), voxels.dtype)
    for spot, after in enumerate(np.searchsorted(spots, range(count)).clip(1, len(spots) - 1)):
        width = spots[after] - spots[after - 1]
        share = (spot - spots[after - 1]) / width
        if min(share, 1 - share) * width <= OFF_GRID:
            regular[:, spot] = voxels[:, after - 1 + round(share)]
        elif (width - 1) * step_mm <= BRIDGED_GAP_MM:
            regular[:, spot] = (1 - share) * voxels[:, after - 1] + share * voxels[:, after]
    return regular


def _read_pixels(places: list[list[Slice]]) -> Array:
    """(frame, slice, row, column, sample), decoding each file once."""
    by_file: dict[Path, list[tuple[int, int, Slice]]] = defaultdict(list)
    for depth, place in enumerate(places):
        for frame, each in enumerate(place):
            by_file[each.file].append((frame, depth, each))
    columns, rows, samples = places[0][0].shape
    scaled = any((each.slope, each.intercept) != (1, 0) for place in places for each in place)
    voxels = np.empty(0)
    for file, wanted in by_file.items():
        images = _decode(file)
        if not voxels.size:
            kind = (
                np.float32 if scaled or images.dtype.kind == "f" else images.dtype.newbyteorder("=")
            )
            voxels = np.empty((len(places[0]), len(places), rows, columns, samples), kind)
        for frame, depth, each in wanted:
            if each.tiles > 1:
                down, across = divmod(each.index, each.tiles)
                image = images[0, down * rows :, across * columns :][:rows, :columns]
            else:
                image = images[each.index]
            if voxels.dtype.kind == "f":
                image = np.nan_to_num(image * each.slope + each.intercept, posinf=0, neginf=0)
            voxels[frame, depth] = image
    return voxels


def _decode(file: Path) -> Array:
    data = pydicom.dcmread(file, force=True)
    syntax = data.file_meta.get("TransferSyntaxUID", ImplicitVRLittleEndian)
    return decode(
        data.get("PixelData", b""),
        syntax,
        as_pixel_options(data, pixel_keyword="PixelData", pixel_vr="OW"),
    )
