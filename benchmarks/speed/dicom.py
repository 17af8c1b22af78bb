"""Reading a DICOM series and listing a disc, beside dcm2niix, which must be on PATH.

    python -m benchmarks.speed.dicom FOLDER [--like FILE] [--cpu]

The inputs are made in FOLDER, once. Their headers imitate a Siemens scanner's, or are copies of
that of FILE. Both sides find the files in the system's cache, and neither remembers a header.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pydicom
from pydicom.data import get_testdata_file
from pydicom.dataset import Dataset
from pydicom.uid import generate_uid

from ad_viewer.imaging.finding.opening import read_or_list
from ad_viewer.imaging.formats.dicom import series
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array
from ad_viewer.runtime.files import SAMPLE_SCAN
from benchmarks.table import Row, markdown

# One examination: the slices of each series. Forty of them make 20,000 files.
EXAMINATION, EXAMINATIONS = (3, 176, 160, 30, 30, 25, 76), 40
REPEATS = 5


def scanner_header() -> Dataset:
    """About 135 elements, some private and large, as a Prisma writes."""
    image = pydicom.dcmread(get_testdata_file("MR_small.dcm"))
    del image.DataSetTrailingPadding
    block = image.private_block(0x0051, "SIEMENS MR HEADER", create=True)
    for offset in range(60):
        block.add_new(offset, "LO", f"setting {offset}")
    block.add_new(0xF0, "OB", bytes(20_000))
    image.ReferencedImageSequence = [Dataset() for _ in range(3)]
    for item in image.ReferencedImageSequence:
        item.ReferencedSOPClassUID = image.SOPClassUID
        item.ReferencedSOPInstanceUID = generate_uid()
    return image


def write_series(image: Dataset, voxels: Array, number: int, folder: Path) -> None:
    folder.mkdir(parents=True)
    image.SeriesInstanceUID, image.SeriesNumber = generate_uid(), number
    image.ImageOrientationPatient = [0, 1, 0, 0, 0, -1]
    image.PixelSpacing, image.SliceThickness = [1, 1], 1
    for index, plane in enumerate(voxels):
        image.set_pixel_data(np.ascontiguousarray(plane, np.uint16), "MONOCHROME2", 12)
        image.InstanceNumber, image.SliceLocation = index + 1, index - 80.5
        image.ImagePositionPatient = [index - 80.5, -120, 130]
        image.WindowCenter, image.WindowWidth = 300 + index, 700 + 7 * index
        image.ContentTime = image.InstanceCreationTime = f"101500.{index:06}"
        image.save_as(folder / f"IM{index:05}")


def make_inputs(folder: Path, like: Path | None) -> None:
    if (done := folder / "made").exists():
        return
    image = pydicom.dcmread(like) if like else scanner_header()
    head = read_scan(SAMPLE_SCAN).volume[:176]
    padding = [(0, 0), *((0, 256 - side) for side in head.shape[1:])]
    write_series(image, np.pad(head, padding), 1, folder / "series")
    small = np.ones((max(EXAMINATION), 32, 32))  # dcm2niix reads whole files, so this favours it
    for person in range(EXAMINATIONS):
        image.PatientID, image.StudyInstanceUID = f"P{person}", generate_uid()
        for number, count in enumerate(EXAMINATION, 1):
            write_series(image, small[:count], number, folder / f"disc/PA{person}/SE{number}")
    done.touch()


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def in_turns(clock: Callable[[], float], *sides: Callable[[], object]) -> list[float]:
    """Each side's median, after one round that warms both."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(1 + REPEATS):
        for side, own in zip(sides, times, strict=True):
            series._contents_of.cache_clear()
            start = clock()
            side()
            own.append(clock() - start)
    return [statistics.median(own[1:]) for own in times]


def dcm2niix(*arguments: str | Path) -> None:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as out:  # in memory: no disk counts against it
        command = ["dcm2niix", "-g", "i", "-b", "n", "-z", "n", "-o", out, *arguments]
        subprocess.run(
            command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"HOME": out}
        )


def rows(
    folder: Path, like: Path | None = None, clock: Callable[[], float] = time.perf_counter
) -> Iterator[Row]:
    make_inputs(folder, like)
    one, disc = folder / "series", folder / "disc"
    ours, peer = in_turns(clock, lambda: read_scan(one), lambda: dcm2niix(one))
    yield Row("Reading a DICOM series of 176 slices", "s", ours, peer, ratio=1)
    # "-n -1" lists the series and converts none.
    ours, peer = in_turns(
        clock, lambda: read_or_list(str(disc)), lambda: dcm2niix("-n", "-1", disc)
    )
    complete = len(read_or_list(str(disc))) == EXAMINATIONS * len(EXAMINATION)
    yield Row("Listing a disc of 20,000 files", "s", ours, peer, ratio=2, as_good=complete)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--like", type=Path, help="a single-frame DICOM image")
    parser.add_argument(
        "--cpu", action="store_true", help="count processor time, on a busy machine"
    )
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    clock = processor_time if given.cpu else time.perf_counter
    found = list(rows(given.folder, given.like, clock))
    print(json.dumps({row.work: asdict(row) for row in found}) if given.json else markdown(found))
