"""The model's answer for the open scan, under the user's choice of slices, fusion, age and sex."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.requests import Compute, FeatureMaps, Measure, Open, Prepare, Spare
from ad_viewer.gui.state.worker_link import WarmWorker
from ad_viewer.imaging.scan import Plane
from ad_viewer.runtime.child import TaskFailure

if TYPE_CHECKING:
    from ad_viewer.analysis.result import Result
    from ad_viewer.analysis.visit import Visit
    from ad_viewer.anatomy.label_map import LabelMap
    from ad_viewer.anatomy.standings import Standing
    from ad_viewer.imaging.slicing.views import Level

_OF_THE_PERSON = ("age", "sex")


@dataclass(frozen=True)
class Preset:
    """What a scan was judged under elsewhere, as in a batch, so that it is judged alike here."""

    choices: dict[str, Any] = field(default_factory=dict)  # fields of the result: age, sex, fusion
    selection: tuple["Level", ...] = ()


@dataclass(frozen=True, eq=False)
class HeadStart:
    """What the worker has been asked, and perhaps has answered, before the scan was opened."""

    request: Open
    result: "Result | None" = None


class AnalysisState(QObject):
    changed = Signal()
    restarted = Signal()  # the worker has dropped whatever else it was asked
    person_typed = Signal(str, object)  # "age" or "sex", and its value
    notice_changed = Signal()
    features_arrived = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.worker = WarmWorker(self)
        self.worker.replied.connect(self._receive)
        self.result: Result | None = None
        self.busy = False
        self.measuring = False  # the result is there, and its volumes are on their way
        self.error = ""  # why the worker gave no answer; `retry` asks again
        self.notice = ""  # why a choice of slices was not taken
        self.offer: Level | None = None  # the level suggested instead
        self.selection: tuple[Level, ...] = ()  # ahead of the result's while the worker computes
        self._choices: dict[str, Any] = {}  # fields of the result that the user has set
        self._request: Open | None = None
        self._reading = 0
        self._measured: Visit | None = None

    @property
    def scored(self) -> "Result | None":
        return self.result if self.result and self.result.status == "scored" else None

    @property
    def labels(self) -> "LabelMap | None":
        anatomy = self.result.visit.anatomy if self.result else None
        return anatomy.labels if anatomy else None

    def standing(self, key: str) -> "Standing | None":
        standings = self.result.standings if self.result else ()
        return next((each for each in standings if each.key == key), None)

    def prepare(self, model: Path, source: str) -> HeadStart:
        """Set the worker going on a scan that is still being read. The result on show stays."""
        request = Open(model, source, next(self.worker.readings))
        if not self.error:
            self.worker.send(Prepare(request))
        return HeadStart(request)

    def analyse(
        self,
        model: Path,
        source: str | None,
        same_scan: bool = False,
        preset: Preset | None = None,
        head_start: HeadStart | None = None,
    ) -> None:
        """Drop the last result. Without a source, the worker only warms up.

        For the `same_scan` the worker keeps its Visit, and the given age and sex stay.
        """
        kept = _OF_THE_PERSON if same_scan else ()
        self._choices = {k: v for k, v in self._choices.items() if k in kept}
        if not same_scan:
            self._reading = head_start.request.reading if head_start else next(self.worker.readings)
        self._request = Open(model, source, self._reading)
        self.selection = preset.selection if preset else ()
        self._choices |= preset.choices if preset else {}
        self.dismiss_notice()
        self.retry()
        if head_start and head_start.result and head_start.request == self._request:
            self._measured = head_start.result.visit
            self._receive(head_start.result)

    def retry(self) -> None:
        if self._request:
            self.error, self.busy = "", self._request.source is not None
            self.result = None  # the model may have changed since
            self.measuring, self._measured = False, None
            self.worker.send(self._request)
            self.restarted.emit()
            self.changed.emit()

    def recall_person(self, typed: dict[str, Any]) -> None:
        """The age and sex that were typed for this scan on another day."""
        self._choices |= typed
        self._show(self.result)

    def set_fusion(self, rule: str) -> None:
        self._choices["fusion"] = rule
        self._show(self.result)

    def age(self, from_file: float | None) -> float | None:
        """The age that the user typed, or else the file's."""
        return self._choices.get("age", from_file)

    def set_age(self, years: float | None) -> None:
        self._choices["age"] = years
        self.person_typed.emit("age", years)
        self._show(self.result)

    def sex(self, from_file: str) -> str:
        return str(self._choices.get("sex", from_file))

    def set_sex(self, sex: str) -> None:
        self._choices["sex"] = sex
        self.person_typed.emit("sex", sex)
        self._show(self.result)

    def is_selected(self, plane: Plane, index: int) -> bool:
        levels = self.selection if self.scored else ()
        return any(level.plane == plane and level.index == index for level in levels)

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

    def _receive(self, reply: "Result | Visit | FeatureMaps | TaskFailure") -> None:
        from ad_viewer.analysis.visit import Visit

        if isinstance(reply, FeatureMaps):
            self.features_arrived.emit(reply)
        elif isinstance(reply, TaskFailure):
            self.error, self.busy, self.measuring = reply.reason, False, False
            self.changed.emit()
        elif isinstance(reply, Visit):
            self._measured, self.measuring = reply, False
            self._show(self.result)
        else:
            if not (reply.visit.anatomy or self._measured or self.measuring):
                self.measuring = True
                self.worker.send(Measure())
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
        self.result = replace(result, visit=self._measured or result.visit, **self._choices)
        self.changed.emit()
