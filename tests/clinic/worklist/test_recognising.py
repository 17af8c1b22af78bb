import datetime
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ad_viewer.clinic.worklist.recognising import content_key, patient_key, title_of
from ad_viewer.clinic.worklist.rows import Sighting, Summary
from ad_viewer.imaging.identity import Patient
from ad_viewer.imaging.readers import read_scan
from tests.clinic.worklist.visits import (
    ADA,
    BO,
    FINDINGS,
    NOBODY,
    dicom,
    found,
    nifti,
    opened,
    rows,
    sighting,
    study,
)
from tests.imaging.formats.hospital import AFFINE

BORN = datetime.date(1950, 1, 1)


def test_findings_follow_a_moved_file_and_never_go_to_its_replacement(worklist, tmp_path):
    first = opened(worklist, source := nifti(tmp_path / "t1.nii"))
    worklist.save_findings(first.id, FINDINGS)
    nifti(Path(source), seed=1)
    assert found(worklist, source) is None
    assert not worklist.findings(opened(worklist, source).id)
    moved = found(worklist, elsewhere := nifti(tmp_path / "elsewhere" / "packed.nii.gz"))
    assert (moved.id, moved.source, moved.state) == (first.id, elsewhere, "draft")
    assert worklist.findings(moved.id) == FINDINGS


def test_one_voxel_or_a_mirrored_header_makes_another_scan(tmp_path):
    scan = read_scan(nifti(tmp_path / "a.nii"))
    voxels = scan.voxels.copy()
    assert content_key(replace(scan, voxels=np.asfortranarray(voxels))) == content_key(scan)
    voxels[1, 1, 1] += 1
    assert content_key(replace(scan, voxels=voxels)) != content_key(scan)
    mirrored = read_scan(nifti(tmp_path / "b.nii", affine=AFFINE * [[-1], [1], [1], [1]]))
    assert content_key(mirrored) != content_key(scan)


@pytest.mark.parametrize(
    ("first", "second", "seed"), [(ADA, BO, 0), (NOBODY, NOBODY, 1), (ADA, ADA, 1)]
)
def test_discs_at_one_path_with_the_same_uids_are_kept_apart(
    worklist, tmp_path, first, second, seed
):
    disc = tmp_path / "cdrom"
    row = opened(worklist, dicom(disc, **first))
    worklist.save_findings(row.id, FINDINGS)
    shutil.rmtree(disc)
    assert found(worklist, dicom(disc, seed, **second)) is None
    assert not worklist.findings(opened(worklist, str(disc)).id)
    shutil.rmtree(disc)
    assert found(worklist, dicom(disc, **first)).id == row.id


def test_a_listed_series_is_claimed_by_whatever_names_it(worklist, tmp_path):
    scan = read_scan(source := dicom(tmp_path / "disc", **ADA))
    seen = Sighting(source, scan.patient, scan.study)
    copy = replace(seen, source=str(shutil.copytree(source, tmp_path / "copy")))
    assert worklist.add_unread([seen, seen, copy]) == 1
    (row,) = rows(worklist)
    assert row.source == source
    assert found(worklist, f"{source}/IM0003").id == row.id
    assert worklist.add_unread([seen]) == 0


def test_a_file_replaced_before_it_was_opened_inherits_nothing(worklist, tmp_path):
    result, sources = (
        Summary("scored", "AD", 0.9),
        [nifti(tmp_path / f"{n}.nii", n) for n in (0, 1)],
    )
    worklist.add_unread(Sighting(each, result=result, typed={"age": 81}) for each in sources)
    nifti(Path(sources[1]), seed=2, affine=np.eye(4))
    kept, replaced = (found(worklist, each) for each in sources)
    assert (kept.result, kept.age) == (result, 81)
    assert (replaced.result, replaced.age) == (None, None)


def test_a_moved_dataset_that_is_added_again_keeps_its_patients_whole(worklist, tmp_path):
    names = [f"sub-01/ses-{n}/anat/sub-01_ses-{n}_T1w.nii" for n in (1, 2)]
    first = opened(worklist, nifti(tmp_path / "old" / names[0]))
    nifti(tmp_path / "old" / names[1], seed=1)
    (tmp_path / "old").rename(tmp_path / "new")
    worklist.add_unread(Sighting(str(tmp_path / "new" / name)) for name in names)
    assert found(worklist, str(tmp_path / "new" / names[0])).id == first.id
    assert len(worklist.visits_of(first.id)) == len(rows(worklist)) == 2


@pytest.mark.parametrize(
    "patient",
    [
        Patient(),
        Patient("Example Ada", "", birth_date=BORN),
        Patient("Anonymous", "Anonymized", birth_date=BORN),
        Patient("ANON0001", "ANON0001", birth_date=BORN),
        Patient("Patient 12", "12", birth_date=BORN),
        Patient("Doe John", "7", birth_date=BORN),
        Patient("Example Ada", "UNKNOWN", birth_date=BORN),
        Patient("MEMORY CLINIC", "TRIAL"),
        *(Patient("X", code) for code in ("0000000", "999999", "123456", "XXXX", "N/A", "sub-01")),
    ],
    ids=lambda patient: patient.id,
)
def test_a_placeholder_groups_nobody(patient):
    assert patient_key("/disc", patient) != patient_key("/disc", patient)


@pytest.mark.parametrize(
    "patient",
    [
        Patient("Example Ada", "H-204981"),
        Patient("Example Ada", "135789"),
        Patient("Example Ada", "7", birth_date=BORN),
        Patient("002_S_0295", "002_S_0295"),
        Patient("Anonymous", "ANON83921"),
        Patient("山田 太郎", "31", birth_date=BORN),
    ],
    ids=lambda patient: patient.id,
)
def test_an_id_groups_unless_another_fact_differs(patient):
    key = patient_key("/a", patient)
    assert patient_key("/b", replace(patient, age=3, name=patient.name.upper())) == key
    for other in ({"name": "Sample Bo"}, {"birth_date": BORN.replace(day=2)}, {"sex": "M"}):
        assert patient_key("/a", replace(patient, **other)) != key


def test_people_who_share_an_id_are_told_apart_by_their_ages(worklist):
    births = {2018: 1950, 2019: 1970, 2020: 1951, 2021: 1970, 2022: None}
    worklist.add_unread(sighting("Trial", year, born=born) for year, born in births.items())
    groups = [[row.id for row in worklist.visits_of(id)] for id in (1, 2, 5)]
    assert groups == [[1, 3], [2, 4], [5]]


def test_bids_subjects_group_within_one_dataset(tmp_path):
    def key(name):
        return patient_key(str(tmp_path / name), Patient())

    first = key("a/sub-01/ses-1/anat/sub-01_ses-1_T1w.nii")
    assert first == key("a/sub-01/ses-2/anat/sub-01_ses-2_T1w.nii")
    assert first != key("b/sub-01/anat/sub-01_T1w.nii")
    assert key("a/sub-cortical/one.nii") != key("a/sub-cortical/two.nii")
    (tmp_path / "a").mkdir()
    (tmp_path / "a/dataset_description.json").write_text('{"Name": "Another"}')
    assert first != key("a/sub-01/ses-1/anat/sub-01_ses-1_T1w.nii")


def test_the_user_joins_and_separates_and_later_visits_follow(worklist, tmp_path):
    file = opened(worklist, nifti(tmp_path / "old.nii"))
    ada = opened(worklist, dicom(tmp_path / "1", **ADA | study(1, "20200101")))
    worklist.join([file.id, ada.id])
    later = opened(worklist, dicom(tmp_path / "2", **ADA | study(2, "20190101")))
    assert [row.id for row in worklist.visits_of(ada.id)] == [file.id, later.id, ada.id]
    worklist.separate(file.id)
    assert [len(worklist.visits_of(row.id)) for row in (file, ada)] == [1, 2]


def test_a_title_tells_nameless_scans_apart():
    assert title_of(Patient(), "/data/case7/mri/orig.mgz") == "case7/orig.mgz"
    assert title_of(Patient(), "/d/sub-1/ses-2/anat/sub-1_ses-2_T1w.nii") == "sub-1_ses-2_T1w.nii"
    assert title_of(Patient("Anonymous"), "/disc/P3/S1") == "Anonymous (P3/S1)"
    assert title_of(Patient("Example Ada"), "/disc/P3/S1") == "Example Ada"
