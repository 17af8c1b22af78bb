"""Probability slice by slice, and the ways to choose which slices are scored."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QBrush, QColor
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSpinBox, QVBoxLayout
from superqt import QRangeSlider

from ad_viewer.analysis.report import wording
from ad_viewer.analysis.result import Result
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.bars import ProbabilityBars
from ad_viewer.gui.widgets.charts import still_plot
from ad_viewer.gui.widgets.controls import button, fill_combo, plain_label, set_role
from ad_viewer.gui.widgets.lazy_panel import Panel
from ad_viewer.imaging.scan import Plane
from ad_viewer.imaging.slicing.views import Level

_UNSELECTED_ALPHA = 70


class SlicesPart(Panel):
    def __init__(self, session: Session) -> None:
        view, analysis = session.view, session.analysis
        super().__init__(analysis.changed, view.options_changed, view.space_changed)
        self._session = session
        self.levels: list[Level] = []  # those of the plotted plane
        self.plane = QComboBox()
        self.plane.activated.connect(self._switch_plane)
        self.plot = still_plot()
        self.plot.setFixedHeight(130)
        self.plot.setCursor(Qt.CursorShape.PointingHandCursor)
        self.plot.getAxis("left").setTicks([[(0, "0"), (0.5, "50%"), (1, "100%")]])
        self.plot.getAxis("bottom").setLabel("MNI mm")
        self.plot.setYRange(0, 1, padding=0.05)
        self._columns = pg.BarGraphItem(x=[], height=[], width=1, pen=pg.mkPen(None))
        self._here = pg.InfiniteLine(pen=theme.TEXT)
        self.plot.addItem(self._columns)
        self.plot.addItem(self._here)
        self.plot.scene().sigMouseClicked.connect(self._jump)
        view.cursor_moved.connect(self._mark_current)

        self.default = button("The model's default", analysis.select_default)
        self.current = button("This slice", partial(session.choose_current_slice, toggle=False))
        self.range = QRangeSlider(Qt.Orientation.Horizontal)
        self.range.setProperty("barColor", QBrush(theme.ACCENT))
        self.range.setAccessibleName("Range of slices")
        self.range.valueChanged.connect(self._choose_range)
        self.count = QSpinBox(minimum=1, value=5, suffix=" slices")
        self.count.setAccessibleName("Number of slices")
        self.entropy = button("Highest entropy", self._choose_entropy)
        self.summary = plain_label()
        self.bars = ProbabilityBars()

        hint = "Click a column to see its slice. Bright ones are selected."
        column = QVBoxLayout(self)
        for row in (
            (plain_label("Probability by slice", "heading"), self.plane),
            (self.plot,),
            (plain_label(hint, "small"),),
            (plain_label("Slices to score", "heading"),),
            (self.default, self.current),
            (self.count, self.entropy),
            (plain_label("Range", wrap=False), self.range),
            (self.summary,),
            (self.bars,),
        ):
            line = QHBoxLayout()
            for widget in row:
                line.addWidget(widget)
            column.addLayout(line)
        column.addStretch()

    def refresh(self) -> None:
        result, shown = self._session.analysis.scored, self._session.view.plane
        if result is None:
            return
        planes = {level.plane: level.plane.capitalize() for level in result.covered}
        plane: Plane = shown if shown in planes else result.selection[0].plane
        fill_combo(self.plane, planes, plane)
        self.levels = sorted(level for level in result.covered if level.plane == plane)
        self._draw(result)
        self._mark_current()
        self._show_range()
        self.count.setMaximum(len(result.covered))
        exploratory = " Exploratory: the measured accuracy does not apply." * result.exploratory
        self.summary.setText(wording.slices_used(result) + exploratory)
        set_role(self.summary, "warning" if result.exploratory else "")
        self.bars.set_probabilities(result.probabilities, result.manifest.class_titles)

    def _draw(self, result: Result) -> None:
        """A column a level, stacked by class. Levels that are not computed yet leave a gap."""
        x, bottoms, heights, brushes = [], [], [], []
        for level in self.levels:
            shares = list(result.by_level.get(level, {}).values())
            for index, share in enumerate(shares):
                colour = QColor(theme.class_colour(index))
                colour.setAlpha(255 if level in result.selection else _UNSELECTED_ALPHA)
                x.append(level.mm)
                bottoms.append(sum(shares[:index]))
                heights.append(share)
                brushes.append(colour)
        step = min(np.diff([level.mm for level in self.levels]), default=1.0)
        self._columns.setOpts(x=x, y0=bottoms, height=heights, width=0.85 * step, brushes=brushes)
        self.plot.setXRange(self.levels[0].mm - step, self.levels[-1].mm + step, padding=0)

    def _mark_current(self) -> None:
        view = self._session.view
        if self.levels and view.aligned and self.isVisible():
            first = self.levels[0]
            index = view.aligned.nearest_voxel(view.cursor)[first.axis]
            self._here.setValue(first.mm + (index - first.index) * view.aligned.spacing[first.axis])

    def _show_range(self) -> None:
        selection = self._session.analysis.selection
        chosen = [place for place, level in enumerate(self.levels) if level in selection]
        last = len(self.levels) - 1
        self.range.setEnabled(last > 0)
        if not self.range.isSliderDown():
            with QSignalBlocker(self.range):
                # The handles lie between levels, so that they can enclose a single one.
                self.range.setRange(0, last + 1)
                self.range.setValue((chosen[0], chosen[-1] + 1) if chosen else (0, last + 1))

    def _switch_plane(self) -> None:
        if result := self._session.analysis.scored:
            levels = [level for level in result.covered if level.plane == self.plane.currentData()]
            self._session.go_to_level(levels[len(levels) // 2])

    def _jump(self, click: Any) -> None:
        mm = self.plot.getViewBox().mapSceneToView(click.scenePos()).x()
        self._session.go_to_level(min(self.levels, key=lambda level: abs(level.mm - mm)))

    def _choose_range(self, ends: tuple[int, int]) -> None:
        self._session.analysis.select(self.levels[ends[0] : ends[1]])

    def _choose_entropy(self) -> None:
        if result := self._session.analysis.scored:
            levels = result.highest_entropy(self.count.value())
            self._session.analysis.select(levels)
            self._session.go_to_level(levels[0])
