"""The first page: the scans, their labels, and every problem with its remedy."""

from functools import partial
from pathlib import Path

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QFormLayout, QGridLayout, QLabel, QVBoxLayout

from ad_viewer.gui.mapping.page import MappingPage, Search
from ad_viewer.gui.training.parts import WizardPage
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import fill_combo, plain_label, plain_tooltip
from ad_viewer.gui.widgets.forms import Chooser, empty, notice, row_of
from ad_viewer.gui.widgets.path_field import PathField
from ad_viewer.runtime.words import counted
from trainer.cohort.classes import MAX_CLASSES, is_normal
from trainer.cohort.labelling import CohortOptions
from trainer.cohort.survey import THUMBNAIL_SIDE, Survey, Surveyor
from trainer.cohort.tables import TABLE_SUFFIXES

LEAST_FOLDS = 3  # the settings page lowers the folds as far as this to suit a small class
_THUMBNAILS = 4
_LAYOUTS = {
    "Scans and a label table": "A CSV, TSV or xlsx file with a row for each scan, visit or "
    "subject, and its class. ADNI's and OASIS's own tables work as they are.",
    "One folder a class": "Such as CN, MCI and AD, each holding its scans. No table is needed.",
    "A BIDS folder": "Its participants.tsv and sessions files give the classes of its T1w scans.",
}


class DataPage(WizardPage):
    title = "Data"
    intro = "Choose a folder of T1 scans, and say which class each is in. Nothing in it is changed."

    def __init__(self) -> None:
        super().__init__()
        self.folder = PathField("Scans", "A folder of volumes, DICOM series or pictures")
        self.labels = PathField(
            "Label table",
            "Not needed with labels.csv or participants.tsv in the folder, or one folder a class",
            f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})",
        )
        self.mapping = MappingPage(self.folder, self.labels, self._search, "Training")
        self.reader, self.normal = self.mapping.reader, Chooser("Normal class")
        self.mapping.changed.connect(self._follow)
        self.normal.textActivated.connect(self._choose_normal)
        self._lay_out()

    def hide_identity(self, hidden: bool) -> None:
        for field in (self.folder, self.labels):
            field.conceal(hidden)
        self.mapping.hide_identity(hidden)

    def _lay_out(self) -> None:
        form = QFormLayout()
        form.addRow("Scans", self.folder)
        form.addRow("Label table", self.labels)
        self._gallery = QGridLayout()
        self._gallery.setSpacing(6)
        self._gallery.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft)
        classes = self.mapping.classes_layout
        classes.addLayout(row_of(plain_label("Normal class", "muted", wrap=False), self.normal))
        classes.addLayout(self._gallery, 1)
        self.mapping.problems.show_all([notice(name, "", text) for name, text in _LAYOUTS.items()])
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(form)
        column.addWidget(self.mapping, 1)

    @property
    def survey(self) -> Survey | None:
        return self.mapping.survey

    @property
    def surveyor(self) -> Surveyor:
        return self.mapping.surveyor

    @property
    def identity_hidden(self) -> bool:
        return self.mapping.hidden

    @property
    def complete(self) -> bool:
        return self.survey is not None and self.survey.cohort.usable

    @property
    def normal_class(self) -> str:
        """The class that the user marked as the normal one, if any."""
        first = self.survey.cohort.classes[:1] if self.survey else ()
        return self.mapping.normal_class if self.mapping.normal_class in first else ""

    def stop(self) -> None:
        self.mapping.stop()

    def _search(self, data: Path, labels: Path | None, options: CohortOptions) -> Search:
        return partial(self.surveyor.survey, data, labels, options, LEAST_FOLDS)

    def _choose_normal(self, name: str) -> None:
        self.mapping.normal_class = name
        self.mapping.look_soon()

    def _follow(self) -> None:
        if self.survey:
            self._show_classes(self.survey)
        self.changed.emit()

    def _show_classes(self, survey: Survey) -> None:
        classes = survey.cohort.classes
        titles = {name: name for name in classes}
        if not (classes and (self.normal_class or is_normal(classes[0]))):
            titles = {"": "None"} | titles
        fill_combo(self.normal, titles, next(iter(titles)))
        empty(self._gallery)
        for row, name in enumerate(classes[:MAX_CLASSES]):
            entries = [entry for entry in survey.cohort.entries if entry.label == name]
            counts = f"{counted(survey.subjects(name), 'subject')}\n{counted(len(entries), 'scan')}"
            self._gallery.addWidget(plain_label(f"Class {name}\n{counts}", wrap=False), row, 0)
            spread = entries[:: max(len(entries) // _THUMBNAILS, 1)][:_THUMBNAILS]
            for place, entry in enumerate(spread, start=1):
                tile = plain_label(role="small")
                tile.setAlignment(Qt.AlignmentFlag.AlignCenter)
                tile.setFixedSize(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
                tile.setStyleSheet(f"QLabel {{ background: {theme.CANVAS} }}")
                tile.setToolTip("" if self.mapping.hidden else plain_tooltip(entry.name))
                self._gallery.addWidget(tile, row, place)
                read = partial(self.surveyor.thumbnail, entry.source)
                self.reader.run(
                    read, partial(_show_thumbnail, tile), partial(_show_thumbnail, tile)
                )


def _show_thumbnail(tile: QLabel, picture: object) -> None:
    if not isinstance(picture, Image.Image):
        tile.setText("Cannot be read")
        return
    pixels, grey = picture.tobytes(), QImage.Format.Format_Grayscale8
    pixmap = QPixmap.fromImage(QImage(pixels, *picture.size, picture.width, grey).copy())
    pixmap.setDevicePixelRatio(2)
    tile.setPixmap(pixmap)
