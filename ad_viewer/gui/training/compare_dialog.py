"""Tests two runs against each other: those of the library's models, or any other folders."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QGridLayout, QVBoxLayout, QWidget

from ad_viewer.gui.state.background import Background
from ad_viewer.gui.widgets.controls import button, plain_label, plain_tooltip, set_role, show_text
from ad_viewer.gui.widgets.table import TextTable
from ad_viewer.models import library
from trainer.jobs.record import load_jobs
from trainer.study.paired import TABLE_HEADINGS, Comparison, compare, method, table_rows

_NO_RUN = (
    "“{name}” has no training folder on this computer, and a model alone names no subjects. "
    "Choose its run with Folder…, or the results of a batch that scored the cohort with labels."
)


class CompareDialog(QDialog):
    def __init__(self, parent: QWidget, chores: Background) -> None:
        super().__init__(parent)
        self.setWindowTitle("Compare two runs")
        self.resize(780, 360)
        self._chores = chores
        self._asked: object = None
        self.choosers = QComboBox(), QComboBox()
        self.folder_buttons = [button("Folder…", partial(self._ask, c)) for c in self.choosers]
        self.verdict, self.notes = plain_label(), plain_label(role="muted")
        self.table = TextTable(TABLE_HEADINGS)
        self.table.setSelectionMode(TextTable.SelectionMode.NoSelection)
        self.table.setFixedHeight(4 * self.table.verticalHeader().defaultSectionSize() + 8)
        grid = QGridLayout()
        grid.setColumnStretch(1, 1)
        for row, (title, chooser) in enumerate(
            zip(("First", "Second"), self.choosers, strict=True)
        ):
            chooser.setAccessibleName(f"{title} run")
            chooser.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            chooser.activated.connect(self._compare)
            grid.addWidget(plain_label(title, wrap=False), row, 0)
            grid.addWidget(chooser, row, 1)
            grid.addWidget(self.folder_buttons[row], row, 2)
        column = QVBoxLayout(self)
        column.setSpacing(12)
        column.addLayout(grid)
        for widget in (self.verdict, self.table, self.notes):
            column.addWidget(widget)
        column.addStretch()
        column.addWidget(button("Close", self.close), alignment=Qt.AlignmentFlag.AlignRight)

    def offer(self, models: list[library.Model], chosen: library.Model) -> None:
        """`chosen` comes first, and another model that has a run second."""
        outs = [Path(job.out) for job in load_jobs()]
        usable = [(model, model.manifest) for model in models if model.manifest]
        runs = [library.run_of(model, outs) for model, _ in usable]
        for chooser in self.choosers:
            chooser.clear()
            for (_, manifest), run in zip(usable, runs, strict=True):
                where = run.name if run else "no run found"
                chooser.addItem(f"{manifest.name} ({where})", run or manifest.name)
        first = next((i for i, (model, _) in enumerate(usable) if model.path == chosen.path), 0)
        self.choosers[0].setCurrentIndex(first)
        others = (i for i, run in enumerate(runs) if run and i != first)
        self.choosers[1].setCurrentIndex(next(others, -1))
        self._compare()

    def choose_folder(self, chooser: QComboBox, folder: str) -> None:
        chooser.addItem(folder, Path(folder))
        chooser.setCurrentIndex(chooser.count() - 1)
        self._compare()

    def _ask(self, chooser: QComboBox) -> None:
        dialog = QFileDialog(self, "Choose a run's folder")
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(partial(self.choose_folder, chooser))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _compare(self) -> None:
        """A choice is a run's folder, or the name of a model without one."""
        first, second = self._asked = asked = tuple(c.currentData() for c in self.choosers)
        for chooser, choice in zip(self.choosers, asked, strict=True):
            chooser.setToolTip(plain_tooltip(str(choice)) if isinstance(choice, Path) else "")
        if lost := [choice for choice in asked if isinstance(choice, str)]:
            self._say(_NO_RUN.format(name=lost[0]), "warning")
        elif None in asked or first == second:
            self._say("Choose two different runs.", "muted")
        else:
            self._say("Comparing…", "muted")
            answer = partial(self._answer, asked)
            self._chores.run(partial(compare, first, second), answer, answer)

    def _answer(self, asked: object, found: Comparison | BaseException) -> None:
        if asked is not self._asked:  # the choice has changed since
            return
        if isinstance(found, BaseException):
            self._say(str(found), "error")
            return
        confounded = any(run["confounded_by"] for run in found["runs"])
        self._say(found["verdict"], "warning" if confounded else "strong")
        self.table.set_rows(table_rows(found))
        self.table.show()
        show_text(self.notes, "\n".join([*found["notes"], method(found)]))

    def _say(self, text: str, role: str) -> None:
        self.verdict.setText(text)
        set_role(self.verdict, role)
        self.table.hide()
        show_text(self.notes, "")
