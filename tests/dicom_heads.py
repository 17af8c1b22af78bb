"""The sample head at 2 mm as DICOM, and the validator that judges what we write."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from pydicom.uid import EnhancedMRImageStorage, generate_uid

from ad_viewer.analysis.dicom.origin import dataset
from ad_viewer.imaging.readers import read_scan
from tests.imaging.formats.hospital import images

STEPS = np.array([3, 2, 2])  # unequal, so that swapped axes show


def program(name):
    """The path of a program that `.ci/run` installs."""
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the program {name}")
    return found


def classic_head(scan, steps=STEPS, **tags):
    """Sagittal images, in the same world as `scan`."""
    voxels = scan.volume[:: steps[0], :: steps[1], :: steps[2]]
    across, down, up = (scan.affine[:3, :3] * steps).T * (-1, -1, 1)
    sizes = np.linalg.norm([down, up], axis=1)
    geometry = {
        "ImageOrientationPatient": [*(down / sizes[0]).round(6), *(up / sizes[1]).round(6)],
        "PixelSpacing": sizes[::-1].round(6).tolist(),
        "FrameOfReferenceUID": "2.25.3",
    }
    made = images(voxels, **geometry | tags)
    for index, image in enumerate(made):
        position = scan.affine[:3, 3] * (-1, -1, 1) + index * across
        image.ImagePositionPatient = position.round(4).tolist()
    return made


def enhanced_head(scan):
    """One file, with its frames from the right to the left."""
    frames = classic_head(scan)[::-1]
    made = frames[0]
    made.PerFrameFunctionalGroupsSequence = [
        dataset(PlanePositionSequence=[dataset(ImagePositionPatient=each.ImagePositionPatient)])
        for each in frames
    ]
    made.SharedFunctionalGroupsSequence = [
        dataset(
            PlaneOrientationSequence=[
                dataset(ImageOrientationPatient=made.ImageOrientationPatient)
            ],
            PixelMeasuresSequence=[dataset(PixelSpacing=made.PixelSpacing)],
        )
    ]
    made.PixelData, made.NumberOfFrames = b"".join(each.PixelData for each in frames), len(frames)
    made.SOPClassUID, made.SOPInstanceUID = EnhancedMRImageStorage, generate_uid()
    del made.ImagePositionPatient, made.ImageOrientationPatient, made.PixelSpacing
    return [made]


def as_read_from(result, source):
    """The sample's result as if it were that of `source`, and that scan. It spares the networks."""
    scan = read_scan(source)
    visit = replace(result.visit, source=str(source), patient=scan.patient, study=scan.study)
    return replace(result, visit=visit, age=70.0), scan
