"""The controls that say what a table's columns are, and which class each label value becomes."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit, QWidget

from ad_viewer.gui.training.parts import Chooser, row_of
from ad_viewer.gui.widgets.controls import fill_combo, plain_label
from ad_viewer.gui.widgets.table import TextTable
from trainer.cohort.classes import map_values, value_key
from trainer.cohort.labelling import Cohort
from trainer.cohort.rows.columns import USUAL_COLUMNS
from trainer.cohort.tables import tidy

LEAVE_OUT = "(leave out)"
_MOST_VALUES = 30  # more than that is a wrong column, not a list of diagnoses


class Columns(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        self.roles = {role: Chooser(f"{role} column") for role in USUAL_COLUMNS}
        for place, (role, combo) in enumerate(self.roles.items()):
            grid.addWidget(plain_label(f"{role.capitalize()} column", "muted"), 0, place)
            grid.addWidget(combo, 1, place)
            grid.setColumnStretch(place, 1)
        self.filter_column = Chooser("filter column")
        self.filter_values = QLineEdit(placeholderText="values, with commas")
        self.filter_values.textChanged.connect(self.changed)
        words = (plain_label(text, "muted", wrap=False) for text in ("Keep only rows where", "is"))
        row = row_of(next(words), self.filter_column, next(words), self.filter_values)
        grid.addLayout(row, 2, 0, 1, len(self.roles))
        for combo in (*self.roles.values(), self.filter_column):
            combo.activated.connect(self.changed)

    def options(self) -> dict[str, object]:
        chosen = {f"{role}_column": combo.currentData() for role, combo in self.roles.items()}
        column, values = self.filter_column.currentData(), self.filter_values.text().strip(", ")
        return {key: name for key, name in chosen.items() if name} | (
            {"filter": {column: values}} if column and values else {}
        )

    def reset(self) -> None:
        for combo in (*self.roles.values(), self.filter_column):
            combo.clear()

    def show_cohort(self, cohort: Cohort) -> None:
        self.setVisible(bool(cohort.columns))
        names = {name: name for name in cohort.columns}
        for role, combo in self.roles.items():
            current = names.get(combo.currentData(), "")
            found = f"{cohort.roles[role]} (found)" if role in cohort.roles else "None found"
            fill_combo(combo, {"": "Find it" if current else found} | names, current)
        current = names.get(self.filter_column.currentData(), "")
        fill_combo(self.filter_column, {"": "(keep all rows)"} | names, current)
        self.filter_values.setEnabled(bool(current))


class Values(TextTable):
    """Two values given the same class are merged."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__(("Label", "Scans", "Becomes the class"), stretch=2)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 14)
        self.renamed: dict[str, str] = {}
        self.choosers: dict[str, QComboBox] = {}

    def options(self) -> dict[str, str]:
        return {value: name for value, name in self.renamed.items() if name != LEAVE_OUT}

    def kept_classes(self) -> set[str]:
        class_of = map_values(self.choosers, self.options(), ())
        return {name for value, name in class_of.items() if self.renamed.get(value) != LEAVE_OUT}

    def merge(self, small: str, into: str) -> None:
        for value, chooser in self.choosers.items():
            if value_key(chooser.currentText()) == value_key(small):
                self._rename(value, into)

    def show_cohort(self, cohort: Cohort) -> None:
        values = list(cohort.values)[:_MOST_VALUES]
        if values != list(self.choosers):
            self.set_rows([[value, "", ""] for value in values])
            self.choosers = {value: self._chooser(row, value) for row, value in enumerate(values)}
        names = [self.renamed.get(value, value) for value in values]
        for row, (value, chooser) in enumerate(self.choosers.items()):
            if cell := self.item(row, 1):
                cell.setText(f"{cohort.values[value]:,}")
            if not chooser.hasFocus():  # a name may be half typed
                chooser.clear()
                chooser.addItems(list(dict.fromkeys([*names, value, "CN", "MCI", "AD", LEAVE_OUT])))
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

    def _rename(self, value: str, name: str) -> None:
        self.renamed[value] = tidy(name) or value
        if self.renamed[value] == value:
            del self.renamed[value]
        self.changed.emit()
