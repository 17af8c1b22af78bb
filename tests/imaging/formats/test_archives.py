import gzip
import shutil
import tarfile
import tempfile
import zipfile

import nibabel as nib
import pytest
import SimpleITK as sitk

from ad_viewer.imaging.finding.discovery import search
from ad_viewer.imaging.formats import size_limits
from ad_viewer.imaging.formats.sources import split_source, stamps
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import UnreadableScanError
from tests.imaging.formats.hospital import AFFINE, HEAD, assert_is_head, find_scans, images, write


@pytest.fixture
def inside(tmp_path):
    folder = write(images() + images(SeriesNumber=5), tmp_path / "inside/DICOM").parent
    for name in ("t1.nii.gz", "pair.hdr"):
        nib.save(nib.Nifti1Image(HEAD, AFFINE), folder / name)
    for name in ("._t1.nii.gz", "logo.png", "more.zip", "viewer.exe"):
        (folder / name).write_bytes(b"x")
    return folder


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_read_in_place_like_a_folder(inside, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "given/study", kind, inside)
    findings = search([tmp_path / "given"])
    names = ["DICOM#4", "DICOM#5", "pair.hdr", "t1.nii.gz"]
    assert findings.sources == [f"{archive}/{name}" for name in names]
    assert findings.account.startswith("3 files were passed over")
    before = stamps(split_source(archive)[0])
    for source in findings.sources:
        assert_is_head(read_scan(source))
        assert find_scans([source]) == [source]
        assert stamps(split_source(source)[0]) == before
    assert len(list((tmp_path / "given").iterdir())) == 1
    with pytest.raises(UnreadableScanError, match="holds 4 scans"):
        read_scan(archive)

    write(images(SeriesNumber=6), inside / "DICOM")
    shutil.make_archive(tmp_path / "given/study", kind, inside)
    assert stamps(split_source(findings.sources[0])[0]) != before
    assert_is_head(read_scan(f"{archive}/DICOM#6"))


@pytest.mark.parametrize("name", ["t1.nrrd", "t1.nhdr", "t1.mha", "t1.mhd"])
@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_nrrd_and_mha_open_in_an_archive_and_leave_no_copy(tmp_path, monkeypatch, name, kind):
    for folder in ("inside", "scratch"):
        (tmp_path / folder).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    nib.save(nib.Nifti1Image(HEAD, AFFINE), tmp_path / "t1.nii")
    sitk.WriteImage(sitk.ReadImage(tmp_path / "t1.nii"), tmp_path / "inside" / name, True)
    assert_is_head(read_scan(shutil.make_archive(tmp_path / "a", kind, tmp_path / "inside")))
    assert not any((tmp_path / "scratch").iterdir())


def reason(path):
    [source] = find_scans([path])
    with pytest.raises(UnreadableScanError) as raised:
        read_scan(source)
    return str(raised.value)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_a_truncated_archive_says_so(inside, tmp_path, kind):
    shutil.make_archive(tmp_path / "given/study", kind, inside)
    [archive] = (tmp_path / "given").iterdir()
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2 + 77])
    assert "truncated" in reason(tmp_path / "given")


def test_an_archive_without_scans_says_what_it_holds(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("head.mnc", "x")
    assert (
        reason(tmp_path / "a.zip") == "The archive holds no scan. 1 file was passed over: 1 MINC."
    )


def test_a_member_cannot_name_a_file_outside_its_archive(inside, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("/../../t1.nii.gz", (inside / "t1.nii.gz").read_bytes())
    assert find_scans([tmp_path / "a.zip"]) == [str(tmp_path / "a.zip/t1.nii.gz")]


def test_a_claim_past_the_limit_is_refused_before_it_is_unpacked(tmp_path):
    entry = tarfile.TarInfo("huge.nii")
    entry.size = 10**11
    (tmp_path / "a.tgz").write_bytes(gzip.compress(entry.tobuf()))
    assert "size limit" in reason(tmp_path / "a.tgz")


def test_what_unpacks_past_the_limits_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(size_limits, "SMALL_ARCHIVE_BYTES", 10**6)
    monkeypatch.setattr(size_limits, "SMALL_FILE_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.dcm", bytes(10**7))
    assert "size limit" in reason(tmp_path / "a.zip")
    (tmp_path / "a.dcm.gz").write_bytes(gzip.compress(bytes(10**7)))
    assert "size limit" in reason(tmp_path / "a.dcm.gz")
    monkeypatch.setattr(size_limits, "MAX_MEMBERS", 5)
    archive = shutil.make_archive(tmp_path / "many", "zip", write(images(), tmp_path / "many"))
    assert "limit of 5 files" in reason(archive)
