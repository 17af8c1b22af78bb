"""Store a result's DICOM files in an archive, with C-STORE."""

from dataclasses import dataclass
from pathlib import Path

import pydicom
from pydicom.dataset import Dataset
from pydicom.errors import InvalidDicomError
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import build_context
from pynetdicom.association import Association

from ad_viewer.analysis.dicom import RESULT_FILES
from ad_viewer.clinic.archive import Archive, ArchiveError, UnreachableArchiveError, Watch
from ad_viewer.clinic.association import associate, fault_in

_SLOWEST_BYTES_A_SECOND = 100_000
_SYNTAXES: list[str] = [ExplicitVRLittleEndian, ImplicitVRLittleEndian]


@dataclass(frozen=True)
class Receipt:
    """What the archive confirmed, and why it did not confirm the rest."""

    archive: Archive
    stored: list[str]
    missing: dict[str, str]

    @property
    def message(self) -> str:
        if not self.missing:
            return f"{self.archive} stored all {len(self.stored)} objects."
        by_cause: dict[str, list[str]] = {}
        for name, cause in self.missing.items():
            by_cause.setdefault(cause, []).append(name)
        return " ".join(
            [
                f"{self.archive} stored {', '.join(self.stored) or 'nothing'}.",
                *(f"Not stored: {', '.join(names)}: {why}." for why, names in by_cause.items()),
                "Sending again makes no duplicates.",
            ]
        )


def send_results(archive: Archive, folder: Path, watch: Watch | None = None) -> Receipt:
    """Send what `write_dicom` put into `folder`. Raises ArchiveError if nothing could be tried."""
    watch, objects = watch or Watch(), _read(folder)
    kinds = sorted({each.SOPClassUID for each in objects.values()})
    stored, missing = [], {}
    try:
        with associate(archive, [build_context(kind, _SYNTAXES) for kind in kinds]) as link:
            for number, (name, made) in enumerate(objects.items(), start=1):
                watch.tell(f"Sending {number} of {len(objects)}")
                if watch.cancelled.is_set():
                    missing[name] = "it was cancelled"
                elif fault := _store(link, archive, made):
                    missing[name] = fault
                else:
                    stored.append(name)
    except UnreachableArchiveError as error:
        raise UnreachableArchiveError(f"{error} Nothing was sent.") from error
    return Receipt(archive, stored, missing)


def _read(folder: Path) -> dict[str, Dataset]:
    """By a name for people. Files that we did not write are never sent."""
    try:
        objects: dict[str, Dataset] = {
            file.stem.split("-", 2)[2].replace("-", " "): pydicom.dcmread(file)
            for file in sorted(folder.glob(RESULT_FILES))
        }
    except (OSError, InvalidDicomError) as error:
        raise ArchiveError("The results' DICOM files cannot be read. Nothing was sent.") from error
    if not objects:
        raise ArchiveError("The results' DICOM files are gone. Nothing was sent.")
    return objects


def _store(link: Association, archive: Archive, made: Dataset) -> str:
    if all(each.abstract_syntax != made.SOPClassUID for each in link.accepted_contexts):
        return "it does not take this kind of object"
    # The wait for the answer starts before the object has left. A stall is noticed sooner.
    link.dimse_timeout = archive.timeout + len(made.get("PixelData", b"")) / _SLOWEST_BYTES_A_SECOND
    try:
        status = link.send_c_store(made)
    except RuntimeError:  # pynetdicom's word for an association that has ended
        return "the connection had broken before their turn"
    if "Status" not in status:
        link.abort()
        return f"{fault_in(status, archive)}, so it may or may not have arrived"
    return fault_in(status, archive)
