"""The pictures and charts of the report."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from ad_viewer.analysis.heatmap import Heatmap
from ad_viewer.analysis.outlining import outline_codes
from ad_viewer.analysis.palette import ABNORMAL, SEEN_OUTLINE, class_colour
from ad_viewer.analysis.report.page import GREY, INK, RULE
from ad_viewer.analysis.report.volume_wording import name
from ad_viewer.analysis.report.wording import percent
from ad_viewer.analysis.sections import (
    HEAT_THRESHOLD,
    Space,
    auto_window,
    heat_scale,
    outlines,
    tinted,
    to_grey,
)
from ad_viewer.anatomy.label_map import LabelMap
from ad_viewer.anatomy.standings import Standing
from ad_viewer.imaging.scan import Array, Plane

_LETTER_PLACES = ((0.04, 0.5), (0.96, 0.5), (0.5, 0.95), (0.5, 0.04))
_OUTLINE_PIXELS_PER_MM = 2.5


def draw_slice(axes: Axes, space: Space, plane: Plane, index: int, heatmap: Heatmap | None) -> None:
    """In the radiological convention, on black, in true proportions."""
    size = space.size(plane)
    extent = (0, size[0], 0, size[1])
    shown = to_grey(space.section(plane, index), auto_window(space.scan))
    if heatmap:
        heat = heatmap.sample(space.overlay_grid(plane, index))[..., 0]
        shown = tinted(shown, heat, heatmap.tone)
        for line in outlines(np.isfinite(heat)):
            axes.plot(*(line * size).T, color=SEEN_OUTLINE, linewidth=0.4, linestyle=":")
    rows = shown.swapaxes(0, 1)
    axes.imshow(
        rows, "gray", vmin=0, vmax=255, origin="lower", extent=extent, interpolation="bilinear"
    )
    across, up = np.array(size) / 2
    half = max(across, up) * 1.1
    sign = -1 if space.scan.is_mirrored(plane) else 1
    axes.set(xlim=(across - sign * half, across + sign * half), ylim=(up - half, up + half))
    axes.set(facecolor="black", xticks=[], yticks=[])
    for (x, y), letter in zip(_LETTER_PLACES, space.scan.edge_letters(plane), strict=True):
        axes.text(
            x, y, letter, color="white", size=7, ha="center", va="center", transform=axes.transAxes
        )
    if title := space.scan.plane_title(plane):
        axes.set_xlabel(f"{title}, {space.position(plane, index)}", size=7, color=GREY)


def draw_labels(
    axes: Axes, space: Space, plane: Plane, index: int, labels: LabelMap, colours: Array
) -> None:
    """Over a slice that is already drawn. `colours` come from `code_colours`."""
    width, height = space.size(plane)
    columns, rows = (round(side * _OUTLINE_PIXELS_PER_MM) for side in (width, height))
    codes = outline_codes(labels, space.plane_grid(plane, index, columns, rows))
    axes.imshow(colours[codes.T], origin="lower", extent=(0, width, 0, height))


def zoom(axes: Axes, centre: tuple[float, float], size: tuple[float, float]) -> None:
    """Show only this part of a drawn slice, in its millimetres."""
    for limit, middle, length in zip((axes.set_xbound, axes.set_ybound), centre, size, strict=True):
        limit(middle - length / 2, middle + length / 2)


def draw_colour_bar(axes: Axes, heatmap: Heatmap) -> None:
    axes.imshow(heat_scale(heatmap.tone)[None, round(255 * HEAT_THRESHOLD) :], aspect="auto")
    axes.set_axis_off()


def draw_probabilities(axes: Axes, probabilities: Mapping[str, float]) -> None:
    rows, values = range(len(probabilities)), list(probabilities.values())
    axes.barh(rows, 1, 0.6, color="#eef1f4")
    axes.barh(rows, values, 0.6, color=[class_colour(row) for row in rows])
    axes.set(xlim=(0, 1), ylim=(len(values) - 0.5, -0.5))
    for row, value in enumerate(values):
        axes.text(1.03, row, percent(value), size=8, color=INK, va="center")
    axes.set_axis_off()


def draw_percentiles(axes: Axes, standing: Standing, age: float | None) -> None:
    """One volume against the curves of healthy adults; without a percentile, a line."""
    assert standing.reference and standing.value is not None
    ages, values = standing.reference.curves()
    for low, high, shade in ((5, 95, "#e6eaef"), (25, 75, "#ccd4de")):
        axes.fill_between(ages, values[low], values[high], color=shade, linewidth=0)
    axes.plot(ages, values[50], color=GREY, linewidth=0.7)
    if age is None or standing.percentile is None:
        axes.axhline(standing.value, color=INK, linewidth=0.8, linestyle="--")
    else:
        colour = ABNORMAL if standing.abnormal else INK
        axes.plot(age, standing.value, "o", color=colour, markersize=4, markeredgecolor=INK)
    axes.margins(0.02, 0.12)
    axes.set_title(name(standing), size=6.5, color=INK, pad=2)
    axes.tick_params(labelsize=6, length=2, pad=1, color=RULE, labelcolor=GREY)
    axes.locator_params(nbins=4)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(RULE)
