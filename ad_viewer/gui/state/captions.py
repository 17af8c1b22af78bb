"""Who and when in words, for the header, the title, the chooser and the archive's dialogs.

While the identity is hidden no path is shown at all, since one that names somebody whom the header
does not name could never be told. Other free text is shown unless it gives the patient away.
"""

from pathlib import Path

from ad_viewer.analysis.report.privacy import identifies
from ad_viewer.imaging.identity import Patient, Study

HIDDEN = "Identity hidden"
HIDDEN_DETAILS = "Show the identity (Ctrl+I in the main window) to read what this is about."
_LONGEST = 100  # characters of one value; DICOM allows 64


def one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST - 1]}…"


def file_name(source: str) -> str:
    return one_line(Path(source).absolute().name)


def patient_facts(patient: Patient) -> list[str]:
    born = f"born {patient.birth_date}" if patient.birth_date else ""
    facts = patient.name, patient.id and f"ID {patient.id}", born, patient.sex
    return [one_line(fact) for fact in facts if fact]


def patient_caption(patient: Patient, source: str, hidden: bool) -> str:
    """The file's name stands in where the header names nobody."""
    if hidden:
        return HIDDEN
    unnamed = [] if patient.name or patient.id else [file_name(source)]
    return ", ".join([*unnamed, *patient_facts(patient)])


def free_text(text: str, patient: Patient, hidden: bool) -> str:
    return "" if hidden and identifies(text, patient) else one_line(text)


def series_caption(study: Study, patient: Patient, hidden: bool) -> str:
    number = "" if study.series_number is None else f"Series {study.series_number}"
    return "  ".join(filter(None, (number, free_text(study.series_description, patient, hidden))))


def study_caption(study: Study, patient: Patient, hidden: bool) -> str:
    when = f"Study of {study.date}" if study.date else ""
    return "   |   ".join(filter(None, (when, series_caption(study, patient, hidden))))


def window_title(patient: Patient, study: Study, source: str, hidden: bool) -> str:
    who = HIDDEN if hidden else one_line(patient.name or patient.id) or file_name(source)
    title = ", ".join(filter(None, (who, str(study.date or ""))))
    return f"{title} - AD Viewer".replace("[*]", "[*][*]")  # Qt drops a lone one
