"""For a visit of the worklist whose fetched copy is gone. It asks before it calls the archive."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialogButtonBox, QVBoxLayout, QWidget

from ad_viewer.clinic.archive import Archive, ArchiveError, Watch
from ad_viewer.clinic.fetching import fetch_series, place_of
from ad_viewer.clinic.searching import find_series
from ad_viewer.gui.archive.errand import ErrandDialog
from ad_viewer.gui.widgets.controls import button, plain_label
from ad_viewer.imaging.identity import Study


class RefetchDialog(ErrandDialog):
    fetched = Signal(str)

    def __init__(self, archive: Archive, source: str, study: Study, parent: QWidget | None) -> None:
        super().__init__("Fetch the scan again", parent)
        self.resize(480, 170)
        self._archive, self._study = archive, study
        self.fetch = button(
            "Fetch", lambda: self.run("Fetching…", self._get, self._show), "primary"
        )
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton(self.fetch, buttons.ButtonRole.ActionRole)
        buttons.rejected.connect(self.reject)
        why = "This computer's copy of the scan was cleared. Your findings are kept."
        if not source.startswith(str(place_of(archive, study.uid, study.series_uid))):
            why += " It first came from another archive, or from this one at another address."
        column = QVBoxLayout(self)
        column.addWidget(plain_label(f"Fetch it again from {archive}?", "headline"))
        column.addWidget(plain_label(f"{why} The connection is {archive.protection}.", "muted"))
        column.addWidget(self.status, 1)
        column.addWidget(buttons)
        self.fetch.setDefault(True)

    def enable(self) -> None:
        self.fetch.setEnabled(not self.watch)

    def _get(self, watch: Watch) -> Path:
        for series in find_series(self._archive, self._study.uid):
            if series.uid == self._study.series_uid:
                return fetch_series(self._archive, series, watch)
        raise ArchiveError(f"{self._archive} does not hold this series.")

    def _show(self, folder: Path) -> None:
        self.accept()
        self.fetched.emit(str(folder))
