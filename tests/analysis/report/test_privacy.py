import datetime
from dataclasses import replace

import pytest

from ad_viewer.analysis.batch.task import output_stem
from ad_viewer.analysis.report.wording import scan_name
from ad_viewer.imaging.identity import Patient

BORN = datetime.date(1950, 3, 7)


@pytest.mark.parametrize(
    ("name", "id", "folder"),
    [
        *(("Li Wu", "", x) for x in ("Li Wu", "LIWU_t1", "wu_li", "scanWuLi3", "LW_t1", "李武")),
        *(("李 武", "", x) for x in ("李武", "mr_李", "Li_Wu", "liwu")),
        ("Wang XiaoDong=王 小東", "", "小東_T1"),
        *(("Иванов Пётр", "", x) for x in ("ИВАНОВ_t1", "Ivanov")),
        *(("김 민수", "", x) for x in ("김민수", "kim")),
        *(
            ("Müller Jörg", "", x)
            for x in ("Muller", "MUELLER_t1", "Mu\u0308ller", "Mller", "joerg")
        ),
        ("Muller Jorg", "", "Müller"),
        ("Søren Łukasz", "", "soren"),
        ("Søren Łukasz", "", "lukasz"),
        ("Weiß Anna", "", "WEISS"),
        ("O'Neil-Smith Jo", "", "oneil"),
        ("Schwarzenberger A", "", "schwarz_t1"),
        ("Smith John", "", "S.M.I.T.H"),
        ("Smith John", "", "\uff33\uff4d\uff49\uff54\uff48"),
        ("Head Ann", "", "head"),
        *(("", "AB-004711", x) for x in ("ab004711", "mr_4711", "AB_004711#3")),
        ("", "0042", "t1_42"),
        *(("", "", x) for x in ("1950-03-07", "mr_07.03.1950")),
    ],
)
def test_what_may_name_the_patient_reaches_no_output(sample_scan, name, id, folder):
    patient = Patient(name, id, birth_date=BORN)
    assert scan_name(f"/a/{folder}", patient) == "name withheld"
    assert output_stem(f"/a/{folder}", replace(sample_scan, patient=patient))[:-10] == "dicom_"


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("Le Li", "sample"),
        ("Le Li", "slice_012"),
        ("Ma Ge", "image"),
        ("李 武", "T1_MPRAGE_sag"),
        ("Smith John A", "trial_arm2_t1"),
        ("", "李武"),
    ],
)
def test_a_harmless_name_is_kept(sample_scan, name, folder):
    patient = Patient(name, "4711" if name else "")
    assert scan_name(f"/a/{folder}", patient) == folder
    assert output_stem(f"/a/{folder}", replace(sample_scan, patient=patient))[:-11] == folder
