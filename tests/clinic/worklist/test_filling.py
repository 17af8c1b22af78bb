import json
import os
import shutil
from pathlib import Path

import pytest

from ad_viewer.analysis.batch.content import read_content
from ad_viewer.analysis.batch.journal import FORMAT, Line
from ad_viewer.analysis.exports import to_json
from ad_viewer.clinic.archive import Watch
from ad_viewer.clinic.worklist.filling import add_paths, analyse_visits
from ad_viewer.clinic.worklist.gathering import gather
from ad_viewer.imaging.formats.sources import JOURNAL
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from tests.clinic.worklist.visits import ADA, BO, NOBODY, dicom, found, nifti, rows, study
from tests.released.relocation import restore
from tests.sample import sample_result  # noqa: F401
from trainer.cohort.classes import is_normal

FLAIR = {"SeriesDescription": "t2_flair", "SeriesInstanceUID": "2.25.77", "SeriesNumber": 2}


def names_in(folder):
    gathered = gather([str(folder)], is_normal)
    return sorted(os.path.relpath(x.source, folder) for x in gathered.sightings), gathered.account


def test_of_each_study_the_plain_t1_is_listed_and_the_rest_accounted_for(worklist, tmp_path):
    disc, late = tmp_path / "disc", ADA | study(2, "20220101")
    dicom(disc / "a", **ADA)
    dicom(disc / "b", **ADA | FLAIR)
    dicom(disc / "c", **late)
    dicom(disc / "d", **late | FLAIR | {"SeriesDescription": "t1_mprage post gd"})
    dicom(disc / "e", **BO | FLAIR)
    shutil.copy(Path(__file__).parents[2] / "released/stored/scans/slice.png", disc / "logo.png")
    (disc / "README.txt").write_text("A viewer")
    said = add_paths(worklist, [str(disc)], is_normal, Watch())
    assert [Path(row.source).name for row in worklist.visits_of(1)] == ["a", "c"]
    for words in (
        "Added 2 visits",
        "listed study (2)",
        "without a T1 (1)",
        "pictures (1)",
        "1 text",
    ):
        assert words in said
    assert "Added 0 visits; 2 listed already" in add_paths(
        worklist, [str(disc)], is_normal, Watch()
    )


def test_people_whom_an_anonymiser_gave_one_study_are_all_listed(worklist, tmp_path):
    for seed in range(3):
        dicom(tmp_path / f"disc/{seed}", seed, **NOBODY)
    assert worklist.add_unread(gather([str(tmp_path / "disc")], is_normal).sightings) == 3
    assert len({row.patient_key for row in rows(worklist)}) == 3


def test_a_zip_and_single_files_are_listed_and_claimed(worklist, tmp_path):
    packed = shutil.make_archive(
        tmp_path / "disc", "zip", Path(dicom(tmp_path / "a/b", **ADA)).parent
    )
    one_slice = f"{dicom(tmp_path / 'c', 1, **BO)}/IM0002"
    gathered = gather([packed, one_slice, nifti(tmp_path / "d.nii")], is_normal)
    assert worklist.add_unread(gathered.sightings) == 3
    assert [found(worklist, row.source).id for row in rows(worklist)] == [1, 2, 3]
    assert {row.patient.id for row in rows(worklist)} == {"", ADA["PatientID"], BO["PatientID"]}


def test_bids_gives_one_t1_a_session(tmp_path):
    wanted = ["sub-1/ses-a/anat/sub-1_ses-a_run-1_T1w.nii", "sub-1/ses-b/anat/sub-1_ses-b_T1w.nii"]
    others = [
        "sub-1/ses-a/anat/sub-1_ses-a_ce-gd_T1w.nii",
        "sub-1/ses-a/anat/sub-1_ses-a_FLAIR.nii",
        "sub-2/func/sub-2_bold.nii",
        "derivatives/prep/sub-1/anat/sub-1_desc-preproc_T1w.nii",
    ]
    for name in [*wanted, *others, "sub-3/sub-3_head.nii"]:
        nifti(tmp_path / name)
    assert names_in(tmp_path)[0] == [*wanted, "sub-3/sub-3_head.nii"]


def test_a_stopped_search_adds_nothing(worklist, tmp_path):
    (watch := Watch()).cancelled.set()
    assert "Stopped" in add_paths(worklist, [nifti(tmp_path / "a.nii")], is_normal, watch)
    assert not worklist.path.exists()


def test_a_released_batch_comes_with_its_probabilities_and_is_only_read(worklist, tmp_path):
    root = restore(tmp_path.resolve() / "study", SAMPLE_SCAN)
    journal = (root / "batch" / JOURNAL).read_bytes()
    gathered = gather([str(root / "batch")], is_normal)
    worklist.add_unread(gathered.sightings)
    assert "failed in the batch (1)" in gathered.account
    result = found(worklist, str(root / "scans/head.nii.gz")).result
    assert (result.label, result.volumes, result.percentile) == ("CN", {}, None)
    assert result.probability == pytest.approx(0.005300473578388215)
    assert (root / "batch" / JOURNAL).read_bytes() == journal
    os.utime(root / "batch" / JOURNAL, (1, 1))
    assert [x.result for x in gather([str(root / "batch")], is_normal).sightings] == [None]


def test_a_batch_s_result_goes_only_to_the_scan_it_was_made_from(tmp_path, sample_result):  # noqa: F811
    sources = [dicom(tmp_path / "a", **ADA), *(nifti(tmp_path / f"{x}.nii") for x in "bcd")]
    record = to_json(sample_result) | {"age": 64.0}
    lines = [Line(x, "", record, FORMAT, content=read_content(x)).dumps() for x in sources]
    (out := tmp_path / "out").mkdir()
    (out / JOURNAL).write_text("".join(lines) + '{"source": "cut sho')
    nifti(tmp_path / "c.nii", seed=1)
    (tmp_path / "d.nii").unlink()
    gathered = gather([str(out)], is_normal)
    seen = {Path(x.source).name: x for x in gathered.sightings}
    assert seen.keys() == {"a", "b.nii", "c.nii"} and seen["c.nii"].result is None
    assert (seen["a"].patient.id, seen["a"].typed) == (ADA["PatientID"], {"age": 64.0})
    assert seen["b.nii"].result.model == sample_result.manifest.name
    assert "no longer where" in gathered.account and "Changed since" in gathered.account
    (out / JOURNAL).write_text(json.dumps({"format": FORMAT + 1}))
    assert "newer AD Viewer" in names_in(out)[1]


def test_analysing_uses_typed_ages_and_gives_no_row_another_scan_s_result(worklist, tmp_path):
    scans = tmp_path / "scans"
    nifti(scans / "replaced.nii")
    shutil.copy(SAMPLE_SCAN, scans / "head.nii.gz")
    dicom(scans / "cdrom", **ADA)
    worklist.add_unread(gather([str(scans)], is_normal).sightings)
    shutil.rmtree(scans / "cdrom")
    nifti(scans / "replaced.nii", seed=1)
    worklist.add_unread(gather([dicom(scans / "cdrom", **BO)], is_normal).sightings)
    ids = {row.patient.name or Path(row.source).name: row.id for row in rows(worklist)}
    worklist.save_person(ids["head.nii.gz"], age=70.0, sex="M")
    said = analyse_visits(worklist, list(ids.values()), BUNDLED_MODEL, Watch())
    assert "1 scored, 1 refused, 0 failed" in said and "not analysed: 2" in said
    results = {name: worklist.get(id).result for name, id in ids.items()}
    assert results["Example Ada"] is results["replaced.nii"] is None
    assert results["Sample Bo"].status == "refused"
    assert 0 < results["head.nii.gz"].probability < 1 <= results["head.nii.gz"].percentile
