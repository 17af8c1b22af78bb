"""The controls that say what a table's columns are, and how its rows are joined to scans."""

from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QIntValidator
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QSizePolicy, QWidget

from ad_viewer.gui.widgets.controls import fill_combo, plain_label
from ad_viewer.gui.widgets.forms import Chooser, row_of
from trainer.cohort.labelling import Cohort
from trainer.cohort.options import WINDOW_DAYS
from trainer.cohort.rows.columns import NO_COLUMN, REQUIRED, USUAL_COLUMNS

_TITLES = {
    "scan": "Scan or ID",
    "session": "Visit",
    "date": "Date or day",
    "split": "Split or fold",
}
_DATE_ORDERS = {"": "Find it", "dmy": "Day first", "mdy": "Month first"}


class Columns(QWidget):
    """`chosen` holds what the user has said, under the options' own keys."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.chosen: dict[str, Any] = {}
        self.sheet, self.date_order = Chooser("sheet"), Chooser("order of dates")
        self.roles = {role: Chooser(f"{role} column") for role in USUAL_COLUMNS}
        self.filter_column = Chooser("filter column")
        self.filter_values = QLineEdit(placeholderText="values, with commas")
        self.window_days = QLineEdit(str(WINDOW_DAYS), placeholderText=str(WINDOW_DAYS))
        self.window_days.setMaximumWidth(56)
        self.window_days.setValidator(QIntValidator(0, 9999, self))
        self.window_days.setAccessibleName("days between a scan and its row")
        self.every_visit = QCheckBox("A label holds at every visit")
        self.every_visit.setToolTip("Later scans get the first visit's label, but never its age.")
        combos = {f"{role}_column": combo for role, combo in self.roles.items()}
        combos |= {key: getattr(self, key) for key in ("sheet", "date_order", "filter_column")}
        for key, combo in combos.items():
            combo.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            combo.activated.connect(lambda _, k=key, c=combo: self._choose(k, c.currentData()))
        for key in ("filter_values", "window_days"):
            getattr(self, key).textEdited.connect(partial(self._choose, key))
        self.every_visit.clicked.connect(lambda on: self._choose("every_visit", on))
        self._lay_out()

    def _lay_out(self) -> None:
        self._form = form = QFormLayout(self)
        form.setContentsMargins(0, 0, 6, 0)
        form.setVerticalSpacing(4)
        self._within = row_of(self.window_days, plain_label("days", "muted", wrap=False))

        def add(title: str, field: Any) -> None:
            form.addRow(plain_label(title, "muted", wrap=False), field)

        add("Sheet", self.sheet)
        for role, combo in self.roles.items():
            add(_TITLES.get(role, role.capitalize()), combo)
            if role == "date":
                add("Join within", self._within)
                add("Date order", self.date_order)
        add("Keep rows where", self.filter_column)
        add("is one of", self.filter_values)
        form.addRow(self.every_visit)

    def options(self) -> dict[str, Any]:
        options = dict(self.chosen)
        column, values = options.pop("filter_column", ""), options.pop("filter_values", "")
        if days := "".join(filter(str.isdecimal, options.pop("window_days", ""))):
            options["window_days"] = int(days)
        wanted = values.strip(", ")
        return options | ({"filter": {column: wanted}} if column and wanted else {})

    def restore(self, chosen: dict[str, Any]) -> None:
        self.chosen = chosen
        self.filter_values.setText(chosen.get("filter_values", ""))
        self.window_days.setText(chosen.get("window_days", str(WINDOW_DAYS)))
        self.every_visit.setChecked(chosen.get("every_visit", False))

    def show_cohort(self, cohort: Cohort) -> None:
        names = {name: name for name in cohort.columns}
        sheets = {name: name for name in cohort.sheets}
        self._offer(self.sheet, "sheet", _unchosen(cohort.sheet, "Choose one") | sheets)
        for role, combo in self.roles.items():
            key, none = f"{role}_column", {} if role in REQUIRED else {NO_COLUMN: "(none)"}
            found = {"": "Find it"} if key in self.chosen else _unchosen(cohort.roles.get(role))
            self._offer(combo, key, found | names | none)
        self._offer(self.date_order, "date_order", _DATE_ORDERS)
        self._offer(self.filter_column, "filter_column", {"": "(keep all rows)"} | names)
        for field in (*self.roles.values(), self.filter_column, self.every_visit):
            self._form.setRowVisible(field, bool(names))
        dated = "date" in cohort.roles or any(entry.gap is not None for entry in cohort.entries)
        self._form.setRowVisible(self._within, dated or "window_days" in self.chosen)
        self._form.setRowVisible(self.date_order, dated)
        self._form.setRowVisible(self.sheet, len(sheets) > 1 or "sheet" in self.chosen)
        self._form.setRowVisible(self.filter_values, "filter_column" in self.chosen)

    def _offer(self, combo: Chooser, key: str, titles: dict[str, str]) -> None:
        """A choice that the table no longer has stays in sight, to be put right."""
        current = self.chosen.get(key, "")
        fill_combo(combo, titles | {current: titles.get(current, current)}, current)

    def _choose(self, key: str, value: object) -> None:
        self.chosen.pop(key, None)
        self.chosen |= {key: value} if value else {}
        self.changed.emit()


def _unchosen(found: str | None, otherwise: str = "None found") -> dict[str, str]:
    return {"": f"{found} (found)" if found else otherwise}
