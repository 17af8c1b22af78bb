"""The worklist as this window shows it: in which order, and which of its visits."""

from itertools import islice
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ad_viewer.clinic.worklist.database import WorklistError
from ad_viewer.clinic.worklist.ordering import Filter, Key, Sort
from ad_viewer.clinic.worklist.rows import Listed
from ad_viewer.clinic.worklist.store import Worklist

_LOOK_EVERY_MS = 500


class WorklistState(QObject):
    """Write through `worklist`: that is noticed within half a second, as is another window's
    writing, or at once by `refresh`. Nothing here raises: `failure` says what is wrong."""

    changed = Signal()

    def __init__(self, parent: QObject | None = None, path: Path | None = None) -> None:
        super().__init__(parent)
        self.worklist = Worklist(path)
        self.sort, self.filter = Sort(), Filter()
        self.failure = ""
        self.ordered: list[Key] = []  # every visit
        self.shown: list[Key] = []  # those that the filter lets through
        self.keys: dict[int, Key] = {}  # by id
        self._revision = 0
        self._timer = QTimer(self, interval=_LOOK_EVERY_MS)
        self._timer.timeout.connect(self.refresh)

    def close(self) -> None:
        self._timer.stop()
        self.worklist.close()

    def refresh(self, resort: bool = False) -> None:
        """A visit keeps its place when its result arrives, so that Next goes on from there."""
        self._timer.start()
        try:
            self._revision, keys, removed = self.worklist.changes(self._revision)
        except WorklistError as error:
            if self.failure != str(error):
                self.failure, self._revision, self.keys = str(error), 0, {}
                self._show([])
            return
        if not (keys or removed or resort or self.failure):
            return
        self.failure, known = "", self.keys
        resort = resort or any(
            key.id not in known or known[key.id].patient_key != key.patient_key for key in keys
        )
        known.update((key.id, key) for key in keys)
        for id in removed:
            known.pop(id, None)
        if resort:
            self._show(self.sort.apply(known.values()))
        else:
            self._show([known[key.id] for key in self.ordered if key.id in known])

    def set_sort(self, sort: Sort) -> None:
        self.sort = sort
        self.refresh(resort=True)

    def set_filter(self, wanted: Filter) -> None:
        self.filter = wanted
        self._show(self.ordered)

    def row(self, id: int) -> Listed | None:
        try:
            return self.worklist.get(id)
        except WorklistError:
            return None

    def neighbour(self, id: int | None, step: int) -> Listed | None:
        """The visit `step` places down the list, or up; None past its end. From a scan that is
        not listed it counts from the end. A visit that the filter has dropped keeps its place."""
        self.refresh()
        keys = self.ordered if step > 0 else self.ordered[::-1]
        start = next((place + 1 for place, key in enumerate(keys) if key.id == id), 0)
        ahead = list(islice(filter(self.filter.test(), keys[start:]), abs(step)))
        return self.row(ahead[-1].id) if 0 < abs(step) == len(ahead) else None

    def _show(self, ordered: list[Key]) -> None:
        self.ordered, self.shown = ordered, list(filter(self.filter.test(), ordered))
        self.changed.emit()
