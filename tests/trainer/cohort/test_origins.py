"""Site, scanner and date: from the table, else the sidecars, else the DICOM headers."""

import json
import shutil

import numpy as np
import pytest

from tests.imaging.formats.hospital import images, write
from tests.trainer.cohort.reading import visits


def test_sidecars_are_inherited_and_the_table_comes_first(make):
    sidecars = {
        "T1w.json": {"Manufacturer": "Siemens", "MagneticFieldStrength": 2.89},
        "acq-old_T1w.json": {"MagneticFieldStrength": 1.5},
        "T2w.json": {"InstitutionName": "Elsewhere"},
        "sub-1/anat/sub-1_T1w.json": {"InstitutionName": "North", "DeviceSerialNumber": 7},
        "sub-2/sub-2_T1w.json": {"InstitutionName": "South_Clinic", "Manufacturer": "GE"},
    }
    cohort = make(
        "sub-1/anat/sub-1_T1w.nii sub-2/anat/sub-2_acq-old_T1w.nii sub-3/anat/sub-3_T1w.nii",
        "participant_id\tgroup\tCentre\tfold\nsub-1\tCN\tA\t01\nsub-2\tAD\tn/a\ttest\nsub-3\tAD\ta\t",
        name="participants.tsv",
        beside={name: json.dumps(fields) for name, fields in sidecars.items()}
        | {"sub-3/anat/sub-3_T1w.json": "{broken"},
    )
    assert [(e.site, e.scanner, e.split) for e in cohort.entries] == [
        ("A", "Siemens 3 T (7)", "01"),
        ("South Clinic", "GE 1.5 T", "test"),
        ("A", "Siemens 3 T", ""),
    ]


@pytest.mark.parametrize(
    "beside",
    [
        {"sub-1/ses-b/anat/sub-1_ses-b_T1w.json": '{"AcquisitionDateTime": "2010-04-18T08:20:30"}'},
        {"sub-1/sub-1_sessions.tsv": "session_id\tacq_time\nses-b\t2010-04-18T08:20:30"},
        {
            "sub-1/ses-b/sub-1_ses-b_scans.tsv": "filename\tacq_time\n"
            "anat/sub-1_ses-b_T1w.nii\t2010-04-18T08:20:30.5Z"
        },
    ],
)
def test_bids_gives_the_scans_date(make, beside):
    table = "subject,date,dx\nsub-1,2006-04-18,CN\nsub-1,2010-04-20,AD"
    (entry,) = make("sub-1/ses-b/anat/sub-1_ses-b_T1w.nii", table, beside=beside).entries
    assert (entry.label, entry.gap) == ("AD", -2)


@pytest.mark.parametrize("layout", ["folders", "one folder", "zip"])
def test_dicom_headers_give_the_date_site_and_scanner(make, tmp_path, layout):
    for number, (day, site) in enumerate({"20060418": "North", "20100418": "Anonymous"}.items(), 1):
        made = images(
            np.ones((4, 4, 4), np.int16),
            StudyDate=day,
            SeriesNumber=number,
            SeriesInstanceUID=f"2.25.{number}",
            InstitutionName=site,
            Manufacturer="GE MEDICAL SYSTEMS",
            ManufacturerModelName="Signa",
            MagneticFieldStrength=15000,
            StationName=f"MR{number}",
        )
        folder = tmp_path / "p1" / ("" if layout == "one folder" else "ab"[number - 1])
        write(made, folder)
    if layout == "zip":
        shutil.make_archive(tmp_path / "p1", "zip", tmp_path / "p1")
        shutil.rmtree(tmp_path / "p1")
    cohort = make("", "subject,date,dx,age\np1,2006-05-01,CN,70\np1,2010-05-01,AD,74")
    assert visits(cohort) == [("CN", 70), ("AD", 74)]
    assert [(e.site, e.scanner) for e in cohort.entries] == [
        ("North", "GE Signa 1.5 T (MR1)"),
        ("", "GE Signa 1.5 T (MR2)"),
    ]
    assert visits(make("", "subject,dx,age\np1,CN,70")) == [("CN", 70), None]


@pytest.mark.parametrize(
    ("folders", "table", "expected"),
    [
        ("bl m48", "subject,dx\np1,CN", ["CN"]),
        ("2006-04-18 2010-04-18", "subject,dx\np1,CN", ["CN"]),
        (
            "2006-04-18 2010-04-18",
            "subject,date,dx\np1,2006-04-18,CN\np1,2010-04-18,AD",
            ["CN", "AD"],
        ),
        ("1/series 2/series", "subject,visit,dx\np1,1,CN\np1,2,AD", ["CN", "AD"]),
        ("1 2", "subject,visit,dx\np1,1,CN\np1,2,AD", []),
    ],
)
def test_neither_a_dummy_date_nor_a_series_number_is_a_visit(
    make, tmp_path, folders, table, expected
):
    for number, folder in enumerate(folders.split(), 1):
        tags = {"StudyDate": "20000101", "SeriesInstanceUID": f"2.25.{number}"}
        write(images(np.ones((4, 4, 4), np.int16), **tags), tmp_path / "p1" / folder)
    assert [entry.label for entry in make("", table).entries] == expected
