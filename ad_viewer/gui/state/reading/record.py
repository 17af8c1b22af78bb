"""The open scan's row in the worklist: what is recalled from it, and saved to it as it is typed.

A scan that is only looked at gets no row.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.findings import Findings
from ad_viewer.analysis.report.trajectory import trajectory
from ad_viewer.clinic.cache import needs_fetching
from ad_viewer.clinic.worklist.database import WorklistError
from ad_viewer.clinic.worklist.rows import Listed
from ad_viewer.gui.state.loader import Loaded
from ad_viewer.gui.state.reading.worklist_state import WorklistState
from ad_viewer.gui.state.session import Session

if TYPE_CHECKING:
    from ad_viewer.analysis.visits.change import PastVisit


def _merged(stored: Findings, typed: Findings) -> Findings:
    return Findings(
        stored.ratings | typed.ratings,
        "\n".join(filter(None, (stored.impression, typed.impression))),
        stored.measurements + typed.measurements,
        stored.key_images + typed.key_images,
    )


class Record(QObject):
    changed = Signal()
    failed = Signal(str)  # once, when saving stops working

    def __init__(self, session: Session, listing: WorklistState) -> None:
        super().__init__(session)
        self._session, self._store = session, listing.worklist
        self.row: Listed | None = None
        self.history: list[PastVisit] = []
        self.trouble = ""
        self._typed: dict[str, Any] = {}  # age and sex
        session.leaving.connect(self._leave)
        session.opened.connect(lambda: self._guarded(self._recall))
        session.findings.edited.connect(self._save)
        session.analysis.person_typed.connect(self._take_typed)
        session.analysis.changed.connect(lambda: self.row and self._guarded(self._save_result))
        listing.changed.connect(self._follow_list)

    @property
    def done(self) -> bool:
        return self.row is not None and self.row.state == "done"

    @property
    def summary(self) -> str:
        if self.trouble:
            return "Not saved."
        if self.row is None or self.row.state == "unread":
            return "What you enter is saved in the worklist, on this computer."
        return "Saved in the worklist." if self.done else "Saved in the worklist, as a draft."

    @property
    def other_visits(self) -> list[Listed]:
        """The patient's, oldest first, of those that are at hand."""
        try:
            rows = self._store.visits_of(self.row.id) if self.row else []
        except WorklistError:
            return []
        own = self.row and self.row.id
        return [row for row in rows if row.id != own and not needs_fetching(row.source)]

    def trajectory(self, key: str) -> list[tuple[float, float]]:
        result, change = self._session.analysis.result, self._session.comparison.change
        return trajectory(result, key, change, self.history) if result else []

    def toggle_done(self) -> None:
        self._save(lambda id: self._store.set_state(id, "draft" if self.done else "done"))

    def _recall(self) -> None:
        session, scan = self._session, self._session.view.scan
        assert scan and session.source
        if row := self._store.find(session.source, scan):
            session.findings.show(self._store.findings(row.id))
            self._reread(row.id)
            session.analysis.recall_person(dict(row.typed))
            self._compare_with_last()

    def _compare_with_last(self) -> None:
        """Whether it has changed is the usual question, so nobody has to ask."""
        now, comparison = self.row and self.row.study.date, self._session.comparison
        before = [
            row
            for row in self.other_visits
            if now and row.study.date and row.study.date < now
            if not (row.result and row.result.status == "refused")
        ]
        if before and not comparison.active:
            comparison.start_unasked(before[-1].source, partial(self._is_visit, before[-1].id))

    def _is_visit(self, id: int, loaded: Loaded) -> bool:
        """Last year's disc and today's are found at the same path."""
        try:
            row = self._store.find(loaded.source, loaded.scan)
        except WorklistError:
            return False
        return row is not None and row.id == id

    def _take_typed(self, name: str, value: object) -> None:
        self._typed[name] = value
        self._save()

    def _save(self, also: Callable[[int], None] | None = None) -> None:
        def save() -> None:
            id = self._own_id()
            self._store.save_person(id, **self._typed)
            self._store.save_findings(id, self._session.findings.value)
            if also:
                also(id)
            self._typed, self.trouble = {}, ""
            self._reread(id)

        if self._session.view.scan:
            self._guarded(save)

    def _own_id(self) -> int:
        session, scan = self._session, self._session.view.scan
        assert scan and session.source
        if self.row is None:
            row = self._store.add(session.source, scan)
            # Another window, or a store that could not be read, may hide findings from this one.
            session.findings.show(_merged(self._store.findings(row.id), session.findings.value))
            self.row = row
            self._save_result()
        return self.row.id

    def _save_result(self) -> None:
        if self.row and (result := self._session.analysis.result):
            self._store.save_result(self.row.id, result)

    def _reread(self, id: int) -> None:
        self.row, self.history = self._store.get(id), self._store.history(id)

    def _follow_list(self) -> None:
        def follow() -> None:
            assert self.row
            self._reread(self.row.id)
            if self.row is None:  # removed for good: nothing may bring it back
                self._session.close_scan()

        if self.row:
            self._guarded(follow)

    def _leave(self) -> None:
        if self.trouble and (self._typed or self._session.findings.value):
            self._save()
        self.row, self.history, self._typed, self.trouble = None, [], {}, ""

    def _guarded(self, action: Callable[[], None]) -> None:
        try:
            action()
        except WorklistError as error:
            first, self.trouble = not self.trouble, str(error)
            if first:
                self.failed.emit(self.trouble)
        self.changed.emit()
