"""Going through the worklist: its dialog, next and previous, and the next visit made ready."""

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from ad_viewer.clinic.cache import needs_fetching
from ad_viewer.clinic.worklist.rows import Listed
from ad_viewer.gui.state.reading.record import Record
from ad_viewer.gui.state.reading.worklist_state import WorklistState

if TYPE_CHECKING:
    from ad_viewer.gui.shell.main_window import MainWindow
    from ad_viewer.gui.worklist.dialog import WorklistDialog

_CALM_MS = 200  # the visit on show gets its first paint before the next is read
_NOTICE_MS = 6000


class Rounds(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self.listing = WorklistState(self)
        self.record = Record(self._session, self.listing)
        self._asked: Listed | None = None  # until it is on show: a row that fails is stepped over
        self._calm = QTimer(self, singleShot=True, interval=_CALM_MS)
        self._calm.timeout.connect(self._prepare_next)
        self._session.opened.connect(self._arrive)
        self._session.analysis.changed.connect(self._calm.start)
        self.listing.changed.connect(self._calm.start)

    @cached_property
    def dialog(self) -> "WorklistDialog":
        from ad_viewer.gui.worklist.dialog import WorklistDialog

        window, dialog = self._window, WorklistDialog(self.listing, self._window)
        dialog.open_requested.connect(self._open_from_dialog)
        dialog.compare_requested.connect(lambda before, row: self._open_from_dialog(row, before))
        dialog.archive_requested.connect(lambda: window.archive.search())
        dialog.removed.connect(window.recent.remove)
        for signal in (self._session.changed, self._session.identity_switched, self.record.changed):
            signal.connect(self._tell_dialog)
        return dialog

    def show(self) -> None:
        self._tell_dialog()
        self.dialog.show()
        self.dialog.raise_()
        self.dialog.activateWindow()

    def add(self, folders: list[str], remarks: str = "") -> None:
        self.show()
        self.dialog.add(folders, remarks)

    def step(self, places: int) -> None:
        if row := self.listing.neighbour(self._place, places):
            self._open(row)
        else:
            end = "last" if places > 0 else "first"
            at_end = f"This is the {end} visit of the worklist."
            why = self.listing.failure or (
                at_end if self.listing.shown else "The worklist is empty."
            )
            self._window.status.showMessage(why, _NOTICE_MS)

    def close(self) -> None:
        self._calm.stop()
        if "dialog" in vars(self):
            self.dialog.stop()
            self.dialog.close()
        self.listing.close()

    @property
    def _place(self) -> int | None:
        row = self._asked or self.record.row
        return row.id if row else None

    def _open_from_dialog(self, row: Listed, earlier: Listed | None = None) -> None:
        self.dialog.hide()  # on a laptop it would cover the images
        self._window.activateWindow()
        self._open(row, earlier)

    def _open(self, row: Listed, earlier: Listed | None = None) -> None:
        self._asked = row
        if needs_fetching(row.source):
            self._window.archive.fetch_again(row.source, row.study)
        else:
            self._session.open(row.source, earlier=earlier.source if earlier else None)

    def _arrive(self) -> None:
        asked, row = self._asked, self.record.row
        elsewhere = asked and asked.source == self._session.source and asked.id != (row and row.id)
        if asked and elsewhere and self.listing.row(asked.id):
            notice = "This is not the listed visit: another scan now lies where that one did."
            self._window.status.showMessage(notice, 3 * _NOTICE_MS)
        else:
            self._asked = None
        self._calm.start()

    def _prepare_next(self) -> None:
        session, analysis = self._session, self._session.analysis
        if self._place is None or session.reading or analysis.busy or analysis.error:
            return
        row = self.listing.neighbour(self._place, 1)
        at_hand = row and not needs_fetching(row.source)
        session.ahead.prepare(session.model, row.source if row and at_hand else None)

    def _tell_dialog(self) -> None:
        self.dialog.hide_identity(self._session.identity_hidden)
        self.dialog.use_model(self._session.model)
        self.dialog.set_current(self.record.row.id if self.record.row else None)
