import random
import shutil
import warnings
from datetime import date

import gdcm
import nibabel as nib
import numpy as np
import pydicom
import pytest
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from ad_viewer.imaging.finding.discovery import search
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import UnreadableScanError
from tests.imaging.formats.hospital import find_scans

DUMMY_DATES = {"PatientBirthDate": "19500101", "StudyDate": "20000101"}


def write_series(folder, depths, number=1, prefix="", **tags):
    """Axial 6 x 4 slices whose value is 100 plus ten times their depth."""
    folder.mkdir(exist_ok=True)
    series = generate_uid()
    for instance, depth in enumerate(depths):
        data = Dataset()
        data.file_meta = FileMetaDataset()
        data.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        data.SOPClassUID, data.SOPInstanceUID = MRImageStorage, generate_uid()
        data.SeriesInstanceUID, data.SeriesNumber, data.InstanceNumber = series, number, instance
        data.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        data.ImagePositionPatient = [0, 0, depth]
        data.PixelSpacing = [2, 1]
        data.set_pixel_data(np.full((4, 6), 100 + 10 * depth, np.uint16), "MONOCHROME2", 16)
        data.update(tags)
        data.save_as(folder / f"{prefix}{instance:03}", enforce_file_format=True)
    return folder


def assert_matches(scan, reference):
    expected = nib.as_closest_canonical(nib.load(reference))
    np.testing.assert_array_equal(scan.volume, expected.get_fdata())
    np.testing.assert_allclose(scan.affine, expected.affine, atol=0.01)
    assert scan.sides_known
    assert not scan.warnings


@pytest.fixture
def classic(scans, tmp_path):
    return shutil.copytree(scans / "dicom/prisma_classic_t1_sag", tmp_path / "série 脑 #1")


def test_classic_series_matches_the_reference_conversion(scans, classic):
    scan = read_scan(classic)
    assert_matches(scan, scans / "dicom/prisma_classic_t1_sag_ref.nii.gz")
    assert (scan.patient.age, scan.patient.id) == (51, "TESTID-4711")
    assert "TEST" not in repr(scan) + repr(list(search([classic]).scans.values()))


def test_enhanced_file_matches_the_reference_conversion(scans):
    scan = read_scan(scans / "dicom/xa30_enhanced_t1")
    assert_matches(scan, scans / "dicom/siemens_prisma_xa30_2mm.nii")


def test_order_comes_from_position_not_names_or_instance_numbers(scans, classic, tmp_path):
    files = sorted(classic.iterdir())
    random.Random(0).shuffle(files)
    (shuffled := tmp_path / "shuffled").mkdir()
    for name, file in enumerate(files):
        data = pydicom.dcmread(file)
        data.InstanceNumber = 1
        data.save_as(shuffled / f"IM{name}")
    assert_matches(read_scan(shuffled), scans / "dicom/prisma_classic_t1_sag_ref.nii.gz")


def test_one_file_opens_its_series_and_copies_of_a_file_count_once(scans, classic):
    file = sorted(classic.iterdir())[3]
    shutil.copy(file, classic / "copy.dcm")
    (classic / "._copy.dcm").write_bytes(b"\0" * 200)
    assert_matches(read_scan(file), scans / "dicom/prisma_classic_t1_sag_ref.nii.gz")
    assert len(find_scans(classic.glob("0*.dcm"))) == 1


def test_a_missing_thick_slice_is_reported_and_keeps_the_geometry(classic):
    whole = read_scan(classic)
    sorted(classic.iterdir())[17].unlink()
    scan = read_scan(classic)
    assert "1 of 35 slices is missing" in scan.warnings[0]
    assert scan.unscorable == scan.warnings[0]
    np.testing.assert_allclose(scan.affine, whole.affine, atol=1e-3)
    assert (scan.volume != whole.volume).any(axis=(1, 2)).sum() == 1


def test_a_missing_thin_slice_is_interpolated_and_can_be_scored(tmp_path):
    scan = read_scan(write_series(tmp_path, [depth for depth in range(30) if depth != 7]))
    np.testing.assert_allclose(scan.volume[0, 0], 100 + 10 * np.arange(30), atol=1)
    assert "missing" in scan.warnings[0]
    assert scan.unscorable is None


def test_a_wide_gap_stays_black(tmp_path):
    scan = read_scan(write_series(tmp_path, [*range(10), *range(30, 40)]))
    assert scan.volume.shape == (6, 4, 40)
    assert not scan.volume[:, :, 10:30].any()
    assert "20 of 40" in scan.unscorable


def test_all_nine_transfer_syntaxes_decode_to_nibabels_mosaic(scans):
    folder = scans / "dicom/transfer_syntaxes"
    with warnings.catch_warnings(action="ignore"):
        from nibabel.nicom.dicomreaders import mosaic_to_nii
    expected = nib.as_closest_canonical(mosaic_to_nii(pydicom.dcmread(folder / "1.dcm")))
    sources = find_scans([folder])
    assert sources == [f"{folder}#{number}" for number in range(1, 10)]
    for source in sources:
        scan = read_scan(source)
        np.testing.assert_array_equal(scan.volume, expected.get_fdata())
        np.testing.assert_allclose(scan.affine, expected.affine, atol=1e-3)
    with pytest.raises(UnreadableScanError, match="Choose one"):
        read_scan(folder)


def test_series_that_share_a_number_stay_apart(tmp_path):
    write_series(tmp_path, range(3), number=5, prefix="a")
    write_series(tmp_path, range(4), number=5, prefix="b")
    assert find_scans([tmp_path]) == [f"{tmp_path}#5", f"{tmp_path}#5.2"]
    assert {read_scan(source).volume.shape[2] for source in find_scans([tmp_path])} == {3, 4}


def test_a_new_series_uid_in_every_file_does_not_split_the_series(tmp_path):
    for depth in range(4):
        write_series(tmp_path, [depth], prefix=f"{depth}-")
    assert list(read_scan(tmp_path).volume[0, 0]) == [100, 110, 120, 130]


@pytest.mark.parametrize("name", ["4.dcm", "5.dcm", "7.dcm", "9.dcm"])
def test_compressed_pixels_are_rescaled_once(scans, tmp_path, name):
    original = scans / "dicom/transfer_syntaxes" / name
    data = pydicom.dcmread(original)
    data.RescaleSlope, data.RescaleIntercept = 0.5, -10
    data.save_as(tmp_path / name)
    np.testing.assert_allclose(read_scan(tmp_path).volume, read_scan(original).volume / 2 - 10)


def test_rescaling_and_unequal_pixel_sides(tmp_path):
    write_series(tmp_path, range(3), RescaleSlope=0.5, RescaleIntercept=-10)
    scan = read_scan(tmp_path)
    assert list(scan.volume[0, 0]) == [40, 45, 50]
    assert list(scan.grid.spacing) == [1, 2, 1]


def test_repeated_positions_become_frames(tmp_path):
    for name, later in {"whole": [0, 1, 2], "cut": [0, 1]}.items():
        write_series(tmp_path / name, [0, 1, 2], SeriesInstanceUID="2.25.1")
        tags = {"SeriesInstanceUID": "2.25.1", "AcquisitionNumber": 2, "RescaleSlope": 2}
        write_series(tmp_path / name, later, prefix="b", **tags)
    assert read_scan(tmp_path / "whole").frames == 2
    assert "incomplete" in read_scan(tmp_path / "cut").unscorable


def test_without_geometry_the_sides_are_unknown(tmp_path):
    scan = read_scan(write_series(tmp_path, range(3), ImageOrientationPatient=None))
    assert not scan.sides_known
    assert list(scan.volume[0, 0]) == [100, 110, 120]


@pytest.mark.parametrize(
    ("tags", "age"),
    [
        ({"PatientAge": "072Y"}, 72),
        ({"PatientAge": "006M"}, 0.5),
        ({"PatientAge": "000Y"}, None),
        ({"PatientBirthDate": "19500601", "StudyDate": "20200101"}, 69),
        ({"PatientAge": "999Y"}, None),
        ({"PatientAge": "000Y", "PatientBirthDate": "19500101", "StudyDate": "20200101"}, 70),
        ({"PatientBirthDate": "19000101", "StudyDate": "20050101"}, None),
        ({"PatientAge": "105Y", "PatientBirthDate": "19000101", "StudyDate": "20050101"}, None),
        ({**DUMMY_DATES, "PatientIdentityRemoved": "YES"}, None),
        ({**DUMMY_DATES, "PatientIdentityRemoved": "YES", "PatientAge": "081Y"}, 81),
        ({"PatientBirthDate": "", "StudyDate": "20200101"}, None),
    ],
)
def test_age(tmp_path, tags, age):
    assert read_scan(write_series(tmp_path, [0], **tags)).patient.age == age


def test_who_and_when(tmp_path):
    tags = {"StudyInstanceUID": "2.25.1", "AccessionNumber": "A1", "SeriesDescription": "t1"}
    scan = read_scan(write_series(tmp_path / "a", [0], 7, PatientSex="F", **tags, **DUMMY_DATES))
    assert (scan.patient.sex, scan.patient.birth_date) == ("F", date(1950, 1, 1))
    study = scan.study
    assert (study.date, study.uid, study.accession) == (date(2000, 1, 1), "2.25.1", "A1")
    assert (study.series_number, study.series_description) == (7, "t1")
    assert study.series_uid == pydicom.dcmread(tmp_path / "a/000").SeriesInstanceUID
    other = read_scan(write_series(tmp_path / "b", [0], PatientSex="O", StudyDate="19000101"))
    assert (other.patient.sex, other.study.date) == ("", None)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["4.dcm", "5.dcm", "6.dcm", "7.dcm", "9.dcm"])
def test_damaged_compressed_pixels_never_abort_the_process(scans, tmp_path, name):
    data = pydicom.dcmread(scans / "dicom/transfer_syntaxes" / name)
    whole, refused = data.PixelData, 0
    for seed in range(20):
        chance, pixels = random.Random(seed), bytearray(whole)
        for _ in range(3):
            pixels[chance.randrange(22, 110)] = chance.randrange(256)
        data.PixelData, data.Rows = (bytes(pixels), data.Rows) if seed < 19 else (whole, 390 + 6)
        data.save_as(tmp_path / name)
        try:
            read_scan(tmp_path)
        except UnreadableScanError as error:
            refused += "damaged" in str(error)
    assert refused >= 10


@pytest.mark.parametrize("bits", [12, 16])
def test_lossy_jpeg_above_8_bits_decodes(scans, tmp_path, bits):
    original = scans / "dicom/transfer_syntaxes/1.dcm"
    reader, codec, change = gdcm.ImageReader(), gdcm.JPEGCodec(), gdcm.ImageChangeTransferSyntax()
    reader.SetFileName(str(original))
    assert reader.Read()
    reader.GetImage().SetPixelFormat(gdcm.PixelFormat(1, bits, bits, bits - 1))
    codec.SetLossless(False)
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGExtendedProcess2_4))
    change.SetUserCodec(codec)
    change.SetInput(reader.GetImage())
    assert change.Change()
    fragment = change.GetOutput().GetDataElement().GetSequenceOfFragments().GetFragment(0)
    stream = fragment.GetByteValue().GetBuffer().encode("utf-8", "surrogateescape")
    assert bytes([0xFF, 0xC1, 0, 11, bits]) in stream
    data = pydicom.dcmread(original)
    data.PixelData = pydicom.encaps.encapsulate([stream])
    data.file_meta.TransferSyntaxUID = pydicom.uid.JPEGExtended12Bit
    data.save_as(tmp_path / "lossy.dcm")
    error = read_scan(tmp_path).volume.astype(float) - read_scan(original).volume
    assert np.median(np.abs(error)) < 3


def test_a_header_above_the_limit_is_refused(tmp_path):
    with pytest.raises(UnreadableScanError, match="size limit"):
        read_scan(write_series(tmp_path, range(2), Rows=60000, Columns=60000))


def test_damaged_files_name_the_cause(classic, tmp_path):
    file = sorted(classic.iterdir())[5]
    file.write_bytes(file.read_bytes()[:-5000])
    with pytest.raises(UnreadableScanError, match="truncated"):
        read_scan(classic)
    (tmp_path / "text.dcm").write_text("not an image " * 30)
    with pytest.raises(UnreadableScanError, match="damaged"):
        read_scan(tmp_path / "text.dcm")
