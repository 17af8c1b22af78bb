"""Anatomical measures on percentile charts for age."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from ad_viewer.analysis.palette import THIS_SCAN
from ad_viewer.analysis.report import wording
from ad_viewer.anatomy.standings import CHART_PERCENTILES, Standing
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.charts import still_plot
from ad_viewer.gui.widgets.controls import plain_label, set_role, show_text
from ad_viewer.gui.widgets.lazy_panel import Panel

_BANDS = ((5, 95, "#232b36"), (25, 75, "#36455a"))


class PercentileChart(QWidget):
    """One side of one measure."""

    def __init__(self) -> None:
        super().__init__()
        self.plot = still_plot()
        self.plot.setMinimumHeight(120)
        self.plot.setMaximumHeight(230)
        self.plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.plot.getAxis("left").setWidth(30)
        self.caption = plain_label()
        self.caption.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self._curves = {p: pg.PlotCurveItem(connect="finite") for p in CHART_PERCENTILES}
        for low, high, shade in _BANDS:
            self.plot.addItem(pg.FillBetweenItem(self._curves[low], self._curves[high], shade))
        self._curves[50].setPen(theme.MUTED)
        self.point = pg.ScatterPlotItem(size=10, brush=THIS_SCAN, pen=theme.TEXT)
        self.line = pg.InfiniteLine(angle=0, pen=pg.mkPen(THIS_SCAN, style=Qt.PenStyle.DashLine))
        for item in (self._curves[50], self.line, self.point):
            self.plot.addItem(item)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.plot, 1)
        column.addWidget(self.caption)

    def show_standing(self, standing: Standing, age: float | None, top: float) -> None:
        self.caption.setText(wording.standing_text(standing).replace(", ", "\n"))
        self.plot.setVisible(standing.curves is not None)
        if curves := standing.curves:
            for percentile, curve in self._curves.items():
                curve.setData(curves.ages, curves.values[percentile])
            at = [] if age is None else [age]
            self.point.setData(at, [standing.value] * len(at))
            self.line.setValue(standing.value)
            self.line.setVisible(age is None)
            ages = [*curves.ages, *at]
            self.plot.setRange(xRange=(min(ages), max(ages)), yRange=(0, top), padding=0.06)


class AnatomyTab(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session.analysis.changed)
        self._analysis = session.analysis
        self.reference = plain_label()
        self._bands = plain_label(role="small")
        self._grid = QGridLayout()
        self._titles: list[QLabel] = []
        self.charts: dict[tuple[int, int], PercentileChart] = {}  # by measure and side
        column = QVBoxLayout(self)
        column.addWidget(self.reference)
        column.addLayout(self._grid, 10)
        column.addWidget(self._bands)
        column.addStretch(1)

    def refresh(self) -> None:
        result = self._analysis.scored
        if result is None:
            return
        measures = wording.by_measure(result)
        first = next(iter(result.standings), None)
        uncovered = "This scan does not cover the slices on which the anatomy is measured."
        self.reference.setText(wording.reference_text(first) if first else uncovered)
        set_role(self.reference, "warning" if first and first.note else "muted")
        show_text(
            self._bands, f"Across: age. {wording.BANDS_NOTE}" if first and first.curves else ""
        )
        used = set()
        for row in range(len(self._titles), len(measures)):
            self._titles.append(plain_label(role="heading"))
            self._grid.addWidget(self._titles[row], 2 * row, 0, 1, 2)
        for row, label in enumerate(self._titles):
            label.setVisible(row < len(measures))
        for row, (title, standings) in enumerate(measures.items()):
            self._titles[row].setText(title)
            highest = [np.nanmax(one.curves.values[95]) for one in standings if one.curves]
            top = max([*highest, *(one.value for one in standings)])
            for side, standing in enumerate(standings):
                if (row, side) not in self.charts:
                    self.charts[row, side] = PercentileChart()
                    self._grid.addWidget(self.charts[row, side], 2 * row + 1, side)
                self.charts[row, side].show_standing(standing, result.age, top)
                used.add((row, side))
        for place, chart in self.charts.items():
            chart.setVisible(place in used)
