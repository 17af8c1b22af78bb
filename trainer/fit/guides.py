"""Guides: measured targets that teach a member where to look.

A label is one noisy number a person. A volume of the member's own structure is exact, differs
between the sides, and gives the members different evidence to fuse.
"""

from collections.abc import Sequence

import numpy as np

from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import Slicing, View
from trainer.cohort.labelling import Cohort, Entry
from trainer.cohort.problems import examples
from trainer.cohort.tables import find_column
from trainer.data.dataset import column_values
from trainer.jobs.stages import RunError
from trainer.recipes.schema import Guide

_CENTRAL_MM = 10  # a crop this near the midline shows both sides


def guide_logs(cohort: Cohort, entries: Sequence[Entry], guide: Guide) -> Array:
    """(scan, side, column): the log of each of the guide's volumes, over any head size."""

    def logs(name: str) -> Array:
        if not (column := find_column(cohort.columns, name)):
            has = examples(cohort.columns, 30)
            raise RunError(
                f"A guide names the column {name}, which the table lacks. It has: {has}."
            )
        values = column_values(entries, column)
        return np.log(np.where(values > 0, values, np.nan))

    head = logs(guide.per) if guide.per else 0
    by_side = [[logs(name) - head for name in side] for side in (guide.left, guide.right)]
    return np.moveaxis(np.array(by_side), -1, 0)


def side_targets(logs: Array, guide: Guide, train: Array) -> Array:
    """(scan, side), with mean 0 and deviation 1 among the training scans; NaN where unknown."""

    def standardised(values: Array) -> Array:
        known = np.ma.masked_invalid(values[train])
        return np.ma.filled((values - known.mean(axis=0)) / known.std(axis=0), np.nan)

    return standardised(standardised(logs) @ np.array(guide.weights))


def tile_targets(sides: Array, slicing: Slicing, view: View, tiles: int) -> Array:
    """One scan's (side,) targets, for each of a view's tiles in the order that they are cut."""
    by_crop = []
    for crop in view.crops if view.plane != "sagittal" else ():
        x = slicing.grid.affine[0] @ (crop.centre[0], *np.array(slicing.shape[1:]) / 2, 1)
        by_crop.append(sides.mean() if abs(x) < _CENTRAL_MM else sides[int(x > 0)])
    return np.resize(by_crop or [sides.mean()], tiles)
