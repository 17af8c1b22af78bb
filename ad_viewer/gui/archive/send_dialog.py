"""Says what would go where. Nothing is sent before its button is pressed."""

import tempfile
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from ad_viewer.analysis.report.wording import headline
from ad_viewer.analysis.result import Result
from ad_viewer.clinic.archive import Archive, Watch
from ad_viewer.clinic.sending import Receipt, send_results
from ad_viewer.gui.archive.errand import ErrandDialog
from ad_viewer.gui.state.captions import HIDDEN, patient_facts, study_caption
from ad_viewer.gui.widgets.controls import button, plain_label
from ad_viewer.imaging.scan import Scan

_WHAT = (
    "The report, key pictures, outlines and measurements, as far as this scan has them, join its "
    "study as new series under the patient's name, marked as research. AD Viewer cannot take "
    "them back."
)
_READING = {
    "findings": "your own findings",
    "change": "the comparison with an earlier visit",
    "history": "the volumes of this patient's other visits",
}


class SendDialog(ErrandDialog):
    """It holds the result that was on show when it opened, whatever happens next."""

    def __init__(
        self,
        archive: Archive,
        result: Result,
        scan: Scan,
        parent: QWidget | None,
        hide_identity: bool = False,
        **reading: Any,
    ) -> None:
        super().__init__("Send to the archive", parent)
        self.resize(560, 280)
        self._archive, self._result, self._scan = archive, result, scan
        self._reading = reading
        patient, study = scan.patient, scan.study
        who = HIDDEN if hide_identity else ", ".join(patient_facts(patient))
        facts = who, study_caption(study, patient, hide_identity)
        self.send = button(f"Send to {archive.title.replace('&', '&&')}", self._send, "primary")
        self.close_button = button("Cancel", self.reject)
        self.send.setAutoDefault(False)  # a stray Enter sends nothing
        foot = QHBoxLayout()
        foot.addStretch()
        foot.addWidget(self.close_button)
        foot.addWidget(self.send)
        column = QVBoxLayout(self)
        column.addWidget(plain_label(f"Send these results to {archive}?", "headline"))
        column.addWidget(plain_label("\n".join(filter(None, facts))))
        column.addWidget(plain_label(headline(result)))
        if also := [words for name, words in _READING.items() if reading.get(name)]:
            column.addWidget(plain_label(f"The report also holds {'; '.join(also)}.", "strong"))
        column.addWidget(plain_label(f"{_WHAT} The connection is {archive.protection}.", "muted"))
        column.addWidget(self.status, 1)
        column.addLayout(foot)

    def reject(self) -> None:
        """While sending, it stops and stays open: the user must learn what did arrive."""
        if self.watch:
            self.watch.cancelled.set()
            self.say("Stopping…", "muted")
        else:
            super().reject()

    def enable(self) -> None:
        self.send.setEnabled(not self.watch)
        self.close_button.setText("Stop" if self.watch else "Close")

    def _send(self) -> None:
        self.run("Writing the results as DICOM…", self._write_and_send, self._show_receipt)

    def _write_and_send(self, watch: Watch) -> Receipt:
        from ad_viewer.analysis.dicom.writing import write_dicom  # highdicom is slow to import

        with tempfile.TemporaryDirectory(prefix="ad-viewer-") as private:
            write_dicom(
                self._result, self._scan, folder := Path(private, "results"), **self._reading
            )
            return send_results(self._archive, folder, watch)

    def _show_receipt(self, receipt: Receipt) -> None:
        self.say(receipt.message, "error" if receipt.missing else "good")
        self.send.setVisible(bool(receipt.missing))
