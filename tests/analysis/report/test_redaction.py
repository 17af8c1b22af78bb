from datetime import date

import pytest

from ad_viewer.analysis.report.redaction import redacted
from ad_viewer.imaging.identity import Patient

ANNA = Patient("Müller Anna B", "PID-00448812", birth_date=date(1937, 3, 2))


@pytest.mark.parametrize(
    ("patient", "typed", "shown"),
    [
        (ANNA, "Mrs Müller's scan", "Mrs #'s scan"),
        (ANNA, "anna MUELLER, or Mu\u0308ller, Anna.", "#, or #."),
        (ANNA, "t1_AnnaMuller_sag, Müllers Befund", "t1_#_sag, # Befund"),
        (ANNA, "PID-00448812 is 448 812", "# is #"),
        (ANNA, "2.3.37 or 03/02/1937 or 19370302 or 1937-03-02", "# or # or # or #"),
        (ANNA, "born 2nd of March 1937, or Mar 2, 1937.", "born #, or #."),
        (Patient("White John"), "Mr White: white matter is normal", "Mr #: white matter is normal"),
        (Patient("No Min"), "No atrophy in Min No.", "No atrophy in #."),
        (Patient("Иванова Анна"), "Снимок Ивановой", "Снимок #"),
        (Patient("山田 太郎"), "山田太郎さんの海馬", "#さんの海馬"),
        (Patient("张 伟"), "患者张伟，海马扩张", "患者#，海马扩张"),  # noqa: RUF001
        (Patient("김 민준"), "김민준의 해마", "#의 해마"),
        (Patient("محمد"), "فحص لمحمد", "فحص ل#"),
        (Patient("शर्मा"), "श्री शर्मा का", "श्री # का"),
        (Patient(id="2"), "ID 2: MTA 2", "ID #: MTA 2"),
    ],
)
def test_what_spells_the_header_is_withheld(patient, typed, shown):
    assert redacted(typed, patient) == shown.replace("#", "[withheld]")


@pytest.mark.parametrize(
    "patient", [ANNA, Patient(), Patient("Small An", "2022-17"), Patient("Le Ann", "74")]
)
def test_the_rest_keeps_its_meaning(patient):
    typed = "Small left hippocampus at 74, grade B. An annual loss since 2022, as on 2.3.2024."
    assert redacted(typed, patient) == typed
