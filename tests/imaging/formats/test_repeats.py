"""The short way through repeated headers must give just what pydicom gives for each file alone."""

import io
from dataclasses import fields

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.dataset import Dataset

from ad_viewer.imaging.formats.dicom import repeats
from ad_viewer.imaging.formats.dicom.headers import read_header
from ad_viewer.imaging.formats.storage import on_disk
from tests.imaging.formats.hospital import images


def facts(read):
    try:
        header = read()
    except Exception as error:
        return type(error)
    if not header:
        return None
    slices = [[np.array(getattr(s, f.name)).tolist() for f in fields(s)] for s in header.slices]
    others = [getattr(header, f.name) for f in fields(header) if f.name != "slices"]
    return others, repr(slices)


def assert_as_pydicom(contents, file):
    reader = repeats.Repeats()
    for data in contents:
        short = facts(lambda data=data: reader.read(file, io.BytesIO(data), b""))
        assert short == facts(lambda data=data: read_header(file, io.BytesIO(data)))


def encoded(image, syntax=uid.ExplicitVRLittleEndian, preamble=True):
    if syntax.is_compressed:
        image.compress(syntax)
    image.file_meta.TransferSyntaxUID = syntax
    if not preamble:
        del image.file_meta
    options = {"implicit_vr": syntax.is_implicit_VR, "little_endian": syntax.is_little_endian}
    pydicom.dcmwrite(out := io.BytesIO(), image, enforce_file_format=preamble, **options)
    return out.getvalue()


def varied(**tags):
    """As Philips writes: a sequence of undefined length that repeats public tags, and varies."""
    made = images(**tags)
    for number, image in enumerate(made):
        inner = Dataset()
        inner.ImagePositionPatient, inner.InstanceNumber = [0, 0, 10**number], 99
        inner.is_undefined_length_sequence_item = True
        image.IconImageSequence = [inner]
        image["IconImageSequence"].is_undefined_length = True
        image.ImageComments = "x" * (2 + number**5)
    return made


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return on_disk(tmp_path_factory.mktemp("any"))


@pytest.mark.parametrize(
    ("syntax", "preamble"),
    [
        (uid.ExplicitVRLittleEndian, True),
        (uid.ImplicitVRLittleEndian, True),
        (uid.ImplicitVRLittleEndian, False),
        (uid.RLELossless, True),
    ],
)
def test_pydicom_reads_one_header_of_each_of_two_mixed_series(monkeypatch, file, syntax, preamble):
    pairs = zip(varied()[:6], varied(PatientID="OTHERS-4711")[:6], strict=True)
    mixed = [encoded(image, syntax, preamble) for pair in pairs for image in pair]
    calls = []
    monkeypatch.setattr(repeats, "read_header", lambda *a: calls.append(a) or read_header(*a))
    assert_as_pydicom([*mixed, *mixed[::2]], file)
    assert len(calls) == 2


@pytest.mark.parametrize("syntax", [uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian])
def test_other_encodings_are_left_to_pydicom(file, syntax):
    assert_as_pydicom([encoded(image, syntax) for image in images()], file)


@pytest.mark.parametrize(
    "change",
    [
        {"PatientName": "TEST^PATIENS"},
        {"RescaleSlope": 2},
        {"EchoTime": 3},
        {"SpecificCharacterSet": "ISO_IR 192"},
        {"ImagePositionPatient": None},
        {"InstanceNumber": None},
        {"AcquisitionNumber": 7},
    ],
)
def test_one_file_that_differs_is_seen_to(file, change):
    made = images(PatientID="MÜLLER")
    made[5].update(change)
    assert_as_pydicom(map(encoded, made), file)


SERIES = [encoded(image) for image in images()[:4]]


@settings(max_examples=150)
@given(st.integers(132, len(SERIES[3])))
def test_a_truncated_file_fares_as_it_would_alone(file, length):
    assert_as_pydicom([*SERIES[:3], SERIES[3][:length]], file)


def test_real_scanners_files(scans, file):
    paths = sorted(scans.glob("dicom/*/*.dcm"))
    assert len(paths) > 40
    assert_as_pydicom([path.read_bytes() for path in paths], file)
