"""What to analyse, with which model, and where the results go."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
)

from ad_viewer.analysis.batch.job import DEFAULT_OUT, Order
from ad_viewer.analysis.batch.outputs import ON_REQUEST
from ad_viewer.gui.mapping.page import MappingPage, Search
from ad_viewer.gui.state.settings import open_settings
from ad_viewer.gui.widgets.controls import plain_label
from ad_viewer.gui.widgets.path_field import PathField
from ad_viewer.runtime.files import BUNDLED_MODEL
from ad_viewer.runtime.pool import usable_cores
from trainer.cohort.labelling import CohortOptions
from trainer.cohort.tables import TABLE_SUFFIXES
from trainer.evaluate.batch_labels import LabelTable, survey_for_model
from trainer.jobs.command import override

_MAPPING = "batch/labels/mapping"  # below the table's path, so that it is forgotten with it


class Form(QFrame):
    """Remembers its last run, so that an interrupted one resumes with one click."""

    def __init__(self, model: Path) -> None:
        super().__init__()
        self.setProperty("role", "card")
        tables = f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})"
        self.folder = PathField("Scans", "A folder: nested, BIDS or DICOM")
        self.out = PathField("Results", f"{DEFAULT_OUT}, inside the scans' folder")
        self.model = PathField("Model", "The bundled ensemble")
        self.labels = PathField("Labels", "Optional: a row for each scan or visit", tables)
        grid = QGridLayout(self)
        for place, field in enumerate((self.folder, self.out, self.model, self.labels)):
            row, column = divmod(2 * place, 4)
            grid.addWidget(plain_label(field.line.accessibleName(), wrap=False), row, column)
            grid.addWidget(field, row, column + 1)
        self.mapping = MappingPage(self.folder, self.labels, self._search, "The analysis")
        self.mapping.classes_layout.addStretch()
        self.model.line.textChanged.connect(self.mapping.look_soon)
        self.model.line.setText("" if model == BUNDLED_MODEL else str(model))
        self.outputs = {kind: QCheckBox(output.title) for kind, output in ON_REQUEST.items()}
        self.identity = QCheckBox("Name the patients")  # never remembered: each run must ask
        self.identity.setToolTip("Adds the name, ID and birth date to the table and its exports.")
        self.jobs = QSpinBox(minimum=1, maximum=usable_cores())
        self.jobs.setToolTip("They share the processor's cores. Each needs about 1.3 GB.")
        options = QHBoxLayout()
        options.setSpacing(12)
        for box in (*self.outputs.values(), self.identity):
            options.addWidget(box)
        options.addStretch()
        options.addWidget(plain_label("Scans at a time", wrap=False))
        options.addWidget(self.jobs)
        grid.addLayout(options, 2, 1, 1, 3)

        settings = open_settings()
        for name, line in self._remembered().items():
            line.setText(str(settings.value(f"batch/{name}", "")))
        self.mapping.restore(str(settings.value(_MAPPING, "")))
        for kind, box in self.outputs.items():
            box.setChecked(bool(settings.value(f"batch/{ON_REQUEST[kind].folder}", False, bool)))
        self.jobs.setValue(int(str(settings.value("batch/jobs", 1, int))))

    def order(self) -> Order:
        """Raises ValueError, with what to put right."""
        folder = self.folder.path
        if not (folder and folder.is_dir()):
            raise ValueError("Choose the folder that holds the scans.")
        settings = open_settings()
        for name, field in self._remembered().items():
            settings.setValue(f"batch/{name}", field.text())
        for kind, box in self.outputs.items():
            settings.setValue(f"batch/{ON_REQUEST[kind].folder}", box.isChecked())
        settings.setValue("batch/jobs", self.jobs.value())
        settings.setValue(_MAPPING, self.mapping.saved())
        data = self.mapping.options().model_dump(exclude_defaults=True)
        overrides = [override(f"data.{key}", value) for key, value in data.items()]
        return Order(
            [folder],
            self.model.path or BUNDLED_MODEL,
            self.out.path or folder / DEFAULT_OUT,
            frozenset(kind for kind, box in self.outputs.items() if box.isChecked()),
            labels=LabelTable(self.labels.path, overrides, brief=True)
            if self.labels.path
            else None,
            jobs=self.jobs.value(),
            identity=self.identity.isChecked(),
        )

    def hide_identity(self, hidden: bool) -> None:
        for field in (self.folder, self.out, self.labels):
            field.conceal(hidden)
        self.mapping.hide_identity(hidden)

    def forget(self) -> None:
        for line in self._remembered().values():
            line.setText("")  # unlike `clear`, it leaves nothing to undo

    def _search(self, data: Path, labels: Path | None, options: CohortOptions) -> Search:
        model = self.model.path or BUNDLED_MODEL
        return partial(survey_for_model, self.mapping.surveyor, model, data, labels, options)

    def _remembered(self) -> dict[str, QLineEdit]:
        return {"folder": self.folder.line, "out": self.out.line, "labels": self.labels.line}
