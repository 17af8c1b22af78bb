import datetime
import json
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import psutil
import pytest
from pydicom.uid import ComprehensiveSRStorage, EncapsulatedPDFStorage, JPEGLSLossless
from pynetdicom import AE, evt

from ad_viewer.analysis.dicom.writing import write_dicom
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.visit import Visit
from ad_viewer.cli.main import main
from ad_viewer.clinic.archive import Archive, ArchiveError, Watch, parse_address
from ad_viewer.clinic.association import echo
from ad_viewer.clinic.cache import cache_folder, forget_fetched
from ad_viewer.clinic.fetching import fetch_earlier, fetch_series
from ad_viewer.clinic.searching import find_series, find_studies
from ad_viewer.clinic.sending import send_results
from ad_viewer.imaging.readers import read_scan
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.clinic.orthanc import Orthanc, orthanc  # noqa: F401
from tests.dicom_heads import program
from tests.imaging.formats.hospital import HEAD, assert_is_head, images, write


def visit(number, date, **tags):
    uids = {"StudyInstanceUID": f"2.25.{number}0", "SeriesInstanceUID": f"2.25.{number}1"}
    return images(StudyDate=date, **uids | tags)


@pytest.fixture
def pacs(orthanc):  # noqa: F811
    orthanc.store(images())
    return orthanc


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A refused scan's report and measurements."""
    folder = tmp_path_factory.mktemp("results")
    scan = read_scan(source := write(images(), folder / "scan"))
    result = Result(Visit(str(source)), "refused", read_manifest(BUNDLED_MODEL), "No brain.")
    write_dicom(result, scan, folder / "dicom")
    return folder / "dicom"


def cached_files():
    return [path for path in cache_folder().rglob("*") if path.is_file()]


def test_studies_are_found_by_name_id_or_date(pacs):
    other = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "Müller^Zoë", "PatientID": "7"}
    pacs.store(visit(3, "20180101") + visit(4, "20190101", **other))

    def years(**keys):
        return [one.study.date.year for one in find_studies(pacs.archive, **keys)]

    assert years(name="test") == years(name="Test, Pat") == [2020, 2018]
    assert years(patient_id="TESTID-4711", until=datetime.date(2019, 6, 1)) == [2018]
    assert years(since=datetime.date(2018, 6, 1)) == [2020, 2019]
    assert [one.patient.name for one in find_studies(pacs.archive, "Müller Z")] == ["Müller Zoë"]
    assert years(name="nobody") == []
    with pytest.raises(ArchiveError, match="Give a name"):
        years(name="*")


def test_a_series_arrives_whole_and_private_without_a_port_being_opened(pacs):
    def listening(_news):
        ports.extend(c for c in psutil.Process().net_connections() if c.status == "LISTEN")

    ports, before = [], {c for c in psutil.Process().net_connections() if c.status == "LISTEN"}
    [series] = find_series(pacs.archive, "2.25.1")
    folder = fetch_series(pacs.archive, series, Watch(listening))
    assert_is_head(read_scan(folder))
    assert set(ports) <= before
    assert cache_folder().stat().st_mode & 0o077 == 0
    assert "TEST" not in str(cached_files())
    pacs.kill()
    assert fetch_series(pacs.archive, series) == folder
    with pytest.raises(ArchiveError, match="nothing listens"):  # the series has grown since
        fetch_series(pacs.archive, replace(series, images=len(HEAD) + 1))
    forget_fetched()
    assert not cache_folder().exists()


def test_a_fetch_that_breaks_off_says_what_arrived_and_keeps_nothing(pacs):
    [series] = find_series(pacs.archive, "2.25.1")
    dying = Watch(lambda news: news.startswith("5 of") and pacs.kill())
    with pytest.raises(ArchiveError, match=r"5 of 12 images arrived.*broke.*None was kept"):
        fetch_series(pacs.archive, series, dying)
    pacs.start()
    stopping = Watch(lambda _: stopping.cancelled.set())
    with pytest.raises(ArchiveError, match=r"1 of 12 images arrived.*cancelled"):
        fetch_series(pacs.archive, series, stopping)
    with pytest.raises(ArchiveError, match=r"12 of 13 images arrived"):
        fetch_series(pacs.archive, replace(series, images=13))
    assert not cached_files()
    assert_is_head(read_scan(fetch_series(pacs.archive, series)))


def test_an_archive_that_stalls_midway_is_a_time_out(pacs):
    [series] = find_series(pacs.archive, "2.25.1")
    stalling = Watch(lambda news: news.startswith("3 of") and psutil.Process(pacs.pid).suspend())
    with pytest.raises(ArchiveError, match=r"3 of 12 images arrived.*no answer came within 3 s"):
        fetch_series(replace(pacs.archive, timeout=3), series, stalling)


def test_earlier_studies_are_those_of_the_same_person(pacs):
    for image in (packed := visit(3, "20180101", PatientBirthDate="19500101")):
        image.compress(JPEGLSLossless)
    pacs.store(packed)
    pacs.store(visit(4, "20220101") + visit(5, "20170101", PatientID="TESTID-47110"))
    pacs.store(visit(6, "20160101", PatientBirthDate="19610101"))
    [now] = find_studies(pacs.archive, since=(day := datetime.date(2020, 3, 14)), until=day)
    patient = replace(now.patient, birth_date=datetime.date(1950, 1, 1))
    earlier = fetch_earlier(pacs.archive, patient, now.study, Watch())
    [scan] = map(read_scan, earlier.folders)
    assert_is_head(scan)
    assert (scan.study.date.year, earlier.faults) == (2018, [])


def test_send_on_the_command_line_makes_no_duplicates(pacs, tmp_path, capsys):
    def send(out):
        main(["--analyze", str(source), "--json", "--out", str(out), "--send", str(pacs.archive)])
        return json.loads(capsys.readouterr().out)["sent"]

    source = write(images(), tmp_path / "TEST^PATIENT")
    assert send(tmp_path / "a")["complete"] and send(tmp_path / "b")["complete"]
    assert pacs.modalities("2.25.1") == ["DOC", *["MR"] * len(HEAD), "SR"]
    assert not any("TEST" in path.name for path in (tmp_path / "a").rglob("*"))
    pacs.kill()
    sent = send(tmp_path / "a")
    assert (sent["complete"], sent["stored"]) == (False, [])
    assert "Nothing was sent" in sent["message"]


def test_a_wrong_title_or_wish_for_tls_is_named(pacs):
    echo(pacs.archive)
    with pytest.raises(ArchiveError, match=r"refused this computer.*Called AE title"):
        echo(replace(pacs.archive, title="OTHER"))
    with pytest.raises(ArchiveError, match="does not use TLS"):
        echo(replace(pacs.archive, tls=True, timeout=5))


def test_tls_checks_the_certificate_and_its_name(tmp_path, results):
    for name, address in (("pacs", "IP:127.0.0.1"), ("app", "DNS:app.invalid")):
        request = "req -x509 -newkey rsa:2048 -nodes -days 2"
        own = (
            f"-subj /CN={name} -addext subjectAltName={address} -keyout {name}.key -out {name}.crt"
        )
        command = [program("openssl"), *request.split(), *own.split()]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    (both := tmp_path / "app.pem").write_text(
        (tmp_path / "app.crt").read_text() + (tmp_path / "app.key").read_text()
    )
    server = Orthanc(
        tmp_path,
        DicomTlsEnabled=True,
        DicomTlsCertificate=str(tmp_path / "pacs.crt"),
        DicomTlsPrivateKey=str(tmp_path / "pacs.key"),
        DicomTlsTrustedCertificates=str(tmp_path / "app.crt"),
    ).start()
    try:
        archive = replace(
            server.archive, tls=True, authority=tmp_path / "pacs.crt", certificate=both
        )
        assert not send_results(archive, results).missing
        assert len(find_studies(archive, "TEST")) == 1
        for change, cause in (
            ({"authority": None}, "not trusted"),
            ({"host": "localhost"}, "not trusted.*mismatch"),
            ({"authority": tmp_path / "absent.pem"}, "cannot be used"),
            ({"tls": False, "authority": None, "certificate": None}, "may want TLS"),
        ):
            with pytest.raises(ArchiveError, match=cause):
                echo(replace(archive, **change))
    finally:
        server.kill()


def test_an_archive_that_never_answers_is_a_time_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        archive = Archive("PACS", *silent.getsockname(), timeout=0.3)
        with pytest.raises(ArchiveError, match=r"did not answer within 0\.3 s"):
            echo(archive)


@contextmanager
def fussy_archive(kinds, status):
    entity = AE("PACS")
    for kind in kinds:
        entity.add_supported_context(kind)
    handlers = [(evt.EVT_C_STORE, lambda _: status)]
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    try:
        yield Archive("PACS", *server.server_address)
    finally:
        server.shutdown()


def test_a_refusal_names_what_was_and_was_not_stored(results):
    with fussy_archive([EncapsulatedPDFStorage], 0) as archive:
        message = send_results(archive, results).message
    assert "stored report. Not stored: measurements: it does not take this kind" in message
    with fussy_archive([EncapsulatedPDFStorage, ComprehensiveSRStorage], 0xA700) as archive:
        message = send_results(archive, results).message
    assert "stored nothing. Not stored: measurements, report: it is out of space" in message


@pytest.mark.parametrize("text", ["PACS@10.0.0.1:104", "A B@[::1]:11112", "A@B@pacs.invalid:1"])
def test_an_address_reads_back_as_it_was_written(text):
    assert str(Archive(*parse_address(text))) == text


@pytest.mark.parametrize(
    "text", ["", "host:104", "A@host", "A@host:0", "A" * 17 + "@h:1", "A@h h:1"]
)
def test_a_wrong_address_is_a_wrong_call(text, tmp_path, capsys):
    assert main(["--analyze", str(tmp_path / "a.nii"), "--send", text]) == 2
    assert "ad-viewer: error" in capsys.readouterr().err
