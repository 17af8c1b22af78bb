"""What the main window knows of the archive. Each dialog is imported when it is first opened."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QDialog, QWidget

from ad_viewer.clinic.cache import forget_fetched
from ad_viewer.gui.archive.errand import ErrandDialog
from ad_viewer.gui.archive.remembered import remembered_archive
from ad_viewer.imaging.identity import Study
from ad_viewer.imaging.scan import Scan

if TYPE_CHECKING:
    from ad_viewer.analysis.result import Result
    from ad_viewer.gui.archive.search_dialog import SearchDialog


class ArchiveCentre(QObject):
    """No method calls the archive: only a button in a dialog that names it does."""

    fetched = Signal(str)  # a source to open
    earlier_fetched = Signal(object)  # a list of Candidate, for the chooser
    gathered = Signal(list, str)  # folders for the worklist, and what did not arrive

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._hide_identity = False
        self._search: SearchDialog | None = None  # kept, with its matches

    def set_up(self, then: Callable[[], object] | None = None) -> None:
        from ad_viewer.gui.archive.setup_dialog import SetupDialog

        dialog = SetupDialog(self._window)
        if then:
            dialog.accepted.connect(then)
        _open_once(dialog)

    def search(self, patient_id: str = "") -> None:
        """With an ID, it is filled in, as for finding the open scan's earlier studies."""
        from ad_viewer.gui.archive.search_dialog import SearchDialog

        if (archive := remembered_archive()) is None:
            return self.set_up(lambda: self.search(patient_id))
        if self._search is None or self._search.archive != archive or patient_id:
            self._drop_search()
            self._search = SearchDialog(archive, self._window, self._hide_identity)
            self._search.patient_id.setText(patient_id)
            self._search.fetched.connect(self.fetched)
            self._search.earlier_fetched.connect(self.earlier_fetched)
            self._search.gathered.connect(self.gathered)
        self._search.open()

    def fetch_again(self, source: str, study: Study) -> None:
        """Offer to fetch a series whose copy is gone from the cache."""
        from ad_viewer.gui.archive.refetch_dialog import RefetchDialog

        if (archive := remembered_archive()) is None:
            return self.set_up(lambda: self.fetch_again(source, study))
        dialog = RefetchDialog(archive, source, study, self._window)
        dialog.fetched.connect(self.fetched)
        _open_once(dialog)

    def send(self, result: "Result", scan: Scan, **reading: Any) -> None:
        """`reading` is the findings, change and history that `write_dicom` takes."""
        from ad_viewer.gui.archive.send_dialog import SendDialog

        if (archive := remembered_archive()) is None:
            return self.set_up(lambda: self.send(result, scan, **reading))
        _open_once(SendDialog(archive, result, scan, self._window, self._hide_identity, **reading))

    def hide_identity(self, hidden: bool) -> None:
        self._hide_identity = hidden
        if self._search:
            self._search.hide_identity(hidden)

    def forget(self) -> None:
        """Drop the last search and all that was fetched; the set-up stays. Raises OSError."""
        self._drop_search()
        forget_fetched()

    def close(self) -> None:
        for dialog in self._window.findChildren(ErrandDialog):
            dialog.done(QDialog.DialogCode.Rejected)

    def _drop_search(self) -> None:
        if self._search:
            self._search.reject()
            self._search.deleteLater()
            self._search = None


def _open_once(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
