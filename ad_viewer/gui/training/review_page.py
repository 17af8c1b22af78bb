"""The last page: what the run will do and cost, and the command and recipe that it is."""

import re
import threading
from functools import partial
from pathlib import Path

from PySide6.QtGui import QFontDatabase, QGuiApplication, QTextOption
from PySide6.QtWidgets import QFormLayout, QPlainTextEdit, QVBoxLayout, QWidget

from ad_viewer.gui.state.background import Background
from ad_viewer.gui.state.captions import HIDDEN_DETAILS
from ad_viewer.gui.training.data_page import DataPage
from ad_viewer.gui.training.parts import WizardPage, ask_to_save
from ad_viewer.gui.training.settings_page import SettingsPage
from ad_viewer.gui.widgets.controls import button, plain_label, show_error
from ad_viewer.gui.widgets.forms import Notices, notice, row_of, scrolling
from ad_viewer.runtime.files import write_text
from ad_viewer.runtime.pool import TaskFailure, open_pool
from trainer.cohort.problems import Problem
from trainer.cohort.survey import Surveyor
from trainer.jobs.command import Choices
from trainer.preview import Preview, preview_run
from trainer.recipes.loading import recipe_toml
from trainer.recipes.readiness import Check, Fault, find_faults

_CHECK_SECONDS = 120


class ReviewPage(WizardPage):
    title = "Review"
    intro = "Training runs in the background, so you can go on using the viewer."

    def __init__(self, data: DataPage, settings: SettingsPage) -> None:
        super().__init__()
        self._data, self._settings = data, settings
        self.checker, self._outdated = Background(self), threading.Event()
        self._preview: Preview | None = None
        self._faults: list[Fault] = []
        self.facts = {
            name: plain_label()
            for name in ("Data", "Model", "Time", "Disk", "Downloads", "Networks")
        }
        self.problems = Notices()
        self.command, self.recipe = _code(), _code()
        summary = QWidget()
        form = QFormLayout(summary)
        form.setContentsMargins(0, 0, 0, 0)
        form.setHorizontalSpacing(20)
        for name, label in self.facts.items():
            label.setMinimumWidth(1)
            form.addRow(plain_label(name, "muted", wrap=False), label)
        form.addRow(self.problems)
        copy = button("Copy", self._copy, "link")
        save = button("Save as…", self._ask_to_save, "link")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(scrolling(summary), 9)
        column.addLayout(row_of(plain_label("The same run in a terminal", "heading", False), copy))
        column.addWidget(self.command, 2)
        column.addLayout(row_of(plain_label("Its recipe file", "heading", False), save))
        column.addWidget(self.recipe, 3)

    @property
    def complete(self) -> bool:
        """Nobody need wait for the checks: the job makes them too, before any work."""
        return not self._faults and (self._preview is None or self._preview.cohort.usable)

    def enter(self) -> None:
        choices = self._settings.choices
        assert choices, "the pages before are complete"
        self.stop()
        self._outdated, self._preview, self._faults = threading.Event(), None, []
        self.command.setPlainText(choices.command)
        self.recipe.setPlainText(recipe_toml(choices.recipe))
        self._show_facts({"Time": "Estimating…"})
        self._show_problems()
        self._data.reader.run(  # on the thread that the surveyor belongs to
            partial(_preview, self._data.surveyor, choices, self._outdated),
            partial(self._show_preview, choices, self._outdated),
            partial(self._show_failure, self._outdated),
        )

    def stop(self) -> None:
        self._outdated.set()
        self.checker.forget()

    def _show_failure(self, outdated: threading.Event, error: BaseException) -> None:
        if not outdated.is_set():
            self._show_facts({"Time": f"No estimate: {error}"})

    def _show_preview(self, choices: Choices, outdated: threading.Event, preview: Preview) -> None:
        if outdated.is_set():
            return
        self._preview = preview
        self.recipe.setPlainText(recipe_toml(preview.recipe))
        self._show_facts(preview.facts | {"Networks": "Checking…"})
        self._show_problems()
        check = Check.of(choices.recipe, preview.cohort.entries, choices.method.base, False)
        self.checker.run(
            partial(_check_elsewhere, check, outdated),
            self._show_faults,
            lambda error: self.facts["Networks"].setText(f"Not checked: {error}"),
        )

    def _show_faults(self, faults: list[Fault]) -> None:
        self._faults = faults
        ready = "All can work, and their starting weights can be had."
        self.facts["Networks"].setText("Not all can start; see below." if faults else ready)
        self._show_problems()

    def _show_facts(self, facts: dict[str, str]) -> None:
        for name, label in self.facts.items():
            label.setText(facts.get(name, ""))

    def _show_problems(self) -> None:
        """Those that the method and settings bring. The data page has shown the others."""
        cards = [self._fault_card(fault) for fault in self._faults]
        if self._preview and self._data.survey:
            cohort, seen = self._preview.cohort, self._data.survey.cohort
            new = [problem for problem in cohort.problems if problem not in seen.problems]
            cards += map(self._problem_card, sorted(new, key=lambda problem: not problem.fatal))
            notes = [note for note in cohort.notes if note not in seen.notes]
            cards += [notice(_as_recipe_keys(note), "muted") for note in notes]
        self.problems.show_all(cards)
        self.changed.emit()

    def _problem_card(self, problem: Problem) -> QWidget:
        message = HIDDEN_DETAILS if self._data.identity_hidden else problem.message
        role = "error" if problem.fatal else "warning"
        return notice(message, role, _as_recipe_keys(problem.remedy))

    def _fault_card(self, fault: Fault) -> QWidget:
        if not fault.override:
            return notice(fault.message, "error", fault.advice)
        offer = f"Put {' and '.join(fault.stand_ins)} in its place."
        action = "Use the stand-in", partial(self._use_stand_in, fault.override)
        return notice(fault.message, "error", offer, action)

    def _use_stand_in(self, override: str) -> None:
        self._settings.add_stand_in(override)
        self.enter()

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.command.toPlainText())

    def _ask_to_save(self) -> None:
        ask_to_save(self, "Save the recipe", "recipe.toml", self._save)

    def _save(self, path: str) -> None:
        try:
            write_text(Path(path), self.recipe.toPlainText())
        except OSError as error:
            show_error(self, "Save the recipe", f"{path} cannot be written: {error.strerror}.")


def _preview(surveyor: Surveyor, choices: Choices, outdated: threading.Event) -> Preview:
    recipe = choices.recipe
    survey = surveyor.survey(choices.data, choices.labels, recipe.data, recipe.folds, outdated)
    return preview_run(survey, recipe, choices.method.base, choices.out)


def _check_elsewhere(check: Check, outdated: threading.Event) -> list[Fault]:
    """In a process of its own, since it imports torch."""
    with open_pool() as pool:
        found = dict(pool.run(find_faults, [check], _CHECK_SECONDS, outdated)).get(0, [])
    if isinstance(found, TaskFailure):
        raise RuntimeError(found.reason)
    return found


def _as_recipe_keys(text: str) -> str:
    """What a command line takes after --set, the settings page takes as a line."""
    return re.sub(r"--set '?([^'\s]*[^'\s.,;])'?", r"the advanced setting “\1”", text)


def _code() -> QPlainTextEdit:
    box = QPlainTextEdit(readOnly=True)
    box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    box.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    return box
