"""A scan's own labels on a section, drawn in the same way for the window and the report.

The picture holds codes, and a table gives each its colour, so a change of style draws nothing anew.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Literal

import numpy as np

from ad_viewer.analysis.drawing.palette import ABNORMAL, LOWEST_QUARTER, OUTLINE_COLOURS, USUAL
from ad_viewer.anatomy.structures import NUMBERS, STRUCTURES
from ad_viewer.imaging.scan import Array, Grid

if TYPE_CHECKING:  # the window reads this module at launch, before it needs SciPy or pydantic
    from ad_viewer.anatomy.label_map import LabelMap
    from ad_viewer.anatomy.standings import Standing

AnatomyStyle = Literal["none", "outlines", "fills", "percentiles"]

_QUARTER = 25
_CELL_MM = 1.1  # under a voxel of the label map, so that no sliver slips between two samples
_ORDER = sorted(STRUCTURES, key=lambda each: list(OUTLINE_COLOURS).index(each.tissue.key))
_PRECEDENCE = np.zeros(NUMBERS, np.uint8)
_PRECEDENCE[[each.number for each in _ORDER]] = np.arange(len(_ORDER), 0, -1)


def section_labels(labels: LabelMap, grid: Grid) -> Array:
    """The labels on a flat grid. On a screen a voxel covers many pixels, so the label map is asked
    only at the corners of small cells. In a cell that a border crosses, they vote for its pixels.
    """
    origin, (across, up) = grid.affine[:3, 3].astype("f"), grid.affine[:3, :2].T.astype("f")
    step = int(np.clip(_CELL_MM / grid.spacing[:2].max(), 1, 5))
    columns, rows = (np.arange(0, size + step, step, dtype="f") for size in grid.shape[:2])
    points = (origin[:, None] + across[:, None] * columns)[..., None] + up[:, None, None] * rows
    numbers, leads = labels.vote(points.reshape(3, -1).T)
    cells = numbers.reshape(len(columns), len(rows))
    first = cells[:-1, :-1]
    found = first.repeat(step, 0).repeat(step, 1)
    if step > 1:
        mixed = (first != cells[1:, :-1]) | (first != cells[:-1, 1:]) | (first != cells[1:, 1:])
        i, j = np.nonzero(mixed)
        corners = i * len(rows) + j + np.array([0, 1, len(rows), len(rows) + 1])[:, None]
        near = numbers.take(corners)
        votes = (near[:, None] == near) * leads.take(corners)
        shares = np.arange(step, dtype="f") / step
        nearness = np.kron([1 - shares, shares], [1 - shares, shares])  # (corner, pixel)
        totals = nearness.T @ votes  # (corner, pixel, cell): the votes for that corner's label
        won = (near[:, None] * (totals == totals.max(axis=0))).max(axis=0)
        found.reshape(len(first), step, -1, step)[i, :, j] = won.T.reshape(-1, step, step)
    return found[: grid.shape[0], : grid.shape[1]]


def outline_codes(labels: LabelMap, grid: Grid) -> Array:
    """Each pixel's label, plus NUMBERS where it lies on that structure's outline."""
    found = section_labels(labels, grid)
    order = np.pad(_PRECEDENCE.take(found), 1, mode="edge")
    beside = np.minimum.reduce(
        [order[:-2, 1:-1], order[2:, 1:-1], order[1:-1, :-2], order[1:-1, 2:]]
    )
    return found + (order[1:-1, 1:-1] > beside) * np.uint8(NUMBERS)


def code_colours(
    style: AnatomyStyle, standings: Iterable[Standing] = (), chosen: Collection[int] = ()
) -> Array:
    """RGBA bytes for each code. The `chosen` labels stand out from the others."""
    inside, outline = table = np.zeros((2, NUMBERS, 4), np.uint8)
    if style == "percentiles":
        for standing in standings:
            if standing.rank is not None:
                colour, numbers = _percentile_colour(standing), list(standing.numbers)
                inside[numbers] = _rgba(colour, 0.3 if colour == USUAL else 0.55)
                outline[numbers] = _rgba("#000000", 0.45)  # it parts neighbours of one colour
        outline[list(chosen)] = 255
    elif style != "none":
        for structure in STRUCTURES:
            colour, number = OUTLINE_COLOURS[structure.tissue.key], structure.number
            faint = bool(chosen) and number not in chosen
            outline[number] = _rgba(colour, 0.6 if faint else 1)
            inside[number] = _rgba(colour, (style == "fills") * (0.3 if faint else 0.45))
    return table.reshape(-1, 4)


def percentile_legend() -> dict[str, str]:
    """Colour -> what it says. A fluid space counts from the other end: wide is atrophy."""
    from ad_viewer.anatomy.standings import ABNORMAL_SHARE

    return {
        ABNORMAL: f"most atrophic {ABNORMAL_SHARE}%",
        LOWEST_QUARTER: f"most atrophic {_QUARTER}%",
        USUAL: "the rest",
    }


def _percentile_colour(standing: Standing) -> str:
    if standing.abnormal:
        return ABNORMAL
    return LOWEST_QUARTER if standing.rank is not None and standing.rank < _QUARTER else USUAL


def _rgba(colour: str, opacity: float) -> tuple[int, ...]:
    return (*bytes.fromhex(colour[1:]), round(255 * opacity))
