"""Reduce a DICOM header to its slices, be it classic, enhanced or a Siemens mosaic."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.sequence import Sequence

from ad_viewer.imaging.scan import Array, UnreadableScanError

KEYWORDS = (
    *("ImageType", "ImageOrientationPatient", "ImagePositionPatient", "PixelSpacing"),
    *("SpacingBetweenSlices", "SliceThickness", "RescaleSlope", "RescaleIntercept"),
    *("EchoTime", "EchoNumbers", "ComplexImageComponent", "Manufacturer"),
    *("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"),
)
MOSAIC_COUNT, GE_COMPONENT = 0x0019100A, 0x0043102F
PHILIPS_SLOPE = (0x2005, 0x0E, "Philips MR Imaging DD 001")
PHILIPS_FRAME = (0x2005, 0x0F, "Philips MR Imaging DD 005")
MOSAIC_TAGS = (
    *(0x00190010, MOSAIC_COUNT),
    *(0x00290010, 0x00290011, 0x00290012, 0x00291010, 0x00291110, 0x00291210),  # the CSA header
)
PRIVATE_TAGS = (
    *(*MOSAIC_TAGS, 0x00430010, GE_COMPONENT),
    *(
        0x20050000 | at
        for block in range(0x10, 0x17)
        for at in (block, block << 8 | PHILIPS_SLOPE[1])
    ),
)
MAX_FRAMES = 100_000

Component = Literal["magnitude", "real", "imaginary", "phase"]
COMPONENTS: tuple[Component, ...] = ("magnitude", "real", "imaginary", "phase")  # best first
_GE_COMPONENTS: dict[Any, Component] = {1: "phase", 2: "real", 3: "imaginary"}


@dataclass(frozen=True, eq=False, slots=True)
class Slice:
    """One 2D image. Vectors are in DICOM's LPS millimetres."""

    index: int  # frame or mosaic tile within the file
    tiles: int  # tiles along a mosaic's side; otherwise 1
    shape: tuple[int, int, int]  # columns, rows, samples per pixel
    steps: Array  # (2, 3): to the next column and to the next row
    position: tuple[float, ...]  # of the first pixel
    thickness: float
    placed: bool  # False where the header has no geometry, and the above is assumed
    slope: float
    intercept: float
    component: Component
    echo: tuple[float, int]  # time and number
    rank: tuple[int, int, int]  # acquisition, instance, index: orders images at one position


def values(data: Dataset, keyword: str) -> list[Any]:
    """An element's values, be they none, one or several."""
    value = data.get(keyword)
    return list(value) if isinstance(value, MultiValue) else [value] if value else []


def number(data: Dataset, keyword: str) -> float:
    return float(next(iter(values(data, keyword)), 0))


def slices_of(data: Dataset) -> list[Slice]:
    frames = int(number(data, "NumberOfFrames")) or 1
    in_mosaic, mosaic_normal = _mosaic(data)
    if not 0 < (in_mosaic or frames) <= MAX_FRAMES:
        raise UnreadableScanError(
            f"Its header claims {in_mosaic or frames:,} frames; the limit is {MAX_FRAMES:,}."
        )
    per_frame = list(data.get("PerFrameFunctionalGroupsSequence") or [])
    shared = list(data.get("SharedFunctionalGroupsSequence") or [])
    tiles = math.ceil(math.sqrt(in_mosaic or 1))
    shape = (data.Columns // tiles, data.Rows // tiles, int(data.get("SamplesPerPixel") or 1))
    acquisition, instance = (
        int(number(data, key)) for key in ("AcquisitionNumber", "InstanceNumber")
    )

    slices = []
    for index in range(in_mosaic or frames):
        groups = per_frame[index : index + 1] + shared
        cosines = _group(data, groups, "PlaneOrientationSequence").get("ImageOrientationPatient")
        corner = _group(data, groups, "PlanePositionSequence").get("ImagePositionPatient")
        measures = _group(data, groups, "PixelMeasuresSequence")
        echo = _group(data, groups, "MREchoSequence")
        placed = bool(cosines and corner and np.any(np.array(cosines, float)))
        directions = np.array(cosines if placed else (1, 0, 0, 0, 1, 0), float).reshape(2, 3)
        steps = directions * np.array(measures.get("PixelSpacing") or (1, 1), float)[::-1, None]
        thickness = (
            abs(number(measures, "SpacingBetweenSlices") or number(measures, "SliceThickness"))
            or 1.0
        )
        position = np.array(corner if placed else (0, 0, 0), float)
        if in_mosaic:  # the header places the whole mosaic as if it were one large slice
            position += (np.array([data.Columns, data.Rows]) - shape[:2]) / 2 @ steps
        if in_mosaic or (frames > 1 and not per_frame):
            normal = np.cross(*directions) if mosaic_normal is None else mosaic_normal
            position += index * thickness * normal
            placed &= mosaic_normal is not None
        slices.append(
            Slice(
                index,
                tiles,
                shape,
                steps,
                tuple(position.tolist()),
                thickness,
                placed,
                *_scaling(data, groups),
                _component(_group(data, groups, "MRImageFrameTypeSequence")),
                (
                    number(echo, "EffectiveEchoTime") or number(data, "EchoTime"),
                    int(number(data, "EchoNumbers")) or 1,
                ),
                (acquisition, instance, index),
            )
        )
    return slices


def _group(data: Dataset, groups: list[Dataset], sequence: str) -> Dataset:
    """Enhanced files keep in functional groups what classic ones keep at the top."""
    return next((group.get(sequence)[0] for group in groups if group.get(sequence)), data)


def _scaling(data: Dataset, groups: list[Dataset]) -> tuple[float, float]:
    """Slope and intercept. Philips' public ones are for display; its own slope gives the signal."""
    rescale = _group(data, groups, "PixelValueTransformationSequence")
    slope, intercept = number(rescale, "RescaleSlope") or 1.0, number(rescale, "RescaleIntercept")
    frame = _private(groups[0], *PHILIPS_FRAME) if groups else None
    own = _private(frame[0] if isinstance(frame, Sequence) and frame else data, *PHILIPS_SLOPE)
    if isinstance(own, float) and 0 < own < math.inf:
        return 1 / own, intercept / (slope * own)
    return slope, intercept


def _private(data: Dataset, group: int, offset: int, creator: str) -> Any:
    try:
        return data.get_private_item(group, offset, creator).value
    except KeyError:
        return None


def _component(data: Dataset) -> Component:
    if GE_COMPONENT in data and str(data.get("Manufacturer")).startswith("GE"):
        return _GE_COMPONENTS.get(data[GE_COMPONENT].value, "magnitude")
    words = {*values(data, "ImageType")[2:], *values(data, "ComplexImageComponent")}
    named = (each for each in COMPONENTS if {each.upper(), each[0].upper()} & words)
    return next(named, "magnitude")


def _mosaic(data: Dataset) -> tuple[int, Array | None]:
    """How many slices a Siemens mosaic holds (0 for other images) and which way they stack."""
    if "MOSAIC" not in values(data, "ImageType"):
        return 0, None
    with warnings.catch_warnings(action="ignore"):  # nibabel calls this module experimental
        from nibabel.nicom import csareader
    if siemens := csareader.get_csa_header(data):
        return csareader.get_n_mosaic(siemens) or 0, csareader.get_slice_normal(siemens)
    return (int(data[MOSAIC_COUNT].value) if MOSAIC_COUNT in data else 0), None
