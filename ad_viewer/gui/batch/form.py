"""What to analyse, with which model, and where the results go."""

from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
)

from ad_viewer.analysis.batch.engine import DEFAULT_OUT
from ad_viewer.gui.batch.runner import BatchChoices
from ad_viewer.gui.state.settings import open_settings
from ad_viewer.gui.widgets.controls import plain_label
from ad_viewer.gui.widgets.path_field import PathField
from ad_viewer.runtime.files import BUNDLED_MODEL
from ad_viewer.runtime.pool import usable_cores
from trainer.cohort.tables import TABLE_SUFFIXES


class Form(QFrame):
    """Remembers its last run, so that an interrupted one resumes with one click."""

    def __init__(self, model: Path) -> None:
        super().__init__()
        self.setProperty("role", "card")
        tables = f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})"
        self.folder = PathField("Scans", "A folder: nested, BIDS or DICOM")
        self.out = PathField("Results", f"{DEFAULT_OUT}, inside the scans' folder")
        self.model = PathField("Model", "The bundled ensemble")
        self.labels = PathField("Labels", "Optional: a table of scan and label", tables)
        grid = QGridLayout(self)
        for place, field in enumerate((self.folder, self.out, self.model, self.labels)):
            row, column = divmod(2 * place, 4)
            grid.addWidget(plain_label(field.line.accessibleName(), wrap=False), row, column)
            grid.addWidget(field, row, column + 1)
        self.model.line.setText("" if model == BUNDLED_MODEL else str(model))
        self.heatmaps = QCheckBox("Save heatmaps (NIfTI)")
        self.reports = QCheckBox("Save reports (PDF)")
        self.jobs = QSpinBox(minimum=1, maximum=usable_cores())
        self.jobs.setToolTip("They share the processor's cores. Each needs about 1 GB of memory.")
        options = QHBoxLayout()
        options.setSpacing(12)
        for widget in (self.heatmaps, self.reports, plain_label("Scans at a time"), self.jobs):
            options.addWidget(widget)
        options.addStretch()
        grid.addLayout(options, 2, 1, 1, 3)

        settings = open_settings()
        for name, line in self._remembered().items():
            line.setText(str(settings.value(f"batch/{name}", "")))
        self.heatmaps.setChecked(bool(settings.value("batch/heatmaps", False, bool)))
        self.reports.setChecked(bool(settings.value("batch/reports", False, bool)))
        self.jobs.setValue(int(str(settings.value("batch/jobs", 1, int))))

    def choices(self) -> BatchChoices:
        """Raises ValueError, with what to put right."""
        folder = self.folder.path
        if not (folder and folder.is_dir()):
            raise ValueError("Choose the folder that holds the scans.")
        settings = open_settings()
        for name, field in self._remembered().items():
            settings.setValue(f"batch/{name}", field.text())
        settings.setValue("batch/heatmaps", self.heatmaps.isChecked())
        settings.setValue("batch/reports", self.reports.isChecked())
        settings.setValue("batch/jobs", self.jobs.value())
        boxes = {"heatmap": self.heatmaps, "report": self.reports}
        return BatchChoices(
            folder,
            self.model.path or BUNDLED_MODEL,
            self.out.path or folder / DEFAULT_OUT,
            frozenset(kind for kind, box in boxes.items() if box.isChecked()),
            self.labels.path,
            self.jobs.value(),
        )

    def _remembered(self) -> dict[str, QLineEdit]:
        return {"folder": self.folder.line, "out": self.out.line, "labels": self.labels.line}
