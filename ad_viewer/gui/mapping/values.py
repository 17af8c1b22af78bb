"""The table that says which class each label value becomes."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from ad_viewer.gui.widgets.forms import Chooser
from ad_viewer.gui.widgets.table import TextTable
from trainer.cohort.classes import map_values, value_key
from trainer.cohort.labelling import Cohort
from trainer.cohort.tables import tidy

LEAVE_OUT = "(leave out)"
_MOST_VALUES = 30  # more than that is a wrong column, not a list of diagnoses


class Values(TextTable):
    """Two values given the same class are merged."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__(("Label", "Scans", "Becomes the class"), stretch=2)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 14)
        self.renamed: dict[str, str] = {}
        self.listed: list[str] = []
        self.codes: list[str] = []  # for a missing value: left out unless they are given a class
        self.choosers: dict[str, QComboBox] = {}

    @property
    def leaves_out(self) -> bool:
        return any(self.renamed.get(value) == LEAVE_OUT for value in self.listed)

    def options(self) -> dict[str, str]:
        return {value: name for value, name in self.renamed.items() if name != LEAVE_OUT}

    def kept_classes(self) -> set[str]:
        class_of = map_values(self.listed, self.options(), ())
        return {name for value, name in class_of.items() if self._class(value) != LEAVE_OUT}

    def merge(self, small: str, into: str) -> None:
        for value, chooser in self.choosers.items():
            if value_key(chooser.currentText()) == value_key(small):
                self._rename(value, into)

    def show_cohort(self, cohort: Cohort) -> None:
        self.listed = values = list(cohort.values)[:_MOST_VALUES]
        self.codes = list(cohort.codes)
        if values != list(self.choosers):
            self.set_rows([[value, "", ""] for value in values])
            self.choosers = {value: self._chooser(row, value) for row, value in enumerate(values)}
            header = self.horizontalHeader().sizeHint().height()
            self.setFixedHeight(header + self.verticalHeader().length() + 2)
        names = list(map(self._class, values))
        usual = *cohort.classes, "CN", "MCI", "AD", LEAVE_OUT
        for row, (value, chooser) in enumerate(self.choosers.items()):
            if cell := self.item(row, 1):
                cell.setText(f"{cohort.values[value]:,}")
            if not chooser.hasFocus():  # a name may be half typed
                chooser.clear()
                chooser.addItems(list(dict.fromkeys([*names, value, *usual])))
                chooser.setCurrentIndex(chooser.findText(names[row]))
                if line := chooser.lineEdit():
                    line.setCursorPosition(0)  # cut short, VeryMild must not read as Mild

    def _chooser(self, row: int, value: str) -> QComboBox:
        chooser = Chooser(f"class of {value}")
        chooser.setEditable(True)
        chooser.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        chooser.textActivated.connect(lambda text: self._rename(value, text))
        if line := chooser.lineEdit():
            line.textEdited.connect(lambda text: self._rename(value, text))
        self.setCellWidget(row, 2, chooser)
        return chooser

    def _class(self, value: str) -> str:
        return self.renamed.get(value, LEAVE_OUT if value in self.codes else value)

    def _rename(self, value: str, name: str) -> None:
        self.renamed[value] = tidy(name) or value
        if self.renamed[value] == (LEAVE_OUT if value in self.codes else value):
            del self.renamed[value]
        self.changed.emit()
