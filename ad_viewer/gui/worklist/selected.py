"""What can be done with the selected visits: each as a key, a button or menu entry."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QPushButton

from ad_viewer.clinic.archive import Watch
from ad_viewer.clinic.cache import needs_fetching
from ad_viewer.clinic.worklist.database import WorklistError
from ad_viewer.clinic.worklist.recognising import stamp_of
from ad_viewer.clinic.worklist.rows import Listed, State
from ad_viewer.clinic.worklist.store import Worklist, in_time_order
from ad_viewer.gui.state.reading.worklist_state import WorklistState
from ad_viewer.gui.widgets.controls import button
from ad_viewer.gui.worklist.chores import Work
from ad_viewer.gui.worklist.parts import menu_button
from ad_viewer.gui.worklist.questions import NAMED_AT_MOST, confirm_joining, confirm_removal
from ad_viewer.gui.worklist.table import VisitsTable
from ad_viewer.runtime.words import counted

_MOST_JOINED = 100  # more is a slip of Select All
_MISSING = (
    "The scan is not where it was last seen. Put its disc back, or open it from where it lies "
    "now: its findings follow it."
)
_CLEARED = "The copy of one of these scans was cleared. Open that visit first, to fetch it again."


class Selected(QObject):
    open_requested = Signal(object)
    compare_requested = Signal(object, object)
    removed = Signal(list)
    refused = Signal(str)  # why nothing was done; empty once something was

    def __init__(
        self, state: WorklistState, table: VisitsTable, run: Callable[[str, Work], None]
    ) -> None:
        super().__init__(table)
        self._state, self._table, self._run = state, table, run
        self.open = self._action("Open", self._open, "Return", "Enter")
        self.compare = self._action("Compare", self._compare, "Ctrl+K")
        self.done = self._action("Mark done", lambda: self._mark("done"), "Ctrl+D")
        self.unread = self._action("Mark unread", lambda: self._mark("unread"), "Ctrl+U")
        self.join = self._action("These are one patient", self._join, "Ctrl+G")
        self.separate = self._action("This visit is someone else's", self._separate, "Ctrl+Shift+G")
        self.remove = self._action("Remove the patient…", self._remove, "Del")
        self._buttons = {x: _button(x) for x in (self.unread, self.done, self.compare)}
        self._buttons[self.open] = _button(self.open, "primary")
        self._more = menu_button("Patient", (self.join, self.separate, self.remove))
        self.buttons = [self._more, *self._buttons.values()]
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        table.doubleClicked.connect(self.open.trigger)

    def enable(self) -> None:
        ids = self._table.chosen
        patients = self._patients(ids)
        several = len(ids) == 1 and self._has_other_visit(ids[0])
        for action, possible in {
            self.open: len(ids) == 1,
            self.compare: len(ids) == 2 or several,
            self.done: ids,
            self.unread: ids,
            self.join: len(patients) > 1 and len(ids) <= _MOST_JOINED,
            self.separate: several,
            self.remove: ids,
        }.items():
            action.setEnabled(bool(possible))
        for action, each in self._buttons.items():
            each.setEnabled(action.isEnabled())
        self._more.setEnabled(bool(ids))

    def _action(self, text: str, act: Callable[[], object], *keys: str) -> QAction:
        def guarded() -> None:
            self.refused.emit("")
            try:
                act()
            except WorklistError as error:
                self.refused.emit(str(error))
            self._state.refresh()

        action = QAction(text, self)
        action.setShortcuts([QKeySequence(each) for each in keys])
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(guarded)
        self._table.addAction(action)
        return action

    def _patients(self, ids: list[int]) -> dict[str, int]:
        """One of these visits for each of their patients."""
        return {key.patient_key: key.id for key in map(self._state.keys.get, ids) if key}

    def _has_other_visit(self, id: int) -> bool:
        try:
            return len(self._state.worklist.visits_of(id)) > 1
        except WorklistError:
            return False

    def _rows(self) -> list[Listed]:
        return list(filter(None, map(self._state.worklist.get, self._table.chosen)))

    def _open(self) -> None:
        for row in self._rows():
            if stamp_of(row.source) or needs_fetching(row.source):
                self.open_requested.emit(row)
            else:
                self.refused.emit(_MISSING)

    def _compare(self) -> None:
        pair = in_time_order(self._rows())
        if len(pair) == 1:
            pair = _with_neighbour(pair[0], self._state.worklist.visits_of(pair[0].id))
        if len(pair) < 2:
            self.refused.emit("This patient has no other study that can be compared.")
        elif any(needs_fetching(row.source) for row in pair):
            self.refused.emit(_CLEARED)
        elif not all(stamp_of(row.source) for row in pair):
            self.refused.emit(_MISSING)
        else:
            self.compare_requested.emit(*pair)

    def _mark(self, state: State) -> None:
        """If the filter then drops them, the selection goes on to the next visit."""
        ids, place = self._table.chosen, self._table.currentIndex().row()
        self._state.worklist.set_states(ids, state)
        self._state.refresh()
        if not self._table.chosen:
            shown = self._table.rows.ids
            self._table.choose(shown[max(place, 0) :][:1] or shown[-1:])

    def _join(self) -> None:
        def work(store: Worklist, _: Watch) -> str:
            store.join([row.id for row in rows])
            return "These visits are now one patient's."

        rows = self._rows()
        confirm_joining(self._table.window(), rows, lambda: self._run("Joining", work))

    def _separate(self) -> None:
        self._state.worklist.separate(self._table.chosen[0])

    def _remove(self) -> None:
        def work(store: Worklist, _: Watch) -> str:
            sources = store.remove_patients(ids)
            self.removed.emit(sources)
            return f"Removed {counted(len(sources), 'visit')} for good."

        patients = self._patients(self._table.chosen)
        ids = list(patients.values())
        visits = sum(key.patient_key in patients for key in self._state.ordered)
        names = map(self._table.rows.name, filter(None, map(self._state.row, ids[:NAMED_AT_MOST])))
        confirm_removal(
            self._table.window(), list(names), len(ids), visits, lambda: self._run("Removing", work)
        )


def _with_neighbour(chosen: Listed, visits: list[Listed]) -> list[Listed]:
    """With the visit before it, or else the next, that is another study and was not refused."""

    def comparable(row: Listed) -> bool:
        same_study = row.study.date and row.study.date == chosen.study.date
        return not (same_study or (row.result and row.result.status == "refused"))

    usable = [row for row in visits if row.id == chosen.id or comparable(row)]
    later = max(1, [row.id for row in usable].index(chosen.id))
    return usable[later - 1 : later + 1]


def _button(action: QAction, role: str = "") -> QPushButton:
    made = button(action.text(), action.trigger, role)
    made.setToolTip(action.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
    return made
