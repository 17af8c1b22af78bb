"""The model's answer for the open scan, under the user's choice of slices, fusion and age."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.requests import Compute, FeatureMaps, Open, Spare
from ad_viewer.gui.state.worker_link import WarmWorker
from ad_viewer.imaging.scan import Plane
from ad_viewer.runtime.child import TaskFailure

if TYPE_CHECKING:
    from ad_viewer.analysis.result import Result
    from ad_viewer.imaging.slicing.views import Level


@dataclass(frozen=True)
class Preset:
    """What a scan was judged under elsewhere, as in a batch, so that it is judged alike here."""

    choices: dict[str, Any] = field(default_factory=dict)  # fields of the result: age, fusion
    selection: tuple["Level", ...] = ()


class AnalysisState(QObject):
    changed = Signal()
    notice_changed = Signal()
    features_arrived = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.worker = WarmWorker(self)
        self.worker.replied.connect(self._receive)
        self.result: Result | None = None
        self.busy = False
        self.error = ""  # why the worker gave no answer; `retry` asks again
        self.notice = ""  # why a choice of slices was not taken
        self.offer: Level | None = None  # the level suggested instead
        self.selection: tuple[Level, ...] = ()  # ahead of the result's while the worker computes
        self._choices: dict[str, Any] = {}  # fields of the result that the user has set
        self._request: Open | None = None
        self._reading = 0

    @property
    def scored(self) -> "Result | None":
        return self.result if self.result and self.result.status == "scored" else None

    def analyse(
        self, model: Path, source: str | None, same_scan: bool = False, preset: Preset | None = None
    ) -> None:
        """Drop the last result. Without a source, the worker only warms up.

        For the `same_scan` the worker keeps its Visit, and the typed age stays.
        """
        self._choices = {k: v for k, v in self._choices.items() if same_scan and k == "age"}
        self._reading += not same_scan
        self._request = Open(model, source, self._reading)
        self.selection = preset.selection if preset else ()
        self._choices |= preset.choices if preset else {}
        self.dismiss_notice()
        self.retry()

    def retry(self) -> None:
        if self._request:
            self.error, self.busy = "", self._request.source is not None
            self.result = None  # the model may have changed since
            self.worker.send(self._request)
            self.changed.emit()

    def set_fusion(self, rule: str) -> None:
        self._choices["fusion"] = rule
        self._show(self.result)

    def age(self, from_file: float | None) -> float | None:
        """The age that the user typed, or else the file's."""
        return self._choices.get("age", from_file)

    def set_age(self, years: float | None) -> None:
        self._choices["age"] = years
        self._show(self.result)

    def is_selected(self, plane: Plane, index: int) -> bool:
        return any(level.plane == plane and level.index == index for level in self.selection)

    def select(self, levels: Iterable["Level"]) -> None:
        if not self.scored:
            return
        if chosen := tuple(sorted(set(levels))):
            self.selection = chosen
            self.dismiss_notice()
            self._show(self.result)
        else:
            self.tell("A result needs at least one slice.")

    def select_default(self) -> None:
        self.select(self.result.default_selection if self.result else ())

    def tell(self, notice: str, offer: "Level | None" = None) -> None:
        self.notice, self.offer = notice, offer
        self.notice_changed.emit()

    def dismiss_notice(self) -> None:
        self.tell("")

    def _receive(self, reply: "Result | FeatureMaps | TaskFailure") -> None:
        if isinstance(reply, FeatureMaps):
            self.features_arrived.emit(reply)
        elif isinstance(reply, TaskFailure):
            self.error, self.busy = reply.reason, False
            self.changed.emit()
        else:
            if reply.missing(reply.covered):
                self.worker.send(Spare())
            self.selection = (self.selection or reply.selection) if reply.selection else ()
            self._show(reply)

    def _show(self, result: "Result | None") -> None:
        if result is None:
            return
        self.busy = False
        if result.missing(self.selection):
            self.busy = not self.error
            self.worker.send(Compute(self.selection))
            result = self.result or result  # what is on show stays, under its own labels
        elif self.selection:
            result = result.select(self.selection)
            self.selection = result.selection  # a mosaic brings all its levels along
        self.result = replace(result, **self._choices)
        self.changed.emit()
