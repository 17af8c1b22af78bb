"""`--send`: each scan's DICOM results go to the archive as soon as they are written."""

from argparse import Namespace
from pathlib import Path

from ad_viewer.analysis.exports import Record
from ad_viewer.clinic.archive import (
    OWN_TITLE,
    Archive,
    ArchiveError,
    UnreachableArchiveError,
    parse_address,
)

MOST_FAILED_CALLS = 3  # in a row; each may cost a whole time-out


class Courier:
    def __init__(self, arguments: Namespace) -> None:
        """Raises ValueError for a wrong address."""
        self._archive = Archive(
            *parse_address(arguments.send),
            arguments.own_title or OWN_TITLE,
            arguments.tls,
            arguments.authority,
            arguments.certificate,
        )
        self.faults: dict[str, None] = {}  # each once, in order
        self.sent = self.unsent = self._failed_calls = 0

    @property
    def summary(self) -> str:
        total = self.sent + self.unsent
        return f"The results of {self.sent:,} of {total:,} scans are whole in {self._archive}."

    def send(self, record: Record) -> Record:
        """The record's `sent`."""
        from ad_viewer.clinic.sending import send_results  # pynetdicom is slow to import

        stored: list[str] = []
        try:
            if not record.get("dicom"):
                raise ArchiveError("Nothing was sent of a scan that is unreadable or not DICOM.")
            if self._failed_calls >= MOST_FAILED_CALLS:
                raise ArchiveError(f"Not sent: {self._archive} was given up as unreachable.")
            receipt = send_results(self._archive, Path(record["dicom"]))
            self._failed_calls = 0
            stored, whole, message = receipt.stored, not receipt.missing, receipt.message
        except ArchiveError as error:
            self._failed_calls += isinstance(error, UnreachableArchiveError)
            whole, message = False, str(error)
        self.sent, self.unsent = self.sent + whole, self.unsent + (not whole)
        if not whole:
            self.faults[message] = None
        return {"to": str(self._archive), "complete": whole, "stored": stored, "message": message}
