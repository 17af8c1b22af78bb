"""The third page: a name and a folder, with the recipe's other settings folded away."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import count
from pathlib import Path

from platformdirs import user_data_path
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.gui.training.data_page import DataPage
from ad_viewer.gui.training.job_queue import JobQueue
from ad_viewer.gui.training.parts import WizardPage
from ad_viewer.gui.training.study_options import StudyOptions
from ad_viewer.gui.widgets.controls import button, plain_label, show_text
from ad_viewer.gui.widgets.forms import row_of, scrolling
from ad_viewer.gui.widgets.path_field import PathField
from ad_viewer.models.library import folder_name
from ad_viewer.models.manifest import BundleError
from trainer.cohort.labelling import CohortOptions
from trainer.jobs.command import Choices, Method, override
from trainer.preview import may_write
from trainer.recipes.loading import RecipeError

SETTINGS = {
    "folds": ("Folds", "Subjects are split into this many parts, each tested in turn."),
    "repeats": ("Repeats", "Tests again on other splits; each takes as long as the first."),
    "training.head_epochs": ("Head epochs", "Passes that train only the final layer."),
    "training.tune_epochs": (
        "Tuning epochs",
        "Passes that also train deeper layers; 0 is fastest.",
    ),
    "training.head_rate": ("Head learning rate", "The size of each step for the final layer."),
    "training.tune_rate": ("Tuning learning rate", "The size of each step for the deeper layers."),
    "training.batch": ("Batch", "Examples in each step. Fewer need less memory."),
    "training.validation": ("Validation share", "Training subjects set aside to stop in time."),
    "training.class_weights": ("Weigh classes equally", "Small classes count as much as large."),
    "seed": ("Seed", "The same seed gives the same model."),
}
_SWITCHES = {"training.class_weights"}
_KEPT_FROM_A_RECIPE = {"filter", "task"}  # of its [data], unless the data page sets them


class SettingsPage(WizardPage):
    title = "Settings"
    intro = "Name your model. The other settings suit most cohorts as they are."

    def __init__(self, data: DataPage, method: Callable[[], Method], queue: JobQueue) -> None:
        super().__init__()
        self._data, self._method, self._queue = data, method, queue
        self._recipe_values: dict[str, str] = {}
        self._edits: dict[str, str] = {}
        self._stand_ins: dict[str, list[str]] = {}  # by the members whom they change
        self._members = ""
        self.choices: Choices | None = None
        self.study = StudyOptions()
        self.study.changed.connect(self._check)
        self.name = QLineEdit("My model", maxLength=80)
        self.out = PathField("Output folder", "")
        self.fault = plain_label(role="error")
        self.other = QPlainTextEdit(placeholderText="training.optimiser=rmsprop")
        self.other.setFixedHeight(64)
        self.other.setTabChangesFocus(True)
        self.fields: dict[str, QLineEdit | QCheckBox] = {}
        self._advanced = self._advanced_settings()
        self.unfold = button("", self._toggle, "link")
        self._toggle()
        for signal in (self.name.textChanged, self.out.line.textChanged, self.other.textChanged):
            signal.connect(self._check)

        form = QFormLayout()
        form.addRow("Model name", self.name)
        form.addRow("Output folder", self.out)
        form.addRow("", plain_label("For the model, its report and prepared slices.", "muted"))
        form.addRow("Study", self.study)
        content = QWidget()
        below = QVBoxLayout(content)
        below.setContentsMargins(0, 0, 0, 0)
        below.addLayout(form)
        below.addLayout(row_of(self.unfold))
        below.addWidget(self._advanced)
        below.addStretch()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(scrolling(content), 1)
        column.addWidget(self.fault)

    @property
    def complete(self) -> bool:
        return self.choices is not None

    def enter(self) -> None:
        try:
            recipe = self._method().load()
        except (RecipeError, BundleError):
            self._check()  # which says why
            return
        searched = {f"training.{key}" for key in recipe.search.candidates[0]}
        self._edits = {key: text for key, text in self._edits.items() if key not in searched}
        self._recipe_values = {
            key: str(reduce(getattr, key.split("."), recipe)).lower() for key in SETTINGS
        }
        self.study.follow(recipe)
        for key, text in self._values().items():
            with QSignalBlocker(field := self.fields[key]):
                field.setEnabled(key not in searched)
                if isinstance(field, QCheckBox):
                    field.setChecked(text == "true")
                else:
                    field.setText("searched" if key in searched else text)
        self._check()

    def add_stand_in(self, change: str) -> None:
        """It holds only while the members are as they are now."""
        self._stand_ins.setdefault(self._members, []).append(change)
        self._check()

    def _advanced_settings(self) -> QWidget:
        panel = QWidget()
        grid = QGridLayout(panel)
        grid.setColumnStretch(2, 1)
        for row, (key, (title, sentence)) in enumerate(SETTINGS.items()):
            field = self.fields[key] = QCheckBox() if key in _SWITCHES else QLineEdit()
            field.setAccessibleName(title)
            field.setFixedWidth(90)
            edited = field.toggled if isinstance(field, QCheckBox) else field.textChanged
            edited.connect(partial(self._edit, key))
            grid.addWidget(plain_label(title, wrap=False), row, 0)
            grid.addWidget(field, row, 1)
            grid.addWidget(plain_label(sentence, "muted"), row, 2)
        grid.addWidget(plain_label("Other recipe keys,\none a line", wrap=False), len(SETTINGS), 0)
        grid.addWidget(self.other, len(SETTINGS), 1, 1, 2)
        return panel

    def _toggle(self) -> None:
        shown = bool(self.unfold.text()) and self._advanced.isHidden()
        self._advanced.setVisible(shown)
        self.unfold.setText("Hide advanced settings" if shown else "Show advanced settings")

    def _edit(self, key: str, value: object) -> None:
        self._edits[key] = str(value).lower().replace(",", ".").strip()
        if not self._edits[key]:
            del self._edits[key]
        self._check()

    def _smallest_class(self) -> int:
        survey = self._data.survey
        return min(map(survey.subjects, survey.cohort.classes)) if survey else 0

    def _values(self) -> dict[str, str]:
        """The recipe's own, with no more folds than the cohort allows, under the user's edits."""
        folds = min(int(self._recipe_values.get("folds", 0)), self._smallest_class())
        return self._recipe_values | {"folds": str(folds)} | self._edits

    def _is_free(self, folder: Path) -> bool:
        taken = any(Path(job.out) == folder for job in self._queue.jobs)
        return not taken and not (folder.exists() and (folder.is_file() or any(folder.iterdir())))

    def _default_out(self) -> Path:
        runs, stem = (
            user_data_path("ad-viewer", appauthor=False) / "runs",
            folder_name(self.name.text()),
        )
        return next(filter(self._is_free, (runs / f"{stem}-{number}" for number in count(1))))

    def _check(self) -> None:
        self.choices = None
        try:
            self.choices = self._gather()
            show_text(self.fault, "")
        except (RecipeError, BundleError, OSError) as error:
            show_text(self.fault, str(error))
        self.changed.emit()

    def _gather(self) -> Choices:
        survey, name = self._data.survey, self.name.text().strip()
        if not (survey and name):
            raise RecipeError("Give the model a name.")
        self.out.line.setPlaceholderText(str(self._default_out()))
        out = self.out.path or self._default_out()
        if not self._is_free(out):
            raise RecipeError(f"{out} is already in use. Choose a new or empty folder.")
        if not may_write(out):
            raise RecipeError(f"You may not write to {out}. Choose another folder.")
        method = self._method()
        overrides = [
            f"name={name}",
            *_data_overrides(survey.options, method.load().data),
            *self.study.overrides,
            *(["ordered=true"] if self._data.normal_class else []),
            *(f"{k}={v}" for k, v in self._values().items() if v != self._recipe_values.get(k, v)),
            *filter(None, map(str.strip, self.other.toPlainText().splitlines())),
        ]
        self._members = repr(method.load(*overrides).members)
        overrides += self._stand_ins.get(self._members, [])
        choices = Choices(name, survey.data, survey.labels, method, tuple(overrides), out)
        if choices.recipe.folds > (smallest := self._smallest_class()):
            raise RecipeError(f"The smallest class has {smallest} subjects: use no more folds.")
        return choices


def _data_overrides(shown: CohortOptions, recipe: CohortOptions) -> list[str]:
    """Columns and classes are as the data page showed them, whatever a saved recipe says."""
    chosen, saved = (part.model_dump(exclude_defaults=True) for part in (shown, recipe))
    if saved.keys() <= _KEPT_FROM_A_RECIPE:
        return [override(f"data.{key}", value) for key, value in chosen.items()]
    kept = {key: value for key, value in saved.items() if key in _KEPT_FROM_A_RECIPE}
    return [override("data", kept | chosen)]
