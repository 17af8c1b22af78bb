"""What the window asks of its worker, and the answers. They are worked out in the worker's
process, which never touches Qt."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, UnreadableScanError
from ad_viewer.runtime.child import TaskFailure, guarded

if TYPE_CHECKING:
    from ad_viewer.analysis.analyzer import Case
    from ad_viewer.analysis.result import Result
    from ad_viewer.analysis.visit import Visit
    from ad_viewer.analysis.visits.change import Change
    from ad_viewer.analysis.workup import Workup
    from ad_viewer.imaging.slicing.views import Level

_SPARE_STEP = 4  # levels: few enough that a real request never waits long


@dataclass(frozen=True)
class Open:
    """Put this scan before this model. Without a source, let the scan go and only load the model.

    `reading` numbers the times that the window has read a scan. While it and the source stay the
    same, so does the Visit. A file's size and time could not tell: two files can share both.
    """

    model: Path
    source: str | None
    reading: int


@dataclass(frozen=True)
class Prepare:
    """Align and check a scan for this `Open`, which follows if the window can read it too."""

    opening: Open


@dataclass(frozen=True)
class Compute:
    levels: tuple["Level", ...]


@dataclass(frozen=True)
class Inspect:
    member: str
    level: "Level"


@dataclass(frozen=True)
class Measure:
    """Outline and measure the brain. The answer is the Visit, and no other holds its anatomy."""


@dataclass(frozen=True)
class Compare:
    """Measure the change from this earlier scan to the open one."""

    source: str
    reading: int


@dataclass(frozen=True)
class Spare:
    """Compute a few of the levels that nobody has asked for, so that choosing them is instant."""


@dataclass(frozen=True)
class Ahead:
    """Score and measure the scan that will be opened next, and keep it for that `Open`."""

    opening: Open


Request = Open | Prepare | Compute | Inspect | Measure | Compare | Spare | Ahead


@dataclass(frozen=True, eq=False)
class FeatureMaps:
    request: Inspect
    layers: list[tuple[str, Array]]


@dataclass(frozen=True, eq=False)
class Aside:
    """The answer about a scan that is not the open one. Its failure is not the open scan's."""

    request: Compare | Ahead
    outcome: "Change | Result | TaskFailure"


_workups: dict[tuple[str | None, int], "Workup"] = {}  # the open scan and the next, by `_key`
_case: "Case | None" = None


def answer(request: Request) -> "Result | Visit | FeatureMaps | Aside | TaskFailure | Spare | None":
    """`Spare` as the answer means that more such levels are left."""
    if isinstance(request, Open):
        return _open(request)
    if (case := _case) is None:
        return None
    if isinstance(request, Prepare):
        _keep_only(case.workup)
        guarded(_work_up, request.opening)  # a fault comes again, and is told, when it is opened
        return None
    if isinstance(request, Compare):
        return Aside(request, guarded(_compare, request.source, case))
    if isinstance(request, Ahead):
        return Aside(request, guarded(_ahead, request.opening, case))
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
    from ad_viewer.models.manifest import BundleError

    global _case
    _case = None
    _keep_only(_workups.get(_key(request)))
    try:
        _case = _put_before_model(request)
    except (BundleError, UnreadableScanError) as error:
        return TaskFailure(str(error))
    return _light(_case.result()) if _case else None


def _ahead(request: Open, on_show: "Case") -> "Result":
    _keep_only(on_show.workup)
    case = _put_before_model(request)
    assert case
    case.measure()
    return case.result()


def _compare(source: str, on_show: "Case") -> "Change":
    from ad_viewer.analysis.visits.comparing import compare_visits
    from ad_viewer.analysis.workup import work_up

    return compare_visits(work_up(source, read_scan(source, every_frame=False)), on_show.workup)


def _put_before_model(request: Open) -> "Case | None":
    from ad_viewer.analysis.analyzer import Case, warm_analyzer
    from ad_viewer.models.manifest import read_manifest

    analyzer = warm_analyzer(request.model, read_manifest(request.model).identity)
    return None if request.source is None else Case(analyzer, _work_up(request))


def _work_up(request: Open) -> "Workup":
    from ad_viewer.analysis.workup import work_up

    assert request.source
    if _key(request) not in _workups:
        scan = read_scan(request.source, every_frame=False)
        _workups[_key(request)] = work_up(request.source, scan)
    return _workups[_key(request)]


def _key(request: Open) -> tuple[str | None, int]:
    return request.source, request.reading


def _keep_only(kept: "Workup | None") -> None:
    """Another scan is let go before the next is read."""
    for key in [key for key, workup in _workups.items() if workup is not kept]:
        del _workups[key]
