"""What the window asks of its worker, and the answers. They are worked out in the worker's
process, which never touches Qt."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, UnreadableScanError
from ad_viewer.runtime.child import TaskFailure

if TYPE_CHECKING:
    from ad_viewer.analysis.analyzer import Case
    from ad_viewer.analysis.result import Result
    from ad_viewer.imaging.slicing.views import Level

_SPARE_STEP = 4  # levels: few enough that a real request never waits long


@dataclass(frozen=True)
class Open:
    """Forget the last scan and analyse this one. Without a source, only load the model."""

    model: Path
    source: str | None


@dataclass(frozen=True)
class Compute:
    levels: tuple["Level", ...]


@dataclass(frozen=True)
class Inspect:
    member: str
    level: "Level"


@dataclass(frozen=True)
class Spare:
    """Compute a few of the levels that nobody has asked for, so that choosing them is instant."""


@dataclass(frozen=True, eq=False)
class FeatureMaps:
    request: Inspect
    layers: list[tuple[str, Array]]


Request = Open | Compute | Inspect | Spare

_case: "Case | None" = None


def answer(request: Request) -> "Result | FeatureMaps | TaskFailure | Spare | None":
    """`Spare` as the answer means that more such levels are left."""
    if isinstance(request, Open):
        return _open(request)
    if _case is None:
        return None
    if isinstance(request, Compute):
        return _case.result(request.levels)
    if isinstance(request, Inspect):
        return FeatureMaps(request, _case.feature_maps(request.member, request.level))
    result = _case.result()
    if step := result.missing(result.covered)[:_SPARE_STEP]:
        result = _case.result(step)
        if result.status != "scored":
            return None  # a level that nobody asked for must not cost the result on show
    return request if result.missing(result.covered) else result


def _open(request: Open) -> "Result | TaskFailure | None":
    from ad_viewer.analysis.analyzer import warm_analyzer
    from ad_viewer.models.manifest import BundleError, read_manifest

    global _case
    _case = None
    try:
        analyzer = warm_analyzer(request.model, read_manifest(request.model).identity)
        if request.source is None:
            return None
        _case = analyzer.open(request.source, read_scan(request.source))
        return _case.result()
    except (BundleError, UnreadableScanError) as error:
        return TaskFailure(str(error))
