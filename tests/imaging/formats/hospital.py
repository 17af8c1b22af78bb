"""A small head, written as DICOM in the ways that hospitals hand it over."""

import numpy as np
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from ad_viewer.imaging.finding.discovery import search

HEAD = np.random.default_rng(0).integers(0, 4000, (12, 9, 7)).astype(np.uint16)  # in RAS order
HEAD[0, 0, 0] = 0
AFFINE = np.array([[2.0, 0, 0, -11], [0, 3, 0, -14], [0, 0, 4, -9], [0, 0, 0, 1]])


def images(voxels=HEAD, **tags):
    """Sagittal classic MR images. Their series is the same unless the tags say otherwise."""
    made = []
    for index, plane in enumerate(voxels):
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.set_pixel_data(np.ascontiguousarray(plane.T, np.uint16), "MONOCHROME2", 16)
        image.update(
            {
                "SOPClassUID": MRImageStorage,
                "SOPInstanceUID": generate_uid(),
                "PatientName": "TEST^PATIENT",
                "PatientID": "TESTID-4711",
                "Modality": "MR",
                "StudyInstanceUID": "2.25.1",
                "StudyID": "1",
                "StudyDate": "20200314",
                "StudyTime": "101500",
                "SeriesInstanceUID": "2.25.2",
                "SeriesNumber": 4,
                "SeriesDescription": "t1_mprage_sag",
                "ImageType": ["ORIGINAL", "PRIMARY", "M"],
                "InstanceNumber": index + 1,
                "ImageOrientationPatient": [0, -1, 0, 0, 0, 1],
                "ImagePositionPatient": [11 - 2 * index, 14, -9],
                "PixelSpacing": [4, 3],
            }
            | tags
        )
        made.append(image)
    return made


def write(made, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(made, len(list(folder.iterdir()))):
        image.save_as(folder / f"IM{number:04}", enforce_file_format=True)
    return folder


def assert_is_head(scan):
    np.testing.assert_array_equal(scan.voxels, HEAD[..., None])
    np.testing.assert_allclose(scan.affine, AFFINE, atol=1e-4)
    assert scan.sides_known
    assert scan.unscorable is None


def find_scans(*arguments, **options):
    return search(*arguments, **options).sources
