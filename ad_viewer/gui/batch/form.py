"""What to analyse, with which model, and where the results go."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
)

from ad_viewer.analysis.batch import DEFAULT_OUT
from ad_viewer.analysis.pool import usable_cores
from ad_viewer.files import BUNDLED_MODEL
from ad_viewer.gui.batch.runner import Choices
from ad_viewer.gui.settings import open_settings
from ad_viewer.gui.widgets import button, plain_label
from trainer.tables import TABLE_SUFFIXES


class Form(QFrame):
    """Remembers its last run, so that an interrupted one resumes with one click."""

    def __init__(self, model: Path) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._grid = QGridLayout(self)
        self.folder = self._path("Scans", "A folder: nested, BIDS or DICOM", 0, 0, self._ask_folder)
        self.out = self._path(
            "Results", f"{DEFAULT_OUT}, inside the scans' folder", 0, 3, self._ask_folder
        )
        self.model = self._path("Model", "The bundled ensemble", 1, 0, self._ask_folder)
        self.labels = self._path(
            "Labels", "Optional: a table of scan and label", 1, 3, self._ask_table
        )
        self.model.setText("" if model == BUNDLED_MODEL else str(model))
        self.heatmaps = QCheckBox("Save heatmaps (NIfTI)")
        self.reports = QCheckBox("Save reports (PDF)")
        self.jobs = QSpinBox(minimum=1, maximum=usable_cores())
        self.jobs.setToolTip("They share the processor's cores. Each needs about 1 GB of memory.")
        options = QHBoxLayout()
        options.setSpacing(12)
        for widget in (self.heatmaps, self.reports, plain_label("Scans at a time"), self.jobs):
            options.addWidget(widget)
        options.addStretch()
        self._grid.addLayout(options, 2, 1, 1, 5)

        settings = open_settings()
        for name, field in self._remembered().items():
            field.setText(str(settings.value(f"batch/{name}", "")))
        self.heatmaps.setChecked(bool(settings.value("batch/heatmaps", False, bool)))
        self.reports.setChecked(bool(settings.value("batch/reports", False, bool)))
        self.jobs.setValue(int(str(settings.value("batch/jobs", 1, int))))

    def choices(self) -> Choices:
        """Raises ValueError, with what to put right."""
        folder = _path_in(self.folder)
        if not (folder and folder.is_dir()):
            raise ValueError("Choose the folder that holds the scans.")
        settings = open_settings()
        for name, field in self._remembered().items():
            settings.setValue(f"batch/{name}", field.text())
        settings.setValue("batch/heatmaps", self.heatmaps.isChecked())
        settings.setValue("batch/reports", self.reports.isChecked())
        settings.setValue("batch/jobs", self.jobs.value())
        boxes = {"heatmap": self.heatmaps, "report": self.reports}
        return Choices(
            folder,
            _path_in(self.model) or BUNDLED_MODEL,
            _path_in(self.out) or folder / DEFAULT_OUT,
            frozenset(kind for kind, box in boxes.items() if box.isChecked()),
            _path_in(self.labels),
            self.jobs.value(),
        )

    def _remembered(self) -> dict[str, QLineEdit]:
        return {"folder": self.folder, "out": self.out, "labels": self.labels}

    def _path(
        self, title: str, hint: str, row: int, column: int, ask: Callable[[str, str], str]
    ) -> QLineEdit:
        field = QLineEdit(placeholderText=hint, clearButtonEnabled=True)
        field.setAccessibleName(title)
        browse = button("Browse…", lambda: field.setText(ask(title, field.text()) or field.text()))
        for offset, widget in enumerate((plain_label(title, wrap=False), field, browse)):
            self._grid.addWidget(widget, row, column + offset)
        return field

    def _ask_folder(self, title: str, start: str) -> str:
        return QFileDialog.getExistingDirectory(self, title, start or self.folder.text())

    def _ask_table(self, title: str, start: str) -> str:
        kinds = f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})"
        return QFileDialog.getOpenFileName(self, title, start or self.folder.text(), kinds)[0]


def _path_in(field: QLineEdit) -> Path | None:
    text = field.text().strip().strip('"')  # as Windows copies a path
    return Path(text).expanduser().absolute() if text else None
