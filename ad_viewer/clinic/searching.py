"""Find studies and their series in an archive, with C-FIND."""

import datetime
from dataclasses import dataclass, field
from itertools import islice

from pydicom.dataset import Dataset
from pynetdicom import build_context

from ad_viewer.clinic.archive import Archive, ArchiveError
from ad_viewer.clinic.association import associate, fault_in
from ad_viewer.imaging.formats.dicom.demographics import patient_of, study_of, text
from ad_viewer.imaging.formats.dicom.sequences import named_as_plain_t1
from ad_viewer.imaging.identity import Patient, Study

MOST_MATCHES = 500
_STUDY_ROOT_FIND = "1.2.840.10008.5.1.4.1.2.2.1"
_OF_STUDY = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex"),
    *("StudyDate", "StudyInstanceUID", "StudyDescription", "AccessionNumber", "ModalitiesInStudy"),
)
_OF_SERIES = (
    *("SeriesInstanceUID", "SeriesNumber", "SeriesDescription", "Modality"),
    "NumberOfSeriesRelatedInstances",
)


@dataclass(frozen=True)
class ArchivedStudy:
    patient: Patient
    study: Study
    description: str = ""
    modalities: str = ""


@dataclass(frozen=True)
class ArchivedSeries:
    study_uid: str = field(repr=False)
    uid: str = field(repr=False)
    number: int | None = None
    description: str = ""
    modality: str = ""
    images: int | None = None  # files, where the archive counts them

    @property
    def is_mr(self) -> bool:
        return self.modality in ("MR", "")


def find_studies(
    archive: Archive,
    name: str = "",
    patient_id: str = "",
    since: datetime.date | None = None,
    until: datetime.date | None = None,
) -> list[ArchivedStudy]:
    """Newest first. A name matches from its start, family name first; an ID matches whole."""
    words = name.replace(",", " ").replace("^", " ").split()
    days = "-".join(f"{day:%Y%m%d}" if day else "" for day in (since, until))
    keys = {
        "PatientName": "*".join([*words, ""]) if words else "",
        "PatientID": patient_id.strip(),
        "StudyDate": days if since or until else "",
    }
    if not any(value.strip("*?") for value in keys.values()):
        raise ArchiveError("Give a name, an ID or a date to search for.")
    found = []
    for match in _find(archive, "STUDY", dict.fromkeys(_OF_STUDY, "") | keys):
        study, kinds = study_of(match), match.get("ModalitiesInStudy") or ""
        kinds = kinds if isinstance(kinds, str) else ", ".join(kinds)
        found.append(
            ArchivedStudy(patient_of(match, study), study, text(match, "StudyDescription"), kinds)
        )
    return sorted(found, key=lambda one: one.study.date or datetime.date.min, reverse=True)


def find_series(archive: Archive, study_uid: str) -> list[ArchivedSeries]:
    """By number."""
    if not study_uid:
        raise ArchiveError(f"{archive} gave this study no UID.")
    found = []
    for match in _find(
        archive, "SERIES", dict.fromkeys(_OF_SERIES, "") | {"StudyInstanceUID": study_uid}
    ):
        series, count = study_of(match), match.get("NumberOfSeriesRelatedInstances")
        found.append(
            ArchivedSeries(
                study_uid,
                series.series_uid,
                series.series_number,
                series.series_description,
                text(match, "Modality"),
                int(count) if isinstance(count, int) and count else None,
            )
        )
    return sorted(found, key=lambda one: one.number or 0)


def likeliest_t1(found: list[ArchivedSeries]) -> ArchivedSeries | None:
    """An archive's list gives only names and sizes to go by."""
    return max(
        found,
        key=lambda one: (one.is_mr, named_as_plain_t1(one.description), one.images or 0),
        default=None,
    )


def earlier_studies(archive: Archive, patient: Patient, study: Study) -> list[ArchivedStudy]:
    """Of the same ID, unless the birth date or sex says that it is someone else."""
    if not patient.id or not study.date:
        raise ArchiveError("Without a patient ID and a study date, no study is known as earlier.")

    def same_person(other: Patient) -> bool:
        pairs = (patient.birth_date, other.birth_date), (patient.sex, other.sex)
        return other.id == patient.id and not any(a and b and a != b for a, b in pairs)

    return [
        one
        for one in find_studies(archive, patient_id=patient.id, until=study.date)
        if same_person(one.patient) and one.study.uid != study.uid
        if one.study.date and one.study.date < study.date
    ]


def _find(archive: Archive, level: str, keys: dict[str, str]) -> list[Dataset]:
    query = Dataset()
    query.QueryRetrieveLevel = level
    if not "".join(keys.values()).isascii():
        query.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in keys.items():
        setattr(query, keyword, value)
    with associate(archive, [build_context(_STUDY_ROOT_FIND)]) as link:
        answers = list(islice(link.send_c_find(query, _STUDY_ROOT_FIND), MOST_MATCHES + 2))
        if len(answers) > MOST_MATCHES + 1:
            raise ArchiveError(f"More than {MOST_MATCHES} match. Narrow the search.")
        if fault := fault_in(answers[-1][0], archive):
            raise ArchiveError(f"The search of {archive} did not finish: {fault}.")
    return [match for _, match in answers if match is not None]
