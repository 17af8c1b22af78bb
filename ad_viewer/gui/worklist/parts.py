"""The worklist's filter and sort controls, and what it shows while it has no rows."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.clinic.worklist.ordering import Filter, Sort
from ad_viewer.clinic.worklist.rows import State
from ad_viewer.gui.state.reading.worklist_state import WorklistState
from ad_viewer.gui.widgets.controls import button, plain_label, set_role

_SUBSETS: dict[str, frozenset[State]] = {
    "All visits": Filter().states,
    "Not done": frozenset(("unread", "draft")),
    "Unread": frozenset(("unread",)),
    "Drafts": frozenset(("draft",)),
    "Done": frozenset(("done",)),
}
_SORTS = {
    "Newest first": Sort("date", True),
    "Oldest first": Sort("date", False),
    "Highest probability first": Sort("probability", True),
    "Lowest probability first": Sort("probability", False),
    "Lowest percentile first": Sort("percentile", False),
    "Highest percentile first": Sort("percentile", True),
    "By name": Sort("patient", False),
    "By name, backwards": Sort("patient", True),
}
_INVITATION = (
    "Add a folder or a disc, and read its patients one after another. Of each study the best T1 "
    "is listed. What you record is saved as you type, on this computer only."
)


class Arrangement(QWidget):
    """Which visits are shown, and in which order."""

    def __init__(self, state: WorklistState) -> None:
        super().__init__()
        self._state = state
        self.search = QLineEdit(
            placeholderText="Filter by name, ID or date", clearButtonEnabled=True
        )
        self.subset, self.sort = QComboBox(), QComboBox()
        self.subset.addItems(list(_SUBSETS))
        self.sort.addItems(list(_SORTS))
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget, name in ((self.search, "Filter"), (self.subset, "State"), (self.sort, "Order")):
            widget.setAccessibleName(name)
            row.addWidget(widget)
        self.search.textChanged.connect(self._filter)
        self.subset.currentTextChanged.connect(self._filter)
        self.sort.textActivated.connect(lambda title: state.set_sort(_SORTS[title]))

    def show_sort(self) -> None:
        self.sort.setCurrentIndex(list(_SORTS.values()).index(self._state.sort))

    def clear(self) -> None:
        self.search.clear()
        self.subset.setCurrentIndex(0)

    def _filter(self) -> None:
        self._state.set_filter(Filter(self.search.text(), _SUBSETS[self.subset.currentText()]))


class NoRows(QWidget):
    """Says why the list is empty, and offers what would fill it."""

    def __init__(self, adding: Iterable[QAction], arrangement: Arrangement) -> None:
        super().__init__()
        self.title, self.text = plain_label(role="headline"), plain_label(role="muted")
        self.adding = [button(f"Add {_lower(each.text())}", each.trigger) for each in adding]
        set_role(self.adding[0], "primary")
        self.show_all = button("Show all visits", arrangement.clear)
        buttons = QHBoxLayout()
        buttons.addStretch()
        for each in (*self.adding, self.show_all):
            buttons.addWidget(each)
        buttons.addStretch()
        column = QVBoxLayout(self)
        column.setContentsMargins(160, 0, 160, 0)
        column.setSpacing(14)
        column.addStretch(2)
        for label in (self.title, self.text):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            column.addWidget(label)
        column.addLayout(buttons)
        column.addStretch(3)

    def explain(self, state: WorklistState) -> None:
        if state.failure:
            title, text = "The worklist cannot be shown", state.failure
        elif state.ordered:
            title, text = "No visit matches", "Next and Previous follow this filter too."
        else:
            title, text = "The worklist is empty", _INVITATION
        self.title.setText(title)
        self.text.setText(text)
        set_role(self.text, "error" if state.failure else "muted")
        self.show_all.setVisible(bool(state.ordered))
        for each in self.adding:
            each.setVisible(not (state.ordered or state.failure))


def menu_button(text: str, actions: Iterable[QAction]) -> QPushButton:
    made = QPushButton(text)
    made.setMenu(menu := QMenu(made))
    menu.addActions(list(actions))
    return made


def _lower(title: str) -> str:
    return title[0].lower() + title[1:]
