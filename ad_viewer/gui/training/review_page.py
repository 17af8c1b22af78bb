"""The last page: what the run will cost, and the command and recipe that it is."""

import shutil
from functools import partial
from pathlib import Path

from PySide6.QtGui import QFontDatabase, QGuiApplication, QTextOption
from PySide6.QtWidgets import QFormLayout, QPlainTextEdit, QVBoxLayout

from ad_viewer.gui.training.data_page import DataPage
from ad_viewer.gui.training.parts import WizardPage, ask_to_save, row_of
from ad_viewer.gui.training.settings_page import SettingsPage
from ad_viewer.gui.widgets.controls import button, plain_label, set_role, show_error, show_text
from ad_viewer.runtime.files import write_text
from trainer.cohort.problems import counted
from trainer.cohort.survey import Survey
from trainer.data.dataset import slicing_for
from trainer.jobs.command import Choices
from trainer.jobs.status import duration
from trainer.recipes.cost import Cost, estimate
from trainer.recipes.loading import recipe_toml

_FEW_SUBJECTS = 20  # in a class


class ReviewPage(WizardPage):
    title = "Review"
    intro = "Training runs in the background, so you can go on using the viewer."

    def __init__(self, data: DataPage, settings: SettingsPage) -> None:
        super().__init__()
        self._data, self._settings = data, settings
        self.facts = {
            name: plain_label() for name in ("Data", "Model", "Time", "Disk", "Downloads")
        }
        self.caution = plain_label(role="warning")
        self.command, self.recipe = _code(), _code()
        form = QFormLayout()
        form.setHorizontalSpacing(20)
        for name, label in self.facts.items():
            label.setMinimumWidth(1)
            form.addRow(plain_label(name, "muted", wrap=False), label)
        copy = button("Copy", self._copy, "link")
        save = button("Save as…", self._ask_to_save, "link")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(form)
        column.addWidget(self.caution)
        column.addLayout(row_of(plain_label("The same run in a terminal", "heading", False), copy))
        column.addWidget(self.command, 1)
        column.addLayout(row_of(plain_label("Its recipe file", "heading", False), save))
        column.addWidget(self.recipe, 2)

    def enter(self) -> None:
        survey, choices = self._data.survey, self._settings.choices
        assert survey and choices, "the pages before are complete"
        recipe, sizes = choices.recipe, {c: survey.subjects(c) for c in survey.cohort.classes}
        by_class = ", ".join(f"{name} {size}" for name, size in sizes.items())
        scans = counted(len(survey.cohort.entries), "scan")
        self.facts["Data"].setText(f"{scans}. Subjects by class: {by_class}.")
        how = "fine-tuning" if choices.method.base else "training"
        members = ", ".join(member.name for member in recipe.members)
        self.facts["Model"].setText(
            f"“{choices.name}”, by {how} {members}; fusion: {recipe.fusion.default}; "
            f"tested in {recipe.folds} folds by subject."
        )
        few = f"With fewer than {_FEW_SUBJECTS} subjects in a class, expect an uncertain result."
        show_text(self.caution, few if min(sizes.values()) < _FEW_SUBJECTS else "")
        self.command.setPlainText(choices.command)
        self.recipe.setPlainText(recipe_toml(recipe))
        self._show_costs("Estimating…", "", "")
        self._data.reader.run(
            partial(_estimate, survey, choices),
            lambda found: self._show_estimate(*found),
            lambda error: self._show_costs(f"No estimate: {error}", "", ""),
        )

    def _show_estimate(self, cost: Cost, free: int) -> None:
        names = ", ".join(name.split(".")[0] for name in cost.downloads)
        fetch = f"About {_size(sum(cost.downloads.values()))} from huggingface.co, once: {names}."
        self._show_costs(
            f"{duration(cost.seconds).capitalize()} on two processor cores; it may be half or "
            "twice that, and much less with a graphics card.",
            f"About {_size(cost.disk_bytes)}, of {_size(free)} free."
            + (" Free some space, or choose another output folder." * (cost.disk_bytes > free)),
            f"{fetch if cost.downloads else 'None.'} Your scans never leave this computer.",
        )
        set_role(self.facts["Disk"], "error" if cost.disk_bytes > free else "")

    def _show_costs(self, *texts: str) -> None:
        for name, text in zip(("Time", "Disk", "Downloads"), texts, strict=True):
            self.facts[name].setText(text)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.command.toPlainText())

    def _ask_to_save(self) -> None:
        ask_to_save(self, "Save the recipe", "recipe.toml", self._save)

    def _save(self, path: str) -> None:
        try:
            write_text(Path(path), self.recipe.toPlainText())
        except OSError as error:
            show_error(self, "Save the recipe", f"{path} cannot be written: {error.strerror}.")


def _estimate(survey: Survey, choices: Choices) -> tuple[Cost, int]:
    """The run's cost, and the bytes that are free for it."""
    entries, recipe = survey.cohort.entries, choices.recipe
    recipe = recipe.model_copy(update={"slicing": slicing_for(recipe.slicing, entries)})
    subjects = sum(map(survey.subjects, survey.cohort.classes))
    free = shutil.disk_usage(next(filter(Path.is_dir, choices.out.parents))).free
    return estimate(recipe, len(entries), subjects, choices.method.base), free


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(round(size / 1e7), 1) * 10} MB"


def _code() -> QPlainTextEdit:
    box = QPlainTextEdit(readOnly=True)
    box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    box.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    return box
