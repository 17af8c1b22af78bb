import csv
import os
import random
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from ad_viewer.analysis.findings import Findings
from ad_viewer.analysis.result import Result
from ad_viewer.clinic.cache import private_place
from ad_viewer.clinic.worklist.database import FORMAT, WorklistError
from ad_viewer.clinic.worklist.rows import Sighting
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.clinic.worklist.visits import (
    ADA,
    BO,
    FINDINGS,
    dicom,
    found,
    nifti,
    opened,
    rows,
    sighting,
)
from tests.sample import sample_result, sample_scan  # noqa: F401

_TYPIST = """
import sys
from dataclasses import replace
from pathlib import Path
from ad_viewer.clinic.worklist.store import Worklist
from tests.clinic.worklist.visits import FINDINGS, opened
worklist = Worklist(Path(sys.argv[1]))
row = opened(worklist, sys.argv[2])
worklist.save_person(row.id, age=77)
for count in range(1, 100_000):
    worklist.save_findings(row.id, replace(FINDINGS, impression="x" * count))
    print(count, flush=True)
"""


def everything_in(folder):
    """Read by another process: closing a file would drop this one's locks on it."""
    return subprocess.run(["cat", *sorted(folder.iterdir())], capture_output=True).stdout


def test_nothing_is_made_before_a_write_and_then_only_the_user_can_read_it(worklist, tmp_path):
    source = nifti(tmp_path / "a.nii")
    assert found(worklist, source) is None
    assert (worklist.keys(), worklist.history(1), worklist.findings(1)) == ([], [], Findings())
    assert not worklist.path.parent.exists()
    mask = os.umask(0)
    try:
        opened(worklist, source)
    finally:
        os.umask(mask)
    modes = {file.name: file.stat().st_mode & 0o777 for file in worklist.path.parent.iterdir()}
    assert "worklist.sqlite-wal" in modes and set(modes.values()) == {0o600}
    assert worklist.path.parent.stat().st_mode & 0o777 == 0o700


def test_a_restored_store_becomes_private_and_a_stray_log_spoils_no_new_one(connect):
    first = connect()
    first.add_unread([sighting("Ada", 2020)])
    log = Path(f"{first.path}-wal")
    stray = log.read_bytes()
    first.close()
    first.path.chmod(0o644)
    assert len(first.keys()) == 1
    assert {file.stat().st_mode & 0o777 for file in first.path.parent.iterdir()} == {0o600}
    first.close()
    first.path.unlink()
    log.write_bytes(stray)
    first.add_unread([sighting("Bo", 2020)])
    assert [row.patient.name for row in rows(first)] == ["Bo"]


def test_two_processes_start_one_store_and_lose_nothing_when_killed(worklist, tmp_path):
    sources = [nifti(tmp_path / f"{seed}.nii", seed) for seed in (0, 1)]
    command = [sys.executable, "-c", _TYPIST, worklist.path]
    typists = [subprocess.Popen([*command, each], stdout=subprocess.PIPE) for each in sources]
    confirmed = []
    try:
        for typist in typists:
            assert [int(typist.stdout.readline()) for _ in range(50)][-1] == 50
    finally:
        for typist in typists:
            typist.send_signal(signal.SIGKILL)
            confirmed.append(50 + typist.stdout.read().count(b"\n"))
            typist.communicate()
    for source, typed in zip(sources, confirmed, strict=True):
        row = found(worklist, source)
        kept = worklist.findings(row.id)
        assert typed <= len(kept.impression) <= typed + 1
        assert replace(kept, impression=FINDINGS.impression) == FINDINGS
        assert (row.age, row.state) == (77, "draft")


def test_two_windows_on_one_visit_keep_each_other_s_work(connect, tmp_path):
    one, other = connect(), connect()
    id = opened(one, nifti(tmp_path / "a.nii")).id
    assert one.findings(id) == other.findings(id) == Findings()
    one.save_findings(id, FINDINGS)
    image = replace(FINDINGS.key_images[0], png=b"another")
    other.save_findings(id, Findings({"gca": 2}, key_images=(image,)))
    assert connect().findings(id) == replace(
        FINDINGS, ratings=FINDINGS.ratings | {"gca": 2}, key_images=(*FINDINGS.key_images, image)
    )


def test_any_run_of_edits_reads_back(connect, tmp_path):
    worklist, reader, chance = connect(), connect(), random.Random(0)
    id = opened(worklist, nifti(tmp_path / "a.nii")).id
    images = [replace(FINDINGS.key_images[0], png=x, caption=y) for x in (b"a", b"b") for y in "12"]
    for _ in range(100):
        findings = Findings(
            {
                key: chance.randrange(3)
                for key in chance.sample(["gca", "koedam"], chance.randrange(3))
            },
            chance.choice(["", " ", "\0 \ud83d '; DROP TABLE visits"]),
            FINDINGS.measurements * chance.randrange(3),
            tuple(chance.choices(images, k=chance.randrange(4))),
        )
        worklist.save_findings(id, findings)
        assert reader.findings(id) == findings


def test_a_keystroke_does_not_write_the_key_images_again(worklist, tmp_path):
    id = opened(worklist, nifti(tmp_path / "a.nii")).id
    heavy = replace(
        FINDINGS, key_images=(replace(FINDINGS.key_images[0], png=os.urandom(1 << 20)),)
    )
    worklist.save_findings(id, heavy)
    log = Path(f"{worklist.path}-wal")
    before = log.stat().st_size
    worklist.save_findings(id, replace(heavy, impression="Normal"))
    assert 0 < log.stat().st_size - before < 20_000


def test_states_and_typed_facts(worklist, tmp_path):
    id = opened(worklist, dicom(tmp_path / "a", **ADA, PatientSex="F")).id
    worklist.save_findings(id, Findings())
    row = worklist.get(id)
    assert (row.state, row.typed, row.age, row.sex) == ("unread", {}, 81, "F")
    worklist.save_person(id, age=None)
    worklist.save_person(id, sex="M")
    worklist.set_state(id, "done")
    worklist.save_findings(id, FINDINGS)
    row = worklist.get(id)
    assert (row.state, row.age, row.sex, row.patient.age) == ("done", None, "M", 81)


def test_a_result_is_summed_up(worklist, sample_scan, sample_result):  # noqa: F811
    id = worklist.add(str(SAMPLE_SCAN), sample_scan).id
    result = replace(sample_result, age=70.0)
    early = replace(result, visit=replace(result.visit, anatomy=None))
    worklist.save_result(id, early)
    assert not worklist.keys()[0].analysed
    for each in (
        result,
        early,
        result.select(result.covered[:1]),
        Result.failed("", "It crashed.", result.manifest),
    ):
        worklist.save_result(id, each)
    summary, standings = worklist.get(id).result, {x.key: x for x in result.standings}
    assert worklist.keys()[0].analysed
    assert summary.probability == pytest.approx(1 - result.probabilities["CN"])
    assert (summary.label, summary.model) == (result.label, result.manifest.name)
    sides = [standings[f"hippocampus_{side}"] for side in ("left", "right")]
    assert summary.percentile == min(side.percentile for side in sides)
    assert summary.volumes["hippocampus_left"] == sides[0].value
    worklist.save_result(id, replace(result, age=9.0))
    assert worklist.get(id).result.probability is None


def test_history_places_the_other_visits_by_their_dates(worklist):
    visits = [
        sighting("Ada", 2018, 0.2, born=None),
        sighting("Ada", 2019),
        sighting("Ada", 2022, 0.4),
    ]
    worklist.add_unread([*visits, sighting("Bo", 2020, 0.1)])
    (past,) = worklist.history(3)
    assert past.age == pytest.approx(66, abs=0.01)
    assert (past.date.year, past.volumes) == (2018, {"hippocampus_left": 2.018})


def test_no_byte_of_a_removed_patient_stays(connect, tmp_path):
    worklist, other, chance = connect(), connect(), random.Random(0)
    names = [f"{chance.choice(['Goner', 'Stayer'])}{number}x" for number in range(300)]
    worklist.add_unread(sighting(name, 2020, 0.5) for name in names)
    for _ in range(900):  # rows grow and shrink, and so move between pages
        id = chance.randrange(300) + 1
        image = replace(FINDINGS.key_images[0], png=names[id - 1].encode() * chance.randrange(999))
        text = names[id - 1] * chance.randrange(200)
        worklist.save_findings(id, Findings(impression=text, key_images=(image,)))
    stays = {row.id: other.findings(row.id) for row in rows(other) if "Stayer" in row.source}
    assert b"goner" in everything_in(worklist.path.parent)
    goners = [id for id in range(1, 301) if id not in stays]
    assert len(worklist.remove_patients(goners)) == len(goners)
    assert b"goner" not in everything_in(worklist.path.parent).lower()
    assert {row.id: other.findings(row.id) for row in rows(other)} == stays
    with pytest.raises(WorklistError, match="removed"):
        other.save_findings(goners[0], FINDINGS)


def test_removal_takes_all_visits_and_fetched_copies_but_no_scan_of_the_user(worklist, tmp_path):
    own = opened(worklist, dicom(tmp_path / "disc", **ADA))
    fetched = opened(worklist, dicom(private_place("a", "b"), 1, **ADA))
    other = opened(worklist, dicom(private_place("c", "d"), **BO))
    assert sorted(worklist.remove_patients([own.id])) == sorted([own.source, fetched.source])
    assert rows(worklist) == [other]
    assert not Path(fetched.source).exists()
    assert found(worklist, other.source) == other
    assert opened(worklist, own.source).id > other.id


@pytest.mark.parametrize("fault", ["newer", "truncated", "text", "foreign", "middle"])
def test_a_store_that_cannot_be_read_is_left_untouched(connect, tmp_path, fault):
    first = connect()
    first.add_unread(sighting(f"P{number}", 2020) for number in range(99))
    first.close()
    whole = (path := first.path).read_bytes()
    if fault in ("newer", "foreign"):
        with closing(sqlite3.connect(path)) as link:
            link.execute(f"PRAGMA {'user_version' if fault == 'newer' else 'application_id'} = 2")
    else:
        middle = whole[:4096] + b"\xff" * 4096 + whole[8192:]
        path.write_bytes(
            {"truncated": whole[:9000], "text": b"notes" * 99, "middle": middle}[fault]
        )
    before, worklist = path.read_bytes(), connect()
    words = {"newer": "newer AD Viewer", "foreign": "not a worklist"}.get(fault, "damaged")
    for act in (worklist.keys, lambda: opened(worklist, nifti(tmp_path / "a.nii"))):
        with pytest.raises(WorklistError, match=words):
            act()
    worklist.close()
    assert path.read_bytes() == before


def test_a_store_of_format_1_opens_whole_and_its_scans_find_their_rows(worklist, tmp_path):
    worklist.path.parent.mkdir()
    with closing(sqlite3.connect(worklist.path)) as link:
        link.executescript(Path(__file__).with_name("format_1.sql").read_text())
    assert FORMAT == 1, "a new format needs a way up from this one, and a file of its own"
    ada, file = found(worklist, dicom(tmp_path / "a", **ADA)), found(worklist, str(SAMPLE_SCAN))
    assert (ada.patient.name, str(ada.study.date), ada.state) == (
        "Example Ada",
        "2020-03-14",
        "done",
    )
    assert worklist.findings(ada.id) == FINDINGS
    assert (file.typed, file.result.probability) == ({"age": None, "sex": "M"}, 0.25)
    assert opened(worklist, dicom(tmp_path / "b", 1, **ADA)).patient_key == ada.patient_key


def test_the_table_names_nobody_unless_asked_and_text_stays_text(worklist, tmp_path):
    odd = Sighting(os.fsdecode(b"/scans/\xff.nii"))
    worklist.add_unread([sighting("Ada", 2020, 0.25, 3), odd, sighting("Ada", 2021)])
    worklist.save_findings(1, replace(FINDINGS, impression="=1+1\n左"))
    assert worklist.get(2).source == odd.source

    def exported(**options):
        worklist.export_csv(path := tmp_path / "table.csv", **options)
        with path.open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    table = exported(ids=[1, 2, 3])
    assert "Ada" not in str(table) and "scans" not in str(table)
    assert [row["patient"] for row in table] == ["1", "2", "1"]
    expected = {"mta_left": "3", "fazekas": "0", "gca": "", "impression": "'=1+1\n左"}
    expected |= {"measurements": "Distance 5.0 mm", "p_disease": "0.25", "state": "draft"}
    expected |= {"hippocampus_left_ml": "2.02", "hippocampus_lowest_percentile": "3"}
    assert expected.items() <= table[0].items()
    assert {row["patient_name"] for row in exported(identity=True)} == {"Ada", ""}
