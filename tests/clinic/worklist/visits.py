"""Small scans and findings for the worklist's tests."""

import datetime

import nibabel
import numpy as np

from ad_viewer.analysis.findings import Findings, KeyImage, Measurement
from ad_viewer.clinic.worklist.rows import Sighting, Summary
from ad_viewer.imaging.identity import Patient, Study
from ad_viewer.imaging.readers import read_scan
from tests.imaging.formats.hospital import AFFINE, HEAD, images, write

FINDINGS = Findings(
    {"mta_left": 3, "fazekas": 0},
    "Atrophie hippocampique.\n左側 worse",
    (Measurement("ruler", "axial", ((0, 0, 0), (3, 4, 0.0))),),
    (KeyImage(b"\x89PNG-of-the-left-side", "Left", "coronal", (1.5, 2, 3), True),),
)
ADA = {"PatientName": "Example^Ada", "PatientID": "H-204981", "PatientBirthDate": "19390102"}
BO = {"PatientName": "Sample^Bo", "PatientID": "H-118822", "PatientBirthDate": "19550505"}
NOBODY = {"PatientName": "Anonymous", "PatientID": "ANON0001"}


def head(seed):
    return np.roll(HEAD, seed, axis=0)


def nifti(path, seed=0, affine=AFFINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(head(seed).astype(np.int16), affine), path)
    return str(path)


def dicom(folder, seed=0, **tags):
    return str(write(images(head(seed), **tags), folder))


def study(number, date):
    uid = f"2.25.{number}"
    return {"StudyInstanceUID": uid, "SeriesInstanceUID": f"{uid}.1", "StudyDate": date}


def opened(worklist, source):
    return worklist.add(source, read_scan(source))


def found(worklist, source):
    return worklist.find(source, read_scan(source))


def rows(worklist):
    return [worklist.get(key.id) for key in sorted(worklist.keys())]


def sighting(name, year, probability=None, percentile=None, born=1952, source=None):
    patient = Patient(name, f"{name}-2049", born and year - born, "F")
    study = Study(datetime.date(year, 1, 1), f"2.25.{year}", series_uid=f"2.25.{year}.1")
    volumes = {"hippocampus_left": year / 1000}
    result = probability and Summary("scored", "CN", probability, "A model", percentile, volumes)
    return Sighting(source or f"/scans/{name}/{year}", patient, study, result)
