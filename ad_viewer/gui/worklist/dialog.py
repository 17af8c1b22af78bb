"""The worklist's window."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QShowEvent
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QPushButton,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.analysis.report.wording import RESEARCH_ONLY
from ad_viewer.clinic.archive import Watch
from ad_viewer.clinic.worklist.filling import add_paths, analyse_visits
from ad_viewer.clinic.worklist.store import Worklist
from ad_viewer.gui.state.captions import HIDDEN_DETAILS, series_caption
from ad_viewer.gui.state.reading.worklist_state import WorklistState
from ad_viewer.gui.widgets.controls import button, fit_screen, plain_label, set_role, show_text
from ad_viewer.gui.worklist.chores import Chores, Work
from ad_viewer.gui.worklist.parts import Arrangement, NoRows, menu_button
from ad_viewer.gui.worklist.questions import ask_files, ask_folder, ask_table
from ad_viewer.gui.worklist.selected import Selected
from ad_viewer.gui.worklist.table import VisitsTable, answer_of
from ad_viewer.runtime.files import BUNDLED_MODEL
from ad_viewer.runtime.words import counted
from trainer.cohort.classes import is_normal


class WorklistDialog(QDialog):
    """Closing only hides it, and its work goes on until `stop`."""

    open_requested = Signal(object)  # Listed
    compare_requested = Signal(object, object)  # the earlier Listed, and the later
    archive_requested = Signal()
    removed = Signal(list)  # the sources of the visits that the user has had erased

    def __init__(self, state: WorklistState, parent: QWidget | None = None) -> None:
        # A window in its own right: a dialog would stay on top of the scans that it opens.
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Worklist")
        fit_screen(self, 1200, 660)
        self._state, self._model = state, BUNDLED_MODEL
        self.chores, self.analyses = (Chores(state.worklist.path, self) for _ in range(2))
        self.table = VisitsTable(state)
        self.selected = chosen = Selected(state, self.table, self._run)
        self.arrangement = Arrangement(state)
        self.adding = [
            self._action("A folder or disc…", lambda: self._ask("a folder or disc"), "Ctrl+O"),
            self._action("Files or a zip…", lambda: ask_files(self, self.add)),
            self._action("A batch's results…", lambda: self._ask("a batch's results folder")),
            self._action("From the archive…", self.archive_requested.emit),
        ]
        self.exporting = [
            self._action("Without identity…", lambda: self._export(False), "Ctrl+S"),
            self._action("With names, IDs and paths…", lambda: self._export(True)),
        ]
        self._action("Filter", self.arrangement.search.setFocus, "Ctrl+F")
        self.no_rows = NoRows(self.adding, self.arrangement)
        self.pages = QStackedWidget()
        self.add_button = menu_button("Add", self.adding)
        self.export_button = menu_button("Export", self.exporting)
        self.analyse = button("Analyse all", self._analyse)
        self.analyse.setToolTip("Analyse the visits shown that have no result, in this order")
        self.stop_button = button("Stop", self.cancel)
        self.count, self.status = plain_label(role="muted", wrap=False), plain_label()
        self.detail, self.caveats = plain_label(role="muted"), plain_label()
        self._lay_out()

        state.changed.connect(self._show)
        self.table.selectionModel().selectionChanged.connect(self._show_detail)
        chosen.open_requested.connect(self.open_requested)
        chosen.compare_requested.connect(self.compare_requested)
        chosen.removed.connect(self.removed)
        chosen.refused.connect(lambda why: self._say(why, "error"))
        for chores in (self.chores, self.analyses):
            chores.told.connect(self._tell)
            chores.ended.connect(self._conclude)

    def set_current(self, id: int | None) -> None:
        """The visit that the main window shows."""
        rows = self.table.rows
        before, rows.current = rows.current, id
        if self.isVisible() and id != before:
            self._state.refresh()
            self._follow_current()

    def hide_identity(self, hidden: bool) -> None:
        if hidden == self.table.rows.hidden:
            return
        self.table.rows.hidden = hidden
        line = self.arrangement.search
        line.setEchoMode(line.EchoMode.Password if hidden else line.EchoMode.Normal)
        self._say(self.status.text(), self.status.property("role"))
        self._show()

    def use_model(self, model: Path) -> None:
        self._model = model

    def add(self, paths: Sequence[str], remarks: str = "") -> None:
        """Folders, discs, files or batches' results. `remarks` joins what is said at the end."""
        self._run(
            "Looking for scans",
            lambda store, watch: f"{add_paths(store, paths, is_normal, watch)} {remarks}".strip(),
        )

    def cancel(self) -> None:
        self.chores.cancel()
        self.analyses.cancel()

    def stop(self) -> None:
        """Cancel, and wait until no thread or process is left."""
        self.cancel()
        self.chores.close()
        self.analyses.close()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self._state.refresh(resort=True)
            self._follow_current()
            (self.table if self._state.shown else self.no_rows.adding[0]).setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter and Down lead from the filter to its first match."""
        focus, key = self.focusWidget(), event.key()
        enter = key in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if focus is self.arrangement.search and (enter or key == Qt.Key.Key_Down):
            self.table.choose(self.table.chosen or self.table.rows.ids[:1])
            self.table.setFocus()
        elif enter and isinstance(focus, QPushButton):
            focus.click()
        else:
            super().keyPressEvent(event)

    def _action(self, text: str, act: Callable[[], object], keys: str = "") -> QAction:
        action = QAction(text, self)
        action.setShortcut(keys)
        action.triggered.connect(lambda: act())
        self.addAction(action)
        return action

    def _lay_out(self) -> None:
        self.pages.addWidget(self.table)
        self.pages.addWidget(self.no_rows)
        self.status.hide()
        top, news, foot = QHBoxLayout(), QHBoxLayout(), QHBoxLayout()
        top.addWidget(self.add_button)
        top.addWidget(self.arrangement, 1)
        for widget in (self.count, self.analyse, self.export_button):
            top.addWidget(widget)
        news.addWidget(self.status, 1)
        news.addWidget(self.stop_button)
        foot.addWidget(plain_label(RESEARCH_ONLY, "small"), 1)
        for widget in self.selected.buttons:
            foot.addWidget(widget)
        column = QVBoxLayout(self)
        column.addLayout(top)
        column.addWidget(self.pages, 1)
        column.addWidget(self.caveats)
        column.addWidget(self.detail)
        column.addLayout(news)
        column.addLayout(foot)
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)

    def _show(self) -> None:
        if not self.isVisible():
            return
        state, had_rows = self._state, self.pages.currentWidget() is self.table
        self.table.reload()
        self.arrangement.show_sort()
        self.no_rows.explain(state)
        typing = self.focusWidget() is self.arrangement.search
        self.pages.setCurrentWidget(self.table if state.shown else self.no_rows)
        if state.shown and not (had_rows or typing):
            self.table.setFocus()
        shown, total = len(state.shown), counted(len(state.ordered), "visit")
        self.count.setText(total if shown == len(state.ordered) else f"{shown:,} of {total}")
        self._show_detail()
        self._enable()

    def _follow_current(self) -> None:
        rows = self.table.rows
        if rows.current in rows.ids or not self.table.chosen:
            self.table.choose([rows.current] if rows.current in rows.ids else rows.ids[:1])
            self.table.scrollTo(self.table.currentIndex())
        self.table.viewport().update()

    def _show_detail(self) -> None:
        """Below the table, where its height moves no row between the clicks of a double click."""
        ids, hidden = self.table.chosen, self.table.rows.hidden
        facts = [f"{len(ids):,} selected"] if len(ids) > 1 else []
        caveats = ""  # they rarely fit their column
        if len(ids) == 1 and (row := self._state.row(ids[0])):
            if row.result and (row.result.reason or row.result.warnings):
                caveats = answer_of(row)
            born = row.patient.birth_date
            facts = [
                f"Born {born}" if born and not hidden else "",
                series_caption(row.study, row.patient, hidden),
                row.result.model if row.result else "",
                "" if hidden else row.source,
            ]
        line = " ".join(" | ".join(filter(None, facts)).split())
        room = self.width() - 40
        self.detail.setText(self.fontMetrics().elidedText(line, Qt.TextElideMode.ElideMiddle, room))
        show_text(self.caveats, caveats)
        self.selected.enable()

    def _enable(self) -> None:
        state = self._state
        waiting = sum(not key.analysed for key in state.shown)
        self.analyse.setText(f"Analyse all ({waiting:,})" if waiting else "Analyse all")
        self.analyse.setEnabled(waiting > 0 and not self.analyses.busy)
        self.stop_button.setVisible(self.chores.busy or self.analyses.busy)
        self.arrangement.setEnabled(bool(state.ordered))
        for menu, actions, possible in (
            (self.add_button, self.adding, not state.failure),
            (self.export_button, self.exporting, bool(state.shown)),
        ):
            menu.setEnabled(possible)
            for action in actions:
                action.setEnabled(possible)

    def _ask(self, what: str) -> None:
        ask_folder(self, f"Add {what}", lambda folder: self.add([folder]))

    def _analyse(self) -> None:
        ids, model = [key.id for key in self._state.shown if not key.analysed], self._model
        self.analyses.run(lambda store, watch: analyse_visits(store, ids, model, watch))
        self._tell("Starting the analysis")

    def _export(self, identity: bool) -> None:
        def write(name: str) -> None:
            def work(store: Worklist, _: Watch) -> str:
                store.export_csv(Path(name), ids, identity)
                return f"Exported {counted(len(ids), 'visit')}."

            ids = [key.id for key in self._state.shown]
            if name.lower().endswith(".csv"):  # nothing else is ever overwritten, least a scan
                self._run("Exporting", work)
            else:
                self._say("The table's name must end in .csv.", "error")

        ask_table(self, write)

    def _run(self, doing: str, work: Work) -> None:
        self.chores.run(work)
        self._tell(doing)

    def _tell(self, doing: str) -> None:
        self._say(f"{doing}…", "muted")
        self._enable()

    def _conclude(self, words: str, failed: bool) -> None:
        self._say(words, "error" if failed else "")
        self._state.refresh(resort=self.isActiveWindow())  # not under a reader who is pressing Next
        if not self.table.chosen:
            self._follow_current()
        self._enable()

    def _say(self, text: str, role: str) -> None:
        withheld = self.table.rows.hidden and role == "error" and os.sep in text
        show_text(self.status, HIDDEN_DETAILS if withheld else text)
        set_role(self.status, role)
