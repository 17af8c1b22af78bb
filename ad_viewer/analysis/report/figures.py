"""The pictures and charts of the report."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from ad_viewer.analysis.heatmap import Heatmap
from ad_viewer.analysis.palette import SEEN_OUTLINE, THIS_SCAN, class_colour
from ad_viewer.analysis.report.page import GREY, INK, RULE
from ad_viewer.analysis.report.wording import percent
from ad_viewer.analysis.sections import (
    HEAT_COLOURS,
    HEAT_OPACITY,
    HEAT_THRESHOLD,
    Space,
    auto_window,
    heat_colours,
    outlines,
    to_grey,
)
from ad_viewer.anatomy.standings import Standing
from ad_viewer.imaging.scan import Plane

_LETTER_PLACES = ((0.04, 0.5), (0.96, 0.5), (0.5, 0.95), (0.5, 0.04))


def draw_slice(axes: Axes, space: Space, plane: Plane, index: int, heatmap: Heatmap | None) -> None:
    """In the radiological convention, on black, in true proportions."""
    size = space.size(plane)
    extent = (0, size[0], 0, size[1])
    grey = to_grey(space.section(plane, index), auto_window(space.scan)).swapaxes(0, 1)
    axes.imshow(
        grey, "gray", vmin=0, vmax=255, origin="lower", extent=extent, interpolation="bilinear"
    )
    if heatmap:
        heat = heatmap.sample(space.overlay_grid(plane, index))[..., 0]
        colours = heat_colours(heat, HEAT_THRESHOLD, HEAT_OPACITY).swapaxes(0, 1)
        axes.imshow(colours, origin="lower", extent=extent, interpolation="bilinear")
        for line in outlines(np.isfinite(heat)):
            axes.plot(*(line * size).T, color=SEEN_OUTLINE, linewidth=0.4)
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


def draw_colour_bar(axes: Axes) -> None:
    axes.imshow(HEAT_COLOURS[None, round(255 * HEAT_THRESHOLD) :], aspect="auto")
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
    """One side of one measure against the normal group's curves."""
    if curves := standing.curves:
        for low, high, shade in ((5, 95, "#e6eaef"), (25, 75, "#ccd4de")):
            band = curves.values[low], curves.values[high]
            axes.fill_between(curves.ages, *band, color=shade, linewidth=0)
        axes.plot(curves.ages, curves.values[50], color=GREY, linewidth=0.7)
    if age is None:
        axes.axhline(standing.value, color=THIS_SCAN, linewidth=1, linestyle="--")
    else:
        axes.plot(age, standing.value, "o", color=THIS_SCAN, markersize=5, markeredgecolor=INK)
    axes.set_title(standing.side.capitalize(), size=7, color=GREY, pad=2)
    axes.tick_params(labelsize=6, length=2, pad=1, color=RULE, labelcolor=GREY)
    axes.locator_params(nbins=4)
    axes.set_xlabel("Age", size=6, color=GREY, labelpad=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(RULE)
