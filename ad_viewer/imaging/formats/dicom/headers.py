"""Reduce a DICOM file's header to its slices, be it classic, enhanced or a Siemens mosaic."""

import math
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.dataset import Dataset

from ad_viewer.imaging.formats.dicom.demographics import patient_of, study_of
from ad_viewer.imaging.identity import Patient, Study
from ad_viewer.imaging.scan import Array, UnreadableScanError

# pydicom's complaints about malformed values quote them, and some of them identify a patient.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE

MOSAIC_COUNT = (0x0019, 0x100A)
MAX_FRAMES = 100_000


@dataclass(frozen=True, eq=False)
class Slice:
    """One 2D image. Vectors are in DICOM's LPS millimetres."""

    file: Path
    index: int  # frame or mosaic tile within the file
    tiles: int  # tiles along a mosaic's side; otherwise 1
    shape: tuple[int, int, int]  # columns, rows, samples per pixel
    steps: Array  # (2, 3): to the next column and to the next row
    position: Array  # of the first pixel
    thickness: float
    placed: bool  # False where the header has no geometry, and the above is assumed
    slope: float
    intercept: float
    rank: tuple[Any, ...]  # orders images that share a position; equal for copies of one file


@dataclass(frozen=True, eq=False)
class Header:
    series: tuple[int, str]  # number and UID
    study: Study
    patient: Patient
    slices: list[Slice] = field(repr=False)


def read_header(file: Path) -> Header | None:
    """None for a DICOM object that is no image, such as a report or a directory."""
    data = pydicom.dcmread(file, stop_before_pixels=True, force=True)
    if not (data.get("Rows") and data.get("Columns")):
        if "SOPClassUID" not in data and "DirectoryRecordSequence" not in data:
            raise UnreadableScanError("it has no DICOM header")
        return None
    return Header(
        (abs(int(data.get("SeriesNumber") or 0)), str(data.get("SeriesInstanceUID", ""))),
        study := study_of(data),
        patient_of(data, study),
        _slices(file, data),
    )


def _slices(file: Path, data: Dataset) -> list[Slice]:
    frames = int(data.get("NumberOfFrames") or 1)
    if frames > MAX_FRAMES:
        raise UnreadableScanError(
            f"its header claims {frames:,} frames, above the limit of {MAX_FRAMES:,}"
        )
    per_frame = list(data.get("PerFrameFunctionalGroupsSequence") or [])
    shared = list(data.get("SharedFunctionalGroupsSequence") or [])
    in_mosaic, mosaic_normal = _mosaic(data)
    tiles = math.ceil(math.sqrt(in_mosaic or 1))
    shape = (data.Columns // tiles, data.Rows // tiles, int(data.get("SamplesPerPixel") or 1))
    derived_part = bool({"P", "PHASE", "R", "REAL", "I", "IMAGINARY"} & set(_image_type(data)))
    rank = (
        derived_part,  # magnitude images first
        *(int(data.get(key) or 0) for key in ("AcquisitionNumber", "InstanceNumber")),
        float(data.get("EchoTime") or 0),
        str(data.get("SOPInstanceUID") or file.name),
    )

    slices = []
    for index in range(in_mosaic or frames):
        groups = per_frame[index : index + 1] + shared
        cosines = _group(data, groups, "PlaneOrientationSequence").get("ImageOrientationPatient")
        corner = _group(data, groups, "PlanePositionSequence").get("ImagePositionPatient")
        measures = _group(data, groups, "PixelMeasuresSequence")
        rescale = _group(data, groups, "PixelValueTransformationSequence")
        placed = bool(cosines and corner and np.any(np.array(cosines, float)))
        directions = np.array(cosines if placed else (1, 0, 0, 0, 1, 0), float).reshape(2, 3)
        steps = directions * np.array(measures.get("PixelSpacing") or (1, 1), float)[::-1, None]
        thickness = (
            abs(float(measures.get("SpacingBetweenSlices") or measures.get("SliceThickness") or 0))
            or 1.0
        )
        position = np.array(corner if placed else (0, 0, 0), float)
        if in_mosaic:  # the header places the whole mosaic as if it were one large slice
            position += (np.array([data.Columns, data.Rows]) - shape[:2]) / 2 @ steps
        if in_mosaic or (frames > 1 and not per_frame):
            normal = np.cross(*directions) if mosaic_normal is None else mosaic_normal
            position += index * thickness * normal
            placed &= mosaic_normal is not None
        slope = float(rescale.get("RescaleSlope") or 1)
        intercept = float(rescale.get("RescaleIntercept") or 0)
        slices.append(
            Slice(
                file,
                index,
                tiles,
                shape,
                steps,
                position,
                thickness,
                placed,
                slope,
                intercept,
                (*rank, index),
            )
        )
    return slices


def _group(data: Dataset, groups: list[Dataset], sequence: str) -> Dataset:
    """Enhanced files keep in functional groups what classic ones keep at the top."""
    return next((group.get(sequence)[0] for group in groups if group.get(sequence)), data)


def _image_type(data: Dataset) -> list[str]:
    return list(data.get("ImageType") or [])


def _mosaic(data: Dataset) -> tuple[int, Array | None]:
    """How many slices a Siemens mosaic holds (0 for other images) and which way they stack."""
    if "MOSAIC" not in _image_type(data):
        return 0, None
    with warnings.catch_warnings(action="ignore"):  # nibabel calls this module experimental
        from nibabel.nicom import csareader
    if siemens := csareader.get_csa_header(data):
        return csareader.get_n_mosaic(siemens) or 0, csareader.get_slice_normal(siemens)
    return (int(data[MOSAIC_COUNT].value) if MOSAIC_COUNT in data else 0), None
