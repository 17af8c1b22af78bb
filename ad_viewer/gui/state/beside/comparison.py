"""An earlier visit beside the open one, and the change between them."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.requests import Aside, Compare
from ad_viewer.gui.state.analysis_state import AnalysisState
from ad_viewer.gui.state.beside.companion import Companion
from ad_viewer.gui.state.loader import Loaded, Loader
from ad_viewer.gui.state.overlay_state import OverlayState
from ad_viewer.gui.state.view_state import ViewState
from ad_viewer.imaging.scan import Scan
from ad_viewer.runtime.child import TaskFailure

if TYPE_CHECKING:
    from ad_viewer.analysis.visits.change import Change


def _title(which: str, scan: Scan) -> str:
    return f"{which} visit, {scan.study.date}" if scan.study.date else f"{which} visit"


class Comparison(QObject):
    """The earlier scan is shown only once it is registered, and known to be the same person's."""

    changed = Signal()
    shown = Signal()  # the user asked for it, and here is its outcome
    is_later = Signal(str)  # the source that was picked as the earlier one

    def __init__(self, view: ViewState, analysis: AnalysisState, overlay: OverlayState) -> None:
        super().__init__(view)
        self._view, self._analysis, self._overlay = view, analysis, overlay
        self.loader = Loader(self, self._take_scan, self._unreadable)
        self.change: Change | None = None
        self.companion: Companion | None = None
        self.failure = ""  # why there is no change to show
        self._earlier: Loaded | None = None
        self._request: Compare | None = None  # while it waits for its answer
        self._asked_for = False
        self._is_meant: Callable[[Loaded], bool] | None = None
        analysis.worker.replied_aside.connect(self._take_reply)
        analysis.restarted.connect(self._send)
        analysis.changed.connect(self._follow_analysis)

    @property
    def busy(self) -> bool:
        return self.loader.busy or (self._request is not None and not self._analysis.error)

    @property
    def active(self) -> bool:
        return bool(self.busy or self._request or self.change or self.failure)

    @property
    def dated(self) -> bool:
        """Whether the scans themselves tell the time between them."""
        from ad_viewer.analysis.visits.pairing import dates_decide

        return self.change is not None and dates_decide(self.change.earlier, self.change.later)

    def start(self, source: str) -> None:
        self.close()
        self._asked_for, self._is_meant = True, None
        self.loader.load(source)
        self.changed.emit()

    def start_unasked(self, source: str, is_meant: Callable[[Loaded], bool]) -> None:
        """The images stay as they are. If that scan is no longer there, nothing is said."""
        self.start(source)
        self._asked_for, self._is_meant = False, is_meant

    def show(self) -> None:
        self._asked_for = True
        if self.companion:
            self._overlay.show_loss(self._overlay.loss_wanted)
            self._view.show_pair(self.companion)
        if not self.busy:
            self.shown.emit()

    def set_years(self, years: float | None) -> None:
        from ad_viewer.analysis.visits.pairing import interval

        if (change := self.change) and not self.dated:
            self.change = replace(change, years=interval(change.earlier, change.later, years).years)
            self.changed.emit()

    def close(self) -> None:
        self.loader.abandon()
        if self.companion and self._view.companion is self.companion:
            self._view.set_companion(None)
        self.change = self.companion = self._earlier = self._request = None
        self.failure = ""
        self._overlay.set_loss(None)
        self.changed.emit()

    def _take_scan(self, earlier: Loaded) -> None:
        assert self._view.scan
        if self._is_meant and not self._is_meant(earlier):
            return self.close()
        if earlier.scan.study.series_uid and earlier.scan.study == self._view.scan.study:
            return self._fail("That is the very scan that is on show.")
        then, now = earlier.scan.study.date, self._view.scan.study.date
        if then and now and then > now and earlier.scan.patient.id == self._view.scan.patient.id:
            self.close()
            self.is_later.emit(earlier.source)
            return
        self._earlier = earlier
        self._request = Compare(earlier.source, next(self._analysis.worker.readings))
        self._send()

    def _send(self) -> None:
        if self._request and not self._analysis.error:
            self._analysis.worker.send(self._request)
        self.changed.emit()

    def _follow_analysis(self) -> None:
        if self.change and (result := self._analysis.result):
            from ad_viewer.analysis.visits.rates import at_age

            self.change = at_age(self.change, result.age)
            self.changed.emit()
        elif self._request and self._analysis.error:
            self.changed.emit()

    def _take_reply(self, reply: Aside) -> None:
        from ad_viewer.analysis.visits.beside import matched_brightness
        from ad_viewer.analysis.visits.change import Change

        change, earlier, scan = reply.outcome, self._earlier, self._view.scan
        if reply.request != self._request or not (earlier and scan):
            return
        self._request = self._earlier = None
        if isinstance(change, TaskFailure):
            return self._fail(change.reason)
        assert isinstance(change, Change)
        if change.to_earlier is None or change.later.to_mni is None or change.reason:
            return self._fail(change.reason or "")
        anatomy = change.earlier.anatomy
        self.change = change
        self.companion = Companion(
            earlier.scan,
            earlier.source,
            (_title("This", scan), _title("Earlier", earlier.scan)),
            change.to_earlier,
            anatomy.labels if anatomy else None,
            matched_brightness(scan, change.later.to_mni, earlier.scan, change.to_earlier),
        )
        self._overlay.set_loss(change.loss)
        if self._view.companion is None:
            self._view.set_companion(self.companion)
        self._follow_analysis()
        self.changed.emit()
        if self._asked_for:
            self.show()

    def _unreadable(self, why: str) -> None:
        self._fail(why * self._asked_for)

    def _fail(self, why: str) -> None:
        self.failure = why
        self.changed.emit()
        if why and self._asked_for:
            self.shown.emit()
