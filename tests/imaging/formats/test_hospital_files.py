import gzip
import shutil

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from nibabel.orientations import apply_orientation, axcodes2ornt, io_orientation, ornt_transform
from pydicom.dataset import Dataset
from pydicom.fileset import FileSet
from pydicom.uid import DeflatedExplicitVRLittleEndian, generate_uid

from ad_viewer.imaging.finding.discovery import search
from ad_viewer.imaging.finding.opening import by_patient, read_or_list, thumbnails
from ad_viewer.imaging.formats.dicom.originals import source_images
from ad_viewer.imaging.formats.sources import split_source, stamps
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import UnreadableScanError
from tests.imaging.formats.hospital import HEAD, assert_is_head, find_scans, images, write

PHASE = ["ORIGINAL", "PRIMARY", "P"]


def gzipped(folder):
    for number, file in enumerate(sorted(write(images(), folder).iterdir())):
        packed = gzip.compress(file.read_bytes())
        file.unlink()
        file.with_suffix([".dcm.gz", ".gz", ""][number % 3]).write_bytes(packed)


def no_preamble(folder):
    folder.mkdir()
    for number, image in enumerate(images()):
        Dataset(image).save_as(folder / f"IM{number}", implicit_vr=number % 2 == 0)


def deflated(folder):
    made = images()
    for image in made:
        image.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    write(made, folder)


def two_folders(folder):
    write(images()[:7], folder / "DIR0")
    write(images()[6:], folder / "DIR1/deeper")


def a_folder_a_slice(folder):
    for number, image in enumerate(images()):
        write([image], folder / str(number))


def resent_slices(folder):
    write(images() + images()[3:6] + images(InstanceNumber=99)[8:9], folder)


def resent_series(folder):
    write(images() + images(InstanceNumber=99), folder)


def multi_echo(folder):
    for number in (3, 1, 2):
        write(images(HEAD // number, EchoTime=1.7 * number, EchoNumbers=number), folder)


def with_phase(folder):
    write(images(HEAD[::-1], ImageType=PHASE) + images(), folder)


def monochrome1(folder):
    write(images(4095 - HEAD, PhotometricInterpretation="MONOCHROME1"), folder)


def by_itk(suffix):
    def make(folder):
        plain = write(images(), folder / "plain")
        head = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(plain)))
        sitk.WriteImage(head, folder / f"head.{suffix}", useCompression=True)
        shutil.rmtree(plain)

    make.__name__ = suffix
    return make


def archived(kind):
    def make(folder):
        two_folders(folder / "inside")
        shutil.make_archive(folder / "study", kind, folder / "inside")
        shutil.rmtree(folder / "inside")

    make.__name__ = kind
    return make


KINDS = [
    *(gzipped, no_preamble, deflated, two_folders, a_folder_a_slice, resent_slices, resent_series),
    *(multi_echo, with_phase, monochrome1),
    *map(by_itk, ("nrrd", "nhdr", "mha", "mhd")),
    *map(archived, ("zip", "tar", "gztar", "xztar")),
]


@pytest.fixture(scope="module")
def handed_over(tmp_path_factory):
    """Every kind side by side, all with the same UIDs."""
    root = tmp_path_factory.mktemp("hospital")
    for make in KINDS:
        make(root / make.__name__)
    return root


@pytest.mark.parametrize("kind", [make.__name__ for make in KINDS])
def test_each_wrapping_is_one_scan_of_the_same_head(handed_over, kind):
    findings = search([handed_over / kind])
    [source] = findings.sources
    assert not findings.account
    assert_is_head(read_scan(source))
    assert_is_head(read_scan(handed_over / kind))
    assert stamps(split_source(source)[0])


def test_copies_of_a_series_in_other_folders_stay_apart(handed_over):
    apart = [source for make in KINDS for source in find_scans([handed_over / make.__name__])]
    assert find_scans([handed_over]) == sorted(apart)


def test_spread_series_are_named_apart_and_stamped_whole(tmp_path):
    other = images(HEAD // 2, SeriesInstanceUID="2.25.3")
    write(images()[:5] + other[:5], tmp_path / "DIR0")
    write(images()[5:] + other[5:], tmp_path / "DIR1")
    sources = find_scans([tmp_path])
    assert sources == find_scans([tmp_path / "DIR0", tmp_path / "DIR1"])
    assert {read_scan(source).volume.max() for source in sources} == {HEAD.max(), HEAD.max() // 2}
    assert read_scan(f"{tmp_path}/DIR0#4").volume.shape[0] == 5
    path, series = split_source(sources[0])
    assert (path, series[:2], len(stamps(path))) == (tmp_path, "4@", 24)


def test_patients_are_never_stacked_together(tmp_path):
    for number, image in enumerate(images()[:3]):
        image.PatientID, image.SeriesInstanceUID = f"ID{number}", generate_uid()
        write([image], tmp_path / "own_uids")
        image.SeriesInstanceUID = "2.25.2"
        write([image], tmp_path / "one_uid")
        write([image], tmp_path / f"folders/{number}")
        image.PatientID, image.PatientName = "", ""
        image.SeriesInstanceUID, image.StudyInstanceUID = generate_uid(), generate_uid()
        write([image], tmp_path / "anonymous")
    assert [read_scan(source).volume.shape[0] for source in find_scans([tmp_path])] == [1] * 12


def test_phase_alone_is_shown_and_refused_as_phase(tmp_path):
    assert "only phase" in read_scan(write(images(ImageType=PHASE), tmp_path)).unscorable


@pytest.mark.parametrize(("agent", "given"), [("Gadovist", True), ("NONE", False), ("", False)])
def test_a_contrast_agent_is_mentioned(tmp_path, agent, given):
    scan = read_scan(write(images(ContrastBolusAgent=agent), tmp_path))
    assert scan.study.contrast is given
    assert any("contrast agent" in warning for warning in scan.warnings) is given


def test_a_raw_data_object_is_no_part_of_the_series(scans):
    folder = scans / "dicom/philips_with_raw_data_object"
    scan, reference = read_scan(folder), nib.as_closest_canonical(nib.load(f"{folder}_ref.nii.gz"))
    np.testing.assert_allclose(scan.affine, reference.affine, atol=0.01)
    np.testing.assert_allclose(scan.volume, reference.get_fdata(), rtol=1e-5)
    assert not scan.warnings
    assert search([folder]).account == "1 file was passed over: 1 DICOM without an image."
    with pytest.raises(UnreadableScanError, match="holds no image"):
        read_scan(folder / "0001_Raw.dcm")


def test_the_chooser_lists_a_disc_and_preselects_the_newest_plain_3d_t1(tmp_path):
    tall = np.tile(HEAD, (5, 1, 1))
    later = {"StudyInstanceUID": "2.25.9", "StudyDate": "20220314"}
    disc = FileSet()
    for number, (voxels, tags) in enumerate(
        [
            (tall, {}),
            (tall, later | {"ContrastBolusAgent": "Gadovist"}),
            (tall, later | {"SeriesDescription": "t1_mprage +C"}),
            (tall, later | {"SeriesDescription": "t2_flair_3d"}),
            (tall, later),
            (HEAD, later),
            (HEAD, {"PatientID": "TESTID-4712", "StudyInstanceUID": "2.25.10"}),
        ],
        1,
    ):
        for image in images(voxels, SeriesNumber=number, SeriesInstanceUID=generate_uid(), **tags):
            disc.add(image)
    disc.write(tmp_path / "disc")
    archive = shutil.make_archive(tmp_path / "disc", "zip", tmp_path / "disc")
    for source in (str(tmp_path / "disc/DICOMDIR"), archive):
        candidates = read_or_list(source)
        first, second = by_patient(candidates)
        assert (first.patient.id, second.patient.id) == ("TESTID-4711", "TESTID-4712")
        assert [study.date.year for study in first.studies] == [2022, 2020]
        newest = first.studies[0].series
        assert [one.preview.contrast for one in newest] == [True, True, False, False, False]
        assert [one for one in candidates if one.preselected] == [newest[3]]
        assert (newest[3].preview.shape, newest[3].preview.spacing) == ((9, 7, 60), (3, 4, 2))
        assert read_scan(newest[3].source).study.series_number == 5
        assert len(list(thumbnails(candidates))) == 7
        assert "TEST" not in repr(candidates)


def test_a_thumbnail_is_upright_with_the_face_to_the_left(tmp_path):
    voxels = np.zeros_like(HEAD)
    voxels[6, -3:, -3:] = 100  # front and top
    write(images(voxels) + images(SeriesNumber=5), tmp_path)
    (_, picture), _ = thumbnails(read_or_list(str(tmp_path)))
    assert picture.shape == (128, 123)
    assert picture[10, 10] > 200 > 10 > picture[64:].max()


def assert_planes_hold_the_scans_voxels(source, pixels_of):
    scan, found = read_scan(source), source_images(source)
    np.testing.assert_allclose(found.grid.affine, scan.stored.affine)
    assert found.grid.shape == scan.stored.shape
    back = ornt_transform(axcodes2ornt("RAS"), io_orientation(found.grid.affine))
    stored = apply_orientation(scan.volume, back).T
    for plane in found.planes:
        values = stored[plane.slice]
        np.testing.assert_array_equal(values, pixels_of(found.datasets[plane.dataset], plane))
    return found


def test_source_images_in_an_archive_map_to_the_scans_grid(tmp_path):
    made = images()
    del made[4]
    by_uid = {image.SOPInstanceUID: image.pixel_array for image in made}
    archive = shutil.make_archive(tmp_path / "a", "gztar", write(made, tmp_path / "plain"))
    found = assert_planes_hold_the_scans_voxels(
        archive, lambda data, _: by_uid[data.SOPInstanceUID]
    )
    assert len(found.planes) == 11
    assert {plane.frame for plane in found.planes} == {None}
    assert found.datasets[0].PatientID == "TESTID-4711"


def test_source_frames_of_an_enhanced_file_map_to_the_scans_grid(scans):
    [file] = (scans / "dicom/xa30_enhanced_t1").iterdir()
    frames = pydicom.dcmread(file).pixel_array
    found = assert_planes_hold_the_scans_voxels(file, lambda _, plane: frames[plane.frame - 1])
    assert (len(found.datasets), len(found.planes)) == (1, len(frames))
    assert source_images(scans / "dicom/siemens_prisma_xa30_2mm.nii") is None


def test_a_folders_own_series_keeps_its_name_beside_a_spread_one(tmp_path):
    write(images(HEAD // 2, SeriesInstanceUID="2.25.3"), tmp_path)
    two_folders(tmp_path)
    own, spread = find_scans([tmp_path])
    assert own == str(tmp_path)
    assert read_scan(own).study.series_uid == "2.25.3"
    assert_is_head(read_scan(spread))
