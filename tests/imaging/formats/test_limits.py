"""Files that claim much. Most lack their voxels, so a reader that went on would say "damaged"."""

import gzip
import io
import tarfile
import tracemalloc
import zipfile
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from pydicom.uid import JPEGLSLossless

from ad_viewer.imaging import prepare as preparation
from ad_viewer.imaging.formats import size_limits
from ad_viewer.imaging.formats.dicom import decoding
from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.mni.probes import probes
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import transform, translation
from ad_viewer.imaging.scan import Grid, Scan, UnreadableScanError
from tests.imaging.formats.hospital import images, write

MEGABYTE = np.random.default_rng(0).bytes(10**6)


def nifti(shape, kind=nib.Nifti1Header, dtype="u1"):
    header = kind()
    header.set_data_shape(shape)
    header.set_data_dtype(np.dtype(dtype).type)
    return header.binaryblock


CLAIMS = {
    "a.nii.gz": nifti((1000, 1000, 1000)),
    "4d.nii.gz": nifti((100, 100, 100, 1000)),
    "doubles.nii.gz": nifti((512, 512, 512), dtype="f8"),
    "long.nii.gz": nifti((8, 8, 100_000), nib.Nifti2Header),
    "a.mgz": nifti((1000, 1000, 1000), nib.freesurfer.mghformat.MGHHeader),
    "a.hdr": nifti((1000, 1000, 1000), nib.AnalyzeHeader),
    "a.nrrd": b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 999 999 999\nencoding: gzip\n\n",
    "a.mha": b"ObjectType = Image\nNDims = 3\nCompressedData = True\nDimSize = 999 999 999\n"
    b"ElementType = MET_UCHAR\nElementDataFile = LOCAL\n",
}


@pytest.mark.parametrize("name", CLAIMS)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_megabyte_that_claims_a_gigabyte_is_refused_from_its_header(tmp_path, name, zipped):
    content = CLAIMS[name] + MEGABYTE
    files = {name: gzip.compress(content, 0) if name.endswith("z") else content}
    files |= {"a.img.gz": gzip.compress(MEGABYTE, 0)} if name == "a.hdr" else {}
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for each, data in files.items():
            (tmp_path / each).write_bytes(data)
            archive.writestr(each, data)
    with pytest.raises(UnreadableScanError, match="size limit"):
        read_scan(tmp_path / "a.zip" / name if zipped else tmp_path / name)


def test_a_series_of_tiny_files_that_claim_huge_slices_is_refused(tmp_path):
    made = images()
    for image in made:
        image.compress(JPEGLSLossless)
        image.Rows = image.Columns = 6000
    with pytest.raises(UnreadableScanError, match="blank almost everywhere"):
        read_scan(write(made, tmp_path))


def test_a_jpeg_ls_stream_that_claims_more_than_its_header_is_not_decoded(tmp_path, monkeypatch):
    image = images()[0]
    image.compress(JPEGLSLossless)
    at = image.PixelData.index(b"\xff\xf7") + 5
    image.PixelData = image.PixelData[:at] + b"\xff" * 4 + image.PixelData[at + 4 :]
    monkeypatch.setattr(decoding, "get_decoder", lambda _: pytest.fail("it was decoded"))
    with pytest.raises(UnreadableScanError, match="damaged"):
        read_scan(write([image], tmp_path))


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_huge_blank_picture_is_refused_whatever_it_is_named(tmp_path, kind):
    Image.new("1", (7000, 7000)).save(tmp_path / "a.png", kind, compression="tiff_deflate")
    with pytest.raises(UnreadableScanError, match="size limit"):
        read_scan(tmp_path / "a.png")


def test_a_tar_is_refused_as_soon_as_what_was_read_unpacks_too_well(tmp_path, monkeypatch):
    monkeypatch.setattr(size_limits, "SMALL_ARCHIVE_BYTES", 10**6)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for name, data in (("zeros", bytes(4 * 10**7)), ("ballast", MEGABYTE)):
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    with pytest.raises(UnreadableScanError, match="size limit"):
        read_scan(tmp_path / "a.tgz")


def test_a_tar_header_of_gigabytes_is_not_read(tmp_path):
    entry = tarfile.TarInfo("name")
    entry.type, entry.size = tarfile.GNUTYPE_LONGNAME, 4 * 10**9
    (tmp_path / "a.tgz").write_bytes(gzip.compress(entry.tobuf(tarfile.GNU_FORMAT) + MEGABYTE, 0))
    tracemalloc.start()
    with pytest.raises(UnreadableScanError, match="damaged"):
        read_scan(tmp_path / "a.tgz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


def test_a_zip_of_too_many_files_is_refused_without_being_listed(tmp_path, monkeypatch):
    monkeypatch.setattr(
        zipfile, "ZIP_FILECOUNT_LIMIT", 3
    )  # so that it is written as large ones are
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in "abcdef":
            archive.writestr(name, "")
    monkeypatch.setattr(size_limits, "MAX_MEMBERS", 5)
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(UnreadableScanError, match="limit of 5 files"):
        read_scan(tmp_path / "a.zip")


def test_a_batch_reads_one_frame_of_a_series_of_volumes_and_counts_all(tmp_path):
    frames = np.random.default_rng(0).random((9, 8, 7, 5), np.float32)
    nib.save(nib.Nifti1Image(frames, np.eye(4)), tmp_path / "a.nii")
    (tmp_path / "a.nii").write_bytes((tmp_path / "a.nii").read_bytes()[:-100])
    scan = read_scan(tmp_path / "a.nii", every_frame=False)
    np.testing.assert_array_equal(scan.volume, frames[..., 0])
    with pytest.raises(Refusal, match="series of 5 volumes"):
        prepare(scan)


@pytest.mark.parametrize(
    ("side", "mm", "filled", "reason"),
    [
        (300, 2.6, 280, "measures 7.. x 7.. x 7.. mm"),
        (300, 2.6, 0, "empty"),
        (400, 0.5, 0, "empty"),
        (150, 2.6, 140, "far more than a head"),
    ],
)
def test_what_cannot_be_a_head_is_refused_before_any_alignment(
    monkeypatch, side, mm, filled, reason
):
    monkeypatch.delattr(preparation, "align")
    voxels, affine = np.zeros((side, side, side, 1), np.uint8), np.diag([mm, mm, mm, 1])
    voxels[:filled, :filled, :filled, 0] = 100 + np.arange(filled) % 50
    with pytest.raises(Refusal, match=reason):
        prepare(Scan(voxels, affine, Grid(voxels.shape[:3], affine)))


@pytest.mark.parametrize(
    ("head", "padding"),
    [
        ("small_colin", "zeros"),
        ("small_colin", "noise"),
        ("old_head", "grey"),
        ("old_brain", "zeros"),
    ],
)
def test_a_head_in_a_corner_of_much_padding_is_aligned_as_before(request, tmp_path, head, padding):
    scan, before = request.getfixturevalue(head)
    top, corner = np.percentile(scan.volume, 99), np.array([3, 150, 160])
    voxels = np.full((300, 300, 300), top / 2 if padding == "grey" else 0, np.float32)
    if padding == "noise":
        voxels[:] = np.random.default_rng(0).rayleigh(top / 50, 300**2 + 7)[7:].reshape(300, 300)
    voxels[tuple(map(slice, corner, corner + scan.volume.shape))] = scan.volume
    padded = replace(scan, voxels=voxels[..., None], affine=scan.affine @ translation(-corner))
    after, points = prepare(padded), probes(900).points
    moved = transform(after.to_mni @ np.linalg.inv(before.to_mni), points) - points
    assert np.linalg.norm(moved, axis=1).mean() < 0.5
    assert after.quality.grade == before.quality.grade


def test_a_stripped_brain_that_packs_hundreds_of_times_is_read(old_brain, tmp_path):
    voxels = np.zeros((410, 410, 410), np.float32, "F")
    brain = old_brain[0].volume.round()
    voxels[tuple(map(slice, brain.shape))] = brain
    header = nib.Nifti1Image(voxels, np.eye(4)).header
    header.set_data_offset(352)
    with gzip.open(tmp_path / "a.nii.gz", "wb", 4) as file:
        file.write(header.binaryblock + bytes(4))
        file.write(voxels.T.data)
    assert voxels.nbytes > 400 * (tmp_path / "a.nii.gz").stat().st_size
    assert read_scan(tmp_path / "a.nii.gz").volume.sum() == pytest.approx(brain.sum())
