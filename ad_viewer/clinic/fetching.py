"""Fetch series with C-GET, over the connection that we opened."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydicom import uid
from pydicom.dataset import Dataset
from pynetdicom import build_context, build_role, evt

from ad_viewer.clinic.archive import Archive, ArchiveError, UnreachableArchiveError, Watch
from ad_viewer.clinic.association import associate, fault_in
from ad_viewer.clinic.cache import private_place
from ad_viewer.clinic.searching import (
    ArchivedSeries,
    ArchivedStudy,
    earlier_studies,
    find_series,
    likeliest_t1,
)
from ad_viewer.imaging.formats.dicom.sequences import named_as_plain_t1
from ad_viewer.imaging.identity import Patient, Study
from ad_viewer.runtime.files import atomic_folder

MOST_BYTES = 4 << 30  # of one series
_STUDY_ROOT_GET = "1.2.840.10008.5.1.4.1.2.2.3"
_IMAGES = (
    uid.MRImageStorage,
    uid.EnhancedMRImageStorage,
    uid.LegacyConvertedEnhancedMRImageStorage,
)
_COMPANIONS = (  # scanners put these into MR series, and a series must arrive whole
    *(uid.RawDataStorage, uid.SecondaryCaptureImageStorage, uid.MRSpectroscopyStorage),
    *(uid.EnhancedMRColorImageStorage, uid.GrayscaleSoftcopyPresentationStateStorage),
    *("1.3.46.670589.11.0.0.12.2", "1.3.46.670589.11.0.0.12.4", "1.3.12.2.1107.5.9.1"),
)
_PLAIN: list[str] = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
_LOSSLESS = (
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.RLELossless,
)
_OUT_OF_RESOURCES, _NOT_ASKED_FOR, _SOME_FAILED = 0xA700, 0xA900, 0xB000


@dataclass(frozen=True)
class Fetched:
    folders: list[Path]  # one for each whole series
    faults: list[str]  # a sentence for each that is missing
    studies: int


def place_of(archive: Archive, study_uid: str, series_uid: str) -> Path:
    return private_place(f"{archive} {study_uid}", series_uid)


def fetch_series(archive: Archive, series: ArchivedSeries, watch: Watch | None = None) -> Path:
    """A folder with the whole series. Of a partial one nothing is kept. Raises ArchiveError."""
    if not series.uid:  # an empty key would ask for every series
        raise ArchiveError(f"{archive} gave this series no UID.")
    try:
        folder = place_of(archive, series.study_uid, series.uid)
        if not (folder.is_dir() and len(list(folder.iterdir())) == series.images):
            with atomic_folder(folder) as scratch:
                _get(archive, series, _Receiver(series, scratch, watch or Watch()))
    except OSError as error:
        raise ArchiveError(
            f"The series cannot be kept on this computer: {error.strerror}."
        ) from error
    return folder


def fetch_earlier(archive: Archive, patient: Patient, study: Study, watch: Watch) -> Fetched:
    """Every MR series of the patient's earlier studies. One that fails does not stop the rest."""
    studies = earlier_studies(archive, patient, study)
    wanted = [
        (one, series)
        for one in studies
        for series in find_series(archive, one.study.uid)
        if series.is_mr
    ]
    return Fetched(*_fetch_each(archive, wanted, watch), len(studies))


def fetch_t1s(archive: Archive, studies: list[ArchivedStudy], watch: Watch) -> Fetched:
    """The likeliest T1 of each study."""
    wanted = []
    for done, one in enumerate(studies):
        if watch.cancelled.is_set():
            raise ArchiveError("It was cancelled.")
        watch.tell(f"Listing study {done + 1} of {len(studies)}")
        best = likeliest_t1(find_series(archive, one.study.uid))
        if best and best.is_mr and named_as_plain_t1(best.description):
            wanted.append((one, best))
    folders, faults = _fetch_each(archive, wanted, watch)
    if lacking := len(studies) - len(wanted):
        faults.append(f"Studies passed over, with no series named as a plain T1: {lacking}.")
    return Fetched(folders, faults, len(studies))


def _fetch_each(
    archive: Archive, wanted: list[tuple[ArchivedStudy, ArchivedSeries]], watch: Watch
) -> tuple[list[Path], list[str]]:
    folders, faults = [], []
    for done, (one, series) in enumerate(wanted):
        inner = watch.within(f"Series {done + 1} of {len(wanted)}")
        try:
            if watch.cancelled.is_set():
                raise ArchiveError("It was cancelled.")
            folders.append(fetch_series(archive, series, inner))
        except ArchiveError as error:
            faults.append(f"Series {series.number} of {one.study.date}: {error}")
            if isinstance(error, UnreachableArchiveError) or watch.cancelled.is_set():
                if untried := len(wanted) - done - 1:
                    faults.append(f"The remaining {untried} series did not arrive either.")
                break
    return folders, faults


@dataclass
class _Receiver:
    series: ArchivedSeries
    folder: Path
    watch: Watch
    names: set[str] = field(default_factory=set)
    total: int = 0  # bytes
    fault: str = ""

    def store(self, event: Any) -> int:
        if self.fault or self.watch.cancelled.is_set():
            self.fault = self.fault or "it was cancelled"
            return _OUT_OF_RESOURCES
        if event.dataset.get("SeriesInstanceUID") != self.series.uid:
            self.fault = "the archive sent images of another series"
            return _NOT_ASKED_FOR
        encoded = event.encoded_dataset()
        name = hashlib.sha256(str(event.request.AffectedSOPInstanceUID).encode()).hexdigest()[:24]
        self.total += len(encoded)
        if self.total > MOST_BYTES:
            self.fault = f"it is over the limit of {MOST_BYTES >> 30} GB"
            return _OUT_OF_RESOURCES
        try:
            (self.folder / f"{name}.dcm").write_bytes(encoded)
        except OSError as error:
            self.fault = f"this computer cannot keep it ({error.strerror})"
            return _OUT_OF_RESOURCES
        self.names.add(name)
        self.watch.tell(f"{self.count(self.series.images)} arrived")
        return 0

    def count(self, expected: int | None) -> str:
        return f"{len(self.names)}{f' of {expected}' if expected else ''} images"


def _get(archive: Archive, series: ArchivedSeries, receiver: _Receiver) -> None:
    query = Dataset()
    query.QueryRetrieveLevel = "SERIES"
    query.StudyInstanceUID, query.SeriesInstanceUID = series.study_uid, series.uid
    contexts = [build_context(kind, _PLAIN) for kind in (_STUDY_ROOT_GET, *_IMAGES, *_COMPANIONS)]
    contexts += [build_context(kind, syntax) for kind in _IMAGES for syntax in _LOSSLESS]
    roles = [build_role(kind, scp_role=True) for kind in (*_IMAGES, *_COMPANIONS)]
    with associate(archive, contexts, roles, [(evt.EVT_C_STORE, receiver.store)]) as link:
        if all(each.abstract_syntax != _STUDY_ROOT_GET for each in link.accepted_contexts):
            raise UnreachableArchiveError(f"{archive} does not offer C-GET, so nothing arrived.")
        expected, fault = series.images or 0, ""
        for status, _ in link.send_c_get(query, _STUDY_ROOT_GET):
            counts = (
                f"NumberOf{x}Suboperations" for x in ("Remaining", "Completed", "Failed", "Warning")
            )
            expected = max(expected, sum(status.get(keyword) or 0 for keyword in counts))
            fault = receiver.fault or fault_in(status, archive)
            if status.get("Status") == _SOME_FAILED:
                fault = fault or "the archive could not send the others"
            if fault:
                break
        if len(receiver.names) < max(expected, 1):
            fault = fault or "the archive sent no more"
        if fault:
            raise ArchiveError(
                f"{receiver.count(expected)} arrived from {archive}: {fault}. None was kept."
            )
