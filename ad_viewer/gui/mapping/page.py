"""A table's columns, the join that they give, and every problem with its remedy."""

import json
import threading
from collections.abc import Callable, Sized
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QTabWidget, QVBoxLayout, QWidget

from ad_viewer.gui.mapping.columns import Columns
from ad_viewer.gui.mapping.preview import Preview
from ad_viewer.gui.mapping.values import Values
from ad_viewer.gui.state.background import Background
from ad_viewer.gui.state.captions import HIDDEN_DETAILS
from ad_viewer.gui.widgets.controls import button, plain_label, set_role
from ad_viewer.gui.widgets.forms import Notices, notice, scrolling
from ad_viewer.gui.widgets.path_field import PathField
from ad_viewer.runtime.words import counted
from trainer.cohort.classes import order_classes
from trainer.cohort.labelling import CohortOptions
from trainer.cohort.problems import Problem, without_options
from trainer.cohort.survey import Survey, Surveyor

_TYPING_MS = 300
_COLUMNS_PIXELS = 270

Search = Callable[[threading.Event], Survey]  # runs off the window's thread, until it is outdated


class MappingPage(QWidget):
    """Follows its owner's two paths while it is in sight. `work` is what a fatal problem stops."""

    changed = Signal()

    def __init__(
        self,
        folder: PathField,
        labels: PathField,
        search: Callable[[Path, Path | None, CohortOptions], Search],
        work: str,
    ) -> None:
        super().__init__()
        self._folder, self._labels, self._search, self._work = folder, labels, search, work
        self.survey: Survey | None = None
        self.normal_class = ""  # the one to put first
        self.hidden = False
        self.reader, self.surveyor = Background(self), Surveyor()
        self._outdated = threading.Event()
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._pause.timeout.connect(self._look)
        self.columns, self.values = Columns(), Values()
        self.joined, self.left_out = Preview("labelled scans"), Preview("scans left out")
        self.summary, self.problems = plain_label(wrap=False), Notices()
        for field in (folder, labels):
            field.line.textChanged.connect(self._start_afresh)
            field.line.editingFinished.connect(partial(self._finish_typing, field))
        self.columns.changed.connect(self.look_soon)
        self.values.changed.connect(self.look_soon)
        self._lay_out()

    def _lay_out(self) -> None:
        classes = QWidget()
        self.classes_layout = QVBoxLayout(classes)  # its owner may add to it
        self.classes_layout.setContentsMargins(0, 0, 0, 0)
        self.classes_layout.addWidget(self.values)
        self._classes = scrolling(classes)
        self.tabs = QTabWidget()
        for tab in (self.joined, self.left_out, self._classes):
            self.tabs.addTab(tab, "")
        self._controls = scrolling(self.columns)
        self._controls.setFixedWidth(_COLUMNS_PIXELS)
        self._again = button("Check again", self._check_again, "link")
        self.summary.setMinimumWidth(1)  # a long message must not widen the window
        top = QHBoxLayout()
        top.addWidget(self.summary, 1)
        top.addWidget(self._again)
        found = QVBoxLayout()
        found.addWidget(self.tabs, 2)
        found.addWidget(scrolling(self.problems), 1)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addLayout(top, 0, 0, 1, 2)
        grid.addWidget(self._controls, 1, 0)
        grid.addLayout(found, 1, 1)
        grid.setColumnStretch(1, 1)
        for widget in (self._controls, self.tabs, self._again):
            widget.hide()

    def options(self) -> CohortOptions:
        kept = order_classes(self.values.kept_classes())
        classes: list[str] = []
        if self.values.leaves_out or self.normal_class in kept:
            classes = sorted(kept, key=lambda name: name != self.normal_class)
        chosen = {"label_map": self.values.options(), "classes": classes}
        return CohortOptions.model_validate(self.columns.options() | chosen)

    def saved(self) -> str:
        values = self.values
        return json.dumps([self.columns.chosen, values.renamed, values.listed, values.codes])

    def restore(self, saved: str) -> None:
        values = self.values
        with suppress(TypeError, ValueError):  # nothing was saved
            chosen, values.renamed, values.listed, values.codes = json.loads(saved)
            self.columns.restore(chosen)

    def hide_identity(self, hidden: bool) -> None:
        self.hidden = hidden
        if self.survey:
            self._show(self.survey)

    def stop(self) -> None:
        self._pause.stop()
        self._outdated.set()
        self.reader.forget()

    def rest(self) -> None:
        """Stop, and end the thread, for a window that may be opened again."""
        self.stop()
        self.reader.close()
        self.reader = Background(self)

    def look_soon(self) -> None:
        self.stop()
        self.survey = None
        if self._folder.line.isModified() or self._labels.line.isModified():
            self._say("Press Enter when the path is complete.", "muted")  # it may be just "/"
        else:
            self._say("Looking through the folder…" if self._folder.path else "", "muted")
            self._pause.start()
        self.changed.emit()

    def showEvent(self, event: QShowEvent) -> None:
        if not (self.survey or self.reader.busy):
            self.look_soon()
        super().showEvent(event)

    def _start_afresh(self) -> None:
        self.columns.restore({})
        self.values.renamed.clear()
        self.normal_class = ""
        for widget in (self._controls, self.tabs, self._again):
            widget.hide()
        if self.joined.texts.rows or self.left_out.texts.rows:
            self.problems.show_all([])  # they name the scans of another folder
        self.look_soon()

    def _finish_typing(self, field: PathField) -> None:
        if field.line.isModified():
            field.line.setModified(False)
            self.look_soon()

    def _check_again(self) -> None:
        self.surveyor = Surveyor()
        self.look_soon()

    def _look(self) -> None:
        if (data := self._folder.path) is None or not self.isVisible():
            return
        self._outdated = threading.Event()
        self.reader.run(
            partial(self._search(data, self._labels.path, self.options()), self._outdated),
            self._show,
            lambda error: self._say(f"The folder cannot be searched: {error}", "error"),
        )

    def _say(self, text: str, role: str) -> None:
        self.summary.setText(HIDDEN_DETAILS if self.hidden and ":" in text else text)
        set_role(self.summary, role)

    def _show(self, survey: Survey) -> None:
        cohort = survey.cohort
        self.columns.show_cohort(cohort)
        self.values.show_cohort(cohort)
        if self.options() != survey.options:  # they were meant for another column's values
            self._look()
            return
        self.survey = survey
        self._again.show()
        self._controls.setVisible(bool(cohort.columns or cohort.sheets))
        self._show_tabs(survey)
        problems = sorted(cohort.problems, key=lambda problem: not problem.fatal)
        notes = [notice(without_options(note), "muted") for note in cohort.notes]
        self.problems.show_all([*map(self._problem_card, problems), *notes])
        people = counted(len({e.subject or e.source for e in cohort.entries}), "subject")
        text = (
            f"{counted(len(cohort.entries), 'picture' if survey.pictures else 'scan')} of {people}"
        )
        text += f", labelled by {cohort.table.name}." if cohort.table else ", labelled by folder."
        if not cohort.usable:
            self._say(f"{self._work} cannot start until what is in red is put right.", "error")
        elif problems:
            self._say(
                f"{text} You can go on despite {counted(len(problems), 'warning')}.", "warning"
            )
        else:
            self._say(text, "good")
        self.changed.emit()

    def _show_tabs(self, survey: Survey) -> None:
        cohort = survey.cohort
        self.joined.show_joined(cohort, self.hidden)
        self.left_out.show_left_out(cohort, self.hidden)
        counts: dict[str, Sized] = {
            "Labelled": cohort.entries,
            "Left out": cohort.exclusions,
            "Classes": cohort.classes,
        }
        for index, (title, things) in enumerate(counts.items()):
            self.tabs.setTabText(index, f"{title} ({len(things):,})")
        if self.tabs.isHidden():  # a first look: folders as classes leave no join to check
            self.tabs.setCurrentWidget(self.joined if cohort.table else self._classes)
        self.tabs.setVisible(bool(cohort.values or cohort.exclusions))

    def _problem_card(self, problem: Problem) -> QWidget:
        action = None
        if problem.merge:
            action = f"Merge into {problem.merge[1]}", partial(self.values.merge, *problem.merge)
        role = "error" if problem.fatal else "warning"
        message = HIDDEN_DETAILS if self.hidden else problem.message  # it names scans
        return notice(message, role, without_options(problem.remedy), action)
