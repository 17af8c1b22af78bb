"""The sample scan as a hospital's zip, through its volumes and back to DICOM."""

import shutil
from pathlib import Path

import highdicom as hd
import numpy as np
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

import ad_viewer
from ad_viewer.analysis.dicom.origin import dataset
from ad_viewer.analysis.dicom.writing import write_dicom
from ad_viewer.cli.self_test.checking import require
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume
from ad_viewer.runtime.files import SAMPLE_SCAN


def check_dicom_results(folder: Path) -> str:
    _write_series(folder / "series")
    source = shutil.make_archive(str(folder / "study"), "zip", folder / "series")
    result = ad_viewer.analyze(source, age=70, sex="F")
    require(result.status == "scored", f"the zipped series was not scored: {result.reason}")
    left = next((each for each in result.standings if each.key == "hippocampus_left"), None)
    require(left and left.percentile, " ".join(("there are no volumes.", *result.warnings)))
    files = write_dicom(result, read_scan(source), folder / "results")
    outlines = hd.seg.segread(folder / "results/ad-viewer-outlines.dcm")
    require(outlines.pixel_array.any(), "the DICOM segmentation is empty")
    return f"left hippocampus {left and left.value} mL; {len(files)} objects written"


def _write_series(folder: Path) -> None:
    scan = read_scan(SAMPLE_SCAN)
    head = Volume(scan.volume, scan.affine).reduced(2)
    across, down, through, corner = head.affine[:3].T * (-1, -1, 1)  # RAS to LPS
    sizes = np.linalg.norm([across, down], axis=1)
    common = {
        "SOPClassUID": MRImageStorage,
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "ImageOrientationPatient": np.round([*across / sizes[0], *down / sizes[1]], 6).tolist(),
        "PixelSpacing": sizes[::-1].round(6).tolist(),
    }
    folder.mkdir()
    for index, plane in enumerate(head.values.T):
        image = dataset(**common, ImagePositionPatient=(corner + index * through).round(4).tolist())
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.set_pixel_data(np.ascontiguousarray(plane, np.uint16), "MONOCHROME2", 16)
        image.save_as(folder / f"{index}.dcm", enforce_file_format=True)
