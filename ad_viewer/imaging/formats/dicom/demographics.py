"""Who and when, from a DICOM header, without the placeholders that anonymisers leave."""

import re
from contextlib import suppress
from datetime import date

from pydicom.dataset import Dataset

from ad_viewer.imaging.identity import DAYS_A_YEAR, Patient, Protocol, Study

KEYWORDS = (
    *("PatientName", "PatientID", "PatientAge", "PatientSex", "PatientBirthDate"),
    *("PatientIdentityRemoved", "StudyDate", "StudyInstanceUID", "AccessionNumber"),
    *("SeriesInstanceUID", "SeriesNumber", "SeriesDescription", "ProtocolName"),
    *("ContrastBolusAgent", "ContrastBolusAgentSequence"),
    *("Manufacturer", "ManufacturerModelName", "DeviceSerialNumber", "MagneticFieldStrength"),
    *("RepetitionTime", "EchoTime", "InversionTime", "FlipAngle"),
)
YEARS_PER = {"Y": 1, "M": 1 / 12, "W": 7 / DAYS_A_YEAR, "D": 1 / DAYS_A_YEAR}
OLDEST = 115
FIRST_BIRTH, FIRST_STUDY, LAST_DATE = date(1901, 1, 2), date(1975, 1, 1), date(2900, 1, 1)
EPOCH = date(1970, 1, 1)
NO_CONTRAST = re.compile(r"|0+(ml)?|n|na|none|nein|native?|unknown|(no|non|without)(contrast)?")


def text(data: Dataset, keyword: str) -> str:
    return str(data.get(keyword) or "").strip()


def study_of(data: Dataset) -> Study:
    scanned = _date(data, "StudyDate")
    number = data.get("SeriesNumber")
    agent = re.sub(r"\W", "", text(data, "ContrastBolusAgent").lower())
    return Study(
        date=scanned if scanned and FIRST_STUDY <= scanned < LAST_DATE else None,
        uid=text(data, "StudyInstanceUID"),
        accession=text(data, "AccessionNumber"),
        series_uid=text(data, "SeriesInstanceUID"),
        series_number=int(number) if isinstance(number, int | float) else None,
        series_description=text(data, "SeriesDescription") or text(data, "ProtocolName"),
        contrast=bool(data.get("ContrastBolusAgentSequence")) or not NO_CONTRAST.fullmatch(agent),
        protocol=_protocol(data),
    )


def _protocol(data: Dataset) -> Protocol:
    """An enhanced file keeps its timing in the groups that its frames share."""
    timing = data
    for group in ("SharedFunctionalGroupsSequence", "MRTimingAndRelatedParametersSequence"):
        timing = next(iter(timing.get(group) or ()), data)

    def setting(source: Dataset, keyword: str) -> float | None:
        with suppress(ValueError):  # a damaged setting must not stop the scan from opening
            return float(text(source, keyword)) or None
        return None

    return Protocol(
        maker=text(data, "Manufacturer"),
        model=text(data, "ManufacturerModelName"),
        serial=text(data, "DeviceSerialNumber"),
        tesla=setting(data, "MagneticFieldStrength"),
        repetition_ms=setting(timing, "RepetitionTime"),
        echo_ms=setting(data, "EchoTime"),
        inversion_ms=setting(data, "InversionTime"),
        flip_degrees=setting(timing, "FlipAngle"),
    )


def patient_of(data: Dataset, study: Study) -> Patient:
    born, age = _date(data, "PatientBirthDate"), _stated_age(data)
    if born and born < FIRST_BIRTH and study.date and age == _years(born, study.date):
        age = None  # the scanner worked it out from the placeholder
    removed = text(data, "PatientIdentityRemoved").upper() == "YES"
    if born and (removed or born == EPOCH or not FIRST_BIRTH <= born < (study.date or LAST_DATE)):
        born = None
    if age is None and born and study.date and 0 < _years(born, study.date) < OLDEST:
        age = float(_years(born, study.date))
    sex = text(data, "PatientSex").upper()
    return Patient(
        name=" ".join(text(data, "PatientName").replace("^", " ").split()),
        id=text(data, "PatientID"),
        age=age,
        sex=sex[0] if sex in ("F", "M", "FEMALE", "MALE") else "",
        birth_date=born,
    )


def _stated_age(data: Dataset) -> float | None:
    stated = re.fullmatch(r"(\d+)([YMWD]?)", text(data, "PatientAge").upper())
    if not stated or int(stated[1]) == 999:
        return None
    years = int(stated[1]) * YEARS_PER[stated[2] or "Y"]
    return years if 0 < years < OLDEST else None


def _years(born: date, scanned: date) -> int:
    return scanned.year - born.year - ((scanned.month, scanned.day) < (born.month, born.day))


def _date(data: Dataset, keyword: str) -> date | None:
    try:
        return date.fromisoformat(text(data, keyword).replace(".", ""))  # ACR-NEMA wrote dots
    except ValueError:
        return None
