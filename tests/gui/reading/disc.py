"""A hospital's disc with three patients. The first came twice, and has a second series."""

from dataclasses import replace

import numpy as np
from pydicom.fileset import FileSet
from scipy import ndimage

from ad_viewer.imaging.readers import read_scan
from tests.dicom_heads import classic_head
from tests.imaging.formats.hospital import images

VISITS = (  # the patient's ID and birth date, the study's date, and its scan
    ("TESTID-1", "19480301", "20230412", "score/OAS1_0179_MR1_raw1.nii.gz"),
    ("TESTID-1", "19480301", "20250415", "score/OAS1_0179_MR1_raw2.nii.gz"),
    ("TESTID-2", "19550702", "20250310", "ixi/IXI034-HH-1260_T1.nii.gz"),
    ("TESTID-3", "19511123", "20250205", "ixi/IXI051-HH-1328_T1.nii.gz"),
)


def thick_axial(scan, **tags):
    """The head again, as 4 mm axial slices with another contrast."""
    step = round(4 / scan.grid.spacing[2])
    voxels = ndimage.uniform_filter1d(scan.volume.astype(float), step, axis=2)[:, :, ::step]
    top = np.percentile(voxels, 97)
    voxels = 900 * np.sin(np.pi * (voxels / top).clip(0, 0.85)) ** 2
    across, down, up = scan.affine[:3, :3].T * (-1, -1, 1)
    sizes = np.linalg.norm([across, down], axis=1)
    geometry = {
        "ImageOrientationPatient": [*(across / sizes[0]).round(6), *(down / sizes[1]).round(6)],
        "PixelSpacing": sizes[::-1].round(6).tolist(),
        "SeriesDescription": "t2_flair_tra",
        "MRAcquisitionType": "2D",
    }
    made = images(np.moveaxis(voxels, 2, 0), **tags | geometry)
    for index, image in enumerate(made):
        position = scan.affine[:3, 3] * (-1, -1, 1) + index * step * up
        image.ImagePositionPatient = position.round(4).tolist()
    return made


def burn(scans, folder):
    disc = FileSet()
    for number, (patient, born, date, name) in enumerate(VISITS, 1):
        scan = read_scan(scans / name)
        scan = replace(scan, voxels=scan.voxels.clip(0) * (4000 / scan.voxels.max()))
        tags = {
            "PatientID": patient,
            "PatientName": f"TEST^PATIENT{patient[-1]}",
            "PatientBirthDate": born,
            "PatientSex": "F",
            "StudyDate": date,
            "AccessionNumber": f"ACC{number}",
            "StudyInstanceUID": f"2.25.{number}",
            "SeriesInstanceUID": f"2.25.{number}1",
        }
        made = classic_head(scan, np.ones(3, int), **tags)
        if number == 2:
            made += thick_axial(scan, **tags | {"SeriesInstanceUID": "2.25.22", "SeriesNumber": 5})
        for image in made:
            disc.add(image)
    disc.write(folder)
    return folder
