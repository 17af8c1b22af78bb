"""Search the archive, and fetch a series or a patient's earlier studies."""

import datetime
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QPushButton, QVBoxLayout, QWidget

from ad_viewer.clinic.archive import Archive, Watch
from ad_viewer.clinic.cache import cache_folder
from ad_viewer.clinic.fetching import Fetched, fetch_earlier, fetch_series, fetch_t1s
from ad_viewer.clinic.searching import (
    ArchivedSeries,
    ArchivedStudy,
    find_series,
    find_studies,
    likeliest_t1,
)
from ad_viewer.gui.archive.errand import ErrandDialog
from ad_viewer.gui.state.captions import free_text
from ad_viewer.gui.widgets.controls import button, plain_label
from ad_viewer.gui.widgets.table import TextTable
from ad_viewer.imaging.finding.discovery import search
from ad_viewer.imaging.finding.opening import Candidate, candidates_of
from ad_viewer.imaging.identity import Patient

_IDENTITY_COLUMNS = 3


class SearchDialog(ErrandDialog):
    fetched = Signal(str)  # the source of a whole series
    earlier_fetched = Signal(object)  # a list of Candidate
    gathered = Signal(list, str)  # folders for the worklist, and what did not arrive

    def __init__(
        self, archive: Archive, parent: QWidget | None, hide_identity: bool = False
    ) -> None:
        super().__init__("Search the archive", parent)
        self.resize(940, 600)
        self.archive = archive
        self._studies: list[ArchivedStudy] = []
        self._series: list[ArchivedSeries] = []
        self.name = QLineEdit(placeholderText="Name, family name first")
        self.patient_id = QLineEdit(placeholderText="Patient ID")
        self.since = QLineEdit(placeholderText="From YYYY-MM-DD")
        self.until = QLineEdit(placeholderText="To YYYY-MM-DD")
        self.find_button = button("Search", self._find)
        headings = ("Patient", "ID", "Born", "Sex", "Study date", "Study", "Modalities")
        self.studies = TextTable(headings, stretch=5)
        self.series = TextTable(("Series", "Description", "Modality", "Images"), stretch=1)
        self.earlier = button("Fetch this patient's earlier studies", self._fetch_earlier)
        self.list_one = button("Add to the worklist", lambda: self._gather(every=False))
        self.list_all = button("Add all", lambda: self._gather(every=True))
        self.list_all.setToolTip("Fetch the T1 of every study above, and add it to the worklist")
        self.stop = button("Stop", self._stop)
        self.open_button = button("Open", self._open, "primary")
        self._lay_out()
        self.hide_identity(hide_identity)
        self.studies.itemSelectionChanged.connect(self._find_series)
        self.series.itemSelectionChanged.connect(self.enable)
        self.series.doubleClicked.connect(self.open_button.click)
        self.enable()

    def hide_identity(self, hidden: bool) -> None:
        self._hidden = hidden
        self.studies.clearSelection()  # choosing one again would call the archive unasked
        self.studies.set_rows([_study_cells(one, hidden) for one in self._studies])
        for column in range(_IDENTITY_COLUMNS):
            self.studies.setColumnHidden(column, hidden)
        for line in (self.name, self.patient_id):
            line.setEchoMode(line.EchoMode.Password if hidden else line.EchoMode.Normal)

    def enable(self) -> None:
        idle, series = not self.watch, self._chosen_series
        self.stop.setEnabled(not idle)
        self.earlier.setEnabled(idle and self._chosen_study is not None)
        self.list_all.setEnabled(idle and bool(self._studies))
        self.list_all.setText(f"Add all {len(self._studies)}" if self._studies else "Add all")
        for each in (self.open_button, self.list_one):
            each.setEnabled(idle and series is not None and series.is_mr)

    @property
    def _chosen_study(self) -> ArchivedStudy | None:
        rows = self.studies.selectionModel().selectedRows()
        return self._studies[rows[0].row()] if rows else None

    @property
    def _chosen_series(self) -> ArchivedSeries | None:
        rows = self.series.selectionModel().selectedRows()
        return self._series[rows[0].row()] if rows else None

    def _lay_out(self) -> None:
        keys, foot = QHBoxLayout(), QHBoxLayout()
        for line, share in ((self.name, 3), (self.patient_id, 2), (self.since, 2), (self.until, 2)):
            line.setAccessibleName(line.placeholderText())
            keys.addWidget(line, share)
        keys.addWidget(self.find_button)
        for each in (self.earlier, self.list_one, self.list_all):
            foot.addWidget(each)
        foot.addStretch()
        for each in (self.stop, button("Close", self.reject), self.open_button):
            foot.addWidget(each)
        column = QVBoxLayout(self)
        where = f"Searches go to {self.archive}. The connection is {self.archive.protection}."
        column.addWidget(plain_label(where, "muted"))
        column.addLayout(keys)
        column.addWidget(self.studies, 1)
        column.addWidget(self.series, 1)
        column.addWidget(self.status)
        column.addLayout(foot)
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)
        self.find_button.setDefault(True)

    def _find(self) -> None:
        try:
            since, until = (
                datetime.date.fromisoformat(text) if (text := line.text().strip()) else None
                for line in (self.since, self.until)
            )
        except ValueError:
            self.say("Write a date as year, month and day: 2024-03-31.", "error")
            return
        keys = self.name.text(), self.patient_id.text(), since, until
        self._show_studies([])
        self.run("Searching…", lambda _: find_studies(self.archive, *keys), self._show_studies)

    def _show_studies(self, studies: list[ArchivedStudy]) -> None:
        self.studies.clearSelection()
        self._studies = studies
        self.studies.set_rows([_study_cells(one, self._hidden) for one in studies])
        self.say("Choose a study." if studies else "No study matches.")
        if len(studies) == 1:
            self.studies.selectRow(0)

    def _find_series(self) -> None:
        self.abandon()
        self._show_series([])
        if one := self._chosen_study:
            self.run(
                "Listing its series…",
                lambda _: find_series(self.archive, one.study.uid),
                self._show_series,
            )

    def _show_series(self, found: list[ArchivedSeries]) -> None:
        self.series.clearSelection()
        self._series = found
        who = study.patient if (study := self._chosen_study) else Patient()
        rows = [
            (x.number, free_text(x.description, who, self._hidden), x.modality, x.images)
            for x in found
        ]
        self.series.set_rows([[str(cell or "") for cell in row] for row in rows])
        if best := likeliest_t1(found):
            self.series.selectRow(found.index(best))
        self.say("")

    def _stop(self) -> None:
        self.abandon()
        self.say("Stopped. Nothing is kept of a series that had not arrived whole.")

    def _open(self) -> None:
        if series := self._chosen_series:
            self.run(
                "Fetching…", lambda watch: fetch_series(self.archive, series, watch), self._opened
            )

    def _opened(self, folder: Path) -> None:
        self.say("")
        self.accept()
        self.fetched.emit(str(folder))

    def _gather(self, every: bool) -> None:
        """The one study's chosen series, or the likeliest T1 of every study."""
        studies, series = self._studies, self._chosen_series

        def fetch(watch: Watch) -> Fetched:
            if series and not every:
                return Fetched([fetch_series(self.archive, series, watch)], [], 1)
            return fetch_t1s(self.archive, studies, watch)

        self.run("Fetching…", fetch, self._hand_over)

    def _hand_over(self, fetched: Fetched) -> None:
        remarks = " ".join(fetched.faults)
        self.say(remarks, "warning")
        if fetched.folders:
            self.accept()
            self.gathered.emit(list(map(str, fetched.folders)), remarks)

    def _fetch_earlier(self) -> None:
        def fetch(watch: Watch) -> tuple[Fetched, list[Candidate]]:
            assert one
            earlier = fetch_earlier(self.archive, one.patient, one.study, watch)
            found = candidates_of(search(earlier.folders), cache_folder())
            return earlier, [replace(each, name="") for each in found]  # their folders are codes

        if one := self._chosen_study:
            self.run("Looking for earlier studies…", fetch, lambda news: self._earlier(*news))

    def _earlier(self, earlier: Fetched, candidates: list[Candidate]) -> None:
        studies = f"{earlier.studies} earlier {'study' if earlier.studies == 1 else 'studies'}"
        arrived = f"{len(earlier.folders)} MR series of {studies} arrived."
        words = arrived if earlier.studies else "The archive has no earlier study of this patient."
        self.say(" ".join([words, *earlier.faults]), "warning" if earlier.faults else "")
        if candidates:
            if not earlier.faults:
                self.accept()
            self.earlier_fetched.emit(candidates)


def _study_cells(one: ArchivedStudy, hidden: bool) -> tuple[str, ...]:
    who, born, date = one.patient, one.patient.birth_date, one.study.date
    return (
        who.name,
        who.id,
        str(born or ""),
        who.sex,
        str(date or ""),
        free_text(one.description, who, hidden),
        one.modalities,
    )
