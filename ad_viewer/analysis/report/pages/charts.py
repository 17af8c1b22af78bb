"""Percentile charts: a person's volumes, now and at other visits, among healthy adults."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from ad_viewer.analysis.report.pages.contents import Contents
from ad_viewer.analysis.report.pages.pictures import trace
from ad_viewer.analysis.report.trajectory import trajectory
from ad_viewer.analysis.report.typesetting.blocks import (
    ATROPHY,
    GREY,
    INK,
    NOTE,
    RULE,
    TABLE,
    gap,
    note,
)
from ad_viewer.analysis.report.typesetting.fonts import REGULAR
from ad_viewer.analysis.report.volume_wording import listed, name
from ad_viewer.anatomy.norms import AGES
from ad_viewer.anatomy.standings import Standing
from ad_viewer.imaging.scan import Array

_CHARTED = ("hippocampus_", "lateral_ventricle_")
_LOWEST, _ROOMY, _HIGHEST = 27 * mm, 38 * mm, 52 * mm  # of one chart
_INSETS = np.array([[6.5, 3.5], [7.5, 5]]) * mm  # left and bottom; right and top
_TYPE = NOTE - 0.7
_YEARS_BEFORE = 30  # shown before the first visit: all of adulthood would squeeze visits together

Point = tuple[float, float]  # age, millilitres
Chart = Callable[[tuple[float, float], Canvas], None]  # paints itself at a width and height


def percentile_charts(contents: Contents, keep_free: float) -> list[Flowable]:
    """`keep_free` is the height, in points, of what should follow on the same page."""
    charts: list[Chart] = []
    result, any_other = contents.result, False
    if result.age is not None and result.age < AGES[0]:  # a child has no place among adults
        return []
    for start in _CHARTED:
        pair = [x for x in listed(result) if x.key.startswith(start) and x.reference]
        pair.sort(key=lambda each: each.key)
        visits = {each: _visits(contents, each) for each in pair}
        any_other |= any(len(points) > 1 for points in visits.values())
        if pair:
            box = _box(visits)  # one for both sides, so that they can be compared
            charts += [partial(_paint, each, visits[each], box) for each in pair]
    if not charts:
        return []
    this = "Dashed line" if all(x.percentile is None for x in result.standings) else "Filled dot"
    legend = f"Volume in mL by age in years. {this}: this scan. "
    legend += "Open dots: other visits. " * any_other
    legend += "Bands: percentiles 5, 25, 50, 75 and 95 of healthy adults."
    return [gap(1.5), _Charts(charts, note(legend), keep_free)]


class _Charts(Flowable):
    """They take what room the first page has left: one row on a full page, two on a bare one."""

    def __init__(self, charts: Sequence[Chart], legend: Flowable, keep_free: float) -> None:
        super().__init__()
        self._charts, self._legend, self._keep_free = charts, legend, keep_free

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        self._foot = self._legend.wrap(width, height)[1] + 0.5 * mm
        room = (height - self._foot - self._keep_free - 1) * (self.canv.getPageNumber() == 1)
        self._rows = 2 if len(self._charts) == 4 and room > 2 * _ROOMY else 1
        self._across = max(2, len(self._charts) // self._rows)
        wide = width / self._across
        self._size = wide, min(max(room / self._rows, _LOWEST), wide, _HIGHEST)
        return width, self._rows * self._size[1] + self._foot

    def draw(self) -> None:
        self._legend.drawOn(self.canv, 0, 0)
        for place, chart in enumerate(self._charts):
            row, column = divmod(place, self._across)
            self.canv.saveState()
            y = self._foot + (self._rows - 1 - row) * self._size[1]
            self.canv.translate(column * self._size[0], y)
            chart(self._size, self.canv)
            self.canv.restoreState()


def _visits(contents: Contents, standing: Standing) -> list[Point]:
    """This one first. There are none without a percentile, for the chart has no place for them."""
    result = contents.result
    if result.age is None or standing.percentile is None or standing.value is None:
        return []
    others = trajectory(result, standing.key, contents.change, contents.history)
    return [(result.age, standing.value), *others]


def _box(visits: dict[Standing, list[Point]]) -> Array:
    """The lowest age and volume, and the highest."""
    points = [point for each in visits.values() for point in each]
    first = 10 * ((min(age for age, _ in points) - _YEARS_BEFORE) // 10) if points else 0
    for standing in visits:
        assert standing.reference and standing.value is not None
        ages, values = standing.reference.curves()
        shown = ages >= first
        points += [(ages[shown][0], standing.value)]
        points += [
            each for p in (5, 95) for each in zip(ages[shown], values[p][shown], strict=True)
        ]
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    margin = (high - low) * (0, 0.08)
    return np.array([np.maximum(low - margin, 0), high + margin])


def _ticks(low: float, high: float) -> Array:
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(n * power for n in (1, 2, 5, 10) if (high - low) / (n * power) <= 5.5)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step


def _paint(
    standing: Standing,
    visits: Sequence[Point],
    box: Array,
    size: tuple[float, float],
    canvas: Canvas,
) -> None:
    assert standing.reference and standing.value is not None
    (left, bottom), (right, top) = corners = np.array([_INSETS[0], size - _INSETS[1]])

    def placed(ages: object, volumes: object) -> Array:
        points = np.stack(np.broadcast_arrays(np.asarray(ages), np.asarray(volumes)), axis=-1)
        return corners[0] + (points - box[0]) / (box[1] - box[0]) * (corners[1] - corners[0])

    ages, values = standing.reference.curves()
    shown = ages >= box[0, 0]
    curves = {p: placed(ages[shown], volumes[shown]) for p, volumes in values.items()}
    for low, high, shade in ((5, 95, "#e6eaef"), (25, 75, "#ccd4de")):
        canvas.setFillColor(shade)
        canvas.drawPath(trace(canvas, [*curves[low], *curves[high][::-1]]), stroke=0, fill=1)
    canvas.setLineWidth(0.5)
    canvas.setStrokeColor(GREY)
    canvas.drawPath(trace(canvas, curves[50]))
    canvas.setStrokeColor(RULE)
    canvas.drawPath(trace(canvas, [(left, top), (left, bottom), (right, bottom)]))

    canvas.setFillColor(GREY)
    canvas.setFont(REGULAR, _TYPE)
    for age in _ticks(*box[:, 0]):
        x = placed(age, 0)[0]
        canvas.line(x, bottom, x, bottom - 1.5)
        canvas.drawCentredString(x, bottom - 1.5 - _TYPE, f"{age:g}")
    for volume in _ticks(*box[:, 1]):
        y = placed(0, volume)[1]
        canvas.line(left, y, left - 1.5, y)
        canvas.drawRightString(left - 2.5, y - _TYPE / 3, f"{volume:g}")
    middle = curves[50][-1, 1]  # the other two keep clear of its label
    for percentile, apart, side in ((5, -_TYPE, min), (50, 0, min), (95, _TYPE, max)):
        x, y = curves[percentile][-1, 0], side(curves[percentile][-1, 1], middle + apart)
        canvas.drawString(x + 3, y - _TYPE / 3, f"{percentile}th")
    canvas.setFillColor(INK)
    canvas.setFont(REGULAR, TABLE)
    canvas.drawString(left, top + 3, name(standing))

    canvas.setStrokeColor(colour := ATROPHY if standing.abnormal else INK)
    canvas.setLineWidth(0.7)
    if not visits:
        canvas.setDash(3, 2)
        canvas.drawPath(trace(canvas, placed(box[:, 0], standing.value)))
        return
    canvas.drawPath(trace(canvas, [placed(*visit) for visit in sorted(visits)]))
    for number, visit in reversed(list(enumerate(visits))):
        canvas.setFillColor("white" if number else colour)
        canvas.circle(*placed(*visit), 1.5 if number else 1.9, fill=1)
