"""Choose a folder, watch its rows arrive, and look through them."""

import os
from collections import Counter
from pathlib import Path

from PySide6.QtCore import QModelIndex, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.analysis.batch.engine import Batch, Pace, tally
from ad_viewer.analysis.batch.job import Finished, Started
from ad_viewer.analysis.batch.table import export_table, result_notes
from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.report.wording import RESEARCH_ONLY
from ad_viewer.gui.batch.form import Form
from ad_viewer.gui.batch.results_model import SUBSETS, ResultsModel
from ad_viewer.gui.batch.runner import Runner
from ad_viewer.gui.batch.views import ContactSheet, ResultsTable
from ad_viewer.gui.state.analysis_state import Preset
from ad_viewer.gui.state.background import Background
from ad_viewer.gui.state.captions import HIDDEN_DETAILS
from ad_viewer.gui.widgets.cohort_plots import Accuracy, Distribution
from ad_viewer.gui.widgets.controls import button, fit_screen, plain_label, set_role, show_text
from ad_viewer.models.manifest import BundleError, read_manifest
from trainer.cohort.problems import without_options


class BatchDialog(QDialog):
    open_requested = Signal(str, str, object)  # a scan's source, its model, and its Preset

    def __init__(self, model: Path, parent: QWidget | None = None) -> None:
        # A window in its own right: a dialog would stay on top of the scans that it opens.
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Analyse a folder")
        fit_screen(self, 1280, 690)
        self._batch: Batch | None = None
        self._folder = Path()
        self._counts: Counter[str] = Counter()
        self._pace = Pace()
        self._hidden = False
        self._remarks: list[str] = []
        self._exports: Background | None = None
        self.runner = Runner(self)
        self.rows = ResultsModel(self)

        self.form = Form(model)
        self.start = button("Start", self._start, role="primary")
        self.pause = button("Pause", self._toggle_pause)
        self.cancel = button("Cancel", self._cancel)
        self.progress = QProgressBar(textVisible=False, value=0)
        self.status = plain_label("Running again skips the scans that are done.", "muted")
        self.remarks = plain_label(role="warning")
        self.search = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.subset = QComboBox()
        self.subset.addItems(list(SUBSETS))
        self.table = ResultsTable(self.rows)
        self.sheet = ContactSheet(self.rows)
        self.distribution = Distribution()
        self.accuracy = Accuracy()
        self.tabs = QTabWidget()
        self.detail = plain_label()  # the chosen row's last cell, which rarely fits its column
        self.notes = plain_label(RESEARCH_ONLY, "small")
        self.export_csv = button("Export CSV…", lambda: self._export("csv"))
        self.export_xlsx = button("Export xlsx…", lambda: self._export("xlsx"))
        self.show_folder = button("Show results folder", self._show_folder)
        self._lay_out()

        self.runner.planned.connect(self.begin)
        self.runner.progressed.connect(self.add)
        self.runner.finished.connect(self._conclude)
        self.runner.ended.connect(self._end)
        self.search.textChanged.connect(self._filter)
        self.subset.currentTextChanged.connect(self._filter)
        self.tabs.currentChanged.connect(self._draw)
        for changed in (self.table.selectionModel().selectionChanged, self.rows.modelReset):
            changed.connect(self._show_detail)
        self.form.labels.line.textChanged.connect(self._offer_mapping)
        self.tabs.setTabVisible(self.tabs.indexOf(self._labels), bool(self.form.labels.path))
        self.form.folder.line.textChanged.connect(lambda: self.start.setText("Start"))
        for view in (self.table, self.sheet):
            view.doubleClicked.connect(self._open)
        self._enable()

    def begin(self, plan: Started) -> None:
        self._batch = plan.batch
        self._counts.clear()
        self.rows.begin(plan.batch, self._folder)
        self.table.fit_columns()
        self.accuracy.wait()
        if self.tabs.currentWidget() is self._labels:
            self.tabs.setCurrentWidget(self.table)
        self._show_remarks(plan.remarks)
        self.notes.setText(" ".join(result_notes(plan.batch.manifest)))
        self.progress.setRange(0, len(plan.batch.sources))
        self.add([])

    def add(self, records: list[Record]) -> None:
        self.rows.add(records)
        self.table.hide_empty_columns()
        for record in records:
            self._counts[record["status"]] += 1
            if not record["reused"]:
                self._pace.tick()
        self.progress.setValue(self._counts.total())
        self._show_progress()
        self._draw()
        self._enable()

    def hide_identity(self, hidden: bool) -> None:
        self._hidden = hidden
        self.form.hide_identity(hidden)
        self.search.clear()
        self.rows.hide_identity(hidden)
        self.table.fit_columns()
        self._say(self.status.text(), self.status.property("role"))

    def done(self, result: int) -> None:
        """Closing cancels. Nothing is lost: the next run goes on from here."""
        self.runner.stop()
        self.form.mapping.rest()
        if self._exports:
            self._exports.close()
            self._exports = None
        super().done(result)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if (view := self.focusWidget()) in (self.table, self.sheet):
                self._open((self.table if view is self.table else self.sheet).currentIndex())
        elif not (event.key() == Qt.Key.Key_Escape and self.runner.running):
            super().keyPressEvent(event)

    def _lay_out(self) -> None:
        self.tabs.addTab(self.table, "Table")
        self.tabs.addTab(self.distribution, "Distribution")
        self.tabs.addTab(self.sheet, "Alignments")
        self.tabs.addTab(self.accuracy, "Accuracy")
        self._labels = QWidget()
        QVBoxLayout(self._labels).addWidget(self.form.mapping)
        self.tabs.addTab(self._labels, "Labels")
        filters = QWidget()
        _row(self.search, self.subset, on=filters).setContentsMargins(0, 0, 0, 3)
        self.tabs.setCornerWidget(filters)
        self.progress.setFixedSize(180, 10)
        self.remarks.hide()
        self.detail.hide()
        controls = _row(self.start, self.pause, self.cancel, self.progress, self.status)
        controls.setStretchFactor(self.status, 1)
        footer = _row(self.notes, self.show_folder, self.export_csv, self.export_xlsx)
        footer.setStretchFactor(self.notes, 1)
        layout = QVBoxLayout(self)
        layout.addWidget(self.form)
        layout.addLayout(controls)
        layout.addWidget(self.remarks)
        layout.addWidget(self.tabs, 1)
        layout.addWidget(self.detail)
        layout.addLayout(footer)
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)

    def _offer_mapping(self) -> None:
        wanted = bool(self.form.labels.path)
        if wanted or self.tabs.currentWidget() is self._labels:
            self.tabs.setCurrentWidget(self._labels if wanted else self.table)
        self.tabs.setTabVisible(self.tabs.indexOf(self._labels), wanted)

    def _start(self) -> None:
        try:
            order = self.form.order()
        except ValueError as error:
            self._say(str(error), "error")
            return
        self._folder, self._pace = Path(order.paths[0]), Pace()
        self.runner.start(order)
        self.progress.setRange(0, 0)
        self._say("Looking for scans…")
        self._enable()

    def _toggle_pause(self) -> None:
        unpaused = self.runner.control.unpaused
        if unpaused.is_set():
            unpaused.clear()
        else:
            self._pace = Pace()
            unpaused.set()
        self._show_progress()
        self._enable()

    def _cancel(self) -> None:
        self.runner.control.cancel()
        self._enable()

    def _conclude(self, finished: Finished) -> None:
        self._show_remarks([*self._remarks, *finished.remarks])
        if finished.evaluation:
            self.accuracy.show_evaluation(finished.evaluation)

    def _end(self, failure: str) -> None:
        if not self.progress.maximum():  # it ended while still looking for scans
            self.progress.setRange(0, 1)
            self.progress.setValue(0)
        unfinished = self.progress.value() < self.progress.maximum()
        self.start.setText("Resume" if unfinished and not failure else "Start")
        if failure:
            self._say(without_options(failure), "error")
        else:
            self._show_progress()
        self._enable()

    def _show_progress(self) -> None:
        done, total = self._counts.total(), self.progress.maximum()
        if not self.runner.running:
            state = "Cancelled" if done < total else "Finished"
        elif not self.runner.control.unpaused.is_set():
            state = "Paused"
        else:
            state = ", ".join(filter(None, ("Analysing", self._pace.time_left(total - done))))
        self._say(f"{state}. {done:,} of {total:,}: {tally(self._counts)}.")

    def _say(self, text: str, role: str = "") -> None:
        about_labels = role == "error" and self.form.labels.path
        if self._hidden and (os.sep in text or about_labels):  # it may name a scan or its folder
            text = HIDDEN_DETAILS
        self.status.setText(text)
        set_role(self.status, role)

    def _show_remarks(self, remarks: list[str]) -> None:
        self._remarks = remarks
        show_text(self.remarks, " ".join(remarks))

    def _enable(self) -> None:
        running, control = self.runner.running, self.runner.control
        for widget in (self.form, self.form.mapping, self.start):
            widget.setEnabled(not running)
        for widget in (self.pause, self.cancel):
            widget.setEnabled(running and not control.cancelled.is_set())
        for widget in (self.export_csv, self.export_xlsx, self.show_folder):
            widget.setEnabled(self._counts.total() > 0)
        self.pause.setText("Pause" if control.unpaused.is_set() else "Resume")

    def _filter(self) -> None:
        self.rows.set_filter(self.search.text(), self.subset.currentText())

    def _show_detail(self) -> None:
        chosen = self.table.selectionModel().selectedRows()
        show_text(self.detail, self.rows.remarks(chosen[0].row()) if chosen else "")

    def _draw(self) -> None:
        current = self.tabs.currentWidget()
        for widget in (self.search, self.subset):
            widget.setEnabled(current in (self.table, self.sheet))
        if self._batch and current is self.distribution:
            self.distribution.show_records(self.rows.records, self._batch.manifest)

    def _open(self, index: QModelIndex) -> None:
        if not (self._batch and index.isValid()):
            return
        record, model = self.rows.record(index.row()), self._batch.model
        try:
            if read_manifest(model).identity != record["model"]:
                raise BundleError("The model has changed since this row. Press Start again.")
        except BundleError as error:
            self._say(str(error), "error")
        else:
            self.open_requested.emit(record["scan"], str(model), _preset(record, self._batch))

    def _show_folder(self) -> None:
        if self._batch:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._batch.out)))

    def _export(self, kind: str) -> None:
        if not (self._batch and self._batch.out):
            return
        suggested = str(self._batch.out / f"table.{kind}")
        chosen = QFileDialog.getSaveFileName(self, "Export", suggested, f"Table (*.{kind})")[0]
        if chosen:
            path = Path(chosen if chosen.lower().endswith(f".{kind}") else f"{chosen}.{kind}")
            manifest = self._batch.manifest
            records = sorted(self.rows.records, key=lambda record: record["scan"])
            where = "" if self._hidden else f" to {path}"
            self._exports = self._exports or Background(self)
            self._exports.run(
                lambda: export_table(path, manifest, records),
                lambda _: self._say(f"Saved {len(records):,} rows{where}.", "good"),
                lambda error: self._say(f"Cannot save the table: {error}", "error"),
            )


def _preset(record: Record, batch: Batch) -> Preset:
    choices = {key: record[key] for key in ("age", "sex", "fusion") if record.get(key) is not None}
    seen = record.get("slices", ())
    levels = (x for x in batch.manifest.slicing.levels if f"{x.plane}:{x.mm:.1f}" in seen)
    return Preset(choices, tuple(sorted(levels)))


def _row(*widgets: QWidget, on: QWidget | None = None) -> QHBoxLayout:
    row = QHBoxLayout(on) if on else QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row
