"""The report's part on volumes: the table, the outlines behind it, and charts."""

import numpy as np

from ad_viewer.analysis.outlining import code_colours, percentile_legend
from ad_viewer.analysis.report import volume_wording as words
from ad_viewer.analysis.report.figures import draw_labels, draw_percentiles, draw_slice, zoom
from ad_viewer.analysis.report.page import ATROPHY, CAUTION, GREY, INK, INNER, MARGIN, Page
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.sections import Space, transformed
from ad_viewer.anatomy.label_map import LabelMap
from ad_viewer.anatomy.standings import Standing
from ad_viewer.imaging.scan import Scan

_NAME, _SIDE = 39.0, 28.0  # millimetres of the table's columns
_TABLE = _NAME + 2 * _SIDE
_RIGHT, _ROOM = MARGIN + _TABLE + 3, INNER - _TABLE - 3
_TYPE = 7
_PICTURE_HEIGHT = 31.0
_TEMPORAL_LOBES = np.array([0, -20, -12])  # in MNI, as is the next
_VENTRICLES = np.array([0, -18, 18])
_CHARTED = ("hippocampus_", "lateral_ventricle_")


def write_volumes(page: Page, result: Result, scan: Scan) -> None:
    page.heading("Volumes")
    page.write(words.findings(result))
    anatomy, space = result.visit.anatomy, Space.aligned(scan, result)
    if not (anatomy and anatomy.labels and space):
        return
    page.y += 1.5
    top = page.y
    _write_table(page, result)
    bottom, page.y = page.y, top
    _draw_outlines(page, result, space, anatomy.labels)
    _draw_charts(page, result)
    page.y = max(page.y, bottom) + 0.5
    for sentence in words.withheld(result):
        page.write(sentence, _TYPE, CAUTION)
    notes = "Asymmetry is left less right. " * result.visit.sides_known
    notes += "The hippocampus is outlined in bright green. Charts: mL by age."
    page.write(f"{words.basis(result)} {notes} {words.BANDS_NOTE}", _TYPE, GREY)


def _write_table(page: Page, result: Result) -> None:
    sides = ("Left", "Right") if result.visit.sides_known else ("Mean of sides",)
    page.write("Percentiles in brackets", _TYPE, GREY, advance=False)
    for place, side in enumerate(sides):
        page.write(side, _TYPE, GREY, x=MARGIN + _NAME + place * _SIDE, advance=False)
    page.y += 3.6
    for title, standings in words.by_title(words.listed(result)).items():
        for place, standing in enumerate(standings):
            # What has no side lies between the columns, under neither heading.
            column = place if standing.side else 0.5 if len(sides) > 1 else 0
            colour = ATROPHY if standing.abnormal else INK
            x = MARGIN + _NAME + column * _SIDE
            page.write(_cell(standing), _TYPE, colour, x=x, advance=False)
        page.write(title, _TYPE)


def _cell(standing: Standing) -> str:
    place = words.place(standing)
    return words.amount(standing) + (f" ({place})" if place else "")


def _draw_outlines(page: Page, result: Result, space: Space, labels: LabelMap) -> None:
    """The temporal lobes in outline, and an axial slice by percentile where there are any."""
    assert result.to_mni is not None
    to_world, height = np.linalg.inv(result.to_mni), _PICTURE_HEIGHT
    coronal, axial = (
        space.nearest_voxel(transformed(to_world, point))
        for point in (_TEMPORAL_LOBES, _VENTRICLES)
    )
    narrow = 0.85 * height
    wide = _ROOM - narrow - 1.5
    axes = page.axes(_RIGHT, wide, height)
    draw_slice(axes, space, "coronal", coronal[1], None)
    draw_labels(axes, space, "coronal", coronal[1], labels, code_colours("outlines"))
    x, _, z = coronal * space.spacing
    zoom(axes, (x, z), (112, 112 * height / wide))

    ranked = any(standing.percentile is not None for standing in result.standings)
    colours = code_colours("percentiles" if ranked else "outlines", result.standings)
    axes = page.axes(_RIGHT + wide + 1.5, narrow, height)
    draw_slice(axes, space, "axial", axial[2], None)
    draw_labels(axes, space, "axial", axial[2], labels, colours)
    x, y, _ = axial * space.spacing
    zoom(axes, (x, y), (250 * narrow / height, 250))
    page.y += height + 4.5
    if ranked:
        for place, (colour, meaning) in enumerate(percentile_legend().items()):
            left = _RIGHT + 30 * place
            page.write("■", 6.5, colour, x=left, advance=False)
            page.write(meaning, 6.5, GREY, x=left + 3, advance=False)
        page.y += 3


def _draw_charts(page: Page, result: Result) -> None:
    charted = [each for each in result.standings if each.reference]
    for start in _CHARTED:
        if pair := [each for each in charted if each.key.startswith(start)]:
            page.y += 4
            room = _ROOM / 2
            charts = [page.axes(_RIGHT + 6 + room * n, room - 7, 15) for n in range(len(pair))]
            for chart, standing in zip(charts, pair, strict=True):
                chart.sharey(charts[0])
                draw_percentiles(chart, standing, result.age)
            page.y += 18.5
