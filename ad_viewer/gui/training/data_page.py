"""The first page: the scans, their labels, and every problem with its remedy."""

import threading
from functools import partial

from PIL import Image
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import (
    QFormLayout,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.gui.state.background import Background
from ad_viewer.gui.state.captions import HIDDEN_DETAILS
from ad_viewer.gui.training.mapping import LEAVE_OUT, Columns, Values
from ad_viewer.gui.training.parts import (
    Chooser,
    Notices,
    WizardPage,
    empty,
    notice,
    row_of,
    scrolling,
)
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import button, fill_combo, plain_label, plain_tooltip, set_role
from ad_viewer.gui.widgets.path_field import PathField
from trainer.cohort.classes import MAX_CLASSES, is_normal, order_classes
from trainer.cohort.labelling import CohortOptions
from trainer.cohort.problems import Problem, counted, without_options
from trainer.cohort.survey import THUMBNAIL_SIDE, Survey, Surveyor
from trainer.cohort.tables import TABLE_SUFFIXES

LEAST_FOLDS = 3  # the settings page lowers the folds as far as this to suit a small class
_THUMBNAILS = 4
_TYPING_MS = 300
_LAYOUTS = {
    "Scans and a label table": "A CSV, TSV or xlsx file with a row for each scan or subject, and "
    "its class. ADNI's and OASIS's own tables work as they are.",
    "One folder a class": "Such as CN, MCI and AD, each holding its scans. No table is needed.",
    "A BIDS folder": "Its participants.tsv gives the classes, and its T1w scans are used.",
}


class DataPage(WizardPage):
    title = "Data"
    intro = "Choose a folder of T1 scans, and say which class each is in. Nothing in it is changed."

    def __init__(self) -> None:
        super().__init__()
        self.survey: Survey | None = None
        self.reader = Background(self)
        self.surveyor, self._outdated = Surveyor(), threading.Event()
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._pause.timeout.connect(self._look)

        self.folder = PathField("Scans", "A folder of volumes, DICOM series or pictures")
        self.labels = PathField(
            "Label table",
            "Not needed with labels.csv or participants.tsv in the folder, or one folder a class",
            f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})",
        )
        self.columns, self.values, self.normal = Columns(), Values(), Chooser("Normal class")
        self.summary, self.problems = plain_label(wrap=False), Notices()
        self._normal_class = ""
        self._hidden = False
        for field in (self.folder, self.labels):
            field.line.textChanged.connect(self._start_afresh)
            field.line.editingFinished.connect(partial(self._finish_typing, field))
        self.columns.changed.connect(self._look_soon)
        self.values.changed.connect(self._look_soon)
        self.normal.textActivated.connect(self._choose_normal)
        self._lay_out()

    def hide_identity(self, hidden: bool) -> None:
        self._hidden = hidden
        for field in (self.folder, self.labels):
            field.conceal(hidden)
        if self.survey:
            self._show(self.survey)

    def _lay_out(self) -> None:
        form = QFormLayout()
        form.addRow("Scans", self.folder)
        form.addRow("Label table", self.labels)
        mapping = QVBoxLayout()
        mapping.addWidget(self.values)
        mapping.addLayout(row_of(plain_label("Normal class", "muted", wrap=False), self.normal))
        self._gallery = QGridLayout()
        self._gallery.setSpacing(6)
        self._gallery.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._classes = QWidget()
        classes = QHBoxLayout(self._classes)
        classes.setContentsMargins(0, 0, 0, 0)
        classes.setSpacing(16)
        classes.addLayout(mapping, 1)
        classes.addLayout(self._gallery)
        found = QWidget()
        below = QVBoxLayout(found)
        below.setContentsMargins(0, 0, 0, 0)
        below.setSpacing(12)
        below.addWidget(self.columns)
        below.addWidget(self._classes)
        below.addStretch()
        self._found = scrolling(found)
        self.problems.show_all([notice(title, "", text) for title, text in _LAYOUTS.items()])
        self._again = button("Check again", self._check_again, "link")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(form)
        column.addLayout(row_of(self.summary, self._again))
        column.addWidget(self._found, 5)
        column.addWidget(scrolling(self.problems), 2)
        for widget in (self._found, self._again):
            widget.hide()

    @property
    def complete(self) -> bool:
        return self.survey is not None and self.survey.cohort.usable

    @property
    def normal_class(self) -> str:
        """The class that the user marked as the normal one, if any."""
        first = self.survey.cohort.classes[:1] if self.survey else ()
        return self._normal_class if self._normal_class in first else ""

    def stop(self) -> None:
        self._pause.stop()
        self._outdated.set()
        self.reader.forget()

    def _start_afresh(self) -> None:
        self.columns.reset()
        self.values.renamed.clear()
        self._normal_class = ""
        self._look_soon()

    def _finish_typing(self, field: PathField) -> None:
        if field.line.isModified():
            field.line.setModified(False)
            self._look_soon()

    def _check_again(self) -> None:
        self.surveyor = Surveyor()
        self._look_soon()

    def _choose_normal(self, name: str) -> None:
        self._normal_class = name
        self._look_soon()

    def _look_soon(self) -> None:
        self.stop()
        self.survey = None
        if self.folder.line.isModified() or self.labels.line.isModified():
            self._say("Press Enter when the path is complete.", "muted")  # it may be just "/"
        else:
            self._say("Looking through the folder…" if self.folder.path else "", "muted")
            self._pause.start()
        self.changed.emit()

    def _look(self) -> None:
        if (data := self.folder.path) is None:
            return
        self._outdated = threading.Event()
        arguments = data, self.labels.path, self._options(), LEAST_FOLDS, self._outdated
        self.reader.run(
            partial(self.surveyor.survey, *arguments),
            self._show,
            lambda error: self._say(f"The folder cannot be searched: {error}", "error"),
        )

    def _options(self) -> CohortOptions:
        kept = order_classes(self.values.kept_classes())
        left_out = any(self.values.renamed.get(v) == LEAVE_OUT for v in self.values.choosers)
        classes: list[str] = []
        if left_out or self._normal_class in kept:
            classes = sorted(kept, key=lambda name: name != self._normal_class)
        chosen = {"label_map": self.values.options(), "classes": classes}
        return CohortOptions.model_validate(self.columns.options() | chosen)

    def _say(self, text: str, role: str) -> None:
        self.summary.setText(text)
        set_role(self.summary, role)

    def _show(self, survey: Survey) -> None:
        cohort = survey.cohort
        self.columns.show_cohort(cohort)
        self.values.show_cohort(cohort)
        if self._options() != survey.options:  # they were meant for another column's values
            self._look()
            return
        self.survey = survey
        self._again.show()
        self._classes.setVisible(bool(cohort.values))
        self._found.setVisible(bool(cohort.values or cohort.columns))
        self._show_classes(survey)
        problems = sorted(cohort.problems, key=lambda problem: not problem.fatal)
        notes = [notice(without_options(note), "muted") for note in cohort.notes]
        self.problems.show_all([*map(self._problem_card, problems), *notes])
        people = counted(len({e.subject or e.source for e in cohort.entries}), "subject")
        text = (
            f"{counted(len(cohort.entries), 'picture' if survey.pictures else 'scan')} of {people}"
        )
        text += f", labelled by {cohort.table.name}." if cohort.table else ", labelled by folder."
        if not cohort.usable:
            self._say("Training cannot start until what is marked in red is put right.", "error")
        elif problems:
            self._say(
                f"{text} You can go on despite {counted(len(problems), 'warning')}.", "warning"
            )
        else:
            self._say(text, "good")
        self.changed.emit()

    def _problem_card(self, problem: Problem) -> QWidget:
        action = None
        if problem.merge:
            action = f"Merge into {problem.merge[1]}", partial(self.values.merge, *problem.merge)
        role = "error" if problem.fatal else "warning"
        message = HIDDEN_DETAILS if self._hidden else problem.message  # it names scans
        return notice(message, role, without_options(problem.remedy), action)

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
                tile.setToolTip("" if self._hidden else plain_tooltip(entry.name))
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
