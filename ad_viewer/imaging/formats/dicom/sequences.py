"""What a header says of the MR sequence. It only guides a choice: the gate judges the voxels."""

import re
from dataclasses import dataclass

from pydicom.dataset import Dataset

from ad_viewer.imaging.formats.dicom.demographics import text
from ad_viewer.imaging.formats.dicom.geometry import number, values

KEYWORDS = (
    *("Modality", "MRAcquisitionType", "AcquisitionContrast", "ScanningSequence", "SequenceName"),
    *("PulseSequenceName", "InversionTime", "StudyTime"),
)
_T1 = re.compile(r"t1(?!\d)|mp.?2?rage|spgr|bravo|tfl3d|3d.?tfe", re.IGNORECASE)
_NOT_T1 = re.compile(
    r"flair|t2|swi|tof|angio|dwi|bold|scout|locali[sz]er|survey|map", re.IGNORECASE
)
_CONTRAST = re.compile(
    r"(?<![a-z])(gd|gad[a-z]*|km|ce|post(.?(gd|gad[a-z]*|c|contrast))?|contrast)(?![a-z])"
    r"|\+ ?c\b|\bc\+",
    re.IGNORECASE,
)
_BEFORE_CONTRAST = re.compile(
    r"(?<![a-z])(pre|non?|without|wo|w/o|sans|ohne|sin|vor)(?![a-z])", re.I
)


@dataclass(frozen=True)
class Acquisition:
    modality: str
    t1: bool
    flat: bool  # acquired slice by slice
    derived: bool  # such as a reformat
    named_as_contrast: bool  # many sites record the agent only in the series' name
    study_time: str


def named_as_plain_t1(name: str) -> bool:
    """For a series of which only the name is known, as in an archive's list."""
    return bool(_T1.search(name)) and not _NOT_T1.search(name) and not _named_as_contrast(name)


def _named_as_contrast(name: str) -> bool:
    return bool(_CONTRAST.search(name)) and not _BEFORE_CONTRAST.search(name)


def sequence_of(data: Dataset) -> Acquisition:
    name = text(data, "SeriesDescription") or text(data, "ProtocolName")
    names = f"{name} {text(data, 'SequenceName')} {text(data, 'PulseSequenceName')}"
    prepared_gradient_echo = (
        "GR" in values(data, "ScanningSequence")
        and 300 <= number(data, "InversionTime") <= 1500
        and number(data, "EchoTime") < 10
    )
    t1 = _T1.search(names) or text(data, "AcquisitionContrast") == "T1" or prepared_gradient_echo
    return Acquisition(
        modality=text(data, "Modality"),
        t1=bool(t1) and not _NOT_T1.search(name) and text(data, "Modality") in ("MR", ""),
        flat=text(data, "MRAcquisitionType") == "2D",
        derived="DERIVED" in values(data, "ImageType"),
        named_as_contrast=_named_as_contrast(name),
        study_time=text(data, "StudyTime"),
    )
