"""Asks which scan to open, which earlier visit to compare it with, or which series to show too."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QFileDialog, QMainWindow

from ad_viewer.gui.shell.recent import Recent
from ad_viewer.gui.shell.series_chooser import SeriesChooser
from ad_viewer.gui.state.background import Background
from ad_viewer.gui.state.captions import file_name
from ad_viewer.gui.state.loader import Choice
from ad_viewer.gui.state.reading.record import Record
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.controls import show_error
from ad_viewer.imaging.finding import neighbours
from ad_viewer.imaging.finding.opening import Candidate
from ad_viewer.imaging.formats.sources import DICOM_SUFFIXES, PICTURE_SUFFIXES, VOLUME_SUFFIXES
from ad_viewer.imaging.formats.storage import ARCHIVE_SUFFIXES
from ad_viewer.imaging.scan import Scan

_ENDINGS = VOLUME_SUFFIXES + DICOM_SUFFIXES + ARCHIVE_SUFFIXES + PICTURE_SUFFIXES
_PATTERNS = " ".join(["DICOMDIR*", *(f"*{end}" for end in _ENDINGS)])
_OPEN, _EARLIER, _SERIES = "Open a scan", "Choose the earlier visit", "Choose another series"


class Pickers(QObject):
    def __init__(
        self, window: QMainWindow, session: Session, record: Record, recent: Recent
    ) -> None:
        super().__init__(window)
        self._window, self._session, self._record, self._recent = window, session, record, recent
        self.search = Background(self)
        self._uses: dict[str, Callable[[str], object]] = {
            _OPEN: session.open,
            _EARLIER: session.comparison.start,
            _SERIES: session.series.loader.load,
        }
        for title, part in (
            (_OPEN, session),
            (_EARLIER, session.comparison),
            (_SERIES, session.series),
        ):
            part.loader.choice_needed.connect(partial(self._choose, title))
        session.leaving.connect(self._drop_questions)
        session.series.refused.connect(
            lambda why: show_error(window, "Not shown", f"That series cannot be shown here. {why}")
        )

    def open_file(self) -> None:
        self._browse(_OPEN)

    def open_folder(self) -> None:
        self._browse(_OPEN, QFileDialog.FileMode.Directory)

    def earlier_visit(self) -> None:
        listed = [
            Candidate(row.source, f"{row.study.date or ''} {file_name(row.source)}".strip())
            for row in self._record.other_visits
        ]
        self._look_around(_EARLIER, neighbours.other_studies, listed)

    def other_series(self) -> None:
        self._look_around(_SERIES, neighbours.same_study, [])

    def offer_fetched(self, candidates: list[Candidate]) -> None:
        """Other studies of the patient on show are there to be compared."""
        scan = self._session.view.scan
        same = scan and all(one.patient.id == scan.patient.id != "" for one in candidates)
        self._choose(_EARLIER if same else _OPEN, Choice(candidates))

    def _look_around(
        self, title: str, find: Callable[[str, Scan], list[Candidate]], known: list[Candidate]
    ) -> None:
        def offer(found: list[Candidate]) -> None:
            self._window.statusBar().clearMessage()
            sources = {one.source for one in found}
            found = found + [one for one in known if one.source not in sources]
            self._choose(title, Choice(found)) if found else self._browse(title)

        source, scan = self._session.source, self._session.view.scan
        if not (source and scan and self._session.from_dicom):
            return offer([])
        self._window.statusBar().showMessage("Looking for this patient's other series…")
        self.search.abandon()
        self.search.run(partial(find, source, scan), offer, lambda _: offer([]))

    def _choose(self, title: str, choice: Choice) -> None:
        candidates, scan = choice.candidates, self._session.view.scan
        if scan and title != _OPEN:
            likeliest = neighbours.likeliest_series if title == _SERIES else neighbours.last_before
            best = likeliest(candidates, scan)
            candidates = [replace(one, preselected=one is best) for one in candidates]
        hidden = self._session.identity_hidden
        chooser = SeriesChooser(candidates, self._window, hidden, choice.passed_over)
        if title != _OPEN:
            chooser.ask_for(title, partial(self._browse, title))
        chooser.chosen.connect(self._uses[title])
        chooser.open()

    def _browse(
        self, title: str, mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFile
    ) -> None:
        start = Path.home() if self._session.identity_hidden else self._recent.folder()
        dialog = QFileDialog(self._window, title, str(start))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(mode)
        if mode == QFileDialog.FileMode.ExistingFile:
            dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
            dialog.setNameFilters([f"Scans, discs and archives ({_PATTERNS})", "All files (*)"])
        dialog.fileSelected.connect(self._uses[title])
        dialog.open()

    def _drop_questions(self) -> None:
        """They were about the scan that is going."""
        self.search.abandon()
        for kind in (SeriesChooser, QFileDialog):
            for dialog in self._window.findChildren(kind):
                if dialog.windowTitle() in (_EARLIER, _SERIES):
                    dialog.reject()
