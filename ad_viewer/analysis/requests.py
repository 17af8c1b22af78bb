"""What the window asks of its worker, and the answers. They are worked out in the worker's
process, which never touches Qt."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, UnreadableScanError
from ad_viewer.runtime.child import TaskFailure

if TYPE_CHECKING:
    from ad_viewer.analysis.analyzer import Case
    from ad_viewer.analysis.result import Result
    from ad_viewer.analysis.visit import Visit
    from ad_viewer.analysis.workup import Workup
    from ad_viewer.imaging.slicing.views import Level

_SPARE_STEP = 4  # levels: few enough that a real request never waits long


@dataclass(frozen=True)
class _ForSlot:
    """The worker holds one visit in each slot, and a request is about one of them."""

    slot: int = field(default=0, kw_only=True)


@dataclass(frozen=True)
class Open(_ForSlot):
    """Put this scan before this model. Without a source, empty the slot and only load the model.

    `reading` counts the times that the window has read a scan. While it and the source stay the
    same, so does the Visit. A file's size and time could not tell: two files can share both.
    """

    model: Path
    source: str | None
    reading: int


@dataclass(frozen=True)
class Compute(_ForSlot):
    levels: tuple["Level", ...]


@dataclass(frozen=True)
class Inspect(_ForSlot):
    member: str
    level: "Level"


@dataclass(frozen=True)
class Measure(_ForSlot):
    """Outline and measure the brain. The answer is the Visit, and no other holds its anatomy."""


@dataclass(frozen=True)
class Spare(_ForSlot):
    """Compute a few of the levels that nobody has asked for, so that choosing them is instant."""


@dataclass(frozen=True, eq=False)
class FeatureMaps:
    request: Inspect
    layers: list[tuple[str, Array]]


Request = Open | Compute | Inspect | Measure | Spare

_workups: dict[int, tuple[int, "Workup"]] = {}  # by slot, each with its reading
_cases: dict[int, "Case"] = {}  # by slot


def answer(request: Request) -> "Result | Visit | FeatureMaps | TaskFailure | Spare | None":
    """`Spare` as the answer means that more such levels are left."""
    if isinstance(request, Open):
        return _open(request)
    if (case := _cases.get(request.slot)) is None:
        return None
    if isinstance(request, Compute):
        return _light(case.result(request.levels))
    if isinstance(request, Measure):
        return case.measure()
    if isinstance(request, Inspect):
        return FeatureMaps(request, case.feature_maps(request.member, request.level))
    result = case.result()
    if step := result.missing(result.covered)[:_SPARE_STEP]:
        result = case.result(step)
        if not result.selection:
            return None  # a level that nobody asked for must not cost the result on show
    return request if result.missing(result.covered) else _light(result)


def _light(result: "Result") -> "Result":
    """Without the label map, which is megabytes."""
    return replace(result, visit=replace(result.visit, anatomy=None))


def _open(request: Open) -> "Result | TaskFailure | None":
    from ad_viewer.analysis.analyzer import Case, warm_analyzer
    from ad_viewer.analysis.workup import work_up
    from ad_viewer.models.manifest import BundleError, read_manifest

    _cases.pop(request.slot, None)
    workup = _held(request)
    try:
        analyzer = warm_analyzer(request.model, read_manifest(request.model).identity)
        if request.source is None:
            return None
        workup = workup or work_up(request.source, read_scan(request.source))
        _workups[request.slot] = request.reading, workup
        _cases[request.slot] = case = Case(analyzer, workup)
        return _light(case.result())
    except (BundleError, UnreadableScanError) as error:
        return TaskFailure(str(error))


def _held(request: Open) -> "Workup | None":
    """The slot's scan if it is the one asked for. Another is let go, before the next is read."""
    reading, workup = _workups.get(request.slot, (None, None))
    if workup and (reading, workup.visit.source) == (request.reading, request.source):
        return workup
    _workups.pop(request.slot, None)
    return None
