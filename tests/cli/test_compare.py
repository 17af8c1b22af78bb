import json
import tarfile

import nibabel as nib
import numpy as np
import pytest

from ad_viewer.cli.main import main
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.analysis.pdf import pdf_text
from tests.commands import json_lines, read_rows, run
from tests.dicom_heads import classic_head
from tests.imaging.formats.hospital import write


def test_two_files_give_json_a_table_a_map_and_a_report(shared, tmp_path):
    earlier, later = (shared / f"anatomy/traced/OAS1_0117_MR{n}.nii.gz" for n in (1, 2))
    done = run("--compare", earlier, later, "--years", 2, "--json", "--report", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [record] = json_lines(done.stdout)
    assert (record["status"], record["reason"], record["years"]) == ("compared", None, 2)
    row = record["change"]["hippocampus_left"]
    assert abs(row["percent"]) < 0.7 and row["beyond_noise"] is False
    assert row["percent_per_year"] == pytest.approx(row["percent"] / 2, abs=0.001)
    assert json.loads((tmp_path / record["json"]).read_text())["change"] == record["change"]
    table = {each["structure"]: each for each in read_rows(tmp_path / record["table"])}
    assert float(table["hippocampus_left"]["percent"]) == row["percent"]
    loss, scan = nib.load(tmp_path / record["loss_map"]), nib.load(later)
    assert loss.shape == scan.shape and np.allclose(loss.affine, scan.affine)
    assert "within rescan noise" in pdf_text(tmp_path / record["report"]).lower()


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder, scan = tmp_path_factory.mktemp("studies"), read_scan(SAMPLE_SCAN)
    steps = np.array([2, 2, 2])  # fine enough to be measured
    first = classic_head(scan, steps, StudyDate="20200314", MagneticFieldStrength=1.5)
    second = classic_head(scan, steps, StudyDate="20230314", MagneticFieldStrength=3)
    return [str(write(first, folder / "a")), str(write(second, folder / "TEST_PATIENT"))]


def test_dicom_gives_the_interval_and_the_scanner_and_names_no_file(studies, tmp_path, capsys):
    assert main(["--compare", *studies, "--years", "1", "--out", str(tmp_path)]) == 0
    said = capsys.readouterr().out
    assert "The visits are 3.0 years apart." in said and "not the 1 years given" in said
    assert "differ in field strength" in said and "Within rescan noise" in said
    names = [path.name for path in tmp_path.iterdir()]
    assert len(names) == 3 and "TEST" not in "".join(names)


def test_two_visits_are_read_from_one_archive_at_once(studies, tmp_path, capsys):
    with tarfile.open(disc := tmp_path / "disc.tgz", "w:gz") as archive:
        for name, study in zip("ab", studies, strict=True):
            archive.add(study, name)
    for paths in (studies, [f"{disc}/a", f"{disc}/b"]):
        assert main(["--compare", *paths, "--json"]) == 0
    plain, packed = json_lines(capsys.readouterr().out)
    assert (packed["years"], packed["change"]) == (plain["years"], plain["change"])


def test_the_wrong_order_and_a_missing_file_write_nothing(studies, tmp_path, capsys):
    for paths, status, why in (
        (studies[::-1], "refused", "wrong order"),
        ([studies[0], str(tmp_path / "gone.nii")], "failed", "The later scan cannot be read"),
    ):
        assert main(["--compare", *paths, "--json", "--out", str(tmp_path)]) == 1
        [record] = json_lines(capsys.readouterr().out)
        assert (record["status"], record["change"]) == (status, {}) and why in record["reason"]
    assert not any(tmp_path.iterdir())
