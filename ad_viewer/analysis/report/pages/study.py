"""Which study a report is of: its date and accession always, and the patient when asked."""

import datetime

from reportlab.platypus import Flowable

from ad_viewer.analysis.report.pages.contents import Contents
from ad_viewer.analysis.report.typesetting.blocks import (
    ACCENT,
    BODY,
    CAUTION,
    GREY,
    WIDTH,
    gap,
    note,
    rule,
    table,
    text,
)
from ad_viewer.analysis.report.wording import RESEARCH_ONLY

_NONE = "not in the file"
_LONGEST_IN_FOOTER = 64  # the header has the whole of it


def study_header(contents: Contents) -> list[Flowable]:
    result, study, patient = contents.result, contents.scan.study, contents.scan.patient
    age = "Age unknown" if result.age is None else f"Age {int(result.age)}"
    sex = {"F": "female", "M": "male"}.get(result.sex, "sex unknown")
    rows = [
        {
            "Study date": str(study.date or ""),
            "Accession number": study.accession,
            "At the scan": f"{age}, {sex}",
            "Report made": str(datetime.date.today()),
        }
    ]
    if contents.show_patient:
        born = str(patient.birth_date or "")
        rows.insert(0, {"Patient": patient.name, "Patient ID": patient.id, "Date of birth": born})
    title = text("Brain MRI report", 15, ACCENT, bold=True)
    notice = text(RESEARCH_ONLY, BODY, CAUTION, bold=True, align="right")
    made = [table([[title, notice]], [WIDTH / 2] * 2, [("VALIGN", (0, 0), (-1, 0), "MIDDLE")])]
    made.append(rule(ACCENT, 0.3, 0.8))
    for row in rows:
        cells = [[note(label), _value(value)] for label, value in row.items()]
        made += [table([cells], (60, 48, 52, 24)[: len(cells)], padding=2), gap(0.5)]
    return [*made, note(_source(contents))]


def _value(value: str) -> Flowable:
    return text(value, BODY, bold=True) if value else text(_NONE, BODY, GREY)


def _source(contents: Contents) -> str:
    study = contents.scan.study
    series = "" if study.series_number is None else f"Series {study.series_number}"
    if study.series_description:
        series = f"{series or 'Series'}: {contents.discreet(study.series_description)}"
    return " | ".join(
        filter(None, (series, f"Scan: {contents.file_name}", contents.scan.size_text))
    )


def running_title(contents: Contents) -> str:
    """For the foot of each page, so that a loose one can be placed."""
    study, patient = contents.scan.study, contents.scan.patient
    facts = {"Patient": patient.name, "ID": patient.id} if contents.show_patient else {}
    facts |= {"Study of": str(study.date or ""), "Accession": study.accession}
    facts |= {} if study.accession else {"Scan:": contents.file_name}
    return " | ".join(f"{label} {_short(value)}" for label, value in facts.items() if value)


def _short(value: str) -> str:
    return value if len(value) <= _LONGEST_IN_FOOTER else f"{value[:_LONGEST_IN_FOOTER]}…"
