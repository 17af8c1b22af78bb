"""A person's other visits as points on the percentile charts, for the window and the report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the window reads this module at launch, before it needs SciPy or pydantic
    from ad_viewer.analysis.result import Result
    from ad_viewer.analysis.visits.change import Change, PastVisit

_SAME_AGE = 0.01  # years


def trajectory(
    result: Result, key: str, change: Change | None = None, history: Sequence[PastVisit] = ()
) -> list[tuple[float, float]]:
    """(age, millilitres) of one `Standing` at each other visit, the youngest first.

    The visit in `change` is placed by the measured change, which is more exact than its own
    outlines, so that the chart and the figures agree. It replaces its twin in `history`.
    """
    if result.age is None:
        return []
    others = [visit for visit in history if key in visit.volumes]
    points = []
    now = next((each.value for each in result.standings if each.key == key), None)
    if now and change and change.status == "compared" and change.years and key in change.volumes:
        percent = change.volumes[key].percent  # of the mean of the two volumes
        date = change.earlier.study.date
        point = result.age - change.years, now * (200 - percent) / (200 + percent)
        points.append(point)
        others = [
            visit
            for visit in others
            if not (date and visit.date == date) and abs(visit.age - point[0]) > _SAME_AGE
        ]
    return sorted(points + [(visit.age, visit.volumes[key]) for visit in others])
